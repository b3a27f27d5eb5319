//! What a tool is. Start at [`Spec`], which describes one, and [`Call`], which it runs with.

mod call;
mod definition;
mod opt_in;
mod paging;
mod paths;
pub(super) mod searching;
mod texts;
mod tool;

pub(super) use call::{Alias, Call, ToolSettings};
pub use definition::Format;
pub use opt_in::OptIn;
pub(super) use paging::Lines;
pub(super) use tool::{Effect, NAME, Role, Spec};
