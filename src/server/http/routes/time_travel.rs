//! Steps that act on history.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::changes::Changed;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{IDEMPOTENCY_KEY, Route};
use crate::server::http::wire::Step;
use crate::{Revision, Selection, Workspace};

pub(super) fn routes() -> Vec<Route> {
    let forget = ("deleteCheckpoint", "Give up a checkpoint's name");
    vec![
        Route::change("undo", ("undo", "Reverse the newest step not yet undone"), undo),
        Route::change("redo", ("redo", "Reverse the newest undo"), redo),
        Route::change("revert", ("revert", "Reverse chosen records, and keep later work"), revert),
        Route::change("rewind", ("rewind", "Return to the state before a turn"), rewind),
        Route::change("restore", ("restore", "Return to an earlier state"), restore),
        Route::change("begin-turn", ("beginTurn", "Mark the start of a turn"), begin_turn),
        Route::change("checkpoint", ("checkpoint", "Name the present state"), checkpoint),
        Route::change("delete-checkpoint", forget, delete_checkpoint),
        Route::post("fork", ("fork", "Start another namespace, and give its first record"), fork)
            .headers(&[IDEMPOTENCY_KEY])
            .common(&["actor", "turn", "message", "dry_run"]),
        Route::post("merge", ("merge", "Bring in another namespace's changes"), merge).step(),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UndoRequest {
    /// Only for this file or directory.
    path: Option<String>,
}

async fn undo(files: Workspace, request: UndoRequest) -> Changed {
    match request.path {
        Some(path) => files.undo_path(&path).await,
        None => files.undo().await,
    }?;
    Ok(None)
}

async fn redo(files: Workspace, request: UndoRequest) -> Changed {
    match request.path {
        Some(path) => files.redo_path(&path).await,
        None => files.redo().await,
    }?;
    Ok(None)
}

/// Give exactly one field.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RevertRequest {
    records: Option<Vec<u64>>,
    of_turn: Option<String>,
    of_actor: Option<String>,
}

async fn revert(files: Workspace, request: RevertRequest) -> Changed {
    let selection = match (request.records, request.of_turn, request.of_actor) {
        (Some(records), None, None) => Selection::Records(records),
        (None, Some(turn), None) => Selection::Turn(turn),
        (None, None, Some(actor)) => Selection::Actor(actor),
        _ => return Err(Failure::invalid("give one of records, of_turn and of_actor")),
    };
    Ok(files.revert(selection).await.map(|_| None)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OneTurn {
    turn: String,
}

async fn rewind(files: Workspace, request: OneTurn) -> Changed {
    Ok(files.rewind(&request.turn).await.map(|_| None)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewTurn {
    turn: String,
    /// The turn's prompt. It replaces the query's `message`, and may be longer than a URL can be.
    message: Option<String>,
}

async fn begin_turn(mut files: Workspace, request: NewTurn) -> Changed {
    if let Some(prompt) = request.message {
        files = files.with_message(prompt);
    }
    Ok(files.begin_turn(&request.turn).await.map(|_| None)?)
}

/// A record number or a checkpoint.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a record number or a checkpoint's name")]
#[schemars(inline)]
enum Point {
    Number(u64),
    Text(String),
}

impl From<Point> for Revision {
    fn from(point: Point) -> Self {
        match point {
            Point::Number(seq) => seq.into(),
            Point::Text(text) => text.as_str().into(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RestoreRequest {
    to: Point,
    /// Only this file or directory.
    path: Option<String>,
}

async fn restore(files: Workspace, RestoreRequest { to, path }: RestoreRequest) -> Changed {
    match path {
        Some(path) => files.restore_path(to, &path).await,
        None => files.restore(to).await,
    }?;
    Ok(None)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckpointRequest {
    name: String,
    /// The file or directory that it is for. Default: the root.
    path: Option<String>,
}

async fn checkpoint(files: Workspace, request: CheckpointRequest) -> Changed {
    let path = request.path.as_deref().unwrap_or("/");
    Ok(files.checkpoint_path(&request.name, path).await.map(|_| None)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OneCheckpoint {
    name: String,
}

async fn delete_checkpoint(files: Workspace, request: OneCheckpoint) -> Changed {
    Ok(files.delete_checkpoint(&request.name).await.map(|_| None)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ForkRequest {
    /// The namespace to start. It must be in scope.
    namespace: String,
    /// Default: now.
    at: Option<Point>,
    /// Refuse if the source does not exist, instead of making an empty fork.
    #[serde(default)]
    must_exist: bool,
}

#[derive(Serialize, JsonSchema)]
struct Forked {
    #[serde(flatten)]
    step: Step,
    /// False if there is no such source namespace, so that the fork is empty.
    source_exists: bool,
}

async fn fork(call: Call, request: ForkRequest) -> Answer<Forked> {
    call.reach(&request.namespace)?;
    let source = match request.at {
        Some(revision) => call.writer()?.at(revision).await?,
        None => call.writer()?,
    };
    let (name, source_exists) = (&request.namespace, call.live()?.head().await? > 0);
    let forked =
        if request.must_exist { source.fork_existing(name).await } else { source.fork(name).await };
    let step = call.step(forked.map(|_| None).map_err(Failure::from)).await?;
    Ok(Forked { step, source_exists })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MergeRequest {
    /// The other namespace. It must be in scope.
    from: String,
}

async fn merge(call: Call, request: MergeRequest) -> Answer<Step> {
    call.reach(&request.from)?;
    call.step(call.writer()?.merge(&request.from).await.map(|_| None).map_err(Failure::from)).await
}
