//! Space that is set aside, so that a full disk can still be emptied.
//!
//! Its bytes mean nothing, so it is never synced and a failure to keep it is no error.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::storage::disk::directory::{Directory, RESERVE};
use crate::storage::disk::manifest::LARGEST_PACK;
use crate::storage::disk::vfs::{create_private, private_file};

/// The least size, and the step by which it grows.
const STEP: u64 = 32 << 10;

pub(in crate::storage::disk) struct Reserve {
    path: PathBuf,
    /// `None` unless this process has brought it to a size.
    size: Option<u64>,
}

impl Reserve {
    pub fn new(dir: &Directory) -> Self {
        Self { path: dir.path(RESERVE), size: None }
    }

    /// Brings it as near as the disk allows to the size that suits `packed` bytes of packs.
    pub fn fit(&mut self, packed: u64) {
        let size = (packed / 8 / STEP * STEP).clamp(STEP, LARGEST_PACK);
        if self.size != Some(size) {
            self.size = self.resize(size).ok().map(|()| size);
        }
    }

    /// Gives the space up. False if there was none.
    pub fn release(&mut self) -> bool {
        self.size = None;
        let release = || -> io::Result<bool> {
            let file = private_file().open(&self.path)?;
            let held = file.metadata()?.len();
            file.set_len(0)?;
            // A journalling file system hands freed blocks out only after this.
            let _ = file.sync_all();
            Ok(held > 0)
        };
        release().unwrap_or(false)
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        let file = create_private(&self.path)?;
        let held = file.metadata()?.len();
        if held > size {
            return file.set_len(size);
        }
        // Zeros would take no space on a file system that compresses.
        let (mut noise, mut piece) = (blake3::Hasher::new().finalize_xof(), vec![0; STEP as usize]);
        noise.set_position(held);
        for offset in (held..size).step_by(STEP as usize) {
            noise.fill(&mut piece);
            file.write_all_at(&piece[..(size - offset).min(STEP) as usize], offset)?;
        }
        Ok(())
    }
}
