//! The choice between the sandboxes.

use std::sync::Arc;

use serde::Deserialize;

use super::{Bubblewrap, Landlock, SandboxPolicy};
use crate::backend::Launcher;
use crate::model::Result;
use crate::workspace::blocking;

/// One of Cairn's sandboxes. The weaker is never used unless it is chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SandboxKind {
    /// Linux namespaces, set up by `bwrap`.
    #[default]
    Bubblewrap,
    /// For machines that forbid namespaces. It hides less.
    Landlock,
}

impl SandboxKind {
    /// [`Bubblewrap::new`] or [`Landlock::new`].
    pub fn launcher(self, policy: SandboxPolicy) -> Result<Arc<dyn Launcher>> {
        Ok(match self {
            Self::Bubblewrap => Arc::new(Bubblewrap::new(policy)?),
            Self::Landlock => Arc::new(Landlock::new(policy)?),
        })
    }

    /// Tries out a command under `policy`. If this sandbox does not work here, the error names the
    /// cause, and its [hint](crate::Error::hint) the cure.
    pub async fn check(self, policy: SandboxPolicy) -> Result<()> {
        blocking(move || match self {
            Self::Bubblewrap => Bubblewrap::new(policy)?.preflight(),
            Self::Landlock => Landlock::new(policy)?.preflight(),
        })
        .await
    }
}
