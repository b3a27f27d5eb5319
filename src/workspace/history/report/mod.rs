//! Answers to the questions that people ask of a history: what did that turn change (`show`), who
//! wrote this line (`blame`), which turns were there (`turns`), and how do they get into git
//! (`mbox`). Nothing here writes.

mod blame;
#[cfg(test)]
mod cost;
mod mbox;
mod show;
mod turns;

pub use blame::BlameLine;
pub use show::{Changeset, Overlap};
pub use turns::TurnSummary;
