//! What a backend outside this crate must read from the options of a change.

use crate::{MoveOptions, WriteOptions};

impl WriteOptions {
    /// The version that the file must have; 0 if it must not exist.
    pub fn get_if_version(&self) -> Option<u64> {
        self.if_version
    }

    /// The MIME type that the writer chose.
    pub fn get_mime_type(&self) -> Option<&str> {
        self.mime_type.as_deref()
    }

    /// The executable bit that the writer chose.
    pub fn get_executable(&self) -> Option<bool> {
        self.executable
    }

    /// Whether the content goes after what the file holds.
    pub fn get_append(&self) -> bool {
        self.append
    }
}

impl MoveOptions {
    /// Whether the destination may be replaced.
    pub fn get_overwrite(&self) -> bool {
        self.overwrite
    }
}
