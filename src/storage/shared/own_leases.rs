//! This process's own leases. Each new owner of the store is told of all of them.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::role::Role;
use crate::storage::{Holder, Pins, Storage};

/// The leases of this process.
#[derive(Default)]
pub(super) struct OwnLeases(Mutex<Own>);

#[derive(Default)]
struct Own {
    pins: HashMap<u64, (Holder, Vec<Pins>)>,
    /// A copy of the storage's role, which is locked during a takeover and must not be waited for.
    registered_with: Option<Role>,
}

impl OwnLeases {
    pub fn add(&self, lease: u64, holder: &Holder, pins: &Pins) {
        self.0
            .lock()
            .pins
            .entry(lease)
            .or_insert((holder.clone(), Vec::new()))
            .1
            .push(pins.clone());
    }

    pub fn release(&self, lease: u64) {
        let mut own = self.0.lock();
        own.pins.remove(&lease);
        let role = own.registered_with.clone();
        drop(own);
        match role {
            Some(Role::Owner(owner)) => owner.release([lease]),
            Some(Role::Guest(remote)) => remote.release_soon(lease),
            None => {}
        }
    }

    /// Tells a new owner of every lease. Failure is harmless: an owner that cannot be reached has
    /// ended or is stopped, so it collects nothing.
    pub fn register_with(&self, role: &Role) {
        let mut own = self.0.lock();
        own.registered_with = Some(role.clone());
        let leases = own.pins.clone();
        drop(own);
        for (lease, (holder, pins)) in leases {
            let pins = Pins::from(pins.concat());
            let pinned = match role {
                Role::Owner(owner) => owner.call(|storage| storage.pin(lease, &holder, &pins)),
                Role::Guest(remote) => remote.pin(lease, &holder, &pins),
            };
            if pinned.is_err() {
                return;
            }
            if !self.0.lock().pins.contains_key(&lease) {
                self.release(lease);
            }
        }
    }
}
