use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use parking_lot::Mutex;

use super::Fixture;
use crate::model::ErrorKind;
use crate::storage::contract::{append, apply, blob, delete, get, log, next, noise};
use crate::storage::disk::DiskStorage;
use crate::storage::disk::directory::Directory;
use crate::storage::disk::vfs::{OsVfs, Vfs, VfsFile};
use crate::storage::{Commit, Outcome, Storage};

type Hook = Box<dyn Fn(&str) -> io::Result<()> + Send + Sync>;

/// Real files, with a hook that is told of each change after it is made and can fail it.
#[derive(Clone, Default)]
struct Hooked(Arc<Mutex<Option<Arc<Hook>>>>);

struct HookedFile(Arc<dyn VfsFile>, Hooked);

impl Hooked {
    fn open_store(&self, store: &Fixture) -> DiskStorage {
        let dir = Directory::new(Arc::new(self.clone()), &store.path("")).unwrap();
        DiskStorage::try_open_in(dir).unwrap().unwrap()
    }

    fn set(&self, hook: impl Fn(&str) -> io::Result<()> + Send + Sync + 'static) {
        *self.0.lock() = Some(Arc::new(Box::new(hook)));
    }

    fn after(&self, call: &str, result: io::Result<()>) -> io::Result<()> {
        let hook = self.0.lock().clone();
        result.and_then(|()| hook.map_or(Ok(()), |hook| hook(call)))
    }
}

impl Vfs for Hooked {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn VfsFile>> {
        Ok(Arc::new(HookedFile(OsVfs.open(path)?, self.clone())))
    }
    fn create(&self, path: &Path) -> io::Result<Arc<dyn VfsFile>> {
        Ok(Arc::new(HookedFile(OsVfs.create(path)?, self.clone())))
    }
    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        OsVfs.read(path)
    }
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.after("rename", OsVfs.rename(from, to))
    }
    fn remove(&self, path: &Path) -> io::Result<()> {
        self.after("remove", OsVfs.remove(path))
    }
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.after("create_dir", OsVfs.create_dir(path))
    }
    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        self.after("sync_dir", OsVfs.sync_dir(path))
    }
}

impl VfsFile for HookedFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.read_at(buffer, offset)
    }
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.1.after("write", self.0.write_at(bytes, offset))
    }
    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }
    fn resize(&self, size: u64) -> io::Result<()> {
        self.1.after("resize", self.0.resize(size))
    }
    fn sync(&self) -> io::Result<()> {
        self.1.after("sync", self.0.sync())
    }
}

fn full_if(fails: bool) -> io::Result<()> {
    if fails { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
}

#[test]
fn a_failure_at_any_call_keeps_exactly_what_was_acknowledged() {
    for lasting in [1, 3] {
        for first in 0.. {
            let (store, vfs, calls) =
                (Fixture::new(), Hooked::default(), Arc::new(AtomicUsize::new(0)));
            let storage = vfs.open_store(&store);
            // The next commit seals the pack.
            storage.put_blobs(vec![blob(noise(1, 1 << 20))]).unwrap();
            let counter = calls.clone();
            vfs.set(move |_| {
                full_if((first..first + lasting).contains(&counter.fetch_add(1, SeqCst)))
            });
            let mut acknowledged = Vec::new();
            for text in ["the longest of them", "two", "3"] {
                match storage
                    .commit(&Commit { blobs: vec![blob(text)], ..next(&storage, "a", text) })
                {
                    Ok(Outcome::Committed) => acknowledged.push(text),
                    other => assert_eq!(other.unwrap_err().kind(), ErrorKind::StorageFull),
                }
                assert_eq!(get(&storage, blob(text).key).is_some(), acknowledged.contains(&text));
            }
            vfs.set(|_| Ok(()));
            assert_eq!(log(&storage, "a"), acknowledged);
            append(&storage, "b", "resumed");
            drop(storage);
            store.forget_index();
            let storage = store.open();
            assert_eq!(log(&storage, "a"), acknowledged, "{lasting} calls from {first}");
            assert_eq!(log(&storage, "b"), ["resumed"]);
            if calls.load(SeqCst) <= first {
                assert_eq!(acknowledged.len(), 3);
                break;
            }
        }
    }
}

#[test]
fn a_failed_sync_gives_up_staged_blobs_and_a_failed_write_does_not() {
    for (failing, is_kept) in [("write", true), ("sync", false)] {
        let (store, vfs) = (Fixture::new(), Hooked::default());
        let storage = vfs.open_store(&store);
        storage.put_blobs(vec![blob("staged")]).unwrap();
        let commit =
            Commit { needs: vec![blob("staged").key].into(), ..next(&storage, "a", "one") };
        vfs.set(move |call| full_if(call == failing));
        assert!(storage.commit(&commit).is_err());
        vfs.set(|_| Ok(()));
        let missing = Outcome::Missing(commit.needs.to_vec());
        assert_eq!(storage.commit(&commit), Ok(if is_kept { Outcome::Committed } else { missing }));
    }
}

#[test]
fn a_commit_is_synced_before_it_is_marked_or_seen() {
    let (store, vfs) = (Fixture::new(), Hooked::default());
    let storage = vfs.open_store(&store);
    append(&storage, "a", "one");
    let (gate, calls) = (Arc::new(Barrier::new(2)), Arc::new(Mutex::new(Vec::new())));
    let (held, seen) = (gate.clone(), calls.clone());
    vfs.set(move |call| {
        seen.lock().push(call.to_owned());
        if call == "sync" {
            held.wait();
            held.wait();
        }
        Ok(())
    });
    let during = std::thread::scope(|scope| {
        scope.spawn(|| append(&storage, "a", "two"));
        gate.wait();
        let during = log(&storage, "a");
        gate.wait();
        during
    });
    vfs.set(|_| Ok(()));
    assert_eq!(during, ["one"]);
    assert_eq!(*calls.lock(), ["write", "sync", "write"]);
    assert_eq!(log(&storage, "a"), ["one", "two"]);
}

#[test]
fn only_what_frees_space_may_use_the_reserve() {
    let (store, vfs) = (Fixture::new(), Hooked::default());
    let storage = vfs.open_store(&store);
    let large = blob(noise(1, 800 << 10));
    apply(&storage, &Commit { blobs: vec![large.clone()], ..next(&storage, "a", "one") });
    append(&storage, "b", "kept");
    let path = store.path("reserve");
    let reserved = move || std::fs::metadata(&path).unwrap().len();
    assert_eq!(reserved(), 96 << 10);
    let held = reserved.clone();
    vfs.set(move |call| full_if(call == "write" && held() > 0));
    let refused = storage.commit(&next(&storage, "b", "ordinary"));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::StorageFull);
    let mut rewrite = next(&storage, "b", "rewritten");
    rewrite.head.as_mut().unwrap().rewrites += 1;
    apply(&storage, &rewrite);
    delete(&storage, "a");
    assert_eq!(reserved(), 96 << 10);
    storage.remove_blobs(&[large.key]).unwrap();
    storage.compact(true).unwrap();
    assert_eq!(reserved(), 32 << 10);
    assert!(!store.path(super::FIRST_PACK).exists());
    assert_eq!(log(&storage, "b"), ["kept", "rewritten"]);
}
