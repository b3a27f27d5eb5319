//! A store directory that is created by the first write, not by looking at it.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::disk::{self, DiskStorage};
use super::{Blob, Commit, Head, MemoryStorage, Outcome, Storage};
use crate::model::{Hash, Namespace, Result};

pub(crate) struct DirectoryStorage {
    dir: PathBuf,
    disk: Mutex<Option<Arc<DiskStorage>>>,
}

impl DirectoryStorage {
    pub fn open(dir: &Path) -> Result<Self> {
        let storage = Self { dir: dir.to_owned(), disk: Mutex::default() };
        storage.reading()?;
        Ok(storage)
    }

    fn reading(&self) -> Result<Arc<dyn Storage>> {
        if self.disk.lock().is_none() && !disk::exists(&self.dir)? {
            return Ok(Arc::new(MemoryStorage::default()));
        }
        self.writing()
    }

    fn writing(&self) -> Result<Arc<dyn Storage>> {
        let mut disk = self.disk.lock();
        Ok(match &*disk {
            Some(open) => open.clone(),
            None => disk.insert(Arc::new(DiskStorage::open(&self.dir)?)).clone(),
        })
    }
}

impl Storage for DirectoryStorage {
    fn head(&self, namespace: &Namespace) -> Result<Option<Head>> {
        self.reading()?.head(namespace)
    }

    fn read_log(
        &self,
        namespace: &Namespace,
        incarnation: u64,
        range: RangeInclusive<u64>,
    ) -> Result<Option<Vec<Bytes>>> {
        self.reading()?.read_log(namespace, incarnation, range)
    }

    fn namespaces(&self, after: Option<&Namespace>, limit: usize) -> Result<Vec<Namespace>> {
        self.reading()?.namespaces(after, limit)
    }

    fn get_blobs(&self, keys: &[Hash]) -> Result<Vec<Result<Option<Bytes>>>> {
        self.reading()?.get_blobs(keys)
    }

    fn put_blobs(&self, blobs: Vec<Blob>) -> Result<Vec<Hash>> {
        self.writing()?.put_blobs(blobs)
    }

    fn sync(&self) -> Result<()> {
        self.reading()?.sync()
    }

    fn commit(&self, commit: &Commit) -> Result<Outcome> {
        self.writing()?.commit(commit)
    }
}
