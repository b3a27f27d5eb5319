//! The audit log: one line of JSON for each request, which names paths and never holds contents.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::backend::async_trait;
use crate::model::{Error, Result, Timestamp, limits, quoted};
use crate::tools::{Middleware, Next, Output, ToolCall};
use crate::workspace::Preconditions;

/// A line names at most this many paths of each kind. The step's record has all that it changed.
const MAX_PATHS: usize = 1000;

#[derive(Clone)]
pub(crate) struct AuditLog(Arc<PathBuf>);

impl AuditLog {
    /// Fails unless the file can be written.
    pub fn open(path: &Path) -> Result<Self> {
        let log = Self(Arc::new(path.to_owned()));
        let name = quoted(&path.to_string_lossy());
        log.append(b"").map_err(|e| Error::io(format_args!("write the audit log {name}"), &e))?;
        Ok(log)
    }

    /// The file is opened anew each time, so it can be rotated by renaming it.
    fn append(&self, line: &[u8]) -> io::Result<()> {
        File::options().append(true).create(true).mode(0o600).open(&*self.0)?.write_all(line)
    }
}

#[derive(Default, Serialize)]
pub(super) struct Entry {
    time: Timestamp,
    /// The operation's id.
    pub operation: Option<&'static str>,
    /// `None` if the client left before it was answered.
    pub status: Option<u16>,
    /// The kind of the refusal or failure.
    pub error: Option<String>,
    pub token: Option<String>,
    pub token_name: Option<String>,
    /// Whether a link that the token signed was used, and not the token itself.
    pub link: bool,
    /// Whether it only asked what would happen.
    pub dry_run: bool,
    pub actor: Option<String>,
    pub namespace: Option<String>,
    /// What else it was about: a scope, a second namespace, a token's id or a tool.
    pub subject: Option<String>,
    /// The paths that the request named.
    paths: BTreeSet<String>,
    step: Option<u64>,
    /// The paths that its step changed.
    changed: Vec<String>,
    #[serde(skip)]
    pub preconditions: Option<Arc<Preconditions>>,
}

impl Entry {
    pub fn add_path(&mut self, path: &str) {
        if self.paths.len() < MAX_PATHS && limits::PATH.check(path.len()).is_ok() {
            let slash = if path.starts_with('/') { "" } else { "/" };
            self.paths.insert(format!("{slash}{path}"));
        }
    }

    /// Adds the paths in a request's body or a tool's arguments, which it knows by their keys.
    pub fn add_paths_in(&mut self, value: &Value) {
        let Value::Object(fields) = value else { return };
        // Alone, `from` or `to` is a namespace or a revision.
        let is_move =
            ["from", "to"].iter().all(|key| fields.get(*key).is_some_and(Value::is_string));
        for (key, value) in fields {
            let key = key.to_lowercase();
            let names_paths = key.trim_end_matches('s').ends_with("path")
                || matches!(&*key, "source" | "destination" | "cwd")
                || (is_move && matches!(&*key, "from" | "to"));
            for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                match item {
                    Value::String(path) if names_paths => self.add_path(path),
                    _ if key == "operations" => self.add_paths_in(item),
                    _ => {}
                }
            }
        }
    }
}

/// One request's entry. It is written when the last clone is dropped, so a request that is cut off
/// leaves its line too. Without a log it does nothing.
#[derive(Clone, Default)]
pub(super) struct Trail(Option<Arc<Unwritten>>);

struct Unwritten {
    log: AuditLog,
    entry: Mutex<Entry>,
}

impl Trail {
    pub fn new(log: Option<&AuditLog>, time: Timestamp) -> Self {
        let entry = || Mutex::new(Entry { time, ..Entry::default() });
        Self(log.map(|log| Arc::new(Unwritten { log: log.clone(), entry: entry() })))
    }

    pub fn note(&self, change: impl FnOnce(&mut Entry)) {
        if let Some(unwritten) = &self.0 {
            change(&mut unwritten.entry.lock());
        }
    }
}

impl Drop for Unwritten {
    fn drop(&mut self) {
        let entry = self.entry.get_mut();
        // The page's own files and the health check are open to anyone.
        if entry.operation.is_none() && entry.status != Some(403) {
            return;
        }
        let step = entry.preconditions.take().and_then(|preconditions| preconditions.committed());
        if let Some(step) = step.filter(|step| step.proposal.is_none()) {
            entry.step = Some(step.record.seq);
            let changes = step.record.changes.into_iter();
            entry.changed = changes.take(MAX_PATHS).map(|change| change.path).collect();
        }
        let line = format!("{}\n", serde_json::json!(entry));
        if let Err(error) = self.log.append(line.as_bytes()) {
            tracing::error!(%error, "a line of the audit log was lost");
        }
    }
}

/// Notes a tool's call. Over MCP nothing else would, since a refused call is answered with 200.
#[async_trait]
impl Middleware for Trail {
    async fn call(&self, call: ToolCall, next: Next<'_>) -> Result<Output> {
        self.note(|entry| {
            entry.subject = Some(call.name.chars().take(64).collect());
            entry.actor = call.context.actor().map(str::to_owned);
            match &call.arguments {
                Value::String(json) => {
                    entry.add_paths_in(&json.parse::<Value>().unwrap_or_default())
                }
                arguments => entry.add_paths_in(arguments),
            }
        });
        let result = next.run(call).await;
        self.note(|entry| entry.error = result.as_ref().err().map(|error| error.kind().name()));
        result
    }
}
