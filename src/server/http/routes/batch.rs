//! Many operations as one step, which is also how a client makes a transaction.
//!
//! The server keeps no transaction open. The client sends its operations with each read, and again
//! to commit, and they are applied afresh to the record at which the transaction began.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::changes::{self, Attributes, Changed, EditRequest, MoveRequest, OnePath};
use super::peek::{BatchRead, Peeked};
use crate::model::limits::Limit;
use crate::model::{Error, ErrorKind};
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::Route;
use crate::server::http::wire::Step;
use crate::server::tokens::Right;
use crate::tools::{Action, FileAccess};

const OPERATIONS: Limit = Limit::count("a batch", 10_000, "operations");
/// Without it, a few copies of copies would fill the memory before any quota was asked, and a
/// directory moved to and fro would take hours.
const CHANGES: Limit = Limit::count("a batch", 100_000, "changes to paths");
/// How often a batch is worked out again because others changed what it read.
const ATTEMPTS: usize = 32;

pub(super) fn routes() -> Vec<Route> {
    let about_batch = ("batch", "Commit operations as one step, or none of them");
    let about_peek = ("peek", "Read the files as a batch would leave them");
    let routes = [
        Route::post("batch", about_batch, batch).step(),
        Route::post("peek", about_peek, peek).common(&["actor"]),
    ];
    routes.map(|route| route.under_policy().needs_all(&[Right::Read, Right::Write])).into()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Batch {
    /// Each sees what those before it did.
    operations: Vec<BatchOperation>,
    /// The record to start from, as `peek` gave it. If anything that the operations read or change
    /// has changed since, nothing is committed.
    base: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Peek {
    /// Applied first, and not committed.
    operations: Vec<BatchOperation>,
    /// The record to start from. Default: the newest.
    base: Option<u64>,
    read: BatchRead,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
enum BatchOperation {
    Write(#[schemars(schema_with = "WriteRequest::json_schema")] WriteRequest),
    Append(#[schemars(schema_with = "WriteRequest::json_schema")] WriteRequest),
    Edit(#[schemars(schema_with = "EditRequest::json_schema")] EditRequest),
    Rename(#[schemars(schema_with = "MoveRequest::json_schema")] MoveRequest),
    Copy(#[schemars(schema_with = "MoveRequest::json_schema")] MoveRequest),
    Mkdir(#[schemars(schema_with = "OnePath::json_schema")] OnePath),
    Touch(#[schemars(schema_with = "OnePath::json_schema")] OnePath),
    Delete {
        path: String,
        #[serde(default)]
        recursive: bool,
    },
    /// Go ahead only if the file has this version; 0 means that it must not exist.
    Require {
        path: String,
        version: u64,
    },
    /// A read that `peek` answered. With `base`, go ahead only if what it saw has not changed.
    Seen {
        read: BatchRead,
    },
}

impl BatchOperation {
    fn action(&self) -> Option<Action> {
        Some(match self {
            Self::Write(_) | Self::Touch(_) => Action::Write,
            Self::Append(_) => Action::Append,
            Self::Edit(_) => Action::Edit,
            Self::Rename(_) => Action::Rename,
            Self::Copy(_) => Action::Copy,
            Self::Mkdir(_) => Action::Mkdir,
            Self::Delete { .. } => Action::Delete,
            Self::Require { .. } | Self::Seen { .. } => return None,
        })
    }

    /// The paths that must be in the workspace itself, and not in a mount's source.
    fn own_paths(&self) -> Vec<&str> {
        match self {
            Self::Write(WriteRequest { path, .. })
            | Self::Append(WriteRequest { path, .. })
            | Self::Edit(EditRequest { path, .. })
            | Self::Copy(MoveRequest { to: path, .. })
            | Self::Mkdir(OnePath { path })
            | Self::Touch(OnePath { path })
            | Self::Delete { path, .. }
            | Self::Require { path, .. } => vec![path.as_str()],
            Self::Rename(MoveRequest { from, to, .. }) => vec![from.as_str(), to.as_str()],
            Self::Seen { .. } => Vec::new(),
        }
    }
}

/// The content is either `text` or `base64`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WriteRequest {
    path: String,
    text: Option<String>,
    base64: Option<String>,
    if_version: Option<u64>,
    mime_type: Option<String>,
    executable: Option<bool>,
    metadata: Option<Map<String, Value>>,
    artifact_kind: Option<String>,
}

async fn batch(call: Call, batch: Batch) -> Answer<Step> {
    OPERATIONS.check(batch.operations.len())?;
    let is_read = |operation: &BatchOperation| matches!(operation, BatchOperation::Seen { .. });
    if batch.base.is_none() && batch.operations.iter().any(is_read) {
        return Err(Failure::invalid("`seen` needs the `base` that peek gave"));
    }
    let mut actions: Vec<_> = batch.operations.iter().filter_map(BatchOperation::action).collect();
    actions.sort_unstable();
    actions.dedup();
    let access = call.access(&actions).await?;
    let committed = commit(&call, &access, &batch).await;
    call.step(access.settle(committed, actions == [Action::Write]).await).await
}

async fn commit(call: &Call, access: &FileAccess, batch: &Batch) -> Changed {
    let (files, mut attempts) = (call.writer()?, 1..ATTEMPTS);
    loop {
        let (all, staged) = access.transaction(&files, batch.base, CHANGES).await?;
        apply_all(&staged, &batch.operations, true).await?;
        let is_stale = |e: &Error| e.kind() == ErrorKind::Conflict && !e.paths().is_empty();
        match all.commit().await {
            Err(error) if is_stale(&error) && batch.base.is_none() && attempts.next().is_some() => {
            }
            committed => return Ok(committed.map(|_| None)?),
        }
    }
}

async fn peek(call: Call, Peek { operations, base, read }: Peek) -> Answer<Peeked> {
    OPERATIONS.check(operations.len())?;
    let (files, action) = (call.live()?, read.action());
    let base = match base {
        Some(base) => base,
        None => files.head().await?,
    };
    let access = call.access(&[action]).await?;
    let (_discarded, staged) = access.transaction(&files, Some(base), CHANGES).await?;
    apply_all(&staged, &operations, false).await?;
    let mut found = match read.run(&staged).await {
        Err(error) if error.is_storage_failure() => return Err(error.into()),
        found => found.unwrap_or_else(|error| Peeked::failed(error.into())),
    };
    // What the transaction wrote itself is not what its commit replaces.
    if let Some(file) = &found.file
        && action == Action::Read
        && file.version <= base
    {
        staged.saw(file);
    }
    found.base = base;
    Ok(found)
}

/// Reads matter only to a commit, so they are made again only `with_reads`.
async fn apply_all(
    staged: &FileAccess,
    operations: &[BatchOperation],
    with_reads: bool,
) -> Answer<()> {
    for (number, operation) in (1..).zip(operations) {
        if with_reads || !matches!(operation, BatchOperation::Seen { .. }) {
            let applied = apply(staged.clone(), operation.clone()).await;
            applied.map_err(|failure| failure.prefixed(&format!("operation {number}: ")))?;
        }
    }
    Ok(())
}

async fn apply(files: FileAccess, operation: BatchOperation) -> Changed {
    operation.own_paths().into_iter().try_for_each(|path| files.check_in_workspace(path))?;
    match operation {
        BatchOperation::Write(request) => write(files, request, false).await,
        BatchOperation::Append(request) => write(files, request, true).await,
        BatchOperation::Edit(request) => changes::edit(files, request).await,
        BatchOperation::Rename(request) => changes::rename(files, request).await,
        BatchOperation::Copy(request) => changes::copy(files, request).await,
        BatchOperation::Mkdir(request) => changes::mkdir(files, request).await,
        BatchOperation::Touch(request) => changes::touch(files, request).await,
        BatchOperation::Delete { path, recursive } => changes::delete(files, path, recursive).await,
        BatchOperation::Require { path, version } => {
            Ok(files.require_version(&path, version).await.map(|()| None)?)
        }
        BatchOperation::Seen { read } => Ok(read.replay(&files).await.map(|()| None)?),
    }
}

async fn write(access: FileAccess, request: WriteRequest, append: bool) -> Changed {
    let content = match (request.text, request.base64) {
        (Some(text), None) => text.into_bytes(),
        (None, Some(encoded)) => (BASE64_STANDARD.decode(encoded))
            .map_err(|cause| Failure::invalid(format!("base64 is wrong: {cause}")))?,
        _ => return Err(Failure::invalid("give either text or base64")),
    };
    let WriteRequest { if_version, mime_type, executable, metadata, artifact_kind, .. } = request;
    let attributes = Attributes { if_version, mime_type, executable, metadata, artifact_kind };
    let options = attributes.options().append(append);
    Ok(Some(access.files.write(&request.path, content.into(), options, &access.context).await?))
}
