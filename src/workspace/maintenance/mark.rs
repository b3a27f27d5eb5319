//! Finds the blobs that logs and leases still use.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::backup::Receipt;
use super::damage::Damage;
use super::walk::{self, Lookahead, Walk};
use crate::content::{Reach, Reached, Sink};
use crate::model::{Error, ErrorKind, Hash, Namespace, Result};
use crate::storage::{Head, Pin, Storage};
use crate::workspace::SweepOptions;

/// The list of deltas is not thinned out while it is shorter than this.
const FEW_DELTAS: usize = 4096;

pub(super) struct Marks {
    storage: Arc<dyn Storage>,
    reach: Reach<Deltas>,
    /// How far each log has been walked.
    walked: HashMap<Namespace, Head>,
    /// The damaged files in each log.
    damage: BTreeMap<Namespace, Vec<Damage>>,
}

/// The deltas whose bases may turn out to be dead.
#[derive(Default)]
struct Deltas {
    /// Each delta with its base.
    bases: Vec<(Hash, Hash)>,
    last_thinned_to: usize,
}

impl Sink for Deltas {
    fn take(&mut self, reached: Reached) -> Result<()> {
        self.bases.extend(reached.base().map(|base| (reached.blob.key, base)));
        Ok(())
    }
}

impl Marks {
    /// Nothing is marked.
    pub fn new(storage: &Arc<dyn Storage>) -> Self {
        let reach = Reach::new(storage.clone(), Deltas::default());
        Self { storage: storage.clone(), reach, walked: HashMap::new(), damage: BTreeMap::new() }
    }

    /// Marks every log.
    pub fn of_logs(storage: &Arc<dyn Storage>, options: &SweepOptions) -> Result<Self> {
        let mut marks = Self::new(storage);
        let mut advance = options.counting_records("finding what is in use", storage)?;
        walk::each_log(storage, |namespace, head| marks.log(namespace, head, &mut advance))?;
        marks.keep_damaged()?;
        Ok(marks)
    }

    /// Marks what these logs have gained.
    pub fn add_logs(&mut self, changed: impl IntoIterator<Item = Namespace>) -> Result<()> {
        self.reach.forget_prefetched();
        for namespace in changed {
            if let Some(head) = self.storage.head(&namespace)? {
                self.log(namespace, head, &mut drop)?;
            }
        }
        self.keep_damaged()
    }

    pub fn add_pins(&mut self, pins: &HashSet<Pin>) -> Result<()> {
        self.reach.forget_prefetched();
        self.reach.expect_keys(pins.iter().map(|pin| pin.key()));
        // A pin may come before its blob, or too late for it, so what is missing here is no damage.
        let mut walk = Walk::default();
        for pin in pins {
            self.reach.keep(&pin.key());
            walk.pin(&mut self.reach, *pin)?;
        }
        self.keep_damaged()
    }

    /// Damaged content keeps all that it is known to rest on, so that it can still be healed.
    fn keep_damaged(&mut self) -> Result<()> {
        let damaged = self.reach.take_damaged()?;
        damaged.iter().for_each(|key| self.reach.keep(key));
        Ok(())
    }

    /// The damaged files that the logs use.
    pub fn damage(&self) -> Vec<Damage> {
        self.damage.values().flatten().cloned().collect()
    }

    /// Whether `key` is wanted for its own sake, and not only as the base of a delta.
    pub fn is_live(&self, key: &Hash) -> bool {
        self.reach.is_wanted(key)
    }

    /// Live deltas whose bases are not. They must be stored whole before anything is removed.
    pub fn take_stranded(&mut self) -> Vec<Hash> {
        self.forget_live_bases();
        let mut bases = std::mem::take(&mut self.reach.sink.bases);
        let stranded = bases.extract_if(.., |(key, _)| self.is_live(key));
        let stranded = stranded.map(|(key, _)| key).collect();
        self.reach.sink.bases = bases;
        stranded
    }

    /// What is live stays live, so a delta on a live base can never be stranded.
    fn forget_live_bases(&mut self) {
        let mut bases = std::mem::take(&mut self.reach.sink.bases);
        bases.retain(|(_, base)| !self.is_live(base));
        self.reach.sink = Deltas { last_thinned_to: bases.len(), bases };
    }

    fn log(
        &mut self,
        namespace: Namespace,
        head: Head,
        advance: &mut impl FnMut(u64),
    ) -> Result<()> {
        let walked = self.walked.get(&namespace).filter(|old| {
            let log = |head| walk::uncached(&self.storage, &namespace, head);
            log(head).continues(&log(**old))
        });
        // In a backup, the next run needs it to know the log for its own.
        self.reach.keep(&Receipt::key(&namespace));
        let from = walked.map_or(head.first, |old| old.last.saturating_add(1));
        if walked.is_none() {
            self.damage.remove(&namespace);
        }
        let mut walk = Walk::default();
        let (storage, name) = (self.storage.clone(), namespace.clone());
        let mut records = Lookahead::new(walk::records(&*storage, &name, head, from..=head.last));
        while let Some(read) = records.next(&walk, &mut self.reach) {
            let (seq, read) = match read {
                // The commit that discarded these records is in the next news.
                Err(error) if error.kind() == ErrorKind::Conflict => return Ok(()),
                read => read?,
            };
            walk.record(&mut self.reach, seq, &read)?;
            if self.reach.sink.bases.len() > FEW_DELTAS.max(2 * self.reach.sink.last_thinned_to) {
                self.forget_live_bases();
            }
            advance(1);
        }
        // A lost record or tree node may name any blob, so nothing is provably dead.
        if !walk.broken.is_empty() {
            let message = format!(
                "nothing was collected, because damage in namespace {namespace} hides what is \
                 still in use; run `cairn repair` first, and if the damage stays, \
                 `cairn repair --accept-loss`"
            );
            return Err(Error::new(ErrorKind::Damaged, message));
        }
        let mut found = match walk.finish(&self.storage, &namespace, head) {
            Err(error) if error.kind() == ErrorKind::Conflict => return Ok(()),
            found => found?,
        };
        if !found.is_empty() {
            let known = self.damage.entry(namespace.clone()).or_default();
            found.retain(|damage| !known.contains(damage));
            known.extend(found);
        }
        self.walked.insert(namespace, head);
        Ok(())
    }
}
