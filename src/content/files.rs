//! The files of one snapshot.
//!
//! A file's key is its path, and an explicit directory's is its path and a `/`. Byte order of the
//! keys therefore keeps each directory together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::tree::Node;
use super::{Content, Staged, Tree};
use crate::model::{Difference, Entry, FileKind, FilePath, Hash, Result, SavedFiles};
use crate::storage::Pin;

#[derive(Clone)]
pub(crate) struct Files {
    pub(super) content: Content,
    pub(super) tree: Tree<Arc<Entry>>,
    pub(super) reads: Option<Reads>,
    count: u64,
    bytes: u64,
}

/// One thing that a transaction has looked at.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Read {
    /// What one key holds.
    Key(String),
    /// Whether any key starts with the prefix, from the second key on. Asking whether a directory
    /// exists must not conflict with every change inside it.
    Any(String, String),
    /// All the keys that start with this.
    All(String),
}

pub(super) type Reads = Arc<Mutex<BTreeSet<Read>>>;

/// Which entries a listing or search shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shown {
    All,
    NotIgnored,
}

impl Shown {
    /// Errors are admitted, so that the caller reports them.
    pub fn admits<K>(self, found: &Result<(K, Arc<Entry>)>) -> bool {
        self == Self::All || !found.as_ref().is_ok_and(|(_, entry)| entry.is_ignored())
    }
}

fn key_of(path: &FilePath, entry: &Entry) -> Arc<str> {
    match entry.kind {
        FileKind::Directory => path.dir_prefix().into(),
        FileKind::File | FileKind::Symlink => path.shared(),
    }
}

const ARTIFACT_MARK: char = '!';

/// An artifact is held a second time under this key.
fn artifact_key(path: &FilePath) -> String {
    format!("{ARTIFACT_MARK}{}", path.as_str())
}

/// The extra keys by which names in `path` that are not in NFC are found from their NFC spelling.
///
/// They start with `~`, so no scan of paths meets them.
fn alias_keys(path: &FilePath) -> Vec<String> {
    if path.as_str().is_ascii() {
        return Vec::new();
    }
    let (mut parent, mut keys) = (String::from("/"), Vec::new());
    for name in path.names() {
        if !is_nfc(name) {
            let rest = &path.as_str()[parent.len()..];
            keys.push(format!("{}{rest}", alias_prefix(&parent, name)));
        }
        parent.extend([name, "/"]);
    }
    keys
}

pub(super) fn alias_prefix(parent: &str, name: &str) -> String {
    format!("~{parent}{}\0", name.nfc())
}

impl Files {
    pub fn open(content: Content, saved: SavedFiles) -> Self {
        Self {
            content,
            tree: Tree::open(saved.root),
            reads: None,
            count: saved.count,
            bytes: saved.bytes,
        }
    }

    pub fn save(&mut self, staged: &mut Staged) -> Result<SavedFiles> {
        let root = self.tree.save(&self.content, staged)?;
        Ok(SavedFiles { root, count: self.count, bytes: self.bytes })
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    pub fn content_mut(&mut self) -> &mut Content {
        &mut self.content
    }

    /// The pins that keep all these files from collection.
    pub fn pins(&self) -> impl Iterator<Item = Pin> {
        let (root, entries) = self.tree.parts();
        let hashes = entries.filter(|entry| entry.kind != FileKind::Directory).flat_map(|entry| {
            [Some(entry.hash), entry.pinned().map(|pinned| pinned.hash)].into_iter().flatten()
        });
        let extensions = self.tree.parts().1.flat_map(|entry| entry.extension_contents());
        hashes.chain(extensions.map(|(hash, _)| hash)).map(Pin::Blob).chain(root.map(Pin::Files))
    }

    /// How many files and symlinks there are, and the sum of their sizes.
    pub fn totals(&self) -> (u64, u64) {
        (self.count, self.bytes)
    }

    pub fn unsaved_keys(&self) -> usize {
        self.tree.unsaved_keys()
    }

    /// The file, symlink or explicit directory at exactly `path`.
    pub fn get(&self, path: &FilePath) -> Result<Option<Arc<Entry>>> {
        match self.leaf(path.as_str())? {
            None => self.leaf(&path.dir_prefix()),
            found => Ok(found),
        }
    }

    /// The file or symlink at exactly `path`.
    pub fn leaf(&self, path: &str) -> Result<Option<Arc<Entry>>> {
        self.note_read(|| Read::Key(path.to_owned()));
        self.tree.get(&self.content, path)
    }

    /// The plain file at exactly `path`, if finding it takes no I/O.
    pub fn cached_file(&self, path: &FilePath) -> Option<Arc<Entry>> {
        self.note_read(|| Read::Key(path.as_str().to_owned()));
        let entry = self.tree.get_cached(&self.content, path.as_str())?;
        (entry.kind == FileKind::File).then_some(entry)
    }

    /// Whether the cache shows that no file or symlink is at `path` or on the way to it.
    pub fn surely_lacks_file(&self, path: &FilePath) -> bool {
        let mut way = std::iter::successors(Some(path.clone()), FilePath::parent);
        // Other names may be stored in another spelling.
        path.as_str().is_ascii()
            && way.all(|at| at.is_root() || self.tree.lacks_cached(&self.content, at.as_str()))
    }

    /// Whether `path` is the root, an explicit directory or the parent of something.
    pub fn is_dir(&self, path: &FilePath) -> Result<bool> {
        Ok(path.is_root() || self.any(&path.dir_prefix(), "")?)
    }

    /// Whether anything lies inside `directory`.
    pub fn has_children(&self, directory: &FilePath) -> Result<bool> {
        let prefix = directory.dir_prefix();
        self.any(&prefix, &format!("{prefix}\0"))
    }

    /// Entries by key: those that start with `prefix`, from the key `from` on.
    pub fn scan<'a>(
        &'a self,
        prefix: &str,
        from: &str,
    ) -> impl Iterator<Item = Result<(Arc<str>, Arc<Entry>)>> + use<'a> {
        self.note_read(|| Read::All(prefix.to_owned()));
        self.tree.scan(&self.content, prefix, from)
    }

    /// Whether `scan` would find anything.
    pub(super) fn any(&self, prefix: &str, from: &str) -> Result<bool> {
        self.note_read(|| Read::Any(prefix.to_owned(), from.to_owned()));
        Ok(self.tree.scan(&self.content, prefix, from).next().transpose()?.is_some())
    }

    /// The artifacts at `path` and inside it, past `after`, found without looking at other files.
    pub fn artifacts<'a>(
        &'a self,
        path: &'a FilePath,
        after: Option<&str>,
    ) -> impl Iterator<Item = Result<(FilePath, Arc<Entry>)>> + use<'a> {
        let from = after.map_or_else(String::new, |after| format!("{ARTIFACT_MARK}{after}\0"));
        let found = self.scan(&artifact_key(path), &from);
        let found =
            found.map(|item| item.map(|(key, entry)| (FilePath::from_key(&key[1..]), entry)));
        found.filter(|item| item.as_ref().map_or(true, |(found, _)| found.is_within(path)))
    }

    /// The entry at `path` and all inside it, in order, starting past the path `after`.
    pub fn walk<'a>(
        &'a self,
        path: &FilePath,
        after: Option<&str>,
    ) -> impl Iterator<Item = Result<(FilePath, Arc<Entry>)>> + use<'a> {
        self.walk_leaves(path, after, |_| true)
    }

    /// [`walk`](Self::walk), which may leave out the entries in a leaf of the tree that is not `wanted`.
    pub fn walk_leaves<'a, F: Fn(Hash) -> bool>(
        &'a self,
        path: &FilePath,
        after: Option<&str>,
        wanted: F,
    ) -> impl Iterator<Item = Result<(FilePath, Arc<Entry>)>> + use<'a, F> {
        let from = after.map_or_else(String::new, |after| format!("{after}\0"));
        let own = (*path.as_str() >= *from).then(|| self.leaf(path.as_str()).transpose()).flatten();
        let own = own.map(|entry| Ok((path.clone(), entry?)));
        self.note_read(|| Read::All(path.dir_prefix()));
        let inside = self.tree.scan_leaves(&self.content, &path.dir_prefix(), &from, wanted);
        own.into_iter()
            .chain(inside.map(|item| item.map(|(key, entry)| (FilePath::from_key(&key), entry))))
    }

    /// The contents of the plain files in a node of the tree; `None` if it is no leaf.
    pub fn contents_in_leaf(&self, leaf: Hash) -> Result<Option<Vec<Hash>>> {
        let node = self.content.node::<Arc<Entry>>(leaf)?;
        let Node::Leaf(items) = &*node else { return Ok(None) };
        let files = items.iter().filter(|(_, entry)| entry.kind == FileKind::File);
        Ok(Some(files.map(|(_, entry)| entry.hash).collect()))
    }

    /// What to show of `path` and all inside it. Ignored files are shown if they were `asked` for.
    /// Naming a file asks for it, and so does naming a directory that holds only ignored files.
    pub fn shown_in(&self, path: &FilePath, asked: bool) -> Result<Shown> {
        if asked || path.is_root() {
            return Ok(if asked { Shown::All } else { Shown::NotIgnored });
        }
        for found in self.walk(path, None) {
            let (_, entry) = found?;
            if entry.kind != FileKind::Directory && !entry.is_ignored() {
                return Ok(Shown::NotIgnored);
            }
        }
        Ok(Shown::All)
    }

    fn note_read(&self, read: impl FnOnce() -> Read) {
        if let Some(reads) = &self.reads {
            reads.lock().insert(read());
        }
    }

    /// Changes what `path` holds. `before` must be what it holds now.
    pub fn replace(
        &mut self,
        path: &FilePath,
        before: Option<&Arc<Entry>>,
        after: Option<&Arc<Entry>>,
    ) {
        let weight = |entry: Option<&Arc<Entry>>| match entry {
            Some(entry) if entry.kind != FileKind::Directory => (1, entry.size),
            _ => (0, 0),
        };
        let (lost, gained) = (weight(before), weight(after));
        self.count = self.count.saturating_sub(lost.0).saturating_add(gained.0);
        self.bytes = self.bytes.saturating_sub(lost.1).saturating_add(gained.1);
        let new_key = after.map(|entry| key_of(path, entry));
        if let Some(old_key) =
            before.map(|entry| key_of(path, entry)).filter(|old| Some(old) != new_key.as_ref())
        {
            self.tree.set(old_key, None);
        }
        if let Some(new_key) = new_key {
            self.tree.set(new_key, after.cloned());
        }
        if before.iter().chain(&after).any(|entry| entry.artifact().is_some()) {
            self.tree
                .set(artifact_key(path), after.filter(|entry| entry.artifact().is_some()).cloned());
        }
        for alias in alias_keys(path) {
            self.tree.set(alias, after.cloned());
        }
    }

    /// The paths in `within` whose file or state differs in `newer`, sorted. Versions are ignored.
    pub fn differences(&self, newer: &Self, within: &FilePath) -> Result<Vec<Difference>> {
        let mut by_path = BTreeMap::new();
        let own = (self.leaf(within.as_str())?, newer.leaf(within.as_str())?);
        by_path.insert(within.clone(), own);
        for (key, (before, after)) in
            self.tree.diff(&newer.tree, &self.content, &within.dir_prefix())?
        {
            let pair = by_path.entry(FilePath::from_key(&key)).or_default();
            *pair = (pair.0.take().or(before), pair.1.take().or(after));
        }
        let mut differences: Vec<_> = (by_path.into_iter())
            .map(|(path, (before, after))| Difference::new(path, before, after))
            .collect();
        Difference::link_moves(&mut differences);
        differences.retain(|difference| {
            difference.is_move()
                || !Entry::same(difference.before.as_deref(), difference.after.as_deref())
        });
        Ok(differences)
    }
}
