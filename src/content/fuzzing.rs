//! Checks of blobs and trees. Input is stored under its true hash, so that it gets parsed.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::blob::{self, Domain};
use super::chunk_list::{ChunkList, Pages};
use super::delta::Delta;
use super::envelope::Envelope;
use super::tree::{Key, Node};
use super::{Content, Staged, Stored, Tree, WHOLE_BLOB_MAX, hasher};
use crate::fuzzing::round_trip;
use crate::model::{Entry, Hash, codec};
use crate::storage::{Blob, MemoryStorage};

fn empty() -> Content {
    Content::new(Arc::new(MemoryStorage::default()))
}

fn put(content: &Content, key: Hash, bytes: Bytes) -> Hash {
    let blob = Blob { key, bytes, overwrite: true, structural: false };
    content.storage.put_blobs(vec![blob]).unwrap();
    key
}

fn put_plain(content: &Content, domain: Domain, bytes: &[u8]) -> Hash {
    put(content, domain.hash(bytes), blob::encode_plain(bytes))
}

/// A delta rebuilds `new`. After `damage`, reading gives `new` or an error.
pub fn check_delta(old: &[u8], new: &[u8], damage: impl FnOnce(&mut Vec<u8>)) {
    let content = empty();
    let base = put_plain(&content, Domain::Content, old);
    let stored = Delta::encode(base, 1, old, new).unwrap_or_else(|| blob::encode_plain(new));
    assert_eq!(content.decode(Hash::of(new), stored.clone()).unwrap().bytes, new);

    let mut damaged = stored.to_vec();
    damage(&mut damaged);
    if let Ok(Envelope::Delta(delta)) = Envelope::parse(damaged.clone().into()) {
        assert!(delta.apply(old).map_or(0, |bytes| bytes.len()) <= WHOLE_BLOB_MAX);
    }
    put(&content, Hash::of(new), damaged.into());
    if let Ok(read) = content.read_stored(Stored::of(new)) {
        assert_eq!(read, new);
    }
}

/// Reads from `start` in a list of chunks, each with its bytes and the length listed for it.
/// What comes back lies where the list says.
pub fn check_chunk_list(chunks: &[(&[u8], u32)], start: u64) {
    let (content, hash) = (empty(), Hash::of(b"a long file"));
    let (mut list, mut size, mut placed) = (Vec::new(), 0, Vec::new());
    for (bytes, length) in chunks {
        list.extend(put_plain(&content, Domain::Content, bytes).as_bytes());
        list.extend(length.to_le_bytes());
        placed.push((size, *bytes));
        size += u64::from(*length);
    }
    let body = [blake3::keyed_hash(hash.as_bytes(), &list).as_bytes(), &list[..]].concat();
    let stored = blob::seal(blob::CHUNKS, &[&body]);
    let listed = ChunkList::parse_flat(hash, &body).unwrap().chunks;
    assert_eq!(ChunkList::encode_flat(hash, &listed), stored);
    // Half of the inputs are read through the paged form of the same list.
    let subtrees = vec![[0; 32]; hasher::covered(size).count_ones() as usize];
    let pages = ChunkList::encode_pages(&listed, &subtrees);
    let keys = pages.iter().map(|page| put_plain(&content, Domain::Content, page)).collect();
    put(&content, hash, if start >> 63 == 0 { stored } else { Pages { size, keys }.encode(hash) });

    let mut at = start % size.max(1);
    let layout = content.layout(Stored { hash, size }).unwrap();
    for byte in content.pieces_of(layout, at..size).flatten().flatten() {
        let (from, bytes) = placed.iter().rfind(|(from, _)| *from <= at).unwrap();
        assert_eq!(bytes.get((at - from) as usize), Some(&byte), "at {at}");
        at += 1;
    }
}

/// Opens a paged list whose blob holds `body` under a sound check, and one whose only page holds
/// `body`. What is accepted has the size that was asked for, and nothing is built on it.
pub fn check_pages(body: &[u8], size: u64) {
    let (content, hash) = (empty(), Hash::of(b"a long file"));
    let check = blake3::keyed_hash(hash.as_bytes(), body);
    let page = put_plain(&content, Domain::Content, &[blob::PAGE_MARK, body].concat());
    let lengths = body.chunks_exact(36).map(|listed| listed.last_chunk().copied().unwrap());
    let ends = lengths.scan(0, |end, length| {
        *end += u64::from(u32::from_le_bytes(length));
        Some(*end)
    });
    for size in ends.take(16).chain([size]) {
        let paged = Pages { size, keys: vec![page] }.encode(hash);
        for stored in [blob::seal(blob::PAGES, &[check.as_bytes(), body]), paged] {
            let stored = Stored { hash: put(&content, hash, stored), size };
            if let Ok(list) = content.chunk_list(stored) {
                assert_eq!(list.size(), size);
                assert_eq!(list.subtrees.len(), hasher::covered(size).count_ones() as usize);
            }
            assert!(content.upload().appender(stored).is_err(), "no content has that hash");
        }
    }
}

/// Uses a tree of any shape. A node is a height and keys, each with a number: in a leaf its value,
/// in a branch which earlier node is the child. `raw` is the first node, as it is stored.
pub fn check_nodes(raw: &[u8], nodes: &[(u8, Vec<(&str, u8)>)], key: &str) {
    round_trip::<Node<Entry>>(raw);
    round_trip::<Node<u8>>(raw);
    let content = empty();
    let mut hashes = vec![put_plain(&content, Domain::Node, raw)];
    for (height, items) in nodes {
        let items = items.iter().map(|(key, number)| (Key::from(*key), *number));
        let child = |(key, number)| (key, hashes[usize::from(number) % hashes.len()]);
        let node = match *height {
            0 => Node::Leaf(items.collect()),
            height => Node::Branch { height, children: items.map(child).collect() },
        };
        hashes.push(put_plain(&content, Domain::Node, &codec::encode(&node).unwrap()));
    }
    let mut tree = Tree::<u8>::open(hashes.pop());
    let _ = tree.get(&content, key);
    tree.scan(&content, "", key).take(1000).for_each(drop);
    let _ = tree.diff(&Tree::open(hashes.pop()), &content, key);
    assert!(tree.diff(&tree, &content, "").iter().all(BTreeMap::is_empty));
    tree.set(key, Some(1));
    let _ = tree.save(&content, &mut Staged::default());
}

/// Saves each batch of changes in turn. The tree scans and compares as an ordered map does.
pub fn check_map(batches: &[Vec<(String, Option<u8>)>], prefix: &str) {
    let (content, mut tree, mut model) = (empty(), Tree::<u8>::open(None), BTreeMap::new());
    for batch in batches {
        let (old_tree, old_model) = (tree.clone(), model.clone());
        for (key, value) in batch {
            tree.set(&**key, *value);
            model.insert(Key::from(&**key), *value);
        }
        tree.save(&content, &mut Staged::default()).unwrap();
        let within = || model.iter().filter(|(key, _)| key.starts_with(prefix));
        let held = within().filter_map(|(key, value)| Some((key.clone(), (*value)?)));
        assert!(tree.scan(&content, prefix, "").map(Result::unwrap).eq(held));
        let changes = within()
            .map(|(key, new)| (key.clone(), (old_model.get(key).copied().flatten(), *new)))
            .filter(|(_, (old, new))| old != new);
        assert_eq!(old_tree.diff(&tree, &content, prefix).unwrap(), changes.collect());
    }
}
