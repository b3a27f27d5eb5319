//! What an erasure could not remove.

use std::fmt;

use serde::Serialize;

use crate::model::{Error, Note, Result, Scope, quoted};
use crate::workspace::maintenance::walk;
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{HeldContent, Store, blocking};

/// Something that stays after an erasure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Unreached {
    /// What it is.
    pub kind: UnreachedKind,
    /// The namespace that it is about, if there is one.
    pub namespace: Option<String>,
    /// Why it stays, and what to do.
    pub message: String,
}

/// The kinds of thing that an erasure may leave.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UnreachedKind {
    /// A namespace of the scope that could not be deleted.
    Namespace,
    /// A namespace outside the scope that was forked or merged from it.
    Copy,
    /// A command's working directory.
    Workdir,
    /// Content that a running process still reads or writes.
    Held,
    /// Stored bytes that could not be collected.
    Bytes,
    /// Unused objects that may belong to another copy of the database.
    Objects,
}

impl Unreached {
    pub(super) fn new(
        kind: UnreachedKind,
        namespace: Option<&str>,
        why: impl fmt::Display,
    ) -> Self {
        Self { kind, namespace: namespace.map(str::to_owned), message: why.to_string() }
    }

    pub(super) fn bytes(error: Error) -> Self {
        Self::new(UnreachedKind::Bytes, None, error.prefixed("the bytes may still be stored: "))
    }

    pub(super) fn workdir(error: Error) -> Self {
        Self::new(UnreachedKind::Workdir, None, error)
    }

    pub(super) fn held(held: &HeldContent) -> Self {
        let HeldContent { process, bytes, .. } = held;
        let why =
            format!("process {process} still uses {bytes} bytes; erase again when it is done");
        Self::new(UnreachedKind::Held, held.namespace.as_deref(), why)
    }

    pub(super) fn objects(count: u64) -> Self {
        let why = format!(
            "{count} unused objects are not this database's, and may hold what the scope discarded \
             earlier; if no other copy of the database uses them, run `cairn objects claim` and erase again"
        );
        Self::new(UnreachedKind::Objects, None, why)
    }
}

impl fmt::Display for Unreached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{}: {}", quoted(namespace), self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl Store {
    /// The namespaces outside `scope` that took files from it. Each keeps a merge base that says so.
    pub(super) async fn copies_of(&self, scope: &Scope) -> Result<Vec<Unreached>> {
        let (shared, scope) = (self.shared.clone(), scope.clone());
        blocking(move || {
            let mut copies = Vec::new();
            for (name, head) in shared.heads_in(&Scope::everything())? {
                if scope.covers(name.as_str()) {
                    continue;
                }
                let log = walk::uncached(shared.content.storage(), &name, head);
                let state = Snapshot::load(log, head.last, None).map(std::sync::Arc::new);
                let why = match state
                    .or_else(|_| shared.latest(&name))
                    .and_then(|it| took_from(&it, &scope))
                {
                    Ok(false) => continue,
                    Ok(true) => {
                        "it was forked or merged from the scope; delete it, or purge those files"
                    }
                    Err(_) => "it could not be searched for the scope's files; run `cairn verify`",
                };
                copies.push(Unreached::new(UnreachedKind::Copy, Some(name.as_str()), why));
            }
            Ok(copies)
        })
        .await
    }
}

fn took_from(state: &Snapshot, scope: &Scope) -> Result<bool> {
    for found in state.notes.scan(&state.log.content, Note::BASE_PREFIX, "") {
        let (_, note) = found?;
        let source = note.saved_state().and_then(|base| base.namespace.as_deref());
        if source.is_some_and(|source| scope.covers(source)) {
            return Ok(true);
        }
    }
    Ok(false)
}
