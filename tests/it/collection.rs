//! Collection: what goes, what stays, and what it races with.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use cairnfs::{ErrorKind, GcOptions, PruneOptions, Store, Workspace};

use crate::support::{Node, tree};

fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

async fn forget_history(files: &Workspace) {
    files.prune(PruneOptions::new().keep_last(1)).await.unwrap();
}

async fn assert_sound(store: &Store) {
    let report = store.verify().await.unwrap();
    assert!(report.is_sound(), "{report:?}");
}

/// Whether any file under `dir` holds `needle`, as it is or in a zstd frame.
fn is_on_disk(dir: &Path, needle: &[u8]) -> bool {
    fn holds(bytes: &[u8], needle: &[u8]) -> bool {
        let frames = memchr::memmem::find_iter(bytes, b"\x28\xb5\x2f\xfd");
        let mut frames = frames.filter_map(|at| {
            let size = zstd::zstd_safe::find_frame_compressed_size(&bytes[at..]).ok()?;
            zstd::decode_all(&bytes[at..at + size]).ok()
        });
        memchr::memmem::find(bytes, needle).is_some() || frames.any(|inner| holds(&inner, needle))
    }
    let mut nodes = tree(dir).into_values();
    nodes.any(|node| matches!(node, Node::File { content, .. } if holds(&content, needle)))
}

#[tokio::test]
async fn purge_erases_text_that_was_indexed_for_search() {
    for pruned in [false, true] {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).await.unwrap();
        let files = store.workspace("a").unwrap();
        files.write("/file", "plain").await.unwrap();
        let texts = [("/file", "secret one"), ("/bare", "secret two"), ("/copy", "secret two")];
        for (path, text) in texts.into_iter().chain([("/kept", "public")]) {
            files.index_text(path, text, Default::default()).await.unwrap();
        }
        files.rename("/file", "/moved").await.unwrap();
        files.checkpoint("saved").await.unwrap();
        if pruned {
            files.prune(cairnfs::PruneOptions::new().keep_last(1)).await.unwrap();
        }
        assert_eq!(files.purge("/bare").await.unwrap().copies, ["/copy"]);
        // A prune forgets the file's earlier name.
        for path in ["/copy", if pruned { "/file" } else { "/moved" }] {
            files.purge(path).await.unwrap();
        }
        assert!(files.search("secret").await.unwrap().hits.is_empty());
        assert_eq!(files.search("public").await.unwrap().hits.len(), 1);
        store.gc().await.unwrap();
        assert!(store.verify().await.unwrap().is_sound());
        drop((files, store));
        assert!(is_on_disk(dir.path(), b"public") && !is_on_disk(dir.path(), b"secret"));
    }
}

#[tokio::test]
async fn what_was_deleted_or_purged_leaves_the_disk_and_no_rebuild_brings_it_back() {
    for purge in [false, true] {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).await.unwrap();
        let (files, other) = (store.workspace("a").unwrap(), store.workspace("b").unwrap());
        other.write("/kept", "stays").await.unwrap();
        files.write("/hidden/payroll", "the-secret-figure\n".repeat(100)).await.unwrap();
        files.append("/hidden/payroll", "more").await.unwrap();
        // So many changes at once put the path into compressed tree nodes too.
        let many = files.transaction().await.unwrap();
        for number in 0..20 {
            many.write(&format!("/hidden/{number}"), "filler").await.unwrap();
        }
        many.commit().await.unwrap();
        drop((files, other));
        store.close().await;
        let traces = || [&b"payroll"[..], b"the-secret-figure"].map(|t| is_on_disk(dir.path(), t));
        assert_eq!(traces(), [true; 2]);

        let store = Store::open(dir.path()).await.unwrap();
        match purge {
            true => drop(store.workspace("a").unwrap().purge("/hidden/payroll").await.unwrap()),
            false => drop(store.delete_namespace("a").await.unwrap()),
        }
        store.gc().await.unwrap();
        store.close().await;
        assert_eq!(traces(), [false; 2], "purge: {purge}");

        std::fs::remove_dir_all(dir.path().join("index")).unwrap();
        let store = Store::open(dir.path()).await.unwrap();
        assert_eq!(store.gc().await.unwrap().blobs_removed, 0);
        let files = store.workspace("a").unwrap();
        assert!(!files.exists("/hidden/payroll").await.unwrap());
        assert_eq!(files.exists("/hidden/0").await.unwrap(), purge);
        assert_eq!(store.workspace("b").unwrap().read("/kept").await.unwrap(), "stays");
        assert_sound(&store).await;
    }
}

#[tokio::test]
async fn a_dry_run_only_reports_and_removed_content_can_be_written_again() {
    let store = Store::memory();
    let files = store.workspace("a").unwrap();
    files.write("/f", noise(1, 2000)).await.unwrap();
    store.delete_namespace("a").await.unwrap();
    let planned = store.gc_with(GcOptions::new().dry_run(true)).await.unwrap();
    let done = store.gc().await.unwrap();
    assert_eq!((planned.blobs_removed, done.blobs_removed), (1, 1));
    assert_eq!(planned.bytes_after, done.bytes_before);
    assert!(done.bytes_after + 2000 <= done.bytes_before, "{done:?}");
    files.write("/f", noise(1, 2000)).await.unwrap();
    assert_sound(&store).await;
}

#[tokio::test]
async fn a_delta_outlives_its_base_and_later_edits_build_on_what_is_stored() {
    let store = Store::memory();
    let files = store.workspace("a").unwrap();
    files.write("/f", noise(1, 4000)).await.unwrap();
    for _ in 0..5 {
        files.append("/f", "more").await.unwrap();
    }
    forget_history(&files).await;
    let report = store.gc().await.unwrap();
    assert!(report.blobs_removed >= 4 && report.blobs_rewritten == 1, "{report:?}");
    // The sixteenth version would build on the first, which the cache still has.
    for _ in 0..20 {
        files.append("/f", "more").await.unwrap();
    }
    assert_sound(&store).await;
}

#[tokio::test]
async fn snapshots_and_readers_keep_their_content_across_a_takeover_until_dropped() {
    let dir = tempfile::tempdir().unwrap();
    let owner = Store::open(dir.path()).await.unwrap();
    let large = noise(1, 1100 << 10);
    owner.workspace("a").unwrap().write("/large", large.clone()).await.unwrap();
    owner.workspace("b").unwrap().write("/small", "small").await.unwrap();
    let guest = Store::open(dir.path()).await.unwrap();
    let mut reader = guest.workspace("a").unwrap().open("/large").await.unwrap();
    let snapshot = guest.workspace("b").unwrap().snapshot().await.unwrap();
    owner.delete_namespace("a").await.unwrap();
    owner.delete_namespace("b").await.unwrap();
    assert_eq!(owner.gc().await.unwrap().blobs_removed, 0);
    owner.close().await;
    assert_eq!(guest.gc().await.unwrap().blobs_removed, 0);

    assert_eq!(snapshot.read("/small").await.unwrap(), "small");
    let mut read = Vec::new();
    while let Some(piece) = reader.chunk().await.unwrap() {
        read.extend_from_slice(&piece);
    }
    assert!(read == large);
    drop((reader, snapshot));
    let report = guest.gc().await.unwrap();
    assert!(report.blobs_kept == 0 && report.bytes_after + (1 << 20) < report.bytes_before);
}

#[tokio::test]
async fn an_upload_is_kept_until_its_commit() {
    let store = Store::memory();
    let (files, large) = (store.workspace("a").unwrap(), noise(1, 1100 << 10));
    let open = files.transaction().await.unwrap();
    open.write("/large", large.clone()).await.unwrap();
    let report = store.gc().await.unwrap();
    assert!(report.blobs_removed == 0 && report.blobs_kept > 1, "{report:?}");
    open.commit().await.unwrap();
    assert!(files.read("/large").await.unwrap() == large);
}

/// Each writer reuses a few contents, so what is dead keeps coming back to life.
async fn race(collector: &Store, store: &Store, seed: u64) {
    println!("seed {seed}");
    let work = async |writer: u64| {
        let (name, mut rng) = (format!("w{writer}"), fastrand::Rng::with_seed(seed + writer));
        let files = store.workspace(&name).unwrap();
        for _ in 0..20 {
            let mut content = noise(rng.u64(..4), 1500);
            files.write("/f", content.clone()).await.unwrap();
            // Writing what is there already goes by way of an upload.
            files.write("/f", content.clone()).await.unwrap();
            for _ in 0..rng.u8(..3) {
                files.append("/f", "more").await.unwrap();
                content.extend(b"more");
            }
            let snapshot = files.snapshot().await.unwrap();
            match rng.bool() {
                true => forget_history(&files).await,
                false => drop(store.delete_namespace(&name).await.unwrap()),
            }
            assert!(snapshot.read("/f").await.unwrap() == content);
        }
    };
    let done = AtomicBool::new(false);
    let write = async {
        tokio::join!(work(0), work(1), work(2));
        done.store(true, Ordering::Relaxed);
    };
    let collect = async {
        let mut removed = 0;
        while !done.load(Ordering::Relaxed) {
            removed += collector.gc().await.unwrap().blobs_removed;
        }
        removed
    };
    let read = async {
        while !done.load(Ordering::Relaxed) {
            let kinds = [
                collector.workspace("w0").unwrap().read("/f").await.err(),
                store.verify().await.map(|found| assert!(found.is_sound(), "{found:?}")).err(),
            ];
            for error in kinds.into_iter().flatten() {
                assert!(
                    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Conflict),
                    "{error}"
                );
            }
        }
    };
    let ((), removed, ()) = tokio::join!(write, collect, read);
    assert!(removed + collector.gc().await.unwrap().blobs_removed > 0);
    assert_sound(store).await;
}

#[tokio::test]
async fn collection_races_writers_and_readers_in_memory() {
    for seed in [10, 20, 30] {
        let store = Store::memory();
        race(&store, &store, seed).await;
    }
}

#[tokio::test]
async fn a_guest_collects_while_the_owner_writes_and_reads() {
    let dir = tempfile::tempdir().unwrap();
    let owner = Store::open(dir.path()).await.unwrap();
    owner.workspace("first").unwrap().write("/f", "creates the store").await.unwrap();
    race(&Store::open(dir.path()).await.unwrap(), &owner, 40).await;
}

#[cfg(feature = "cli")]
#[test]
fn the_command_reports_and_creates_no_store() {
    let cairn = crate::support::Cairn::new();
    assert!(cairn.ok(&["gc"]).starts_with("removed 0 blobs"));
    assert!(!cairn.store().exists());
    cairn.write("/f", "kept");
    let report = cairn.json(&["gc", "--dry-run"]);
    assert_eq!((&report["dry_run"], &report["blobs_kept"]), (&true.into(), &1.into()));
}
