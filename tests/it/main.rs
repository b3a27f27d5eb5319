//! Tests that use Cairn as its users do.

#[cfg(feature = "cli")]
mod cli;
mod diff;
mod edits;
mod files;
mod history;
mod model;
mod search;
mod support;
mod transfer;
