use cairnfs::{LogOptions, MoveOptions, Store, Workspace, WriteOptions};
use fastrand::Rng;
use futures_util::TryStreamExt;

use super::git::{git, repository};
use crate::support::{Node, tree};

/// Applies the whole log to an empty repository, which must then hold the same files.
async fn applied(files: &Workspace) -> tempfile::TempDir {
    let mails: Vec<_> = files.mbox(LogOptions::new()).await.unwrap().try_collect().await.unwrap();
    let (dir, exported) = (repository(), tempfile::tempdir().unwrap());
    git(dir.path(), &["am"], &mails.concat());
    files.export(exported.path()).await.unwrap();
    let [found, expected] = [&dir, &exported].map(|dir| {
        let mut nodes = tree(dir.path());
        nodes.retain(|path, node| !path.starts_with(".git/") && *node != Node::Directory);
        nodes
    });
    assert_eq!(found, expected, "{}", String::from_utf8_lossy(&mails.concat()));
    dir
}

#[tokio::test]
async fn each_turn_becomes_a_commit_unless_it_builds_on_a_step_in_between() {
    let files = Store::memory().workspace("n").unwrap();
    let (ann, bob) =
        (files.with_actor("Änn").with_turn("1"), files.with_actor("b<o>b").with_turn("1"));
    ann.write("/a", "one\r\ntwo\r\n").await.unwrap();
    bob.write("/image", b"\0\xff\x01").await.unwrap();
    ann.write("/latin", b"caf\xe9\nFrom x Mon Sep 17 00:00:00 2001\n").await.unwrap();
    bob.write("/.git/config", "left out\n").await.unwrap();
    files.checkpoint("no change").await.unwrap();
    files.rename("/image", "/d/image").await.unwrap();
    bob.append("/d/image", b"\x02").await.unwrap();
    files.rename("/.git/config", "/config").await.unwrap();
    let dir = applied(&files).await;
    let commits = git(dir.path(), &["log", "--reverse", "--format=%an: %s"], b"");
    let expected = "Änn: Turn 1\nbob: Turn 1\ncairn: rename d/image\nbob: Turn 1 (part 2)\n\
        cairn: rename 2 files\n";
    assert_eq!(commits, expected);
}

#[tokio::test]
async fn git_applies_interleaved_turns() {
    let paths = ["/a", "/a/in", "/b c", "/d/é", "/d"];
    for seed in 0..25 {
        let (files, mut rng) = (Store::memory().workspace("n").unwrap(), Rng::with_seed(seed));
        files.write("/first", "").await.unwrap();
        for step in 0..25 {
            let turn = files.with_turn(rng.u8(..3).to_string());
            let [path, other] = [(); 2].map(|()| paths[rng.usize(..paths.len())]);
            let text = format!("same\n{step}{}", ["\n", "\r\n", "", "\0"][rng.usize(..4)]);
            // A step that a file or directory is in the way of is refused.
            match rng.u8(..7) {
                0 | 1 => _ = turn.delete_all(path).await,
                2 => _ = turn.rename_with(path, other, MoveOptions::new().overwrite(true)).await,
                3 => _ = files.undo().await,
                _ => {
                    _ = turn
                        .write_with(path, text, WriteOptions::new().executable(rng.bool()))
                        .await
                }
            }
        }
        applied(&files).await;
    }
}

#[tokio::test]
async fn a_first_line_that_a_subject_cannot_hold_is_in_the_body() {
    let files = Store::memory().workspace("n").unwrap();
    let messages = ["[urgent] fix it", "Re: that", &"long".repeat(30)];
    for message in messages {
        files.with_message(message).append("/f", "x").await.unwrap();
    }
    let bodies = git(applied(&files).await.path(), &["log", "--format=%b"], b"");
    assert!(messages.iter().all(|message| bodies.lines().any(|line| line == *message)), "{bodies}");
}
