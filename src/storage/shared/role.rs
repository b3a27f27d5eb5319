use std::sync::Arc;

use super::owner::Owner;
use super::remote::Remote;

/// How this process reaches the store.
#[derive(Clone)]
pub(super) enum Role {
    Owner(Arc<Owner>),
    Guest(Arc<Remote>),
}
