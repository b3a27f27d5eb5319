//! Tests that use Cairn as its users do.

mod diff;
mod edits;
mod search;
