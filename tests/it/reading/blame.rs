use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use cairnfs::{Edit, ErrorKind, MoveOptions, PruneOptions, Selection, Store, Workspace};
use fastrand::Rng;

use super::git::{git, repository};

async fn authors(files: &Workspace, path: &str) -> Vec<u64> {
    files.blame(path).await.unwrap().iter().map(|line| line.seq).collect()
}

#[tokio::test]
async fn a_line_that_is_brought_back_goes_to_the_author_of_that_version() {
    let files = Store::memory().workspace("n").unwrap();
    for text in ["a\nx\n", "a\n", "a\nx\n", "a\n"] {
        files.write("/f", text).await.unwrap();
    }
    files.restore(1).await.unwrap();
    assert_eq!(authors(&files, "/f").await, [1, 1]);
    files.write("/f", "a\n").await.unwrap();
    files.restore(3).await.unwrap();
    assert_eq!(authors(&files, "/f").await, [1, 3]);
    files.with_turn("t").delete("/f").await.unwrap();
    files.write("/f", "a\n").await.unwrap();
    assert_eq!(authors(&files, "/f").await, [9]);
    files.rewind("t").await.unwrap();
    assert_eq!(authors(&files, "/f").await, [1, 3]);
    assert_eq!(authors(&files.at(2).await.unwrap(), "/f").await, [1]);
}

#[tokio::test]
async fn saving_by_a_move_keeps_the_authors_of_the_old_file() {
    let files = Store::memory().workspace("n").unwrap();
    files.with_actor("ann").with_turn("t").write("/f", "a\r\nb").await.unwrap();
    files.write("/f.tmp", "new\r\na\r\nb").await.unwrap();
    files.rename_with("/f.tmp", "/f", MoveOptions::new().overwrite(true)).await.unwrap();
    assert_eq!(authors(&files, "/f").await, [2, 1, 1]);
    let line = files.blame("/f").await.unwrap().remove(1);
    let labels = (line.actor.as_deref(), line.turn.as_deref());
    assert_eq!((line.line, &*line.text, labels), (2, "a", (Some("ann"), Some("t"))));
}

#[tokio::test]
async fn lines_older_than_the_history_are_at_its_boundary() {
    let files = Store::memory().workspace("n").unwrap().with_actor("ann");
    files.write("/f", "a\n").await.unwrap();
    let fork = files.fork("fork").await.unwrap();
    files.write("/binary", "\0").await.unwrap();
    assert_eq!(files.blame("/binary").await.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(files.blame("/typo").await.unwrap_err().kind(), ErrorKind::NotFound);
    files.prune(PruneOptions::new().keep_last(0)).await.unwrap();
    for files in [files, fork] {
        files.edit("/f", Edit::new("a\n", "a\nb\n")).await.unwrap();
        let lines = files.blame("/f").await.unwrap();
        let found = lines.iter().map(|line| (line.seq, line.boundary, line.actor.is_some()));
        assert_eq!(Vec::from_iter(found), [(2, true, false), (3, false, true)]);
    }
}

const PATHS: [&str; 4] = ["a", "b", "d/c", "d/e"];

/// Makes one random step, and says whether it took something back. Each new line starts with the
/// number of its step.
async fn random_step(files: &Workspace, rng: &mut Rng) -> bool {
    let seq = files.head().await.unwrap() + 1;
    let [path, other] = [(); 2].map(|()| PATHS[rng.usize(..PATHS.len())]);
    let text = files.read_text(path).await.unwrap_or_default();
    let mut lines: Vec<_> = text.lines().map(|line| format!("{line}\n")).collect();
    let at = rng.usize(..=lines.len());
    let (removed, added) =
        if lines.is_empty() { (0, 10) } else { (rng.usize(..2), rng.usize(..3)) };
    let new = (0..added).map(|_| format!("{seq} {:x}\n", rng.u128(..))).collect::<Vec<_>>();
    lines.splice(at..lines.len().min(at + removed), new);
    let is_free = !text.is_empty() && !files.exists(other).await.unwrap();
    let action = if seq < 4 { 0 } else { rng.u8(..16) };
    // What cannot be taken back is refused, and makes no step.
    match action {
        12 => _ = files.undo().await,
        13 => _ = files.redo().await,
        14 => _ = files.revert(Selection::Records(vec![rng.u64(1..seq)])).await,
        15 => _ = files.restore(rng.u64(1..seq)).await,
        11 if !text.is_empty() => _ = files.delete(path).await.unwrap(),
        9 | 10 if is_free => _ = files.rename(path, other).await.unwrap(),
        7 | 8 if is_free => {
            let both = files.transaction().await.unwrap();
            both.rename(path, other).await.unwrap();
            both.write(other, lines.concat()).await.unwrap();
            both.commit().await.unwrap();
        }
        _ => _ = files.write(path, lines.concat()).await.unwrap(),
    }
    action >= 12
}

/// git differs in one way. It knows no undo, so it gives a line to the commit that brought it
/// back, where Cairn gives it to its first author.
#[tokio::test]
async fn it_agrees_with_git_except_on_lines_that_were_brought_back() {
    let (mut import, mut histories) = (String::new(), Vec::new());
    for seed in 0..300 {
        let (files, mut rng) = (Store::memory().workspace("n").unwrap(), Rng::with_seed(seed));
        let (mut taking_back, mut texts, mut seq) = (HashSet::new(), BTreeMap::new(), 0);
        for _ in 0..16 {
            let takes_back = random_step(&files, &mut rng).await;
            if std::mem::replace(&mut seq, files.head().await.unwrap()) == seq {
                continue;
            }
            taking_back.extend(takes_back.then_some(seq));
            let who = format!("{seq} <a@example.com> {seq} +0000");
            writeln!(import, "commit refs/heads/{seed}\ncommitter {who}\ndata 0\ndeleteall")
                .unwrap();
            texts.clear();
            for path in PATHS {
                if let Ok(text) = files.read_text(path).await {
                    writeln!(import, "M 644 inline {path}\ndata {}\n{text}", text.len()).unwrap();
                    texts.insert(path, text);
                }
            }
        }
        histories.push((seed, files, taking_back, texts));
    }
    let dir = repository();
    git(dir.path(), &["fast-import", "--quiet"], import.as_bytes());

    let (mut agreed, mut through_renames, mut brought_back) = (0, 0, 0);
    for (seed, files, taking_back, texts) in histories {
        for (path, text) in texts {
            let ours = authors(&files, path).await;
            let first_authors = text.lines().map(|line| line.split(' ').next().unwrap().parse());
            assert_eq!(Ok(ours.clone()), first_authors.collect(), "seed {seed}, {path}");
            let branch = format!("refs/heads/{seed}");
            let said = git(dir.path(), &["blame", "--line-porcelain", &branch, "--", path], b"");
            let field = |name| said.lines().filter_map(move |line| line.strip_prefix(name));
            assert_eq!(field("author ").count(), ours.len());
            for ((theirs, name), ours) in field("author ").zip(field("filename ")).zip(ours) {
                let theirs: u64 = theirs.parse().unwrap();
                if theirs == ours {
                    agreed += 1;
                    through_renames += usize::from(name != path);
                } else {
                    assert!(
                        taking_back.contains(&theirs),
                        "seed {seed}, {path}: git says {theirs}"
                    );
                    brought_back += 1;
                }
            }
        }
    }
    let counts = (agreed, through_renames, brought_back);
    assert!(agreed > 5000 && through_renames > 500 && brought_back > 100, "{counts:?}");
}
