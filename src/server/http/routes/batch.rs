//! Many operations as one step.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::changes::{self, Attributes, Changed, EditRequest, MoveRequest, OnePath};
use crate::Workspace;
use crate::model::limits::Limit;
use crate::model::{Error, ErrorKind};
use crate::server::http::failure::Failure;
use crate::server::http::route::Route;
use crate::server::tokens::Right;

const OPERATIONS: Limit = Limit::count("a batch", 10_000, "operations");
/// Without it, a few copies of copies would fill the memory before any quota was asked, and a
/// directory moved to and fro would take hours.
const CHANGES: Limit = Limit::count("a batch", 100_000, "changes to paths");
/// How often a batch is worked out again because others changed what it read.
const ATTEMPTS: usize = 32;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::change("batch", ("batch", "Commit operations as one step, or none of them"), batch)
            .needs_all(&[Right::Read, Right::Write]),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Batch {
    /// Each sees what those before it did.
    operations: Vec<BatchOperation>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
#[schemars(inline)]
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

async fn batch(files: Workspace, batch: Batch) -> Changed {
    OPERATIONS.check(batch.operations.len())?;
    let mut attempts = 1..ATTEMPTS;
    loop {
        let all = files.transaction_within(Some(CHANGES)).await?;
        for (number, operation) in (1..).zip(&batch.operations) {
            let applied = apply(Workspace::clone(&all), operation.clone()).await;
            applied.map_err(|failure| failure.prefixed(&format!("operation {number}: ")))?;
        }
        let is_stale = |e: &Error| e.kind() == ErrorKind::Conflict && !e.paths().is_empty();
        match all.commit().await {
            Err(error) if is_stale(&error) && attempts.next().is_some() => {}
            committed => return Ok(committed.map(|_| None)?),
        }
    }
}

async fn apply(files: Workspace, operation: BatchOperation) -> Changed {
    match operation {
        BatchOperation::Write(request) => write(files, request, false).await,
        BatchOperation::Append(request) => write(files, request, true).await,
        BatchOperation::Edit(request) => changes::edit(files, request).await,
        BatchOperation::Rename(request) => changes::rename(files, request).await,
        BatchOperation::Copy(request) => changes::copy(files, request).await,
        BatchOperation::Mkdir(request) => changes::mkdir(files, request).await,
        BatchOperation::Touch(request) => changes::touch(files, request).await,
        BatchOperation::Delete { path, recursive } => {
            changes::delete(&files, &path, recursive).await
        }
        BatchOperation::Require { path, version } => {
            Ok(files.require_version(&path, version).await.map(|()| None)?)
        }
    }
}

async fn write(files: Workspace, request: WriteRequest, append: bool) -> Changed {
    let content = match (request.text, request.base64) {
        (Some(text), None) => text.into_bytes(),
        (None, Some(encoded)) => (BASE64_STANDARD.decode(encoded))
            .map_err(|cause| Failure::invalid(format!("base64 is wrong: {cause}")))?,
        _ => return Err(Failure::invalid("give either text or base64")),
    };
    let WriteRequest { if_version, mime_type, executable, metadata, artifact_kind, .. } = request;
    let attributes = Attributes { if_version, mime_type, executable, metadata, artifact_kind };
    Ok(Some(files.write_with(&request.path, content, attributes.options().append(append)).await?))
}
