//! Reading and changing files.

mod basics;
mod edits;
mod large;
mod transactions;
