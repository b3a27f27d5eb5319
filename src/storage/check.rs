//! What a storage says of its own files.

use serde::{Deserialize, Serialize};

/// Damage to the store's own files that [`Store::repair`](crate::Store::repair) mends.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Flaw {
    /// The file, relative to the store's directory.
    pub file: String,
    /// Where in the file the damage starts.
    pub offset: u64,
    /// The length of the damaged part.
    pub size: u64,
    /// The bytes may have held changes, to any namespace. Otherwise nothing is lost.
    pub loss: bool,
}

/// The result of checking one part of a storage.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checked {
    pub flaws: Vec<Flaw>,
    /// The bytes in this part and those before it.
    pub done: u64,
    /// The bytes in all parts.
    pub total: u64,
    pub next: Option<u64>,
}
