//! Appends to large files and edits of them: their cost, and all that must still hold.

use cairnfs::{Edit, ErrorKind, PruneOptions, Store, Workspace, WriteOptions};

const MIB: usize = 1 << 20;

/// Text that hardly compresses.
fn text(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes.iter_mut().for_each(|byte| *byte = b'0' + *byte % 64);
    bytes
}

fn memory() -> (Store, Workspace) {
    let store = Store::memory();
    let files = store.workspace("main").unwrap();
    (store, files)
}

async fn stored_bytes(store: &Store) -> u64 {
    store.gc().await.unwrap().bytes_after
}

/// Reads through a backup, which has nothing cached and must have been given all that is needed.
async fn assert_holds(store: &Store, path: &str, content: &[u8]) {
    let copy = Store::memory();
    assert!(store.backup(&copy).await.unwrap().is_complete());
    let files = copy.workspace("main").unwrap();
    assert!(files.read(path).await.unwrap() == content);
    let hash = files.stat(path).await.unwrap().hash.unwrap();
    assert_eq!(hash.as_bytes(), blake3::hash(content).as_bytes());
}

#[tokio::test]
async fn a_small_change_to_a_large_file_stores_little() {
    let (store, files) = memory();
    let mut content = text(0, 4 * MIB);
    files.write("/log", &content).await.unwrap();
    let before = stored_bytes(&store).await;
    for seed in 1..=20 {
        content.extend(text(seed, 200));
        files.append("/log", text(seed, 200)).await.unwrap();
    }
    let appended = stored_bytes(&store).await;
    assert!(appended - before < 20 << 10, "{} bytes for 20 appends", appended - before);

    let old = String::from_utf8(content[..40].to_vec()).unwrap();
    content.splice(..40, *b"edited");
    files.edit("/log", Edit::new(old, "edited")).await.unwrap();
    content.splice(3 * MIB..3 * MIB, *b"streamed");
    files.write_stream("/log", &content[..], WriteOptions::new()).await.unwrap();
    let edited = stored_bytes(&store).await;
    assert!(edited - appended < 4 << 10, "{} bytes for 2 edits", edited - appended);
    assert_holds(&store, "/log", &content).await;
}

#[tokio::test]
async fn a_file_that_grew_by_appends_is_stored_as_if_written_whole() {
    let (store, files) = memory();
    let (content, mut rng) = (text(1, 3 * MIB), fastrand::Rng::with_seed(1));
    let mut size = MIB - 100;
    files.write("/log", &content[..size]).await.unwrap();
    while size < content.len() {
        let added = [0, 1, 16384 - size % 16384, rng.usize(..3000), rng.usize(..400_000)];
        let end = content.len().min(size + added[rng.usize(..added.len())]);
        let hash = files.append("/log", &content[size..end]).await.unwrap().hash.unwrap();
        assert_eq!(hash.as_bytes(), blake3::hash(&content[..end]).as_bytes(), "at {end}");
        size = end;
    }
    let grown = store.gc().await.unwrap();
    store.workspace("other").unwrap().write("/whole", &content).await.unwrap();
    let written = store.gc().await.unwrap();
    assert_eq!((written.blobs_kept, written.blobs_removed), (grown.blobs_kept, 0));
    assert_holds(&store, "/log", &content).await;
}

#[tokio::test]
async fn appends_go_on_through_undo_transactions_prunes_and_collections() {
    let (store, files) = memory();
    let mut versions = vec![text(2, MIB + 5000)];
    files.write("/log", &versions[0]).await.unwrap();
    for step in 1..=40 {
        let line = text(step % 3, 150);
        if step % 7 == 0 {
            files.undo().await.unwrap();
            versions.pop();
        } else if step % 5 == 0 {
            let batch = files.transaction().await.unwrap();
            batch.append("/log", &line[..50]).await.unwrap();
            store.gc().await.unwrap();
            batch.append("/log", &line[50..]).await.unwrap();
            batch.commit().await.unwrap();
        } else {
            files.append("/log", &line).await.unwrap();
        }
        if step % 7 != 0 {
            versions.push([&versions[versions.len() - 1][..], &line].concat());
        }
        if step % 9 == 0 {
            files.prune(PruneOptions::new().keep_last(2)).await.unwrap();
            assert!(store.gc().await.unwrap().blobs_removed > 0);
            assert_holds(&store, "/log", &versions[versions.len() - 1]).await;
        }
    }
    assert!(store.verify().await.unwrap().is_sound());
    assert_holds(&store, "/log", &versions[versions.len() - 1]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn appends_beside_prunes_and_collections_lose_nothing() {
    let (store, files) = memory();
    let (content, is_done) = (text(3, MIB + 100_000), std::cell::Cell::new(false));
    files.write("/log", &content[..MIB + 1]).await.unwrap();
    let append = async {
        for line in content[MIB + 1..].chunks(1500) {
            files.append("/log", line).await.unwrap();
        }
        is_done.set(true);
    };
    let collect = async {
        while !is_done.get() {
            files.prune(PruneOptions::new().keep_last(1)).await.unwrap();
            assert_eq!(store.gc().await.unwrap().damage, []);
        }
    };
    tokio::join!(append, collect);
    assert_holds(&store, "/log", &content).await;
}

#[tokio::test]
async fn a_backup_keeps_its_good_copy_of_a_list_that_the_source_has_lost() {
    let (dir, copy) = (tempfile::tempdir().unwrap(), Store::memory());
    let content = text(4, MIB + 1);
    let store = Store::open(dir.path()).await.unwrap();
    store.workspace("main").unwrap().write("/log", &content).await.unwrap();
    store.backup(&copy).await.unwrap();
    store.close().await;
    // The list's one page does not compress, and is stored twice.
    let (mark, mut copies) = (b"cairn chunk list\0", 0);
    for pack in std::fs::read_dir(dir.path().join("packs")).unwrap() {
        let path = pack.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        for at in Vec::from_iter(memchr::memmem::find_iter(&bytes, mark)) {
            bytes[at] ^= 1;
            copies += 1;
        }
        std::fs::write(path, bytes).unwrap();
    }
    assert_eq!(copies, 2);

    let store = Store::open(dir.path()).await.unwrap();
    let files = store.workspace("main").unwrap();
    assert_eq!(files.append("/log", "more").await.unwrap_err().kind(), ErrorKind::Damaged);
    files.touch("/log").await.unwrap();
    assert!(!store.backup(&copy).await.unwrap().is_complete());
    assert_holds(&copy, "/log", &content).await;

    files.write("/log", &content).await.unwrap();
    assert_eq!(store.verify().await.unwrap().damage, []);
}
