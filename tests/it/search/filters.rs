//! The filters that grep keeps in a store's directory.

use std::fs;
use std::path::{Path, PathBuf};

use cairnfs::{GrepOptions, Hash, Store};

use crate::support::create_files;

const FILES: usize = 60;

fn text(n: usize) -> String {
    format!("a line in common\nneedle{n:03}x\n")
}

async fn filled(dir: &Path) -> Store {
    let store = Store::open(dir).await.unwrap();
    let files = store.workspace("t").unwrap();
    for n in 0..FILES {
        files.write(&format!("/{n}"), text(n)).await.unwrap();
    }
    store
}

async fn count(store: &Store, pattern: &str) -> usize {
    store.workspace("t").unwrap().grep(pattern).await.unwrap().matches.len()
}

fn segments(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir.join("filters")).into_iter().flatten();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { inside(&path) } else { vec![path] }).collect()
}

fn inside(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// The files whose hash is in some segment.
fn filtered(dir: &Path) -> Vec<usize> {
    let bytes: Vec<u8> = segments(dir).iter().flat_map(|path| fs::read(path).unwrap()).collect();
    let has = |hash: Hash| memchr::memmem::find(&bytes, hash.as_bytes()).is_some();
    (0..FILES).filter(|n| has(Hash::of(text(*n).as_bytes()))).collect()
}

#[tokio::test]
async fn a_search_saves_filters_and_later_ones_reuse_them_and_see_edits() {
    let dir = tempfile::tempdir().unwrap();
    let store = filled(dir.path()).await;
    assert_eq!(filtered(dir.path()).len(), 0);
    assert_eq!(count(&store, "needle007x").await, 1);
    assert_eq!(filtered(dir.path()).len(), FILES);

    let (saved, other) = (segments(dir.path()), Store::open(dir.path()).await.unwrap());
    assert_eq!(count(&other, "(?i)NEEDLE01.X").await, 10);
    assert_eq!(segments(dir.path()), saved);
    other.workspace("t").unwrap().write("/8", "needle007x").await.unwrap();
    assert_eq!([count(&store, "needle007x").await, count(&store, "needle008x").await], [2, 0]);
}

#[tokio::test]
async fn damaged_or_unwritable_filters_hide_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let store = filled(dir.path()).await;
    count(&store, "common").await;
    let sound = fs::read(&segments(dir.path())[0]).unwrap();
    let (mut holed, mut blank) = (sound.clone(), sound.clone());
    holed[..1500].iter_mut().step_by(3).for_each(|byte| *byte = 0);
    blank.fill(0);
    for damaged in [&holed[..], &blank, &sound[..sound.len() / 2], &sound[7..], &[]] {
        segments(dir.path()).iter().for_each(|path| fs::remove_file(path).unwrap());
        fs::write(dir.path().join("filters/0"), damaged).unwrap();
        assert_eq!(count(&Store::open(dir.path()).await.unwrap(), "in common").await, FILES);
    }
    fs::remove_dir_all(dir.path().join("filters")).unwrap();
    fs::write(dir.path().join("filters"), "in the way").unwrap();
    assert_eq!(count(&Store::open(dir.path()).await.unwrap(), "in common").await, FILES);
    store.gc().await.unwrap();
}

#[tokio::test]
async fn no_filter_outlives_its_content() {
    let dir = tempfile::tempdir().unwrap();
    let store = filled(dir.path()).await;
    count(&store, "common").await;
    // What a search that was killed while it saved leaves behind.
    fs::copy(&segments(dir.path())[0], dir.path().join("filters/next")).unwrap();
    store.workspace("t").unwrap().purge("/0").await.unwrap();
    store.gc().await.unwrap();
    assert_eq!(filtered(dir.path()), Vec::from_iter(1..FILES));
    assert_eq!(count(&Store::open(dir.path()).await.unwrap(), "in common").await, FILES - 1);

    store.delete_namespace("t").await.unwrap();
    store.gc().await.unwrap();
    assert_eq!(segments(dir.path()).len(), 0);
}

#[tokio::test]
async fn a_search_of_discarded_history_saves_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let store = filled(dir.path()).await;
    let before = store.workspace("t").unwrap().snapshot().await.unwrap();
    store.workspace("t").unwrap().purge("/0").await.unwrap();
    assert_eq!(before.grep("common").await.unwrap().matches.len(), FILES);
    assert_eq!(filtered(dir.path()).len(), 0);
}

#[tokio::test]
async fn a_search_that_stops_inside_a_large_file_does_not_hide_its_end() {
    let files = Store::memory().workspace("t").unwrap();
    let filler = format!("{}\n", "x".repeat(999)).repeat(8400);
    files.write("/large", format!("first\n{filler}the last word")).await.unwrap();
    let options = GrepOptions::new().files_only(true);
    assert_eq!(files.grep_with("first", options).await.unwrap().matches.len(), 1);
    for _ in 0..2 {
        assert_eq!(files.grep("last word").await.unwrap().matches[0].line, 8402);
    }
}

/// A store that has imported enough files for a tree of several levels. The first `FILES` are `text`.
async fn imported(dir: &Path, others: &[(&str, &[u8])]) -> Store {
    let source = tempfile::tempdir().unwrap();
    (0..1100).for_each(|n| create_files(source.path(), &[(&format!("{n:04}"), &text(n))]));
    others.iter().for_each(|(name, bytes)| fs::write(source.path().join(name), bytes).unwrap());
    let store = Store::open(dir).await.unwrap();
    store.workspace("t").unwrap().import(source.path(), "/").await.unwrap();
    store
}

#[tokio::test]
async fn an_import_saves_filters_and_erasure_removes_them_with_the_lists_of_leaves() {
    let dir = tempfile::tempdir().unwrap();
    let store = imported(dir.path(), &[]).await;
    assert_eq!(filtered(dir.path()).len(), FILES);
    assert_eq!(count(&store, "needle007x").await, 1);
    assert!(!inside(&dir.path().join("filters/leaves")).is_empty());

    store.workspace("t").unwrap().purge("/0000").await.unwrap();
    store.gc().await.unwrap();
    assert_eq!(filtered(dir.path()), Vec::from_iter(1..FILES));
    store.delete_namespace("t").await.unwrap();
    store.gc().await.unwrap();
    assert_eq!(segments(dir.path()).len(), 0);
}

#[tokio::test]
async fn leaves_that_are_passed_over_hide_no_match_and_no_later_change() {
    let dir = tempfile::tempdir().unwrap();
    let others: [(&str, &[u8]); 5] = [
        ("0100-utf16", b"\xff\xfer\0a\0r\0e\0t\0\xe9\0"),
        ("0300-latin1", b"une raret\xe9 tr\xe8s ch\xe8re"),
        ("0500-binary", b"raret\xc3\xa9\0"),
        ("0700-document", b"%PDF-1.4 raret\xc3\xa9"),
        ("0900-utf8", "\u{feff}RARETÉ".as_bytes()),
    ];
    let files = imported(dir.path(), &others).await.workspace("t").unwrap();
    // The first search lists the leaves, and the later ones pass over them.
    let found = async |store: &Store| {
        let found = store.workspace("t").unwrap().grep("(?i)rareté").await.unwrap();
        assert_eq!(found.documents_skipped, 1);
        found.matches.into_iter().map(|found| found.path).collect::<Vec<_>>()
    };
    let other = Store::open(dir.path()).await.unwrap();
    for store in [&other, &Store::open(dir.path()).await.unwrap(), &other, &other] {
        assert_eq!(found(store).await, ["/0100-utf16", "/0300-latin1", "/0900-utf8"]);
    }
    files.write("/0200", "rareté").await.unwrap();
    files.write("/0400-new", "rareté").await.unwrap();
    files.write("/0900-utf8", "").await.unwrap();
    for store in [&other, &Store::open(dir.path()).await.unwrap()] {
        assert_eq!(found(store).await, ["/0100-utf16", "/0200", "/0300-latin1", "/0400-new"]);
    }
}
