//! Cairn over a protocol. Translation only.

#[cfg(feature = "cli")]
pub(crate) mod http;
pub mod mcp;
#[cfg(feature = "cli")]
mod own_files;
#[cfg(feature = "cli")]
pub(crate) mod tokens;

#[cfg(feature = "cli")]
use own_files::{read_json, to_json};
