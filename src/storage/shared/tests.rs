use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::wire::{Greeting, Request};
use super::*;
use crate::storage::contract::{Check, append, contract_tests, name, next};

/// A storage that owns the store in `dir`, which it creates.
fn owner(dir: &Path) -> SharedStorage {
    let storage = SharedStorage::open(dir).unwrap();
    assert!(matches!(storage.role(Access::Create).unwrap(), Some(Role::Owner(_))));
    storage
}

fn guest(dir: &Path) -> SharedStorage {
    let storage = SharedStorage::open(dir).unwrap();
    assert!(matches!(*storage.role.lock(), Some(Role::Guest(_))));
    storage
}

fn records(storage: &dyn Storage) -> Vec<Bytes> {
    let head = storage.head(&name("n")).unwrap().unwrap();
    storage.read_log(&name("n"), head.incarnation, 1..=head.last).unwrap().unwrap()
}

mod as_owner {
    use super::*;

    contract_tests!(|check: Check| check(
        &SharedStorage::open(tempfile::tempdir().unwrap().path()).unwrap()
    ));
}

mod as_guest_on_a_long_path {
    use super::*;

    contract_tests!(|check: Check| {
        let parent = tempfile::tempdir().unwrap();
        let dir = parent.path().join("long-name-".repeat(20));
        let _owner = owner(&dir);
        check(&guest(&dir));
    });
}

#[test]
fn no_call_fails_or_repeats_while_owners_come_and_go() {
    let dir = tempfile::tempdir().unwrap();
    thread::scope(|scope| {
        for writer in 0..4 {
            let dir = dir.path();
            scope.spawn(move || {
                for round in 0..8 {
                    let storage = SharedStorage::open(dir).unwrap();
                    for n in 0..5 {
                        let record = format!("{writer} {round} {n}");
                        while storage.commit(&next(&storage, "n", &record)).unwrap()
                            == Outcome::Moved
                        {}
                    }
                }
            });
        }
    });
    let all = records(&SharedStorage::open(dir.path()).unwrap());
    assert_eq!((all.len(), all.iter().collect::<std::collections::HashSet<_>>().len()), (160, 160));
    assert!(!dir.path().join(disk::SOCKET).exists());
}

/// An owner that reads one request, lets `act` deal with it, and ends without answering.
fn dying_owner(dir: &Path, act: fn(Request, &dyn Storage)) -> thread::JoinHandle<()> {
    let disk = disk::try_lock(dir).unwrap().unwrap().open().unwrap();
    let listener = socket::listen(dir).unwrap();
    thread::spawn(move || {
        let mut stream = listener.accept().unwrap().0;
        drop(listener);
        Greeting::receive(&mut stream).unwrap().send(&mut stream).unwrap();
        act(wire::receive(&mut stream).unwrap(), &disk);
    })
}

#[test]
fn a_commit_whose_answer_is_lost_is_applied_exactly_once() {
    let apply: fn(Request, &dyn Storage) = |request, disk| drop(request.answer(disk));
    let overtake: fn(Request, &dyn Storage) =
        |_, disk| drop(disk.commit(&next(disk, "n", "theirs")));
    for (act, outcome, second) in [
        (apply, Outcome::Committed, "mine"),
        (|_, _| (), Outcome::Committed, "mine"),
        (overtake, Outcome::Moved, "theirs"),
    ] {
        let dir = tempfile::tempdir().unwrap();
        let first = owner(dir.path());
        first.commit(&next(&first, "n", "first")).unwrap();
        let commit = next(&first, "n", "mine");
        drop(first);
        let dying = dying_owner(dir.path(), act);
        let storage = guest(dir.path());
        assert_eq!(storage.commit(&commit).unwrap(), outcome);
        assert_eq!(records(&storage), ["first", second]);
        dying.join().unwrap();
    }
}

#[test]
fn a_silent_owner_is_named_and_keeps_its_lock() {
    let dir = tempfile::tempdir().unwrap();
    let _disk = disk::try_lock(dir.path()).unwrap().unwrap().open().unwrap();
    // Without a socket, and then with one that nobody serves.
    let mut listeners = Vec::new();
    for _ in 0..2 {
        let error =
            SharedStorage::with_timeout(dir.path(), Duration::from_millis(20)).err().unwrap();
        assert!(
            error.to_string().starts_with(&format!("process {} has", std::process::id())),
            "{error}"
        );
        listeners.push(socket::listen(dir.path()).unwrap());
    }
}

#[test]
fn another_version_is_refused_by_both_ends() {
    let dir = tempfile::tempdir().unwrap();
    let other = Greeting { protocol: 999, process: 1 };
    let current = owner(dir.path());
    let mut stream = socket::connect(dir.path()).unwrap();
    other.send(&mut stream).unwrap();
    assert!(Greeting::receive(&mut stream).unwrap().is_compatible());
    let _ = stream.write_all(&wire::message(&Request::Sync).unwrap());
    assert!(wire::receive::<Result<()>>(&mut stream).is_err());
    drop(current);

    let _disk = disk::try_lock(dir.path()).unwrap().unwrap().open().unwrap();
    let listener = socket::listen(dir.path()).unwrap();
    let newer = thread::spawn(move || {
        let mut stream = listener.accept().unwrap().0;
        Greeting::receive(&mut stream).and_then(|_| other.send(&mut stream)).unwrap();
    });
    let error = SharedStorage::open(dir.path()).err().unwrap();
    assert!(error.to_string().contains("another version of Cairn"), "{error}");
    newer.join().unwrap();
}

#[test]
fn a_held_namespace_waits_for_its_holder() {
    let dir = tempfile::tempdir().unwrap();
    let (busy, slow) = (owner(dir.path()), guest(dir.path()));
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                busy.commit(&next(&busy, "n", "busy")).unwrap();
            }
        });
        slow.hold(&name("n"), true).unwrap();
        let slowly = || {
            let commit = next(&slow, "n", "slow");
            thread::sleep(Duration::from_millis(50));
            slow.commit(&commit).unwrap() == Outcome::Committed
        };
        // One commit that was already past the gate may still come first.
        let won = slowly() || slowly();
        done.store(true, Ordering::Relaxed);
        slow.hold(&name("n"), false).unwrap();
        assert!(won);
    });
}

/// Reads as a guest while the owner rebuilds, and gives how long the answer took.
fn read_during_a_rebuild(timeout: Duration) -> Result<Duration> {
    let dir = tempfile::tempdir().unwrap();
    append(&owner(dir.path()), "a", "one");
    // Without the end of the marker, which is its excerpt, the next owner has to open sled at once.
    let marker = std::fs::File::options().write(true).open(dir.path().join("index.state")).unwrap();
    marker.set_len(marker.metadata().unwrap().len() - 1).unwrap();
    // It waits for sled's lock, far past the guest's timeout, and then rebuilds.
    let index = std::fs::File::open(dir.path().join("index/db")).unwrap();
    index.lock().unwrap();
    thread::scope(|scope| -> Result<Duration> {
        let opening = scope.spawn(|| SharedStorage::open(dir.path()).unwrap());
        while socket::connect(dir.path()).is_err() {
            thread::sleep(Duration::from_millis(1));
        }
        let guest = SharedStorage::with_timeout(dir.path(), timeout)?;
        let asked = Instant::now();
        let head = guest.head(&name("a"))?.unwrap();
        let waited = asked.elapsed();
        let read = guest.read_log(&name("a"), head.incarnation, head.first..=head.last)?;
        assert_eq!(read.unwrap(), ["one"]);
        assert!(matches!(*guest.role.lock(), Some(Role::Guest(_))));
        opening.join().unwrap();
        Ok(waited)
    })
}

#[test]
fn a_guest_outwaits_an_owner_that_is_rebuilding() {
    let timeout = Duration::from_millis(150);
    // On a loaded machine, the owner may greet too late, or the guest ask too late to wait.
    let mut misses = Vec::new();
    loop {
        match read_during_a_rebuild(timeout) {
            Ok(waited) if waited > timeout => break,
            miss => misses.push(miss),
        }
        assert!(misses.len() < 100, "{misses:?}");
    }
}
