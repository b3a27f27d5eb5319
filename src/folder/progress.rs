//! Reports the progress of an import or export to its caller.

use std::fmt;
use std::io::{self, Read};
use std::sync::Arc;

use parking_lot::Mutex;

/// How far an import or export has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransferProgress {
    /// The files and symlinks done so far.
    pub files: u64,
    /// The files and symlinks to do in all.
    pub total_files: u64,
    /// The bytes done so far.
    pub bytes: u64,
    /// The bytes to do in all, as measured at the start.
    pub total_bytes: u64,
}

/// The caller's progress callback, if there is one.
#[derive(Clone, Default)]
pub(super) struct Observer(Option<Arc<dyn Fn(TransferProgress) + Send + Sync>>);

impl Observer {
    pub fn new(callback: impl Fn(TransferProgress) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    /// Starts to count a transfer of files with these sizes.
    pub fn meter(&self, sizes: impl Iterator<Item = u64>) -> Meter<'_> {
        let mut progress = TransferProgress::default();
        for size in sizes {
            progress.total_files += 1;
            progress.total_bytes += size;
        }
        Meter { observer: self, progress: Mutex::new(progress) }
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Some(..)" } else { "None" })
    }
}

pub(super) struct Meter<'a> {
    observer: &'a Observer,
    progress: Mutex<TransferProgress>,
}

impl Meter<'_> {
    pub fn add_file(&self) {
        self.advance(1, 0);
    }

    pub fn add_bytes(&self, bytes: usize) {
        self.advance(0, bytes as u64);
    }

    /// `reader`, with every byte read from it counted.
    pub fn counting(&self, reader: impl Read) -> impl Read {
        Counting { reader, meter: self }
    }

    fn advance(&self, files: u64, bytes: u64) {
        let Some(callback) = &self.observer.0 else { return };
        // The callback runs under the lock, so it never sees the counts go back.
        let mut progress = self.progress.lock();
        progress.files += files;
        progress.bytes += bytes;
        callback(*progress);
    }
}

struct Counting<'a, R> {
    reader: R,
    meter: &'a Meter<'a>,
}

impl<R: Read> Read for Counting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.reader.read(buffer)?;
        self.meter.add_bytes(read);
        Ok(read)
    }
}
