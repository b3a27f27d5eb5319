//! VoltAgent's workspace tools.

use super::profile::Spec;

pub(super) const TOOLS: &[Spec] = &[];
