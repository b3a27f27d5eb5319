//! How much each namespace holds, as the quota of a scope counts it.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use quick_cache::sync::Cache;

use crate::model::{Entry, FilePath, Head, Namespace, Operation, Result, Scope};
use crate::workspace::state::snapshot::Snapshot;

const SIZES_KEPT: usize = 1 << 17;
const LOCKS: usize = 64;

#[derive(Debug, Clone, Copy, Default)]
pub(in crate::workspace) struct Size {
    pub files: u64,
    pub bytes: u64,
    /// The files of the oldest kept step, and all that later steps added. `None` if not counted.
    pub written: Option<u64>,
}

impl Size {
    /// The bytes of the present files, and of old versions if those were counted.
    pub fn total(self, counts_history: bool) -> u64 {
        self.bytes.max(self.written.filter(|_| counts_history).unwrap_or(0))
    }
}

/// The content that one step brings into history. Each change is an entry before and after.
pub(in crate::workspace) fn bytes_added<'a>(
    op: &Operation,
    changes: impl Iterator<Item = (Option<&'a Entry>, Option<&'a Entry>)> + Clone,
) -> u64 {
    use Operation::{Append, Redo, Restore, Rewind, Undo};
    // These bring back only what history holds already.
    if matches!(op, Undo { .. } | Redo { .. } | Restore { .. } | Rewind { .. }) {
        return 0;
    }
    // By id, so that a file that only moved adds nothing.
    let before: std::collections::HashMap<_, _> =
        changes.clone().filter_map(|(before, _)| Some((before?.id, before?))).collect();
    let added = changes.filter_map(|(_, after)| after).map(|after| match before.get(&after.id) {
        Some(before) if before.hash == after.hash => 0,
        Some(before) if *op == Append => after.size.saturating_sub(before.size),
        _ => after.size,
    });
    added.fold(0, u64::saturating_add)
}

pub(in crate::workspace) struct Sizes {
    known: Cache<Namespace, (Head, Size)>,
    locks: [Mutex<()>; LOCKS],
}

impl Default for Sizes {
    fn default() -> Self {
        Self { known: Cache::new(SIZES_KEPT), locks: std::array::from_fn(|_| Mutex::new(())) }
    }
}

impl Sizes {
    /// Keeps this process's other writers from taking the same room in `scope`.
    pub fn lock(&self, scope: &Scope) -> MutexGuard<'_, ()> {
        self.locks[xxhash_rust::xxh3::xxh3_64(scope.as_str().as_bytes()) as usize % LOCKS].lock()
    }

    /// The size of the namespace at `head` or later. `latest` is called only if it has changed.
    pub fn at_head(
        &self,
        (namespace, head): (&Namespace, Head),
        with_history: bool,
        latest: impl Fn(&Namespace) -> Result<Arc<Snapshot>>,
    ) -> Result<Size> {
        if let Some((known, size)) = self.known.get(namespace)
            && known == head
            && (size.written.is_some() || !with_history)
        {
            return Ok(size);
        }
        loop {
            let state = latest(namespace)?;
            match self.of(&state, with_history) {
                Err(_) if state.log.is_discarded()? => {}
                size => return size,
            }
        }
    }

    pub fn of(&self, state: &Snapshot, with_history: bool) -> Result<Size> {
        let Some(head) = state.log.head else { return Ok(Size::default()) };
        let (files, bytes) = state.files.totals();
        let written = with_history.then(|| self.written(state)).transpose()?;
        let size = Size { files, bytes, written };
        self.known.insert(state.log.namespace.clone(), (head, size));
        Ok(size)
    }

    /// Reads only the steps since it last counted, unless history has been discarded.
    fn written(&self, state: &Snapshot) -> Result<u64> {
        let log = &state.log;
        let counted = self.known.get(&log.namespace).and_then(|(head, size)| {
            Some((head.last, size.written?)).filter(|_| log.continues(&log.at_head(Some(head))))
        });
        let (last, mut written) = match counted {
            Some(counted) => counted,
            None => (log.first(), Snapshot::load(log.clone(), log.first(), None)?.files.totals().1),
        };
        for record in log.forwards(last + 1) {
            let record = record?;
            let changes = log.changes(&record, &FilePath::root())?;
            let entries = changes.iter().map(|change| &change.difference);
            let entries = entries.map(|change| (change.before.as_deref(), change.after.as_deref()));
            written = written.saturating_add(bytes_added(&record.op, entries));
        }
        Ok(written)
    }
}
