//! Changes to files that JSON can describe.

use axum::http::Method;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::conditions;
use crate::model::{FileInfo, FilePath};
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{Content, Route};
use crate::server::tokens::Right;
use crate::tools::{Action, FileAccess};
use crate::{Edit, MoveOptions, Workspace, WriteOptions};

/// The file that a change leaves, if it is about one.
pub(super) type Changed = Answer<Option<FileInfo>>;

pub(super) fn routes() -> Vec<Route> {
    let editing = |call, request: EditRequest| {
        on_one_file(call, Action::Edit, request.path.clone(), |files| edit(files, request))
    };
    let touching = |call, request: OnePath| {
        on_one_file(call, Action::Write, request.path.clone(), |files| touch(files, request))
    };
    vec![
        // A failed edit quotes the nearest line.
        conditional(("edit", "Replace text, and keep every other byte"), editing)
            .under_policy()
            .needs_all(&[Right::Read, Right::Write]),
        plain(("rename", "Move a file or a directory"), Action::Rename, rename),
        plain(("copy", "Copy a file or a directory"), Action::Copy, copy),
        plain(("mkdir", "Create a directory"), Action::Mkdir, mkdir),
        conditional(("touch", "Set a file's modification time to now"), touching).under_policy(),
        conditional(("finalize", "Mark a file as a final artifact"), finalize),
        Route::change("index", ("index", "Give ranked search a text that is not a file"), index),
    ]
}

/// As [`Route::change`], for a change that may be the model's.
fn plain<B, F>(
    about: (&'static str, &'static str),
    action: Action,
    change: fn(FileAccess, B) -> F,
) -> Route
where
    B: DeserializeOwned + JsonSchema + Send + 'static,
    F: Future<Output = Changed> + Send + 'static,
{
    let handler = move |call: Call, body: B| async move {
        let access = call.access(&[action]).await?;
        let changed = change(access.clone(), body).await;
        call.step(access.settle(changed, false).await).await
    };
    Route::post(about.0, about, handler).step().under_policy()
}

/// The route for a change of one file, which `If-Match` and `If-None-Match` can guard.
fn conditional<B, F>(about: (&'static str, &'static str), handler: fn(Call, B) -> F) -> Route
where
    B: DeserializeOwned + JsonSchema + Send + 'static,
    F: Future<Output = Answer> + Send + 'static,
{
    let route = Route::raw(Method::POST, about.0, about, move |call, body| async move {
        let (bytes, _memory) = call.read_body(body).await?;
        let _running = call.permit.wait_to_run().await;
        let request: B = call.json(bytes).await?;
        handler(call, request).await
    });
    let body = Content::Json(SchemaGenerator::subschema_for::<B>);
    Route { body, ..route.step().headers(conditions::HEADERS) }
}

/// Makes a change of the file at `path`, under the request's conditions and policy.
pub(super) async fn on_one_file<F: Future<Output = Changed>>(
    call: Call,
    action: Action,
    path: String,
    change: impl FnOnce(FileAccess) -> F,
) -> Answer {
    let access = call.access(&[action]).await?;
    conditions::bind(&call, &access.storage_of(&FilePath::parse(&path)?).1)?;
    let changed = change(access.clone()).await;
    conditions::answer(&call, access.settle(changed, false).await).await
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
    pub path: String,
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
    /// The text to look for.
    find: String,
    /// What takes its place.
    replace: String,
    /// Replace every match.
    #[serde(default)]
    all: bool,
    /// Counted from 1.
    occurrence: Option<usize>,
}

pub(super) async fn edit(access: FileAccess, request: EditRequest) -> Changed {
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
    Ok(Some(access.files.edit(&request.path, edits, options, &access.context).await?.info))
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MoveRequest {
    pub from: String,
    pub to: String,
    #[serde(default)]
    overwrite: bool,
}

pub(super) async fn rename(access: FileAccess, request: MoveRequest) -> Changed {
    let options = MoveOptions::new().overwrite(request.overwrite);
    Ok(Some(access.files.rename(&request.from, &request.to, options, &access.context).await?))
}

pub(super) async fn copy(access: FileAccess, request: MoveRequest) -> Changed {
    let options = MoveOptions::new().overwrite(request.overwrite);
    Ok(Some(access.files.copy(&request.from, &request.to, options, &access.context).await?))
}

pub(super) async fn delete(access: FileAccess, path: String, recursive: bool) -> Changed {
    access.files.delete(&path, recursive, &access.context).await?;
    Ok(None)
}

pub(super) async fn mkdir(access: FileAccess, request: OnePath) -> Changed {
    Ok(Some(access.files.mkdir(&request.path, &access.context).await?))
}

pub(super) async fn touch(access: FileAccess, request: OnePath) -> Changed {
    Ok(Some(access.files.touch(&request.path, &access.context).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FinalizeRequest {
    path: String,
    /// Such as `report`.
    kind: Option<String>,
}

async fn finalize(call: Call, request: FinalizeRequest) -> Answer {
    conditions::bind(&call, &request.path)?;
    let file = call.writer()?.finalize(&request.path, request.kind.as_deref()).await;
    conditions::answer(&call, file.map(Some).map_err(Failure::from)).await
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
