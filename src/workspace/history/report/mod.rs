//! Answers to the questions that people ask of a history: what did that turn change (`show`), who
//! wrote this line (`blame`), which turns were there (`turns`), and how do they get into git
//! (`mbox`). `namespaces` says where each fork came from, and `lookup` finds names. Nothing here
//! writes.

mod blame;
#[cfg(test)]
mod cost;
#[cfg(feature = "cli")]
pub(in crate::workspace) mod lookup;
mod mbox;
mod namespaces;
mod show;
mod turns;

pub use blame::BlameLine;
pub use namespaces::NamespaceInfo;
pub use show::{Changeset, Overlap};
pub use turns::TurnSummary;
