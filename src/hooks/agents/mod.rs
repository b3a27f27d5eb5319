//! The agents that Cairn has hooks for.
//!
//! Start at [`Agent`]. Each agent's file holds one `Spec`, whose fields `hooks/spec.rs` explains.

mod claude;
mod codex;
mod cursor;
mod gemini;
mod opencode;

use std::fmt;

use serde::{Deserialize, Serialize};

use super::spec::Spec;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Agent {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Opencode,
}

impl Agent {
    pub(super) fn spec(self) -> &'static Spec {
        match self {
            Self::Claude => &claude::SPEC,
            Self::Codex => &codex::SPEC,
            Self::Gemini => &gemini::SPEC,
            Self::Cursor => &cursor::SPEC,
            Self::Opencode => &opencode::SPEC,
        }
    }

    /// What the user must still do after an install.
    pub fn next_step(self) -> &'static str {
        self.spec().next_step
    }

    /// What a hook must print to have no effect, if it may not stay silent.
    pub fn neutral_answer(self) -> Option<&'static str> {
        (self == Self::Cursor).then_some("{}")
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
