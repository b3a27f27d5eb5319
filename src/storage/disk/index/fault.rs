//! The error of an index, which is never an error of the store.

use std::fmt::Display;

/// Why the index cannot be believed. The cure is always to rebuild it.
#[derive(Debug)]
pub(in crate::storage::disk) struct Fault(pub String);

impl<E: Display> From<E> for Fault {
    fn from(cause: E) -> Self {
        Self(cause.to_string())
    }
}
