//! The leases that guests hold with the owner. They end with their guest.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;

use super::wire::Request;
use crate::storage::GcRequest;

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
            Request::Pin(lease, ..) | Request::Collect(lease, GcRequest::Begin) => {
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
