//! Pruning, purging, deleting namespaces and quotas.

use cairnfs::{
    ErrorKind, LogOptions, MoveOptions, PruneOptions, Quota, Store, Workspace, WriteOptions,
};

fn memory() -> (Store, Workspace) {
    let store = Store::memory();
    let files = store.workspace("main").unwrap();
    (store, files)
}

#[tokio::test]
async fn every_step_that_a_prune_keeps_can_be_undone_and_the_rest_say_pruned() {
    let (store, files) = memory();
    for version in 1..=6 {
        files.write("/a", version.to_string()).await.unwrap();
    }
    let keep = PruneOptions::new().keep_last(2);
    let planned = files.dry_run().prune(keep).await.unwrap();
    assert_eq!((planned.discarded, planned.kept), (4, 2));
    assert_eq!(files.usage().await.unwrap().records, 6);
    assert_eq!(files.prune(keep).await.unwrap(), planned);
    assert_eq!(files.prune(keep).await.unwrap().discarded, 0);
    for version in ["5", "4"] {
        files.undo().await.unwrap();
        assert_eq!(files.read_text("/a").await.unwrap(), version);
    }
    let errors =
        [files.undo().await.err(), files.undo_path("/a").await.err(), files.at(3).await.err()];
    for error in errors {
        assert!(error.unwrap().to_string().contains("was pruned"));
    }
    assert_eq!(store.verify().await.unwrap().damage, []);
}

#[tokio::test]
async fn a_purge_spares_the_file_that_was_replaced_and_names_copies() {
    let (store, files) = memory();
    files.write("/b", "one").await.unwrap();
    files.write("/b", "two").await.unwrap();
    files.write("/a", "secret").await.unwrap();
    files.copy("/a", "/copy").await.unwrap();
    files.rename_with("/a", "/b", MoveOptions::new().overwrite(true)).await.unwrap();
    files.undo().await.unwrap();
    files.redo().await.unwrap();
    // Enough for saved trees.
    for _ in 0..130 {
        files.append("/b", "!").await.unwrap();
    }
    let planned = files.dry_run().purge("/b").await.unwrap();
    assert!(files.exists("/b").await.unwrap());
    assert_eq!(files.purge("/b").await.unwrap(), planned);
    assert_eq!(planned.paths, ["/a", "/b"]);
    assert_eq!((planned.copies, planned.shared_paths), (vec!["/copy".into()], vec!["/b".into()]));

    let usage = files.usage().await.unwrap();
    assert_eq!((usage.files, usage.bytes), (1, 6));
    assert_eq!(files.history("/a").await.unwrap_err().kind(), ErrorKind::NotFound);
    for seq in [3, 5, 128, 137] {
        let then = files.at(seq).await.unwrap();
        assert!(!then.exists("/a").await.unwrap());
        assert_eq!(then.exists("/b").await.unwrap(), seq == 3);
    }
    for content in ["two", "one"] {
        files.undo_path("/b").await.unwrap();
        assert_eq!(files.read_text("/b").await.unwrap(), content);
    }
    assert_eq!(store.verify().await.unwrap().damage, []);
}

#[tokio::test]
async fn a_purge_finds_names_and_copies_anywhere_in_a_large_tree() {
    let (store, files) = memory();
    // Each of the files that matter is in a leaf of its own, among others that do not.
    let batch = files.transaction().await.unwrap();
    for number in 0..700 {
        batch.write(&format!("/{number:03}"), format!("file {number}")).await.unwrap();
    }
    batch.write("/050", "first secret").await.unwrap();
    batch.write("/150", "first secret").await.unwrap();
    batch.write("/250", "second secret").await.unwrap();
    batch.write("/350", "first secret").await.unwrap();
    batch.commit().await.unwrap();
    files.finalize("/350", None).await.unwrap();
    files.write("/350", "only its final version is a copy").await.unwrap();
    // From here on, only the saved tree knows of the above.
    files.prune(PruneOptions::new().keep_last(0)).await.unwrap();
    files.fork("holder").await.unwrap();
    files.write("/050", "second secret").await.unwrap();
    files.rename_with("/050", "/450", MoveOptions::new().overwrite(true)).await.unwrap();
    files.rename("/450", "/last").await.unwrap();

    let report = files.purge("/last").await.unwrap();
    assert_eq!(report.paths, ["/050", "/450", "/last"]);
    assert_eq!(report.copies, ["/150", "/250", "/350"]);
    assert_eq!(report.shared_paths, ["/450"]);
    assert_eq!(report.namespaces, ["holder"]);
    assert!(!files.at(3).await.unwrap().exists("/050").await.unwrap());
    assert_eq!(store.verify().await.unwrap().damage, []);
}

#[tokio::test]
async fn a_purge_of_a_directory_searches_a_large_first_step_whether_pruned_or_not() {
    for is_pruned in [false, true] {
        let (store, files) = memory();
        let batch = files.transaction().await.unwrap();
        for number in 0..200 {
            batch.write(&format!("/{number:03}/f"), format!("file {number}")).await.unwrap();
        }
        batch.write("/copy", "file 100").await.unwrap();
        batch.commit().await.unwrap();
        if is_pruned {
            // The record keeps the number 1, but no longer lists its files.
            files.prune(PruneOptions::new().keep_last(0)).await.unwrap();
        }

        let report = files.purge("/100").await.unwrap();
        assert_eq!(report.paths, ["/100/f"]);
        assert_eq!(report.copies, ["/copy"]);
        assert!(!files.at(1).await.unwrap().exists("/100").await.unwrap());
        assert_eq!(store.verify().await.unwrap().damage, []);
    }
}

#[tokio::test]
async fn a_purge_takes_earlier_files_deleted_there_but_not_one_that_moved_on() {
    let (_, files) = memory();
    files.write("/key", "innocent").await.unwrap();
    files.rename("/key", "/kept").await.unwrap();
    for secret in ["first", "second"] {
        files.write("/key", secret).await.unwrap();
        files.delete("/key").await.unwrap();
    }
    files.purge("/key").await.unwrap();
    let log = files.log(LogOptions::new()).await.unwrap();
    let changed: Vec<_> = log.iter().filter(|r| !r.changes.is_empty()).map(|r| r.seq).collect();
    assert_eq!(changed, [2, 1]);
    files.undo().await.unwrap();
    assert_eq!(files.read_text("/key").await.unwrap(), "innocent");
    assert_eq!(files.purge("/never").await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_purge_of_a_directory_takes_what_was_there_last() {
    let (store, files) = memory();
    for path in ["/d/present", "/d/deep/deleted", "/d/moved-out", "/moved-in", "/dd"] {
        files.write(path, path).await.unwrap();
    }
    files.mkdir("/d/empty").await.unwrap();
    files.checkpoint("all").await.unwrap();
    files.delete("/d/deep/deleted").await.unwrap();
    files.rename("/d/moved-out", "/out").await.unwrap();
    files.rename("/moved-in", "/d/in").await.unwrap();
    files.rename("/d/empty", "/d/still-empty").await.unwrap();

    let report = files.purge("/d").await.unwrap();
    let erased =
        ["/d/deep/deleted", "/d/empty", "/d/in", "/d/present", "/d/still-empty", "/moved-in"];
    assert_eq!(report.paths, erased);
    assert_eq!(report.shared_paths, ["/d/moved-out"]);
    let history = format!("{:?}", files.log(LogOptions::new()).await.unwrap());
    assert!(erased.iter().all(|path| !history.contains(path)), "{history}");
    assert_eq!(files.glob("**").await.unwrap().len(), 2);
    assert!(!files.exists("/d").await.unwrap());
    let then = files.at("all").await.unwrap().glob("**").await.unwrap();
    assert_eq!(Vec::from_iter(then.iter().map(|file| &*file.path)), ["/d/moved-out", "/dd"]);
    assert_eq!(store.verify().await.unwrap().damage, []);

    assert_eq!(files.purge("/d").await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(files.purge("/").await.unwrap_err().kind(), ErrorKind::IsADirectory);
}

#[tokio::test]
async fn a_quota_may_be_reached_and_an_excess_may_shrink() {
    let (_, free) = memory();
    let files = free.with_quota(Quota::new().file_bytes(4).namespace_bytes(6).files(3));
    files.write("/a", "1234").await.unwrap();
    files.write("/b", "12").await.unwrap();
    files.write("/c", "").await.unwrap();
    for (refused, limit) in [
        (files.append("/a", "5").await.err(), "4 bytes in one file"),
        (files.append("/b", "3").await.err(), "6 bytes in the namespace"),
        (files.copy("/c", "/d").await.err(), "3 files"),
    ] {
        assert!(refused.unwrap().to_string().contains(limit), "{limit}");
    }
    free.write("/large", "123456789").await.unwrap();
    files.rename("/large", "/moved").await.unwrap();
    files.write("/moved", "12345678").await.unwrap();
    files.delete("/moved").await.unwrap();
    assert_eq!(files.undo().await.unwrap_err().kind(), ErrorKind::LimitExceeded);

    let endless = files.write_stream("/a", tokio::io::repeat(0), WriteOptions::new()).await;
    assert!(endless.unwrap_err().to_string().contains("quota"));
}

#[cfg(feature = "cli")]
#[test]
fn the_commands_confirm_preview_and_discard() {
    let cairn = crate::support::Cairn::new();
    for (path, content) in [("/a", "1"), ("/a", "22"), ("/key", "secret")] {
        cairn.write(path, content);
    }
    for wrong in [&["purge", "/key"][..], &["prune"], &["prune", "--older-than", "soon"]] {
        assert_eq!(cairn.run(wrong, "").status.code(), Some(2), "{wrong:?}");
    }
    assert_eq!(cairn.json(&["prune", "--older-than", "30d"])["discarded"], 0);
    assert_eq!(cairn.ok(&["prune", "--keep-last", "1"]), "discarded 2 records, leaving 1\n");
    assert_eq!(cairn.json(&["purge", "/key", "--yes"])["paths"][0], "/key");
    assert_eq!(cairn.ok(&["namespace", "usage"]), "1 file, 2 bytes, 2 records\n");
    assert_eq!(cairn.json(&["namespace", "delete", "default", "--dry-run"])["dry_run"], true);
    assert_eq!(cairn.ok(&["namespace", "list"]), "default\n");
    cairn.ok(&["namespace", "delete", "default", "--yes"]);
    assert_eq!(cairn.ok(&["namespace", "list"]), "");
    assert_eq!(cairn.failure(&["namespace", "delete", "default", "--yes"]).1, "not_found");
}

#[tokio::test]
async fn a_prune_gets_through_beside_a_busy_writer_with_a_store_of_its_own() {
    let dir = tempfile::tempdir().unwrap();
    let writer = Store::open(dir.path()).await.unwrap().workspace("a").unwrap();
    writer.append("/log", "x").await.unwrap();
    let pruner = Store::open(dir.path()).await.unwrap().workspace("a").unwrap();
    let is_done = std::cell::Cell::new(false);
    let write = async {
        let mut written = 1;
        while !is_done.get() {
            writer.append("/log", "x").await.unwrap();
            written += 1;
        }
        written
    };
    let prune = async {
        let mut discarded = 0;
        while discarded < 20 {
            discarded += pruner.prune(PruneOptions::new().keep_last(1)).await.unwrap().discarded;
        }
        is_done.set(true);
    };
    let (written, ()) = tokio::join!(write, prune);
    assert_eq!(pruner.read_text("/log").await.unwrap(), "x".repeat(written));
}

#[tokio::test]
async fn what_was_purged_or_deleted_leaves_the_disk_at_a_collection() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).await.unwrap();
    let [files, tenant] = ["main", "tenant"].map(|name| store.workspace(name).unwrap());
    files.write("/kept", "plain").await.unwrap();
    files.write("/purged-name", "purged-bytes").await.unwrap();
    tenant.write("/deleted-name", "deleted-bytes").await.unwrap();
    let traces = || {
        let (mut bytes, mut dirs) = (Vec::new(), vec![dir.path().to_owned()]);
        while let Some(dir) = dirs.pop() {
            for path in std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
                bytes.extend(std::fs::read(&path).unwrap_or_default());
                dirs.extend(path.is_dir().then_some(path));
            }
        }
        ["purged-name", "purged-bytes", "deleted-name", "deleted-bytes"]
            .map(|text| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    };
    assert_eq!(traces(), [true; 4]);
    files.purge("/purged-name").await.unwrap();
    store.delete_namespace("tenant").await.unwrap();
    store.gc().await.unwrap();
    assert_eq!(traces(), [false; 4]);
    assert_eq!(files.read_text("/kept").await.unwrap(), "plain");
}

#[tokio::test]
async fn a_step_of_thousands_of_changes_is_whole_and_a_purge_takes_one_file_out_of_it() {
    // The rename has more changes than are saved at once.
    const FILES: usize = 2100;
    let (store, files) = memory();
    let batch = files.transaction().await.unwrap();
    for number in 0..FILES {
        batch.write(&format!("/old/{number:04}"), number.to_string()).await.unwrap();
    }
    batch.commit().await.unwrap();
    files.fork("before").await.unwrap();
    files.fork("twin").await.unwrap();
    store.workspace("stranger").unwrap().write("/old/0000", "0").await.unwrap();
    files.rename("/old", "/new").await.unwrap();

    // It is the first key of its trees, which branches repeat.
    let report = files.purge("/new/0000").await.unwrap();
    assert_eq!(report.paths, ["/new/0000", "/old/0000"]);
    assert_eq!((report.records, report.namespaces), (2, vec!["before".into(), "twin".into()]));
    assert_eq!(store.gc().await.unwrap().damage, []);

    // A backup has nothing cached.
    let copy = Store::memory();
    assert!(store.backup(&copy).await.unwrap().is_complete());
    let files = copy.workspace("main").unwrap();
    assert_eq!(files.glob("/new/*").await.unwrap().len(), FILES - 1);
    assert_eq!(files.undo().await.unwrap().changes.len(), 2 * (FILES - 1));
    assert_eq!(files.glob("/old/*").await.unwrap().len(), FILES - 1);
    assert_eq!(files.read_text("/old/2099").await.unwrap(), "2099");
    assert!(!files.exists("/new").await.unwrap() && !files.exists("/old/0000").await.unwrap());
}
