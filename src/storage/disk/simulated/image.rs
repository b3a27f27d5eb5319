//! A store's directory as it is found after a power cut.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use fastrand::Rng;
use xxhash_rust::xxh3::Xxh3;

use super::STORE;
use super::medium::{Cut, Files, Medium};
use crate::storage::disk::directory::{INDEX, MANIFEST};

/// sled's files, which it writes past the `Vfs`. The marker looks at their times too.
#[derive(Clone, Default, Hash)]
pub(super) struct SledFiles(BTreeMap<PathBuf, (Bytes, SystemTime)>);

impl SledFiles {
    /// sled may be at work meanwhile, so a file that vanishes is passed over.
    pub fn read(scratch: &Path) -> Self {
        let (mut files, mut pending) = (BTreeMap::new(), vec![scratch.join(STORE).join(INDEX)]);
        while let Some(path) = pending.pop() {
            if let Ok(entries) = fs::read_dir(&path) {
                pending.extend(entries.flatten().map(|entry| entry.path()));
            } else if let Ok(bytes) = fs::read(&path)
                && let Ok(time) = fs::metadata(&path).and_then(|file| file.modified())
            {
                files.insert(path.strip_prefix(scratch).unwrap().into(), (bytes.into(), time));
            }
        }
        Self(files)
    }

    fn damaged(mut self, rng: &mut Rng) -> Self {
        if let Some((bytes, _)) = rng.choice(self.0.values_mut().collect::<Vec<_>>())
            && !bytes.is_empty()
        {
            let (mut changed, at) = (bytes.to_vec(), rng.usize(..bytes.len()));
            match rng.u8(..3) {
                0 => changed[at] ^= 1 << rng.u8(..8),
                1 => changed[at..].fill(0),
                _ => changed.truncate(at),
            }
            *bytes = changed.into();
        }
        self
    }
}

/// How sled's directory comes back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sled {
    Intact,
    Missing,
    /// As it was at an earlier moment.
    Stale,
    Damaged,
    /// Missing, and it cannot be made, so the index is kept in memory. This is much the quickest.
    Unwritable,
}

/// The instant before a call that changes the disk.
#[derive(Clone)]
pub(crate) struct Moment {
    /// How many calls came before.
    pub call: usize,
    /// How many steps each writer had been told were done.
    pub acknowledged: Vec<usize>,
    pub(super) medium: Medium,
    pub(super) sled: SledFiles,
    pub(super) earlier_sled: SledFiles,
}

impl Moment {
    pub fn unsynced_bytes(&self) -> usize {
        self.medium.unsynced_bytes()
    }

    pub fn cut_power(&self, cut: Cut, sled: Sled, rng: &mut Rng) -> Image {
        let mut files = self.medium.after(cut, rng);
        let has_manifest = files.contains_key(&Path::new(STORE).join(MANIFEST));
        // The lock file is never synced. Its bytes matter only until there is a manifest.
        if files.contains_key(Path::new(STORE)) && !has_manifest && cut == Cut::Scramble {
            let holder: &[u8] = [&b""[..], &[0; 10], b"      4242"][rng.usize(..3)];
            files.insert(Path::new(STORE).join("lock"), Some(holder.into()));
        }
        let sled_files = match sled {
            Sled::Intact if has_manifest => self.sled.clone(),
            Sled::Stale if has_manifest => self.earlier_sled.clone(),
            Sled::Damaged if has_manifest => self.sled.clone().damaged(rng),
            _ => SledFiles::default(),
        };
        Image { acknowledged: self.acknowledged.clone(), sled, files, sled_files }
    }
}

/// All that a machine starts from.
#[derive(Clone)]
pub(crate) struct Image {
    pub acknowledged: Vec<usize>,
    pub sled: Sled,
    pub(super) files: Files,
    pub(super) sled_files: SledFiles,
}

impl Image {
    /// No store at all.
    pub fn blank(writers: usize) -> Self {
        let (files, sled_files) = Default::default();
        Self { acknowledged: vec![0; writers], sled: Sled::Missing, files, sled_files }
    }

    /// The same for two images that would test the same thing.
    pub fn digest(&self) -> u64 {
        let mut digest = Xxh3::new();
        (&self.acknowledged, &self.files, &self.sled_files).hash(&mut digest);
        digest.finish()
    }

    pub(super) fn write_to(&self, scratch: &Path) {
        for (path, bytes) in &self.files {
            match bytes {
                Some(bytes) => fs::write(scratch.join(path), bytes).unwrap(),
                None => fs::create_dir(scratch.join(path)).unwrap(),
            }
        }
        for (path, (bytes, time)) in &self.sled_files.0 {
            let path = scratch.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, bytes).unwrap();
            File::open(&path).unwrap().set_modified(*time).unwrap();
        }
    }
}
