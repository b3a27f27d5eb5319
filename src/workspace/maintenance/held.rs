//! Works out which processes keep content from being collected.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;

use super::walk::Walk;
use crate::content::{Reach, Reached, Sink};
use crate::model::{Hash, Result};
use crate::storage::{GcRequest, Holder, Lease, Pin, Reply, Storage};

/// Content that only a running process keeps: through a snapshot, a reader, a command or a write
/// in progress. A collection removes it once every process that holds it has let go.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HeldContent {
    /// The process's id.
    pub process: u32,
    /// The machine that it runs on, for a store in PostgreSQL.
    pub host: Option<String>,
    /// The namespace that it reads; `None` for a write in progress.
    pub namespace: Option<String>,
    /// How many blobs it holds. Another process may hold the same ones.
    pub blobs: u64,
    /// Their stored size.
    pub bytes: u64,
}

/// Who holds which part of `sizes`: the blobs that stay though no log reached them.
pub(super) fn by_holder(
    storage: &Arc<dyn Storage>,
    collection: &Lease,
    sizes: &HashMap<Hash, u64>,
) -> Result<Vec<HeldContent>> {
    let mut holders: BTreeMap<Holder, Vec<Pin>> = BTreeMap::new();
    if !sizes.is_empty()
        && let Reply::Leases(leases) = collection.collect(&GcRequest::Leases)?
    {
        for (holder, mut pins) in leases {
            pins.retain(|pin| sizes.contains_key(&pin.key()));
            holders.entry(holder).or_default().extend(pins);
        }
    }
    let mut held = Vec::new();
    for (Holder { process, host, namespace }, pins) in holders {
        let keys = pins.iter().map(|pin| pin.key()).collect();
        let mut reach = Reach::new(storage.clone(), Tally { sizes, keys });
        for pin in pins {
            Walk::default().pin(&mut reach, pin)?;
        }
        let keys = reach.sink.keys;
        let (blobs, bytes) =
            (keys.len() as u64, keys.iter().filter_map(|key| sizes.get(key)).sum());
        if blobs > 0 {
            held.push(HeldContent { process, host, namespace, blobs, bytes });
        }
    }
    Ok(held)
}

/// Gathers the keys of `sizes` that a walk reaches.
struct Tally<'a> {
    sizes: &'a HashMap<Hash, u64>,
    keys: HashSet<Hash>,
}

impl Sink for Tally<'_> {
    fn take(&mut self, reached: Reached) -> Result<()> {
        if self.sizes.contains_key(&reached.blob.key) {
            self.keys.insert(reached.blob.key);
        }
        Ok(())
    }

    /// A log that reaches a node also reaches all below it.
    fn has_tree(&mut self, key: Hash) -> Result<bool> {
        Ok(!self.sizes.contains_key(&key))
    }
}
