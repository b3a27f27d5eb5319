//! How much of what git ignores is saved all the same.
//! `docs/reference/ignored-files.md` states these numbers.

const MIB: u64 = 1 << 20;

/// A larger ignored file is not saved.
pub(super) const MAX_FILE_BYTES: u64 = 32 * MIB;
/// An ignored directory that holds more, at any depth, is not saved.
pub(super) const DIRECTORY: Budget = Budget { files: 1000, bytes: 64 * MIB };
/// For all the ignored files of a folder together.
pub(super) const FOLDER: Budget = Budget { files: 10_000, bytes: 256 * MIB };

/// The files and bytes that there is still room for.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    files: u64,
    bytes: u64,
}

impl Budget {
    pub fn less(self, (files, bytes): (u64, u64)) -> Self {
        Self { files: self.files.saturating_sub(files), bytes: self.bytes.saturating_sub(bytes) }
    }

    /// Takes one file of `size` bytes, if it fits.
    pub fn admit(&mut self, size: u64) -> bool {
        let fits = self.files > 0 && size <= self.bytes;
        if fits {
            *self = self.less((1, size));
        }
        fits
    }
}
