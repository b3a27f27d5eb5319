//! Changes to files that JSON can describe.

use axum::http::Method;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::conditions;
use crate::model::FileInfo;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{Content, Route};
use crate::server::tokens::Right;
use crate::{Edit, MoveOptions, Workspace, WriteOptions};

/// The file that a change leaves, if it is about one.
pub(super) type Changed = Answer<Option<FileInfo>>;

pub(super) fn routes() -> Vec<Route> {
    vec![
        // A failed edit quotes the nearest line.
        conditional("edit", "Replace text, and keep every other byte", edit, |it| &it.path)
            .needs_all(&[Right::Read, Right::Write]),
        Route::change("rename", ("rename", "Move a file or a directory"), rename),
        Route::change("copy", ("copy", "Copy a file or a directory"), copy),
        Route::change("mkdir", ("mkdir", "Create a directory"), mkdir),
        conditional("touch", "Set a file's modification time to now", touch, |it| &it.path),
        conditional("finalize", "Mark a file as a final artifact", finalize, |it| &it.path),
        Route::change("index", ("index", "Give ranked search a text that is not a file"), index),
    ]
}

/// As [`Route::change`], for a change of one file, which `If-Match` and `If-None-Match` can guard.
fn conditional<B, F>(
    name: &'static str,
    summary: &'static str,
    change: fn(Workspace, B) -> F,
    path_of: fn(&B) -> &str,
) -> Route
where
    B: DeserializeOwned + JsonSchema + Send + 'static,
    F: Future<Output = Changed> + Send + 'static,
{
    let route = Route::raw(Method::POST, name, (name, summary), move |call, body| async move {
        let (bytes, _memory) = call.read_body(body).await?;
        let _running = call.permit.wait_to_run().await;
        let request: B = call.json(bytes).await?;
        conditions::bind(&call, path_of(&request))?;
        let outcome = change(call.writer()?, request).await;
        conditions::answer(&call, outcome).await
    });
    let body = Content::Json(SchemaGenerator::subschema_for::<B>);
    Route { body, ..route.step().headers(conditions::HEADERS) }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OnePath {
    pub path: String,
}

#[derive(Default)]
pub(super) struct Attributes {
    pub if_version: Option<u64>,
    pub mime_type: Option<String>,
    pub executable: Option<bool>,
    pub metadata: Option<Map<String, Value>>,
    pub artifact_kind: Option<String>,
}

impl Attributes {
    pub fn options(self) -> WriteOptions {
        let Self { if_version, mime_type, executable, metadata, artifact_kind } = self;
        WriteOptions { if_version, mime_type, metadata, artifact_kind, executable, append: false }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EditRequest {
    path: String,
    /// Applied in order: all of them or none.
    edits: Vec<Replacement>,
    /// The file's encoding, such as `shift_jis`. Default: detected.
    encoding: Option<String>,
    /// Go ahead only if the file has this version.
    if_version: Option<u64>,
}

/// Without `all` or `occurrence`, the text must occur once.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Replacement {
    find: String,
    replace: String,
    #[serde(default)]
    all: bool,
    /// Counted from 1.
    occurrence: Option<usize>,
}

pub(super) async fn edit(files: Workspace, request: EditRequest) -> Changed {
    let edits = request.edits.into_iter().map(|one| {
        let edit = Edit::new(one.find, one.replace).in_encoding(request.encoding.as_deref());
        match (one.occurrence, one.all) {
            (None, false) => Ok(edit),
            (None, true) => Ok(edit.all()),
            (Some(occurrence), false) => Ok(edit.occurrence(occurrence)),
            (Some(_), true) => Err(Failure::invalid("give occurrence or all, not both")),
        }
    });
    let options = WriteOptions { if_version: request.if_version, ..WriteOptions::new() };
    let edits = edits.collect::<Answer<_>>()?;
    Ok(Some(files.edit_with(&request.path, edits, options).await?.info))
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MoveRequest {
    from: String,
    to: String,
    #[serde(default)]
    overwrite: bool,
}

pub(super) async fn rename(files: Workspace, request: MoveRequest) -> Changed {
    let options = MoveOptions::new().overwrite(request.overwrite);
    Ok(Some(files.rename_with(&request.from, &request.to, options).await?))
}

pub(super) async fn copy(files: Workspace, request: MoveRequest) -> Changed {
    let options = MoveOptions::new().overwrite(request.overwrite);
    Ok(Some(files.copy_with(&request.from, &request.to, options).await?))
}

pub(super) async fn delete(files: &Workspace, path: &str, recursive: bool) -> Changed {
    if recursive { files.delete_all(path).await } else { files.delete(path).await }?;
    Ok(None)
}

pub(super) async fn mkdir(files: Workspace, request: OnePath) -> Changed {
    Ok(Some(files.mkdir(&request.path).await?))
}

pub(super) async fn touch(files: Workspace, request: OnePath) -> Changed {
    Ok(Some(files.touch(&request.path).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FinalizeRequest {
    path: String,
    /// Such as `report`.
    kind: Option<String>,
}

async fn finalize(files: Workspace, request: FinalizeRequest) -> Changed {
    Ok(Some(files.finalize(&request.path, request.kind.as_deref()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct IndexRequest {
    path: String,
    text: String,
    #[serde(default)]
    metadata: Map<String, Value>,
}

async fn index(files: Workspace, request: IndexRequest) -> Changed {
    files.index_text(&request.path, &request.text, request.metadata).await?;
    Ok(None)
}
