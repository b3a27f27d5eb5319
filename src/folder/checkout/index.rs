//! The items of a checkout, kept so that using a few costs little however many there are.
//!
//! Most lie in a file that never changes: a table of directories, then a block of items for each.
//! A block is read only when its directory is looked at. Recent changes lie on top, in the
//! checkout's small state file, until there are enough of them to write a new index file.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::item::Item;
use crate::model::{FilePath, codec};
use crate::storage::replace_file;

/// A new file is written once the recent changes pass this many, plus a share of all the items.
const MAX_RECENT: u64 = 256;
const RECENT_SHARE: u64 = 64;

/// The items directly inside one directory, sorted by name.
pub(super) type Listing = Vec<(String, Item)>;

/// A checked range of the index file.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Block {
    start: u64,
    len: usize,
    checksum: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::folder) struct Index {
    /// Two names take turns, so that the file that the saved state names is never overwritten.
    uses_second_file: bool,
    table_block: Option<Block>,
    /// By directory and name. `None` is a removal.
    recent: BTreeMap<FilePath, BTreeMap<String, Option<Item>>>,
    pub len: u64,
    /// The number of ignored files, and their size.
    pub ignored: (u64, u64),
    #[serde(skip)]
    file: Option<File>,
    #[serde(skip)]
    file_len: u64,
    /// Sorted by directory.
    #[serde(skip)]
    table: Vec<(FilePath, Block)>,
    #[serde(skip)]
    cache: HashMap<FilePath, Listing>,
}

impl Index {
    /// The two files that an index in `state_dir` may use.
    pub(super) fn paths(state_dir: &Path) -> [PathBuf; 2] {
        ["index.1", "index.2"].map(|name| state_dir.join(name))
    }

    /// Must follow decoding.
    pub(super) fn open(&mut self, state_dir: &Path) -> io::Result<()> {
        if let Some(block) = self.table_block {
            let path = &Self::paths(state_dir)[usize::from(self.uses_second_file)];
            let file = File::open(path)?;
            (self.file_len, self.file) = (file.metadata()?.len(), Some(file));
            self.table = codec::decode_body(&self.read(block)?).map_err(|_| damaged())?;
        }
        Ok(())
    }

    fn read(&self, block: Block) -> io::Result<Vec<u8>> {
        let file = self.file.as_ref().filter(|_| block.len as u64 <= self.file_len);
        let (file, mut bytes) = (file.ok_or_else(damaged)?, vec![0; block.len]);
        let is_whole = file.read_exact_at(&mut bytes, block.start).is_ok();
        if is_whole && xxh3_64(&bytes) == block.checksum { Ok(bytes) } else { Err(damaged()) }
    }

    fn stored(&self, directory: &FilePath) -> io::Result<Listing> {
        match self.table.binary_search_by(|(path, _)| path.cmp(directory)) {
            Ok(at) => codec::decode_body(&self.read(self.table[at].1)?).map_err(|_| damaged()),
            Err(_) => Ok(Listing::new()),
        }
    }

    pub(super) fn listing(&self, directory: &FilePath) -> io::Result<Listing> {
        let mut listing = self.stored(directory)?;
        if let Some(recent) = self.recent.get(directory) {
            listing.retain(|(name, _)| !recent.contains_key(name));
            listing.extend(recent.iter().filter_map(|(name, item)| Some((name.clone(), (*item)?))));
            listing.sort_by(|a, b| a.0.cmp(&b.0));
        }
        if listing.iter().all(|(name, _)| is_name(name)) { Ok(listing) } else { Err(damaged()) }
    }

    /// All that lies inside `directory`, each directory before what it holds.
    pub(super) fn inside(&self, directory: &FilePath) -> io::Result<Vec<(FilePath, Item)>> {
        let (mut found, mut waiting) = (Vec::new(), vec![directory.clone()]);
        while let Some(directory) = waiting.pop() {
            for (name, item) in self.listing(&directory)? {
                let path = child(&directory, &name);
                waiting.extend(item.is_dir().then(|| path.clone()));
                found.push((path, item));
            }
        }
        Ok(found)
    }

    pub(super) fn get(&mut self, path: &FilePath) -> io::Result<Option<Item>> {
        let Some(parent) = path.parent() else { return Ok(None) };
        self.get_in(&parent, path.name())
    }

    fn get_in(&mut self, parent: &FilePath, name: &str) -> io::Result<Option<Item>> {
        if let Some(item) = self.recent.get(parent).and_then(|recent| recent.get(name)) {
            return Ok(*item);
        }
        if !self.cache.contains_key(parent) {
            self.cache.insert(parent.clone(), self.stored(parent)?);
        }
        Ok(self.cache.get(parent).and_then(|listing| find(listing, name)).map(|(_, item)| item))
    }

    pub(super) fn set(&mut self, path: &FilePath, item: Option<Item>) -> io::Result<()> {
        let Some(parent) = path.parent() else { return Ok(()) };
        let before = self.get_in(&parent, path.name())?;
        if before == item {
            return Ok(());
        }
        let weight = |item: Option<Item>| match item {
            Some(item) if item.is_ignored && !item.is_dir() => (1, item.size),
            _ => (0, 0),
        };
        let (lost, gained) = (weight(before), weight(item));
        let changed = |total: u64, gained, lost| total.saturating_add(gained).saturating_sub(lost);
        self.ignored.0 = changed(self.ignored.0, gained.0, lost.0);
        self.ignored.1 = changed(self.ignored.1, gained.1, lost.1);
        self.len = changed(self.len, item.is_some().into(), before.is_some().into());
        self.recent.entry(parent).or_default().insert(path.name().to_owned(), item);
        Ok(())
    }

    /// Writes a new index file if one is due, and returns the file that it replaces. That must
    /// stay until the state which names the new one is saved.
    pub(super) fn compact(&mut self, state_dir: &Path, sync: bool) -> io::Result<Option<PathBuf>> {
        let recent: usize = self.recent.values().map(BTreeMap::len).sum();
        if recent as u64 <= MAX_RECENT + self.len / RECENT_SHARE {
            return Ok(None);
        }
        let mut blocks: BTreeMap<_, _> =
            self.table.iter().map(|(dir, at)| (dir, Some(*at))).collect();
        blocks.extend(self.recent.keys().map(|directory| (directory, None)));
        let (mut bytes, mut table) = (Vec::new(), Vec::new());
        for (directory, unchanged) in blocks {
            let block = match unchanged {
                Some(block) => self.read(block)?,
                None => match self.listing(directory)? {
                    listing if listing.is_empty() => continue,
                    listing => encode(&listing)?,
                },
            };
            table.push((directory.clone(), append(&mut bytes, &block)));
        }
        let table_block = append(&mut bytes, &encode(&table)?);

        let [first, second] = Self::paths(state_dir);
        let (old, new) = if self.uses_second_file { (second, first) } else { (first, second) };
        let file = replace_file(&new, 0o600, |file| {
            file.write_all(&bytes)?;
            if sync {
                file.sync_data()?;
            }
            file.try_clone()
        })?;
        (self.file, self.table, self.table_block) = (Some(file), table, Some(table_block));
        self.file_len = bytes.len() as u64;
        self.uses_second_file = !self.uses_second_file;
        self.recent.clear();
        self.cache.clear();
        Ok(Some(old))
    }

    pub(super) fn remove_files(state_dir: &Path) {
        Self::paths(state_dir).iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

/// The position and the item of `name`.
pub(super) fn find(listing: &Listing, name: &str) -> Option<(usize, Item)> {
    let at = listing.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok()?;
    Some((at, listing[at].1))
}

/// Any other text would lead out of its directory, or back into it without end.
fn is_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.bytes().any(|byte| matches!(byte, b'/' | 0))
}

/// The path of a name in a listing.
pub(super) fn child(directory: &FilePath, name: &str) -> FilePath {
    FilePath::from_key(&(directory.dir_prefix() + name))
}

fn append(bytes: &mut Vec<u8>, block: &[u8]) -> Block {
    let start = bytes.len() as u64;
    bytes.extend_from_slice(block);
    Block { start, len: block.len(), checksum: xxh3_64(block) }
}

fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    codec::encode_body(Vec::new(), value).map_err(io::Error::other)
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "its list of files was damaged; try again")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forged_name_or_length_is_damage() {
        let root = FilePath::root();
        for name in ["", "..", "a/b", "a\0"] {
            let mut index = Index::default();
            let names = BTreeMap::from([(name.to_owned(), Some(Item::directory()))]);
            index.recent.insert(root.clone(), names);
            assert_eq!(index.inside(&root).unwrap_err().kind(), io::ErrorKind::InvalidData);
        }
        let dir = tempfile::tempdir().unwrap();
        fs::write(&Index::paths(dir.path())[0], "short").unwrap();
        let table_block = Some(Block { start: 0, len: usize::MAX, checksum: 0 });
        let refusal = Index { table_block, ..Index::default() }.open(dir.path()).unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::InvalidData);
    }
}
