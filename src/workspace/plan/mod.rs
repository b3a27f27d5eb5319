//! What the stored settings mean for a namespace: its *plan*. Every step is checked against it.
//!
//! `settings` has the keys and their values, `stored` the files that hold them, `sizes` what a
//! scope's quota counts, and `cache` keeps the answers between steps.

mod cache;
mod settings;
mod sizes;
pub(super) mod stored;

pub(super) use cache::{ABSENCE_TRUSTED_FOR, Plans};
pub use settings::{IgnoreRules, Settings};
pub(super) use settings::{Key, optional_size};
pub(super) use sizes::{Size, Sizes, bytes_added};
pub(super) use stored::{Plan, ScopeQuota};
