//! Reads one real file into the store, while other programs may be writing to it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::content::{Stored, Upload};
use crate::folder::host;
use crate::folder::progress::Meter;
use crate::folder::scan::ScannedFile;
use crate::folder::stamp::Stamp;
use crate::model::{Hash, Result};
use crate::search::Indexer;

/// A file that changes during a read is read again, up to this many times in all.
const MAX_READS: usize = 3;

/// A real file whose content is in the store.
#[derive(Serialize, Deserialize)]
pub(super) struct ImportedFile {
    pub file: ScannedFile,
    pub hash: Hash,
    pub size: u64,
    /// False if it was passed over, because the namespace had its content.
    pub was_read: bool,
}

impl ImportedFile {
    pub fn content(&self) -> Stored {
        Stored { hash: self.hash, size: self.size }
    }
}

pub(super) struct FileRead {
    pub stored: Stored,
    /// It changed during each read.
    pub kept_changing: bool,
}

/// `None` if it cannot be opened. It replaces the content `earlier`.
pub(super) fn read_file(
    real: &Path,
    file: &ScannedFile,
    earlier: Option<Stored>,
    upload: &Upload,
    indexer: &Indexer,
    meter: &Meter,
) -> Result<Option<FileRead>> {
    let Ok(content) = host::open_content(real, file.kind) else { return Ok(None) };
    let mut content = indexer.tap(meter.counting(content), file.size);
    let mut stored = upload.writer(earlier).read_from(&mut content, file.size)?;
    content.finish(stored);
    let (mut before, mut reads) = (file.stamp, 1);
    // A file that has been deleted since was whole when it was read.
    while let Ok(now) = real.symlink_metadata()
        && Stamp::of(&now) != before
    {
        let content = host::open_content(real, file.kind).ok().filter(|_| reads < MAX_READS);
        let Some(content) = content else {
            return Ok(Some(FileRead { stored, kept_changing: true }));
        };
        stored = upload.writer(earlier).read_from(content, now.len())?;
        (before, reads) = (Stamp::of(&now), reads + 1);
    }
    Ok(Some(FileRead { stored, kept_changing: false }))
}
