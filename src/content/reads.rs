//! What a transaction has looked at, so that its commit can tell whether any of it changed.

use std::collections::BTreeSet;

use super::files::{Files, Read, Reads};
use crate::model::{Entry, FilePath, Result};

impl Files {
    /// From here on, this value and its clones remember what is read through them.
    pub fn track_reads(&mut self) {
        self.reads = Some(Reads::default());
    }

    /// The paths at which a tracked read would give another answer in `new` than in `old`.
    /// Versions and times are ignored: a file that was changed and changed back is no conflict.
    pub fn stale_reads(&self, old: &Self, new: &Self) -> Result<Vec<String>> {
        let reads = self.reads.as_ref().map(|reads| reads.lock().clone()).unwrap_or_default();
        let mut stale = BTreeSet::new();
        for read in reads {
            match read {
                Read::Key(key) => {
                    let (before, after) = (old.leaf(&key)?, new.leaf(&key)?);
                    stale
                        .extend((!Entry::same(before.as_deref(), after.as_deref())).then_some(key));
                }
                Read::Any(prefix, from) => {
                    let differs = old.any(&prefix, &from)? != new.any(&prefix, &from)?;
                    stale.extend(differs.then_some(prefix));
                }
                Read::All(prefix) => {
                    let changed = old.tree.diff(&new.tree, &old.content, &prefix)?.into_iter();
                    let changed =
                        changed.filter(|(_, (a, b))| !Entry::same(a.as_deref(), b.as_deref()));
                    stale.extend(changed.map(|(key, _)| key.to_string()));
                }
            }
        }
        let paths: BTreeSet<_> = stale.iter().map(|key| path_behind(key)).collect();
        Ok(paths.into_iter().collect())
    }
}

/// The path that a tree key is about. An artifact's or an alias's key has a prefix character.
fn path_behind(key: &str) -> String {
    let key = key.trim_start_matches(|mark| mark != '/');
    let stored = match key.split_once('\0') {
        Some((alias, rest)) => format!("{}/{rest}", alias.rsplit_once('/').unwrap_or_default().0),
        None => key.to_owned(),
    };
    FilePath::from_key(&stored).as_str().to_owned()
}
