//! Glob, grep and ranked search.

mod filters;
mod grep;
mod ranked;
