//! The file that says whether sled's directory can be trusted.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::excerpt::Excerpt;
use super::run::Run;
use super::tables::{Changes, Progress};
use crate::model::codec;
use crate::storage::disk::directory::{Directory, INDEX, MARKER};
use crate::storage::disk::envelope;

/// While sled's files total at most this, their content is in the fingerprint too.
const DIGEST_LIMIT: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
pub(in crate::storage::disk) struct Marker {
    pub progress: Progress,
    /// Of sled's files when they were synced; `None` while sled may be writing.
    pub fingerprint: Option<u64>,
    /// What sled lacks up to `progress`. sled rewrites whole pages, so giving it each short-lived
    /// process's few changes would take more space than the changes themselves.
    pub recent: Changes,
    /// It follows in an envelope of its own, with the checksum of the marker that it belongs to.
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
}

impl Marker {
    /// The marker of the store `store_id`, if there is a sound one.
    pub fn load(dir: &Directory, store_id: u64) -> Option<Self> {
        Self::load_any(dir).filter(|marker| marker.progress.store_id == store_id)
    }

    /// The marker in `dir`, whichever store it is of.
    pub fn load_any(dir: &Directory) -> Option<Self> {
        let bytes = dir.vfs.read(&dir.path(MARKER)).ok()??;
        let (body, rest) = envelope::split(&bytes)?;
        let marker = codec::decode(body, "the index marker").ok()?;
        let excerpt = envelope::body(rest)
            .and_then(|body| codec::decode::<(u64, Excerpt)>(body, "an excerpt").ok())
            .and_then(|(owner, excerpt)| (owner == xxh3_64(body)).then_some(excerpt));
        Some(Self { excerpt, ..marker })
    }

    /// Whether sled's files are as they were when they were last synced.
    pub fn is_clean(&self, dir: &Directory) -> bool {
        self.fingerprint.is_some_and(|expected| has_fingerprint(dir, expected))
    }

    /// Durably marks the index as untrusted. This must come before any write of sled's.
    pub fn set_dirty(dir: &Directory, progress: Progress) -> io::Result<()> {
        Self::dirty(progress).write(dir)
    }

    fn dirty(progress: Progress) -> Self {
        Self { progress, fingerprint: None, recent: Changes::default(), excerpt: None }
    }

    /// Marks the index as untrusted, and removes the bytes that earlier, longer markers left.
    pub fn erase(dir: &Directory, progress: Progress) -> io::Result<()> {
        let dirty = Self::dirty(progress);
        let size = envelope::wrap(&dirty).map_err(io::Error::other)?.len();
        dirty.write(dir)?;
        let file = dir.vfs.open(&dir.path(MARKER))?;
        file.resize(size as u64)?;
        file.sync()
    }

    /// Writes a clean marker again, if `excerpt` is not the one that it has.
    pub fn replace_excerpt(self, dir: &Directory, excerpt: Excerpt) -> io::Result<()> {
        if self.fingerprint.is_none() || self.excerpt.as_ref() == Some(&excerpt) {
            return Ok(());
        }
        Self { excerpt: Some(excerpt), ..self }.write(dir)
    }

    /// Writes in place, which seldom needs free space. A torn or lost marker only causes a rebuild.
    pub fn write(&self, dir: &Directory) -> io::Result<()> {
        let body = codec::encode(self).map_err(io::Error::other)?;
        let mut bytes = envelope::wrap_body(&body);
        if let Some(excerpt) = &self.excerpt {
            bytes.extend(envelope::wrap(&(xxh3_64(&body), excerpt)).map_err(io::Error::other)?);
        }
        let file = dir.vfs.create(&dir.path(MARKER))?;
        file.write_at(&bytes, 0)?;
        if self.fingerprint.is_none() { file.sync() } else { Ok(()) }
    }
}

/// Syncs sled's files, which sled's own flush does not, and returns the index's fingerprint.
pub(super) fn sync_index(dir: &Directory) -> io::Result<u64> {
    let files = list(&dir.path(INDEX))?;
    for (path, _) in files.iter().filter(|(path, _)| !is_run(path)) {
        File::open(path)?.sync_all()?;
    }
    fingerprint(dir, &files)
}

pub(super) fn has_fingerprint(dir: &Directory, expected: u64) -> bool {
    let found = list(&dir.path(INDEX)).and_then(|files| fingerprint(dir, &files));
    found.is_ok_and(|found| found == expected)
}

/// A run is synced when it is written, and checked as it is read.
fn is_run(path: &Path) -> bool {
    Run::number_of(path).is_some()
}

/// `root` and everything below it, in a fixed order.
fn list(root: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let (mut found, mut pending) = (Vec::new(), vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        let metadata = fs::symlink_metadata(&path)?;
        if metadata.is_dir() {
            for entry in fs::read_dir(&path)? {
                pending.push(entry?.path());
            }
        }
        found.push((path, metadata));
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

fn fingerprint(dir: &Directory, files: &[(PathBuf, Metadata)]) -> io::Result<u64> {
    let files = || files.iter().filter(|(_, metadata)| metadata.is_file());
    let sleds = files().filter(|(path, _)| !is_run(path));
    let is_small = sleds.map(|(_, metadata)| metadata.len()).sum::<u64>() <= DIGEST_LIMIT;
    let mut digest = Xxh3::new();
    for (path, metadata) in files() {
        digest.update(path.strip_prefix(&dir.root).unwrap_or(path).as_os_str().as_bytes());
        digest.update(&metadata.len().to_le_bytes());
        digest.update(&metadata.mtime().to_le_bytes());
        digest.update(&metadata.mtime_nsec().to_le_bytes());
        if is_small && !is_run(path) {
            digest.update(&fs::read(path)?);
        }
    }
    Ok(digest.digest())
}
