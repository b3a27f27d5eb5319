//! Decoding, editing, paging and comparing text. Pure functions.

mod charset;
mod edit;
mod hint;
mod lines;
mod occurrences;
mod offsets;
mod splice;

pub(crate) use charset::{Charset, Sniffer, decode, encode_appended};
pub use edit::Edit;
pub(crate) use edit::apply_edits;
pub(crate) use lines::{count_newlines, window, without_ending};
