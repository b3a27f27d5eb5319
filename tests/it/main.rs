//! Tests that use Cairn as its users do.

#[cfg(feature = "cli")]
mod cli;
mod diff;
mod edits;
mod files;
mod history;
#[cfg(feature = "mcp")]
mod mcp;
mod model;
mod search;
mod support;
mod tools;
mod transfer;
