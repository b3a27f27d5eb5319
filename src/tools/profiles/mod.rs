//! The tools themselves. Start at [`Profile`], which lists each profile's tables.
//!
//! A profile's folder has its table in `mod.rs`. `extras`, `model_tools` and `running` hold the
//! opt-in tools that all profiles share.

pub(super) mod astro;
mod code;
pub(super) mod crux;
mod dawn;
mod extras;
mod filesystem;
mod model_tools;
mod profile;
mod running;
mod shell;
mod voltagent;

pub use profile::Profile;
#[cfg(feature = "mcp")]
pub(crate) use profile::ResultShape;
