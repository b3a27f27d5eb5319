//! Tests that use Cairn as its users do.

mod backends;
#[cfg(feature = "cli")]
mod backup;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod collection;
#[cfg(feature = "cli")]
mod config;
mod damage;
mod diff;
mod edits;
mod files;
#[cfg(feature = "cli")]
mod folders;
mod history;
mod layers;
mod log;
mod manifest;
#[cfg(feature = "mcp")]
mod mcp;
mod model;
mod ranked;
mod reading;
#[cfg(feature = "cli")]
mod renames;
mod rollback;
mod sandbox;
mod search;
mod search_filters;
mod shell;
mod space;
mod support;
mod take_back;
mod tools;
mod transactions;
mod transfer;
mod travel;
mod watch;
#[cfg(feature = "cli")]
mod workdirs;
