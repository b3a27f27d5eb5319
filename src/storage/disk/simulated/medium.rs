//! What a disk holds for certain, what it was only told, and what a power cut makes of that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use fastrand::Rng;

/// Paths with their bytes; `None` is a directory. Parents sort first.
pub(super) type Files = BTreeMap<PathBuf, Option<Bytes>>;
/// A file's number; `None` is a directory.
type Node = Option<usize>;

#[derive(Clone)]
pub(super) enum Change {
    Write(usize, Bytes),
    Resize(usize),
}

#[derive(Clone, Default)]
struct File {
    durable: Bytes,
    unsynced: Vec<Change>,
    size: usize,
}

/// A change of names: a new one, the end of an old one, or in a rename both.
#[derive(Clone)]
struct Link {
    from: Option<PathBuf>,
    to: Option<PathBuf>,
    node: Node,
}

#[derive(Clone, Default)]
pub(super) struct Medium {
    files: Vec<File>,
    names: BTreeMap<PathBuf, Node>,
    durable_names: BTreeMap<PathBuf, Node>,
    unsynced_links: Vec<Link>,
}

/// What a power cut does to all that is unsynced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cut {
    DropAll,
    KeepAll,
    /// Each name, size and write meets its own fate, so a later one may outlive an earlier one.
    Scramble,
}

impl Cut {
    fn keeps(self, rng: &mut Rng) -> bool {
        self == Self::KeepAll || (self == Self::Scramble && rng.bool())
    }
}

impl Medium {
    /// A medium on which `files` are durable.
    pub fn holding(files: &Files) -> Self {
        let mut medium = Self::default();
        for (path, bytes) in files {
            let node = bytes.clone().map(|bytes| medium.add(bytes));
            medium.names.insert(path.clone(), node);
        }
        Self { durable_names: medium.names.clone(), ..medium }
    }

    /// The number of the file at `path`, which is created if it is missing.
    pub fn file(&mut self, path: &Path) -> usize {
        self.names.get(path).copied().flatten().unwrap_or_else(|| {
            let file = self.add(Bytes::new());
            self.link(Link { from: None, to: Some(path.into()), node: Some(file) });
            file
        })
    }

    pub fn make_dir(&mut self, path: &Path) {
        self.link(Link { from: None, to: Some(path.into()), node: None });
    }

    pub fn rename(&mut self, from: &Path, to: &Path) {
        self.link(Link { from: Some(from.into()), to: Some(to.into()), node: self.names[from] });
    }

    pub fn remove(&mut self, path: &Path) {
        self.link(Link { from: Some(path.into()), to: None, node: None });
    }

    pub fn change(&mut self, file: usize, change: Change) {
        let file = &mut self.files[file];
        file.size = match &change {
            Change::Write(offset, bytes) => file.size.max(offset + bytes.len()),
            Change::Resize(size) => *size,
        };
        file.unsynced.push(change);
    }

    /// Ends a sync. As on Linux, writes that a failed one missed are never tried again.
    pub fn sync(&mut self, file: usize, outcome: Cut, rng: &mut Rng) {
        let file = &mut self.files[file];
        file.durable = file.after(outcome, rng);
        file.unsynced.clear();
        if file.durable.len() != file.size {
            file.unsynced.push(Change::Resize(file.size));
        }
    }

    pub fn sync_dir(&mut self, dir: &Path) {
        for link in self.unsynced_links.extract_if(.., |link| link.dir() == Some(dir)) {
            link.apply(&mut self.durable_names);
        }
    }

    pub fn unsynced_bytes(&self) -> usize {
        let size = |change: &Change| match change {
            Change::Write(_, bytes) => bytes.len(),
            Change::Resize(_) => 0,
        };
        self.files.iter().flat_map(|file| &file.unsynced).map(size).sum()
    }

    pub fn after(&self, cut: Cut, rng: &mut Rng) -> Files {
        let mut names = self.durable_names.clone();
        for link in self.unsynced_links.iter().filter(|_| cut.keeps(rng)) {
            link.apply(&mut names);
        }
        let mut files = Files::new();
        for (path, node) in names {
            if path.parent().is_some_and(|up| up == Path::new("") || files.contains_key(up)) {
                files.insert(path, node.map(|file| self.files[file].after(cut, rng)));
            }
        }
        files
    }

    fn add(&mut self, durable: Bytes) -> usize {
        self.files.push(File { size: durable.len(), durable, unsynced: Vec::new() });
        self.files.len() - 1
    }

    fn link(&mut self, link: Link) {
        link.apply(&mut self.names);
        self.unsynced_links.push(link);
    }
}

impl Link {
    fn dir(&self) -> Option<&Path> {
        self.to.as_ref().or(self.from.as_ref())?.parent()
    }

    fn apply(&self, names: &mut BTreeMap<PathBuf, Node>) {
        if let Some(from) = &self.from {
            names.remove(from);
        }
        names.extend(self.to.clone().map(|to| (to, self.node)));
    }
}

impl File {
    fn after(&self, cut: Cut, rng: &mut Rng) -> Bytes {
        if self.unsynced.is_empty() || cut == Cut::DropAll {
            return self.durable.clone();
        }
        let mut content = self.durable.to_vec();
        for change in &self.unsynced {
            match change {
                Change::Resize(size) if cut.keeps(rng) => resize(&mut content, *size),
                Change::Resize(_) => {}
                Change::Write(at, bytes) if cut == Cut::KeepAll => put(&mut content, *at, bytes),
                Change::Write(at, bytes) => tear(&mut content, *at, bytes, rng),
            }
        }
        content.into()
    }
}

/// Lands all, none or some of a write.
fn tear(content: &mut Vec<u8>, at: usize, bytes: &[u8], rng: &mut Rng) {
    let split = rng.usize(..=bytes.len());
    match rng.u8(..8) {
        0 => {}
        1 | 2 => put(content, at, bytes),
        3 => put(content, at, &bytes[..split]),
        4 => put(content, at + split, &bytes[split..]),
        // The file grew, but only the start of the data arrived.
        5 => {
            put(content, at + bytes.len(), &[]);
            put(content, at, &bytes[..split]);
        }
        // A stretch holds garbage, unless the write would have changed nothing.
        6 if content.get(at..at + bytes.len()) == Some(bytes) => {}
        6 => {
            put(content, at, bytes);
            rng.fill(&mut content[at + split..at + bytes.len().min(split + 512)]);
        }
        _ => {
            let block = [64, 512, 4096][rng.usize(..3)].max(bytes.len() / 64);
            for (index, part) in bytes.chunks(block).enumerate().filter(|_| rng.u8(..4) > 0) {
                put(content, at + index * block, part);
            }
        }
    }
}

fn put(content: &mut Vec<u8>, at: usize, bytes: &[u8]) {
    resize(content, content.len().max(at + bytes.len()));
    content[at..at + bytes.len()].copy_from_slice(bytes);
}

/// `Vec::resize` goes byte by byte in a debug build.
fn resize(content: &mut Vec<u8>, size: usize) {
    content.truncate(size);
    content.extend_from_slice(&vec![0; size - content.len()]);
}
