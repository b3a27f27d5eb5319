//! Which stores this process owns, so that it can give them all up before it is suspended.

use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};

use super::owner::Owner;
use crate::model::Result;
use crate::storage::disk;

static OWNED: Mutex<Vec<Weak<Owner>>> = Mutex::new(Vec::new());
/// Held for reading while a store is taken, and for writing while none may be.
static TAKING: RwLock<()> = RwLock::new(());

/// Makes this process the owner of the store in `dir`, unless another is.
pub(super) fn try_take(dir: &Path) -> Result<Option<Arc<Owner>>> {
    let _taking = TAKING.read();
    let Some(locked) = disk::try_lock(dir)? else { return Ok(None) };
    let owner = Arc::new(Owner::start(dir, locked)?);
    let mut owned = OWNED.lock();
    owned.retain(|owner| owner.strong_count() > 0);
    owned.push(Arc::downgrade(&owner));
    Ok(Some(owner))
}

/// Runs `pause` while this process owns no store. Calls in flight finish first, and the next call
/// afterwards joins its store again, as its owner or as a guest.
#[cfg(feature = "cli")]
pub(crate) fn without_owning_stores(pause: impl FnOnce()) {
    let _none_taken = TAKING.write();
    let owned = std::mem::take(&mut *OWNED.lock());
    for owner in owned.iter().filter_map(Weak::upgrade) {
        owner.close();
    }
    pause();
}
