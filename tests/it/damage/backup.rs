use std::fs;

use cairnfs::{PruneOptions, Store, SweepOptions};
use serde_json::json;

use crate::damage::{noise, report, spoil};
use crate::support::Cairn;

#[test]
fn a_backup_is_a_store_and_a_second_run_copies_only_what_is_new() {
    let (cairn, big) = (Cairn::new(), noise(1, 1_500_000));
    cairn.write("/big", &big);
    cairn.write("/a", "one");
    cairn.write("/a", "two");
    let copied = || {
        let report = cairn.json(&["backup", "copy"]);
        (report["records"].as_u64().unwrap(), report["blobs"].as_u64().unwrap())
    };
    assert_eq!(copied().0, 3);
    assert_eq!(copied(), (0, 0));
    cairn.write("/a", "three");
    assert_eq!(copied(), (1, 1));
    assert!(cairn.run(&["cat", "/big", "--store", "copy"], "").stdout == big);
    assert_eq!(cairn.ok(&["cat", "/a", "--at", "2", "--store", "copy"]), "one");
    cairn.ok(&["verify", "--store", "copy"]);
}

#[test]
fn a_backup_refuses_itself_and_what_has_diverged() {
    let cairn = Cairn::new();
    cairn.write("/a", "one");
    std::os::unix::fs::symlink(cairn.store(), cairn.home.path().join("alias")).unwrap();
    assert_eq!(cairn.failure(&["backup", "alias"]), (2, "invalid_input".into()));
    cairn.ok(&["backup", "copy"]);
    cairn.ok(&["mkdir", "/theirs", "--store", "copy"]);
    let assert_refused = || {
        let (code, report) = report(&cairn, &["backup", "copy"]);
        assert_eq!((code, &report["diverged"]), (1, &json!(["default"])));
        assert_eq!(cairn.ok(&["ls", "--store", "copy"]), "/a\n/theirs/\n");
    };
    for path in ["/b", "/c", "/d"] {
        assert_refused();
        cairn.write(path, "ours");
    }
    fs::remove_dir_all(cairn.store()).unwrap();
    cairn.write("/another-store", "x");
    assert_refused();
}

#[test]
fn a_backup_goes_past_a_damaged_file_and_fetches_it_once_healed() {
    let cairn = Cairn::new();
    cairn.write("/a", "soon damaged");
    cairn.write("/b", "sound");
    assert_eq!(spoil(&cairn.store(), b"soon damaged"), 1);
    let (code, report) = report(&cairn, &["backup", "copy"]);
    assert_eq!((code, &report["damage"][0]["path"]), (3, &json!("/a")));
    assert_eq!(cairn.ok(&["cat", "/b", "--store", "copy"]), "sound");
    cairn.write("/a", "soon damaged");
    cairn.ok(&["backup", "copy"]);
    assert_eq!(cairn.ok(&["cat", "/a", "--store", "copy"]), "soon damaged");
}

#[test]
fn a_backup_follows_a_repaired_log() {
    let cairn = Cairn::new();
    cairn.write("/a", "one");
    assert!(cairn.run(&["write", "/a", "--actor", "the-victim"], "two").status.success());
    cairn.write("/a", "three");
    cairn.ok(&["backup", "early"]);
    assert_eq!(spoil(&cairn.store(), b"the-victim"), 4);
    assert_eq!(report(&cairn, &["backup", "late"]).1["records"], 1);
    cairn.ok(&["repair"]);
    assert_eq!(cairn.json(&["backup", "late"])["records"], 2);
    assert_eq!(cairn.ok(&["cat", "/a", "--store", "late"]), "three");
    // This one holds the only copy of the lost record.
    assert_eq!(report(&cairn, &["backup", "early"]).1["diverged"], json!(["default"]));
    for keep in ["1", "0"] {
        cairn.write("/a", keep);
        cairn.ok(&["prune", "--keep-last", keep]);
        assert_eq!(report(&cairn, &["backup", "early"]).1["diverged"], json!(["default"]));
        cairn.ok(&["backup", "late"]);
    }
    assert_eq!(cairn.ok(&["cat", "/a", "--at", "2", "--store", "early"]), "two");
}

#[test]
fn an_older_copy_that_was_put_back_is_still_refused_after_writes_and_prunes() {
    let cairn = Cairn::new();
    cairn.write("/a", "one");
    let pack = cairn.store().join("packs/00000001.pack");
    let older = fs::read(&pack).unwrap();
    cairn.write("/precious", "the only copy");
    cairn.ok(&["backup", "copy"]);
    fs::write(pack, older).unwrap();
    fs::remove_file(cairn.store().join("index.state")).unwrap();
    for round in 0..4 {
        cairn.write("/a", round.to_string());
        cairn.ok(&["prune", "--keep-last", "0"]);
        let (code, report) = report(&cairn, &["backup", "copy", "--trust-source"]);
        assert_eq!((code, &report["diverged"]), (1, &json!(["default"])), "round {round}");
    }
    assert_eq!(cairn.ok(&["cat", "/precious", "--store", "copy"]), "the only copy");
}

#[tokio::test]
async fn a_source_that_pruned_its_proof_is_followed_only_on_request() {
    let (store, copy) = (Store::memory(), Store::memory());
    let (files, copied) = (store.workspace("a").unwrap(), copy.workspace("a").unwrap());
    for (writes, is_proven) in [(1, true), (4096, true), (4097, false)] {
        for n in 0..writes {
            files.write("/f", format!("{n} of {writes}")).await.unwrap();
        }
        files.prune(PruneOptions::new().keep_last(0)).await.unwrap();
        let report = store.backup(&copy).await.unwrap();
        assert_eq!((report.is_complete(), report.unproven.is_empty()), (is_proven, is_proven));
    }
    assert_eq!(copied.read_text("/f").await.unwrap(), "4095 of 4096");
    let report = store.backup_with(&copy, SweepOptions::new().trust_source(true)).await.unwrap();
    assert!(report.is_complete());
    assert_eq!(copied.read_text("/f").await.unwrap(), "4096 of 4097");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_is_consistent_while_others_write() {
    let (store, copy) = (Store::memory(), Store::memory());
    let files = store.workspace("a").unwrap();
    files.append("/log", "a line\n").await.unwrap();
    let writer = tokio::spawn(async move {
        for _ in 1..400 {
            files.append("/log", "a line\n").await.unwrap();
        }
    });
    let (mut records, mut finished) = (0, false);
    while !finished {
        finished = writer.is_finished();
        let report = store.backup(&copy).await.unwrap();
        assert!(report.is_complete());
        records += report.records as usize;
        let text = copy.workspace("a").unwrap().read_text("/log").await.unwrap();
        assert_eq!(text, "a line\n".repeat(records));
    }
    assert_eq!(records, 400);
    assert!(copy.verify().await.unwrap().is_sound());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_namespace_that_is_erased_while_it_is_copied_leaves_no_damage() {
    let (source, copy) = (Store::memory(), Store::memory());
    // More than a backup reads ahead, so the erasure takes content that it has yet to read.
    for number in 0..12_u8 {
        let files = source.workspace("user/1").unwrap();
        files.write(&number.to_string(), vec![number; 1 << 20]).await.unwrap();
    }
    let (erasing, runtime) = (source.clone(), tokio::runtime::Handle::current());
    let options = SweepOptions::new().on_progress(move |progress| {
        if progress.done == 1 {
            runtime.block_on(erasing.erase("user/*")).unwrap();
        }
    });
    let error = source.backup_with(&copy, options).await.unwrap_err();
    assert_eq!(error.kind(), cairnfs::ErrorKind::Conflict);
    assert!(source.backup(&copy).await.unwrap().is_complete());
    assert!(copy.verify().await.unwrap().damage.is_empty());
}
