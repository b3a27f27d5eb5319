//! What content each model has seen, for read-before-write.

use std::sync::Arc;

use quick_cache::sync::Cache;

use crate::Proposal;
use crate::model::{Error, ErrorKind, FileKind, Hash, Result, quoted};

/// How many reads are remembered. A file that is forgotten only has to be read again.
const MAX_FILES: usize = 65_536;

/// Content hashes by namespace, actor and path.
pub(in crate::tools) struct ReadLog(Cache<(String, Option<String>, String), Hash>);

impl Default for ReadLog {
    fn default() -> Self {
        Self(Cache::with_weighter(64, MAX_FILES as u64, quick_cache::UnitWeighter))
    }
}

/// One actor's part of [`ReadLog`], in one namespace.
#[derive(Clone)]
pub(in crate::tools) struct ActorReads {
    pub seen: Arc<ReadLog>,
    pub namespace: String,
    pub actor: Option<String>,
    /// The tool to tell the model to read with. A framework's own tools have other names.
    pub read_tool: Option<String>,
}

impl ActorReads {
    fn key(&self, path: &str) -> (String, Option<String>, String) {
        (self.namespace.clone(), self.actor.clone(), path.to_owned())
    }

    pub fn saw(&self, path: &str, content: Hash) {
        self.seen.0.insert(self.key(path), content);
    }

    /// One's own write counts as a read. Changing or moving content that was not read does not.
    pub fn wrote(&self, proposal: &Proposal, whole: bool) {
        let changes = proposal.changes();
        let known: Vec<_> = (changes.iter())
            .filter_map(|change| {
                let after = change.after.as_ref()?.hash?;
                let is_known = match (&change.moved_from, &change.before) {
                    (Some(from), _) => self.seen.0.get(&self.key(from)) == Some(after),
                    (None, Some(before)) => {
                        whole || self.seen.0.get(&self.key(&change.path)) == before.hash
                    }
                    (None, None) => true,
                };
                is_known.then_some((&change.path, after))
            })
            .collect();
        for (path, after) in known {
            self.saw(path, after);
        }
    }

    /// Refuses to replace or delete content other than what was last seen at its path.
    pub fn check(&self, proposal: &Proposal) -> Result<()> {
        for change in proposal.changes().iter().filter(|change| change.moved_to.is_none()) {
            let Some(before) =
                change.before.as_ref().filter(|before| before.kind == FileKind::File)
            else {
                continue;
            };
            let path = quoted(&change.path);
            let with =
                self.read_tool.as_ref().map(|tool| format!(" with {tool}")).unwrap_or_default();
            match self.seen.0.get(&self.key(&change.path)) {
                seen if seen == before.hash => {}
                None => {
                    let message = format!("Please read {path}{with} before modifying it.");
                    return Err(Error::new(ErrorKind::PermissionDenied, message));
                }
                Some(_) => {
                    let message =
                        format!("{path} has changed since it was last read. Read it again{with}.");
                    return Err(Error::new(ErrorKind::Conflict, message));
                }
            }
        }
        Ok(())
    }
}
