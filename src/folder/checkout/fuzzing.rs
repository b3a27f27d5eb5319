//! Checks of a checkout's state, index and journal.

use std::collections::BTreeMap;
use std::fs;

use xxhash_rust::xxh3::xxh3_64;

use super::directory::State;
use super::index::{Index, Listing};
use super::item::Item;
use super::journal::Journal;
use crate::fuzzing::{damage_file, round_trip};
use crate::model::{ErrorKind, FileKind, FilePath, codec};

/// Reads `bytes` as a journal, as a state, and as the root's block in an index with true checksums.
pub fn check_checkout_files(bytes: &[u8]) {
    round_trip::<Journal>(bytes);
    if let Some(state) = round_trip::<State>(bytes) {
        use_index(state.index, bytes);
    }
    if round_trip::<Listing>(bytes).is_some() {
        let block = |start: usize, bytes: &[u8]| (start, bytes.len(), xxh3_64(bytes));
        let listing = &bytes[1..];
        let table = codec::encode_body(Vec::new(), &vec![("/", block(0, listing))]).unwrap();
        let index = (false, Some(block(listing.len(), &table)), 0_u64, 0_u64, (0_u64, 0_u64));
        use_index(reloaded(&index), &[listing, &table].concat());
    }
}

fn use_index(mut index: Index, file: &[u8]) {
    let (dir, root) = (tempfile::tempdir().unwrap(), FilePath::root());
    Index::paths(dir.path()).iter().for_each(|path| fs::write(path, file).unwrap());
    let Ok(items) = index.open(dir.path()).and_then(|()| index.inside(&root)) else { return };
    for (path, item) in items {
        match FilePath::parse(path.as_str()) {
            Ok(parsed) => assert_eq!(parsed, path),
            Err(error) => assert_eq!(error.kind(), ErrorKind::LimitExceeded),
        }
        let _ = index.set(&path, Some(Item { is_ignored: !item.is_ignored, ..item }));
    }
    let _ = index.compact(dir.path(), false);
}

fn reloaded(index: &impl serde::Serialize) -> Index {
    codec::decode(&codec::encode(index).unwrap(), "an index").unwrap()
}

/// Saves each batch of sizes in turn, and opens the index again. It agrees with a map, and after
/// `damage` it agrees or fails.
pub fn check_checkout_index(batches: &[Vec<(String, Option<u8>)>], damage: impl Fn(&mut Vec<u8>)) {
    let dir = tempfile::tempdir().unwrap();
    let (mut index, mut model) = (Index::default(), BTreeMap::new());
    for batch in batches {
        index.open(dir.path()).unwrap();
        for (path, size) in batch {
            let file = Item { kind: FileKind::File, ..Item::directory() };
            let item = size.map(|size| Item { size: size.into(), ..file });
            let path = FilePath::parse(path).unwrap();
            index.set(&path, item).unwrap();
            model.insert(path, item);
        }
        index.compact(dir.path(), false).unwrap();
        index = reloaded(&index);
    }
    assert_eq!(index.len, model.values().flatten().count() as u64);
    let is_damaged = Index::paths(dir.path()).map(|path| damage_file(&path, &damage)) != [false; 2];
    let compared = index.open(dir.path()).and_then(|()| {
        model.iter().try_for_each(|(path, item)| index.get(path).map(|it| assert_eq!(it, *item)))
    });
    assert!(compared.is_ok() || is_damaged);
}
