//! Real directories: import, export and the renames that they find.

#[cfg(feature = "cli")]
mod renames;
#[cfg(feature = "cli")]
mod steps;
mod transfer;
