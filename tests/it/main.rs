//! Tests that use Cairn as its users do.

mod diff;
mod edits;
mod files;
mod history;
mod model;
mod search;
