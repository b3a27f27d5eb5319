use std::fs;
use std::os::unix::fs::PermissionsExt;

use xxhash_rust::xxh3::xxh3_64;

use super::Fixture;
use crate::model::ErrorKind;
use crate::storage::contract::{append, log};
use crate::storage::disk::{DiskStorage, exists};

/// Asserts that the directory is refused with `kind` and `words`, and gains no file.
fn assert_refused(store: &Fixture, kind: ErrorKind, words: &str) {
    let count = || fs::read_dir(store.path("")).unwrap().count();
    let before = count();
    for error in [exists(&store.path("")).err(), DiskStorage::open(&store.path("")).err()] {
        let error = error.unwrap();
        assert_eq!(error.kind(), kind);
        assert!(error.to_string().contains(words), "{error}");
    }
    assert_eq!(count(), before);
}

#[test]
fn a_store_is_created_private_with_its_parents() {
    let store = Fixture::new();
    let dir = store.path("a/b");
    assert_eq!((exists(&dir), exists(&store.path(""))), (Ok(false), Ok(false)));
    assert!(!store.path("a").exists());
    drop(DiskStorage::open(&dir).unwrap());
    assert_eq!(exists(&dir), Ok(true));
    for dir in [dir, store.path("a")] {
        assert_eq!(fs::metadata(dir).unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[test]
fn an_interrupted_creation_is_finished() {
    let store = Fixture::new();
    drop(store.open());
    store.forget_index();
    fs::rename(store.path("manifest"), store.path("manifest.next")).unwrap();
    assert_eq!(exists(&store.path("")), Ok(false));
    append(&store.open(), "a", "one");
    assert_eq!(log(&store.open(), "a"), ["one"]);
}

#[test]
fn a_second_holder_is_told_who_has_the_store() {
    let store = Fixture::new();
    let holder = store.open();
    assert!(super::super::try_lock(&store.path("")).unwrap().is_none());
    assert_eq!(super::super::lock_holder(&store.path("")), Some(std::process::id()));
    drop(holder);
    assert!(super::super::try_lock(&store.path("")).unwrap().is_some());
}

#[test]
fn other_peoples_files_are_refused_untouched() {
    for name in ["notes.txt", "manifest", "lock", "packs", "index"] {
        let store = Fixture::new();
        fs::write(store.path(name), "mine").unwrap();
        assert_refused(&store, ErrorKind::InvalidInput, "is not a Cairn store");
        let as_directory = DiskStorage::open(&store.path(name)).err().unwrap();
        assert_eq!(as_directory.kind(), ErrorKind::InvalidInput);
        assert_eq!(store.read(name), b"mine");
    }
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let (store, body) = (Fixture::new(), [3, 9, 9]);
    let copy = [b"cairnfs\n", &3u64.to_le_bytes(), &xxh3_64(&body).to_le_bytes(), &body[..]];
    fs::write(store.path("manifest"), copy.concat().repeat(2)).unwrap();
    assert_refused(&store, ErrorKind::Unavailable, "upgrade Cairn");
}

#[test]
fn packs_without_a_manifest_are_not_taken_for_an_empty_store() {
    let store = Fixture::new();
    append(&store.open(), "a", "one");
    store.forget_index();
    fs::remove_file(store.path("manifest")).unwrap();
    assert_refused(&store, ErrorKind::Damaged, "manifest");
}

#[test]
fn the_manifest_survives_any_flipped_byte() {
    let store = Fixture::new();
    append(&store.open(), "a", "one");
    for offset in 0..store.read("manifest").len() {
        store.edit("manifest", |bytes| bytes[offset] ^= 0x42);
        assert_eq!(log(&store.open(), "a"), ["one"], "byte {offset}");
        store.edit("manifest", |bytes| bytes[offset] ^= 0x42);
    }
}
