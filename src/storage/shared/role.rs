use std::sync::Arc;

use super::owner::Owner;
use super::remote::Remote;

/// How this process reaches the store.
#[derive(Clone)]
pub(super) enum Role {
    Owner(Arc<Owner>),
    Guest(Arc<Remote>),
}

impl Role {
    /// Whether the store has to be joined again, because its owner has ended or given it up.
    pub fn is_over(&self) -> bool {
        match self {
            Self::Owner(owner) => owner.is_closed(),
            Self::Guest(remote) => remote.is_gone(),
        }
    }
}
