//! Tests that use Cairn as its users do.

mod backends;
#[cfg(feature = "cli")]
mod backup;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod collection;
mod commands;
#[cfg(feature = "cli")]
mod config;
mod damage;
mod diff;
mod edits;
mod files;
mod folder;
mod history;
mod layers;
mod log;
mod manifest;
#[cfg(feature = "mcp")]
mod mcp;
mod model;
mod ranked;
mod reading;
mod rollback;
mod search;
mod search_filters;
mod space;
mod support;
mod take_back;
mod tools;
mod transactions;
mod travel;
mod watch;
