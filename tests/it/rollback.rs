//! A store is put back to an older copy under a process that goes on using it, so the same record
//! numbers come to name other records.

use std::fs;
use std::path::Path;

use cairnfs::{ErrorKind, LogOptions, Store, WatchOptions, Workspace};

/// A store whose first record has been saved in a copy. Its second record will be lost.
struct Scene {
    dir: tempfile::TempDir,
    owner: Store,
    /// A guest of `owner`, with the lost record in its caches.
    survivor: Workspace,
}

impl Scene {
    async fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let store = dir.path().join("store");
        let owner = Store::open(&store).await.unwrap();
        owner.workspace("n").unwrap().write("/first", "1").await.unwrap();
        copy_store(&store, &dir.path().join("copy"));
        let survivor = Store::open(&store).await.unwrap().workspace("n").unwrap();
        survivor.write("/lost", "lost").await.unwrap();
        Self { dir, owner, survivor }
    }

    /// Puts the copy back, and has another process write `paths` to it.
    async fn roll_back(self, paths: &[&str]) -> (tempfile::TempDir, Store) {
        self.owner.close().await;
        let store = self.dir.path().join("store");
        fs::remove_dir_all(&store).unwrap();
        copy_store(&self.dir.path().join("copy"), &store);
        let owner = Store::open(&store).await.unwrap();
        for path in paths {
            owner.workspace("n").unwrap().write(path, "new").await.unwrap();
        }
        (self.dir, owner)
    }
}

fn copy_store(from: &Path, to: &Path) {
    fs::create_dir_all(to.join("packs")).unwrap();
    for name in ["manifest", "packs/00000001.pack"] {
        fs::copy(from.join(name), to.join(name)).unwrap();
    }
}

async fn logged_paths(files: &Workspace) -> cairnfs::Result<Vec<String>> {
    let records = files.log(LogOptions::new()).await?.into_iter().rev();
    Ok(records.flat_map(|record| record.changes).map(|change| change.path).collect())
}

#[tokio::test]
async fn a_process_drops_its_caches_whether_the_new_log_is_shorter_as_long_or_longer() {
    for written in [&[][..], &["/a"], &["/a", "/b"]] {
        let scene = Scene::new().await;
        let survivor = scene.survivor.clone();
        let (_dir, owner) = scene.roll_back(written).await;

        assert!(!survivor.exists("/lost").await.unwrap());
        assert_eq!(logged_paths(&survivor).await.unwrap(), [&["/first"], written].concat());
        // A checkpoint saves the survivor's idea of the files for everybody.
        survivor.checkpoint("after").await.unwrap();
        for path in written {
            assert_eq!(owner.workspace("n").unwrap().read_text(path).await.unwrap(), "new");
        }
        assert_eq!(owner.verify().await.unwrap().damage, []);
    }
}

#[tokio::test]
async fn content_that_only_a_cache_still_has_is_stored_again() {
    let scene = Scene::new().await;
    let (survivor, text) = (scene.survivor.clone(), "a line of some length\n".repeat(500));
    survivor.write("/text", text.clone()).await.unwrap();
    let (_dir, owner) = scene.roll_back(&["/a", "/b"]).await;

    survivor.write("/text", text.clone()).await.unwrap();
    survivor.append("/text", "more").await.unwrap();
    assert_eq!(owner.workspace("n").unwrap().read_text("/text").await.unwrap(), text + "more");
    assert_eq!(owner.verify().await.unwrap().damage, []);
}

#[tokio::test]
async fn a_snapshot_never_shows_the_records_of_another_history() {
    let scene = Scene::new().await;
    let snapshot = scene.survivor.snapshot().await.unwrap();
    assert_eq!(logged_paths(&snapshot).await.unwrap(), ["/first", "/lost"]);
    let _store = scene.roll_back(&["/a"]).await;
    assert_eq!(logged_paths(&snapshot).await.unwrap_err().kind(), ErrorKind::Conflict);
}

#[tokio::test]
async fn a_transaction_cannot_copy_a_file_that_was_lost() {
    let scene = Scene::new().await;
    let transaction = scene.survivor.transaction().await.unwrap();
    transaction.copy("/lost", "/copy").await.unwrap();
    let (_dir, owner) = scene.roll_back(&["/a"]).await;
    assert_eq!(transaction.commit().await.unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(owner.verify().await.unwrap().damage, []);
}

#[tokio::test]
async fn a_watch_says_that_its_place_is_lost() {
    let scene = Scene::new().await;
    let mut watch = scene.survivor.watch(WatchOptions::new()).await.unwrap();
    let _store = scene.roll_back(&["/a", "/b"]).await;
    let error = watch.next().await.unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound, "{error}");
}
