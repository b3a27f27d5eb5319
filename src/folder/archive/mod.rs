//! Archives in and out: zip and tar.gz.
//!
//! `pack` makes one piece by piece. `entries` reads one within the limits, `names` turns its names
//! into paths, and `unpack` stores it as one step.

mod entries;
mod names;
mod pack;
mod unpack;

use serde::{Deserialize, Serialize};

pub use pack::PackOptions;
pub use unpack::UnpackOptions;

/// A kind of archive.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum ArchiveFormat {
    /// zip.
    #[default]
    #[serde(rename = "zip")]
    Zip,
    /// tar, compressed with gzip.
    #[serde(rename = "tar.gz")]
    TarGz,
}

impl ArchiveFormat {
    /// The format that a file's name ends in, if any.
    pub(crate) fn of_name(name: &str) -> Option<Self> {
        let endings = [(".zip", Self::Zip), (".tar.gz", Self::TarGz), (".tgz", Self::TarGz)];
        let name = name.to_lowercase();
        endings.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, format)| format)
    }

    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Zip => "zip",
            Self::TarGz => "tar.gz",
        }
    }

    pub(crate) fn media_type(self) -> &'static str {
        match self {
            Self::Zip => "application/zip",
            Self::TarGz => "application/gzip",
        }
    }
}
