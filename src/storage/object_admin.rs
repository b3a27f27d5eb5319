//! What an operator can do with a storage's object store.

use serde::Serialize;

use crate::model::{Hash, Result};

/// What [`Store::claim_objects`](crate::Store::claim_objects) did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ClaimedObjects {
    /// The object store.
    pub url: String,
    /// How many of the store's objects are there. The database now owns them all.
    pub objects: u64,
}

/// What [`Store::move_objects`](crate::Store::move_objects) did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MovedObjects {
    /// The object store that the store now uses.
    pub url: String,
    /// How many objects were copied there.
    pub copied: u64,
    /// How many objects in use were found in neither place.
    pub missing: u64,
}

pub(crate) trait ObjectAdmin {
    fn claim_objects(&self) -> Result<ClaimedObjects>;

    /// The blobs whose objects this database does not own, each with its object's name.
    fn foreign_objects(&self) -> Result<Vec<(Hash, String)>>;

    /// Deletes those of `names` that no blob uses, and counts the unused objects of other owners.
    fn delete_unused(&self, names: Vec<String>) -> Result<u64>;

    fn move_objects(&self, url: &str, accept_loss: bool) -> Result<MovedObjects>;
}
