//! Cairn over a protocol: MCP in `mcp`, and the HTTP API with its review page in `http`.
//!
//! Both only translate requests into calls of the library. No rule about files or history is here.

#[cfg(feature = "cli")]
pub(crate) mod audit;
#[cfg(feature = "cli")]
mod description;
#[cfg(feature = "cli")]
pub(crate) mod http;
#[cfg(feature = "cli")]
mod links;
pub mod mcp;
#[cfg(feature = "cli")]
mod own_files;
#[cfg(feature = "cli")]
pub(crate) mod tokens;
#[cfg(feature = "cli")]
mod upkeep;

#[cfg(feature = "cli")]
pub(crate) use description::Description;
