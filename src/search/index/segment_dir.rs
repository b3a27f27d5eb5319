//! The directory of segments that the processes of a store share.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::segment::{self, Segment, Value};
use crate::model::{Hash, random_id};
use crate::storage::disk::give_to_store_owner;

const MAX_SEGMENTS: usize = 8;
/// One search keeps this many pages of tables, of 4 KiB each.
const PAGES_KEPT: usize = 4096;

/// The segments that can be read, largest first. Readers take no lock.
pub(super) fn open_all(dir: &Path, seed: u64) -> Vec<Segment> {
    let (files, mut spare_pages) = (list(dir).unwrap_or_default(), PAGES_KEPT);
    files.iter().rev().filter_map(|(_, path)| Segment::open(path, seed, &mut spare_pages)).collect()
}

/// If it neither exists nor can be made, locking says so.
pub(super) fn create(dir: &Path) {
    let _ = DirBuilder::new().mode(0o700).create(dir);
    give_to_store_owner(dir);
}

/// Each file with its size, smallest first.
fn list(dir: &Path) -> io::Result<Vec<(u64, PathBuf)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let found = entry.metadata().ok().filter(fs::Metadata::is_file);
        files.extend(found.map(|found| (found.len(), entry.path())));
    }
    files.sort_unstable();
    Ok(files)
}

/// The right to change the directory. Without it, a merge could bring back what a collection drops.
pub(super) struct SegmentDir<'a> {
    dir: &'a Path,
    seed: u64,
    lock: File,
}

impl<'a> SegmentDir<'a> {
    /// Fails if another is still changing the directory after `timeout`.
    pub fn lock(dir: &'a Path, seed: u64, timeout: Duration) -> io::Result<Self> {
        let (lock, since) = (File::open(dir)?, Instant::now());
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Self { dir, seed, lock }),
                Err(TryLockError::WouldBlock) if since.elapsed() < timeout => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Adds a segment, and merges the small ones if there are many.
    pub fn add(&self, values: Vec<(Hash, Value)>) -> io::Result<()> {
        self.publish(values.into_iter())?;
        let files = list(self.dir)?;
        if files.len() <= MAX_SEGMENTS {
            return Ok(());
        }
        // A large segment is copied again only once the others have caught up with it.
        let (mut count, mut total) = (0, 0);
        for (size, _) in &files {
            if count >= 2 && *size > total * 2 {
                break;
            }
            (count, total) = (count + 1, total + size);
        }
        self.replace(&files[..count], |_, _| true)
    }

    /// Leaves no trace of any other value.
    pub fn retain(&self, keep: impl Fn(&Hash, &Value) -> bool) -> io::Result<()> {
        self.replace(&list(self.dir)?, keep)
    }

    /// The old files go even if there is no room for the new one.
    fn replace(
        &self,
        old: &[(u64, PathBuf)],
        keep: impl Fn(&Hash, &Value) -> bool,
    ) -> io::Result<()> {
        let segments: Vec<_> =
            old.iter().filter_map(|(_, path)| Segment::open(path, self.seed, &mut 0)).collect();
        let kept =
            segments.iter().flat_map(Segment::values).filter(|(key, value)| keep(key, value));
        if let Err(error) = self.publish(kept) {
            tracing::debug!(%error, "part of the search index was dropped rather than merged");
        }
        old.iter().try_for_each(|(_, path)| remove(path))
    }

    fn publish(&self, values: impl Iterator<Item = (Hash, Value)>) -> io::Result<()> {
        let name = format!("{:016x}", random_id().map_err(io::Error::other)?);
        let mut values = values.peekable();
        if values.peek().is_some() {
            segment::write(&self.dir.join(name), self.seed, values)?;
        }
        Ok(())
    }
}

impl Drop for SegmentDir<'_> {
    fn drop(&mut self) {
        // Closing is not enough while a child that has not yet called exec shares the descriptor.
        let _ = self.lock.unlock();
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_segments_are_merged_and_lose_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let keys: Vec<_> = (0..60).map(|n| Hash::of(&[n])).collect();
        for key in &keys {
            let value = Value::from(&key.as_bytes()[..]);
            SegmentDir::lock(dir.path(), 7, Duration::ZERO)
                .unwrap()
                .add(vec![(*key, value)])
                .unwrap();
            assert!(list(dir.path()).unwrap().len() <= MAX_SEGMENTS);
        }
        let segments = open_all(dir.path(), 7);
        for key in &keys {
            let value = segments.iter().find_map(|segment| segment.get(key)).unwrap();
            assert_eq!(&value[..], key.as_bytes());
        }
    }
}
