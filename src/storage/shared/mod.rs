//! One store directory, used by any number of processes.
//!
//! sled admits one process. So the first to need the store owns it and serves it on a socket, the
//! others call that, and one of them takes over when the owner ends. The lock is never stolen.
//!
//! Start with [`SharedStorage`], which sends each call to `owner.rs` or, in a guest, `remote.rs`.

mod feed;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod guest_leases;
mod holds;
mod own_leases;
mod owner;
mod ownership;
mod remote;
mod role;
pub(crate) mod socket;
#[cfg(test)]
mod tests;
pub(crate) mod wire;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;

use self::own_leases::OwnLeases;
#[cfg(feature = "cli")]
pub(crate) use self::ownership::without_owning_stores;
use self::remote::{NoAnswer, Remote, silent_owner};
use self::role::Role;
use super::{
    Blob, Checked, Commit, GcRequest, Head, Holder, MemoryStorage, ObjectAdmin, Outcome, Pins,
    Reply, Storage, Subscription, disk,
};
use crate::model::{ErrorKind, Hash, Namespace, Result};

/// How long an owner may be silent before calls fail. One that is only busy still answers greetings.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct SharedStorage {
    dir: PathBuf,
    timeout: Duration,
    role: Mutex<Option<Role>>,
    leases: OwnLeases,
}

/// Whether a call creates the store if it is missing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Create,
}

impl SharedStorage {
    pub fn open(dir: &Path) -> Result<Self> {
        Self::with_timeout(dir, ANSWER_TIMEOUT)
    }

    fn with_timeout(dir: &Path, timeout: Duration) -> Result<Self> {
        let storage = Self {
            dir: dir.to_owned(),
            timeout,
            role: Mutex::default(),
            leases: OwnLeases::default(),
        };
        storage.role(Access::Read)?;
        Ok(storage)
    }

    /// Makes `call` on whichever process owns the store, again if that one ends meanwhile.
    fn call<T>(
        &self,
        access: Access,
        mut call: impl FnMut(&dyn Storage) -> Result<T>,
    ) -> Result<T> {
        loop {
            match self.role(access)? {
                None => return call(&MemoryStorage::default()),
                Some(Role::Owner(owner)) => {
                    if let Some(result) = owner.call_unless_closed(&mut call) {
                        return result;
                    }
                }
                Some(Role::Guest(remote)) => match call(&*remote) {
                    Err(_) if remote.is_gone() => {}
                    result => return result,
                },
            }
        }
    }

    /// Gives up a store that was replaced under this process, so that the next call joins the new
    /// one. It costs a system call, so reads of blobs and records go without it.
    fn leave_if_displaced(&self) {
        let role = self.role.lock().clone();
        if let Some(Role::Owner(owner)) = role {
            owner.close_if_displaced();
        }
    }

    /// An owner announces its own changes here, and its guests' as it serves them.
    fn announce(&self, moved: Option<&Namespace>) {
        let role = self.role.lock().clone();
        if let Some(Role::Owner(owner)) = role {
            owner.subscribers().announce(moved);
        }
    }

    /// `None` while there is no store and the call would not create one.
    fn role(&self, access: Access) -> Result<Option<Role>> {
        let mut role = self.role.lock();
        role.take_if(|role| role.is_over());
        if role.is_none() && (access == Access::Create || disk::exists(&self.dir)?) {
            self.leases.register_with(role.insert(self.join()?));
        }
        Ok(role.clone())
    }

    fn join(&self) -> Result<Role> {
        let (mut holder, mut since, mut pause) = (None, Instant::now(), Duration::from_micros(250));
        loop {
            if let Some(owner) = ownership::try_take(&self.dir)? {
                return Ok(Role::Owner(owner));
            }
            match Remote::connect(&self.dir, self.timeout) {
                Ok(remote) => return Ok(Role::Guest(Arc::new(remote))),
                Err(NoAnswer::Refused(error)) => return Err(error),
                // The holder is starting or closing.
                Err(NoAnswer::Gone) => {}
            }
            let now_holding = disk::lock_holder(&self.dir);
            if now_holding != holder {
                (holder, since) = (now_holding, Instant::now());
            } else if since.elapsed() > self.timeout * 2 {
                return Err(silent_owner(&self.dir));
            }
            std::thread::sleep(pause);
            pause = Duration::from_millis(10).min(pause * 2);
        }
    }
}

impl Drop for SharedStorage {
    fn drop(&mut self) {
        // The store closes first, because that writes files too.
        if self.role.get_mut().take().map(drop).is_some() {
            disk::give_all_to_owner(&self.dir);
        }
    }
}

#[deny(clippy::missing_trait_methods)]
impl Storage for SharedStorage {
    fn head(&self, namespace: &Namespace) -> Result<Option<Head>> {
        self.leave_if_displaced();
        self.call(Access::Read, |storage| storage.head(namespace))
    }

    fn cached_head(&self, namespace: &Namespace) -> Option<Head> {
        match self.role.try_lock()?.as_ref()? {
            Role::Owner(owner) => owner.cached_head(namespace),
            Role::Guest(_) => None,
        }
    }

    fn object_admin(&self) -> Option<&dyn ObjectAdmin> {
        None
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn read_log(
        &self,
        namespace: &Namespace,
        incarnation: u64,
        range: RangeInclusive<u64>,
    ) -> Result<Option<Vec<Bytes>>> {
        self.call(Access::Read, |storage| storage.read_log(namespace, incarnation, range.clone()))
    }

    fn namespaces(&self, after: Option<&Namespace>, limit: usize) -> Result<Vec<Namespace>> {
        self.leave_if_displaced();
        self.call(Access::Read, |storage| storage.namespaces(after, limit))
    }

    fn heads_under(&self, prefix: &str) -> Result<Vec<(Namespace, Head)>> {
        crate::storage::heads_one_by_one(self, prefix)
    }

    fn get_blobs(&self, keys: &[Hash]) -> Result<Vec<Result<Option<Bytes>>>> {
        self.call(Access::Read, |storage| storage.get_blobs(keys))
    }

    fn put_blobs(&self, blobs: Vec<Blob>) -> Result<Vec<Hash>> {
        self.leave_if_displaced();
        self.call(Access::Create, |storage| storage.put_blobs(blobs.clone()))
    }

    fn list_blobs(&self, after: Option<Hash>, limit: usize) -> Result<Vec<(Hash, u64)>> {
        self.call(Access::Read, |storage| storage.list_blobs(after, limit))
    }

    fn remove_blobs(&self, keys: &[Hash]) -> Result<()> {
        self.call(Access::Read, |storage| storage.remove_blobs(keys))
    }

    fn compact(&self, thorough: bool) -> Result<()> {
        self.leave_if_displaced();
        self.call(Access::Read, |storage| storage.compact(thorough))
    }

    fn stored_bytes(&self) -> Result<u64> {
        self.call(Access::Read, |storage| storage.stored_bytes())
    }

    fn id(&self) -> Result<Option<u64>> {
        match self.role(Access::Read)? {
            None => Ok(None),
            Some(_) => self.call(Access::Read, |storage| storage.id()),
        }
    }

    fn check(&self, part: u64, mend: bool) -> Result<Checked> {
        self.leave_if_displaced();
        let checked = self.call(Access::Read, |storage| storage.check(part, mend));
        if mend {
            self.announce(None);
        }
        checked
    }

    fn pin(&self, lease: u64, holder: &Holder, pins: &Pins) -> Result<()> {
        self.leases.add(lease, holder, pins);
        self.call(Access::Read, |storage| storage.pin(lease, holder, pins))
    }

    fn release(&self, lease: u64) {
        self.leases.release(lease);
    }

    fn collect(&self, lease: u64, request: &GcRequest) -> Result<Reply> {
        self.call(Access::Read, |storage| storage.collect(lease, request))
    }

    fn sync(&self) -> Result<()> {
        self.call(Access::Read, |storage| storage.sync())
    }

    fn commit(&self, commit: &Commit) -> Result<Outcome> {
        self.leave_if_displaced();
        if let Some(Role::Owner(owner)) = self.role(Access::Create)? {
            owner.holds().wait(&commit.namespace, holds::OWNER);
        }
        let (mut sent_before, mut unanswered) = (false, false);
        let outcome = self.call(Access::Create, |storage| {
            let answer_was_lost = std::mem::replace(&mut sent_before, true);
            let outcome = storage.commit(commit);
            unanswered |= answer_was_lost
                || outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable);
            match outcome? {
                Outcome::Moved if answer_was_lost && commit.is_applied(storage)? => {
                    Ok(Outcome::Committed)
                }
                outcome => Ok(outcome),
            }
        });
        self.announce(Some(&commit.namespace));
        outcome.map_err(|error| if unanswered { error.flagged_in_doubt() } else { error })
    }

    fn subscribe(&self, namespace: &Namespace) -> Result<Subscription> {
        loop {
            // Only a store that exists has an owner to hear of its first commit.
            match self.role(Access::Create)? {
                Some(Role::Owner(owner)) => {
                    return Ok(owner.subscribers().own.subscribe(namespace));
                }
                Some(Role::Guest(remote)) => match remote.subscribe(namespace) {
                    Err(_) if remote.is_gone() => {}
                    result => return result,
                },
                None => {}
            }
        }
    }

    fn hold(&self, namespace: &Namespace, held: bool) -> Result<()> {
        match self.role(Access::Read)? {
            Some(Role::Owner(owner)) => owner.holds().hold(namespace, holds::OWNER, held),
            // Correctness does not depend on a hold, so a failure is ignored.
            Some(Role::Guest(remote)) => drop(remote.hold(namespace, held)),
            None => {}
        }
        Ok(())
    }
}
