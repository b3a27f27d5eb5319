//! Leases across processes: a guest's leases end with it, and a new owner is told of all of them.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;

use super::role::Role;
use super::wire::Request;
use crate::storage::{GcRequest, Pin, Storage};

/// The leases of this process.
#[derive(Default)]
pub(super) struct OwnLeases(Mutex<Own>);

#[derive(Default)]
struct Own {
    pins: HashMap<u64, Vec<Pin>>,
    /// A copy of the storage's role, which is locked during a takeover and must not be waited for.
    registered_with: Option<Role>,
}

impl OwnLeases {
    pub fn add(&self, lease: u64, pins: &[Pin]) {
        self.0.lock().pins.entry(lease).or_default().extend(pins);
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
        for (lease, pins) in leases {
            let pinned = match role {
                Role::Owner(owner) => owner.call(|storage| storage.pin(lease, &pins)),
                Role::Guest(remote) => remote.pin(lease, &pins),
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

/// The owner's list of each guest's leases.
#[derive(Default)]
pub(super) struct GuestLeases(Mutex<HashMap<u64, Guest>>);

#[derive(Default)]
struct Guest {
    connections: usize,
    leases: HashSet<u64>,
}

impl GuestLeases {
    pub fn connect(&self, process: u64) {
        self.0.lock().entry(process).or_default().connections += 1;
    }

    pub fn note(&self, process: u64, request: &Request) {
        let change = |change: &dyn Fn(&mut HashSet<u64>) -> bool| {
            self.0.lock().get_mut(&process).map(|guest| change(&mut guest.leases));
        };
        match request {
            Request::Pin(lease, _) | Request::Collect(lease, GcRequest::Begin) => {
                change(&|leases| leases.insert(*lease));
            }
            Request::Release(lease) => change(&|leases| leases.remove(lease)),
            _ => {}
        }
    }

    /// The leases that end with this connection: all of the guest's, if it was the last.
    pub fn disconnect(&self, process: u64) -> HashSet<u64> {
        let mut guests = self.0.lock();
        match guests.get_mut(&process) {
            Some(guest) if guest.connections > 1 => {
                guest.connections -= 1;
                HashSet::new()
            }
            _ => guests.remove(&process).unwrap_or_default().leases,
        }
    }
}
