//! Finds the blobs that logs and leases still use.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::backup::Receipt;
use super::damage::Damage;
use super::walk::{self, Walk};
use crate::content::{Reach, Reached, Sink};
use crate::model::{Error, ErrorKind, Hash, Namespace, Result};
use crate::storage::{Head, News, Storage};
use crate::workspace::SweepOptions;

pub(super) struct Marks {
    storage: Arc<dyn Storage>,
    reach: Reach<Found>,
    /// How far each log has been walked.
    walked: HashMap<Namespace, Head>,
    /// The damaged files in each log.
    damage: BTreeMap<Namespace, Vec<Damage>>,
}

#[derive(Default)]
struct Found {
    /// Tree nodes, what is left of damaged content, and whatever was touched.
    kept: HashSet<Hash>,
    /// The base of each delta.
    bases: HashMap<Hash, Hash>,
}

impl Sink for Found {
    fn take(&mut self, reached: Reached) -> Result<()> {
        let key = reached.blob.key;
        self.kept.extend(reached.blob.structural.then_some(key));
        self.bases.extend(reached.base().map(|base| (key, base)));
        Ok(())
    }
}

impl Marks {
    /// Nothing is marked.
    pub fn new(storage: &Arc<dyn Storage>) -> Self {
        let reach = Reach::new(storage.clone(), Found::default());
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

    pub fn add(&mut self, news: News) -> Result<()> {
        for namespace in news.changed {
            if let Some(head) = self.storage.head(&namespace)? {
                self.log(namespace, head, &mut drop)?;
            }
        }
        // A pin may come before its blob, or too late for it, so what is missing here is no damage.
        let mut walk = Walk::default();
        for pin in news.touched {
            self.reach.sink.kept.insert(pin.key());
            walk.pin(&mut self.reach, pin)?;
        }
        self.keep_damaged()
    }

    /// Damaged content keeps all that it is known to rest on, so that it can still be healed.
    fn keep_damaged(&mut self) -> Result<()> {
        let damaged = self.reach.take_damaged()?;
        self.reach.sink.kept.extend(damaged);
        Ok(())
    }

    /// The damaged files that the logs use.
    pub fn damage(&self) -> Vec<Damage> {
        self.damage.values().flatten().cloned().collect()
    }

    /// Whether `key` is wanted for its own sake, and not only as the base of a delta.
    pub fn is_live(&self, key: &Hash) -> bool {
        self.reach.sink.kept.contains(key) || self.reach.has_content(key)
    }

    /// Live deltas whose bases are not. They must be stored whole before anything is removed.
    pub fn take_stranded(&mut self) -> Vec<Hash> {
        let bases = self.reach.sink.bases.iter();
        let stranded = bases.filter(|(key, base)| self.is_live(key) && !self.is_live(base));
        let stranded: Vec<_> = stranded.map(|(key, _)| *key).collect();
        for key in &stranded {
            self.reach.sink.bases.remove(key);
        }
        stranded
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
        self.reach.sink.kept.insert(Receipt::key(&namespace));
        let from = walked.map_or(head.first, |old| old.last.saturating_add(1));
        if walked.is_none() {
            self.damage.remove(&namespace);
        }
        let mut walk = Walk::default();
        for read in walk::records(&*self.storage, &namespace, head, from..=head.last) {
            let (seq, read) = match read {
                // The commit that discarded these records is in the next news.
                Err(error) if error.kind() == ErrorKind::Conflict => return Ok(()),
                read => read?,
            };
            walk.record(&mut self.reach, seq, &read)?;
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
