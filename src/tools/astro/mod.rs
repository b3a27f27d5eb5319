//! Astro's file tools.

use super::profile::Spec;

pub(super) const TOOLS: &[Spec] = &[];
