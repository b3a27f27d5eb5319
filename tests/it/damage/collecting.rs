//! Collection beside damage and beside readers, and accepting a loss.

use std::io::Read;
use std::process::Stdio;

use cairnfs::{ErrorKind, Store};
use serde_json::json;

use super::{is_on_disk, noise, report, spoil};
use crate::support::Cairn;

#[test]
fn a_damaged_old_version_keeps_no_purged_secret_and_can_be_given_up() {
    let cairn = Cairn::new();
    for (path, content) in [("/a", "old words"), ("/secret", "hunter2"), ("/a", "new words")] {
        cairn.write(path, content);
    }
    cairn.ok(&["backup", "copy"]);
    assert_eq!(spoil(&cairn.store(), b"old words"), 1);
    cairn.ok(&["purge", "/secret", "--yes"]);
    let (code, collected) = report(&cairn, &["gc"]);
    assert_eq!((code, &collected["damage"][0]["path"]), (3, &json!("/a")));
    assert!(!is_on_disk(&cairn.store(), b"hunter2") && is_on_disk(&cairn.store(), b"ld words"));
    assert_eq!(cairn.failure(&["cat", "/a", "--at", "1"]), (3, "damaged".to_owned()));
    assert_eq!(report(&cairn, &["repair"]).0, 3);

    assert_eq!(cairn.json(&["repair", "--accept-loss"])["accepted"], collected["damage"]);
    for command in [&["verify"][..], &["gc"], &["backup", "copy"], &["backup", "new"], &["verify"]]
    {
        cairn.ok(command);
    }
    cairn.ok(&["verify", "--store", "new"]);
    assert!(!is_on_disk(&cairn.store(), b"ld words"));
    assert_eq!(cairn.ok(&["cat", "/a"]), "new words");
    assert_eq!(cairn.ok(&["cat", "/a", "--at", "1", "--store", "copy"]), "old words");
    assert_eq!(cairn.failure(&["cat", "/a", "--at", "1"]).0, 3);
    cairn.write("/elsewhere", "old words");
    assert_eq!(cairn.ok(&["cat", "/a", "--at", "1"]), "old words");
}

#[tokio::test]
async fn a_collection_keeps_what_healing_a_damaged_file_needs() {
    let (dir, base) = (tempfile::tempdir().unwrap(), noise(1, 5000));
    let store = Store::open(dir.path()).await.unwrap();
    let scratch = store.workspace("scratch").unwrap();
    scratch.write("/f", &base).await.unwrap();
    scratch.append("/f", "one").await.unwrap();
    scratch.append("/f", "two").await.unwrap();
    let (kept, last) = (store.workspace("kept").unwrap(), [&base[..], b"onetwo"].concat());
    kept.write("/f", &last).await.unwrap();
    scratch.delete_namespace().await.unwrap();
    assert_eq!(spoil(dir.path(), &base[20..60]), 1);
    assert_eq!(store.gc().await.unwrap().damage.len(), 1);
    kept.write("/base", &base).await.unwrap();
    assert!(store.verify().await.unwrap().is_sound());
}

#[tokio::test]
async fn accepting_a_loss_deletes_only_the_current_files_that_are_lost() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).await.unwrap();
    let files = store.workspace("a").unwrap();
    files.write("/lost", "first victim").await.unwrap();
    files.write("/kept", "second victim").await.unwrap();
    files.write("/kept", "sound").await.unwrap();
    files.index_text("/text", "third victim", Default::default()).await.unwrap();
    let fork = files.fork("b").await.unwrap();
    assert_eq!(spoil(dir.path(), b" victim"), 3);
    assert_eq!(store.accept_loss().await.unwrap().damage, []);
    assert!(store.verify().await.unwrap().is_sound());
    for files in [&files, &fork] {
        assert!(!files.exists("/lost").await.unwrap());
        assert_eq!(files.read_text("/kept").await.unwrap(), "sound");
    }
    drop((store, files, fork));

    // A lost version that becomes current again is damage again.
    let store = Store::open(dir.path()).await.unwrap();
    let files = store.workspace("a").unwrap();
    files.undo().await.unwrap();
    assert_eq!(files.read("/lost").await.unwrap_err().kind(), ErrorKind::Damaged);
    assert_eq!(store.verify().await.unwrap().damage.len(), 1);
    assert_eq!(store.accept_loss().await.unwrap().damage, []);
}

#[test]
fn a_collection_names_the_blocked_readers_that_hold_purged_content() {
    let (cairn, secret) = (Cairn::new(), noise(1, 300_000));
    cairn.write("/secret", &secret);
    cairn.write("/lines", "a line\n".repeat(100_000));
    let mut readers = [["grep", "line"], ["cat", "/secret"]].map(|args| {
        let mut reader = cairn.command(&args).stdout(Stdio::piped()).spawn().unwrap();
        reader.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        reader
    });
    cairn.ok(&["purge", "/secret", "--yes"]);
    let collected = cairn.json(&["gc"]);
    for reader in &readers {
        let mut held = collected["held"].as_array().unwrap().iter();
        let held = held.find(|held| held["process"] == reader.id()).expect("it is named");
        assert_eq!(held["namespace"], "default");
        assert!((300_000..301_000).contains(&held["bytes"].as_u64().unwrap()), "{held}");
        assert!(cairn.ok(&["gc"]).contains(&format!("by process {},", reader.id())));
    }
    assert!(is_on_disk(&cairn.store(), &secret[..64]));
    for reader in &mut readers {
        drop(reader.stdout.take());
        reader.wait().unwrap();
    }
    assert_eq!(cairn.json(&["gc"])["held"], json!([]));
    assert!(!is_on_disk(&cairn.store(), &secret[..64]));
}
