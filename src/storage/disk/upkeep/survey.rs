//! Tells the live parts of a pack from the dead.

use std::collections::HashSet;

use crate::model::{Namespace, Result};
use crate::storage::Head;
use crate::storage::disk::index::current::{Index, Lookup};
use crate::storage::disk::pack::frame::{HEADER_SIZE, Location};
use crate::storage::disk::pack::payload::Entry;

/// Log frames below this size shrink to about half when they are joined.
const SMALL_FRAME: u32 = 2 << 10;

/// Whether an entry of a pack is still in use, and as what.
pub(super) enum Life {
    Dead,
    Blob,
    /// The namespace's current head, and the frame's records that are still read from it.
    Log(Head, Vec<u64>),
    /// It deletes a namespace that is still absent.
    Deletion,
}

impl Life {
    pub fn of(entry: &Entry, index: &Index) -> Lookup<Self> {
        let (at, namespace, stated, numbers) = match entry {
            Entry::Lost(at) => return Ok(Err(crate::storage::disk::index::current::loss(*at))),
            Entry::Blob { at, key } => {
                return Ok(Ok(if index.blob(key)? == Some(*at) { Self::Blob } else { Self::Dead }));
            }
            Entry::Log { at, namespace, head, numbers } => (*at, namespace, head, numbers),
        };
        let (head, placed) = match (index.placed_head(namespace)?, stated) {
            (Err(e), _) => return Ok(Err(e)),
            (Ok(None), None) => return Ok(Ok(Self::Deletion)),
            (Ok(Some((head, placed))), Some(stated)) if head.incarnation == stated.incarnation => {
                (head, placed)
            }
            _ => return Ok(Ok(Self::Dead)),
        };
        let mut live = Vec::new();
        for &number in numbers {
            match index.records(namespace, head.incarnation, number..=number)? {
                Ok(found) => live.extend(found.filter(|found| *found == [at]).map(|_| number)),
                Err(e) => return Ok(Err(e)),
            }
        }
        let is_dead = live.is_empty() && placed != at.start;
        Ok(Ok(if is_dead { Self::Dead } else { Self::Log(head, live) }))
    }
}

/// How a pack's bytes are used.
#[derive(Default)]
pub(super) struct Survey {
    pub pack: u32,
    size: u64,
    dead: u64,
    /// What rewriting the live frames would save: marks, and small log frames that can be joined.
    slack: u64,
    /// The namespaces that its frames would bring into being.
    pub names: HashSet<Namespace>,
}

impl Survey {
    /// Surveys the `size` bytes that `entries` describe. `older` are the packs before it.
    pub fn take(
        pack: u32,
        size: u64,
        entries: &[Entry],
        older: &[Self],
        thorough: bool,
        life: impl Fn(&Entry) -> Result<Life>,
    ) -> Result<Self> {
        let (mut survey, mut offset) = (Self { pack, size, ..Self::default() }, 0);
        for entry in entries {
            let life = life(entry)?;
            let (Entry::Blob { at, .. } | Entry::Log { at, .. }) = entry else { continue };
            survey.count_gap(at.start.offset.saturating_sub(offset));
            offset = at.end();
            survey.dead += match (life, entry) {
                (Life::Log(_, live), Entry::Log { numbers, .. }) => {
                    let all = numbers.len() as u64;
                    (extent(*at) * (all - live.len() as u64)).div_ceil(all.max(1))
                }
                // A thorough compaction removes the older frames, and so the need for this one.
                (Life::Deletion, Entry::Log { namespace, .. })
                    if !thorough && Self::any_names(older, namespace) =>
                {
                    0
                }
                (Life::Blob, _) => 0,
                _ => extent(*at),
            };
            if let Entry::Log { namespace, head: Some(_), .. } = entry
                && !survey.names.insert(namespace.clone())
                && at.size < SMALL_FRAME
            {
                survey.slack += extent(*at) / 2;
            }
        }
        survey.count_gap(size.saturating_sub(offset));
        Ok(survey)
    }

    pub fn any_names(packs: &[Self], namespace: &Namespace) -> bool {
        packs.iter().any(|pack| pack.names.contains(namespace))
    }

    pub fn live(&self) -> u64 {
        self.size.saturating_sub(self.dead)
    }

    pub fn is_worth_rewriting(&self, thorough: bool) -> bool {
        if thorough {
            self.dead > 0 || self.slack > (self.size / 64).max(4 * HEADER_SIZE)
        } else {
            self.dead > 0 && self.dead * 3 >= self.size
        }
    }

    /// A gap holds marks or, if it is larger, an unused footer or what a repair covered over.
    fn count_gap(&mut self, size: u64) {
        *(if size > 2 * HEADER_SIZE { &mut self.dead } else { &mut self.slack }) += size;
    }
}

fn extent(at: Location) -> u64 {
    at.end() - at.start.offset
}
