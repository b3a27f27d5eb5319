//! Steps that act on history.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::changes::Changed;
use crate::model::limits::Limit;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{IDEMPOTENCY_KEY, Route};
use crate::server::http::wire::{Record, Step};
use crate::server::tokens::Right;
use crate::workspace::HunkPlace;
use crate::{
    MergeOptions, MergeOutcome, OnConflict, Revision, RewindOptions, Rewound, Selection,
    UndoOptions, Workspace,
};

const OTHERS: Limit = Limit::count("a rewind", 16, "other namespaces");

pub(super) fn routes() -> Vec<Route> {
    let forget = ("deleteCheckpoint", "Give up a checkpoint's name");
    vec![
        Route::post("undo", ("undo", "Reverse the newest step not yet undone"), undo)
            .needs(Right::History)
            .confirmable(),
        Route::change("redo", ("redo", "Reverse the newest undo"), redo)
            .needs(Right::History)
            .confirmable(),
        Route::post("revert", ("revert", "Reverse chosen records, and keep later work"), revert)
            .needs(Right::History)
            .confirmable(),
        Route::post("rewind", ("rewind", "Return to the state before a turn"), rewind)
            .needs(Right::History)
            .confirmable()
            .reply::<Rewind>(),
        Route::change("restore", ("restore", "Return to an earlier state"), restore)
            .needs(Right::History)
            .confirmable(),
        Route::change("begin-turn", ("beginTurn", "Mark the start of a turn"), begin_turn),
        Route::change("checkpoint", ("checkpoint", "Name the present state"), checkpoint),
        Route::change("delete-checkpoint", forget, delete_checkpoint).needs(Right::History),
        Route::post("fork", ("fork", "Start another namespace, and give its first record"), fork)
            .needs_all(&[Right::Read, Right::Write])
            .headers(&[IDEMPOTENCY_KEY])
            .common(&["actor", "turn", "message", "dry_run"]),
        Route::post("merge", ("merge", "Bring in another namespace's changes"), merge)
            .needs_all(&[Right::Read, Right::Write])
            .confirmable(),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UndoRequest {
    /// Only for this file or directory.
    path: Option<String>,
    /// Only among this actor's steps. What others did later stays.
    of_actor: Option<String>,
    /// In a tracked folder, go ahead across a change of git branch, or back past the first save.
    #[serde(default)]
    force: bool,
}

async fn undo(call: Call, UndoRequest { path, of_actor, force }: UndoRequest) -> Answer<Step> {
    let undone = call.writer()?.force(force).undo_with(UndoOptions { path, actor: of_actor }).await;
    let left_alone = undone.iter().flat_map(|record| record.left_alone.clone()).collect();
    Ok(Step { left_alone, ..call.step(undone.map(|_| None).map_err(Failure::from)).await? })
}

async fn redo(files: Workspace, UndoRequest { path, of_actor, force }: UndoRequest) -> Changed {
    Ok(files.force(force).redo_with(UndoOptions { path, actor: of_actor }).await.map(|_| None)?)
}

/// Give `records`, or one or both of `of_turn` and `of_actor`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RevertRequest {
    records: Option<Vec<u64>>,
    of_turn: Option<String>,
    of_actor: Option<String>,
    /// Only these files or directories.
    paths: Option<Vec<String>>,
    /// Only this hunk of the records' diff, in place of `paths`.
    hunk: Option<HunkOfFile>,
    /// Default: `refuse`.
    on_conflict: Option<OnConflict>,
    /// In a tracked folder, go ahead across a change of git branch, or back past the first save.
    #[serde(default)]
    force: bool,
}

/// A file's path in a diff, and the four numbers of one of its hunks.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HunkOfFile {
    /// The file.
    path: String,
    /// The hunk's first line in the older text.
    from_start: usize,
    /// How many lines of the older text it covers.
    from_lines: usize,
    /// Its first line in the newer text.
    to_start: usize,
    /// How many lines of the newer text it covers.
    to_lines: usize,
}

async fn revert(call: Call, request: RevertRequest) -> Answer<Step> {
    let selection = match (request.records, Selection::of(request.of_turn, request.of_actor)) {
        (Some(records), None) => Selection::Records(records),
        (None, Some(named)) => named,
        _ => return Err(Failure::invalid("give records, or one or both of of_turn and of_actor")),
    };
    if let Some(HunkOfFile { path, from_start, from_lines, to_start, to_lines }) = request.hunk {
        if request.paths.is_some() {
            return Err(Failure::invalid("give paths or a hunk, not both"));
        }
        let hunk = HunkPlace { from: (from_start, from_lines), to: (to_start, to_lines) };
        let files = call.writer()?.force(request.force);
        let on_conflict = request.on_conflict.unwrap_or_default();
        let outcome = files.revert_hunk(selection, &path, hunk, on_conflict).await;
        return step_with_conflicts(&call, outcome).await;
    }
    let options = merge_options(request.paths, request.on_conflict)?;
    step_with_conflicts(
        &call,
        call.writer()?.force(request.force).revert_with(selection, options).await,
    )
    .await
}

fn merge_options(
    paths: Option<Vec<String>>,
    on_conflict: Option<OnConflict>,
) -> Answer<MergeOptions> {
    if paths.as_ref().is_some_and(Vec::is_empty) {
        return Err(Failure::invalid("paths is empty; name a file, or leave paths out for all"));
    }
    Ok(MergeOptions::new()
        .paths(paths.unwrap_or_default())
        .on_conflict(on_conflict.unwrap_or_default()))
}

async fn step_with_conflicts(call: &Call, outcome: crate::Result<MergeOutcome>) -> Answer<Step> {
    match outcome {
        Ok(MergeOutcome { conflicts, left_alone, .. }) => {
            Ok(Step { conflicts, left_alone, ..call.step(Ok(None)).await? })
        }
        Err(error) => call.step(Err(error.into())).await,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RewindRequest {
    turn: String,
    /// Other namespaces in which these turns are taken back too, such as the user's memory.
    #[serde(default)]
    also: Vec<String>,
    /// Keep the later steps that belong to no turn.
    #[serde(default)]
    keep_uploads: bool,
    /// Keep this actor's later steps.
    keep_actor: Option<String>,
    /// Where kept work overlaps the rest. Default: `refuse`.
    on_conflict: Option<OnConflict>,
    /// In a tracked folder, go ahead across a change of git branch, or back past the first save.
    #[serde(default)]
    force: bool,
}

/// What a rewind did.
#[derive(Serialize, JsonSchema)]
struct Rewind {
    #[serde(flatten)]
    step: Step,
    /// What it did in each of the other namespaces. A replayed answer leaves it out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also: Vec<RewoundNamespace>,
}

/// What a rewind did in another namespace.
#[derive(Serialize, JsonSchema)]
struct RewoundNamespace {
    /// Its name.
    namespace: String,
    /// Null if nothing changed.
    record: Option<Record>,
    /// The conflicts that were dealt with as `on_conflict` said.
    conflicts: Vec<crate::Conflict>,
}

async fn rewind(call: Call, request: RewindRequest) -> Answer<Rewind> {
    let RewindRequest { turn, also, keep_uploads, keep_actor, on_conflict, force } = request;
    let writer = call.writer()?.force(force);
    if also.is_empty() && !keep_uploads && keep_actor.is_none() {
        let rewound = writer.rewind(&turn).await.map(|_| None).map_err(Failure::from);
        return Ok(Rewind { step: call.step(rewound).await?, also: Vec::new() });
    }
    OTHERS.check(also.len())?;
    let mut options = RewindOptions::new()
        .keep_uploads(keep_uploads)
        .on_conflict(on_conflict.unwrap_or_default());
    if let Some(actor) = keep_actor {
        options = options.keep_actor(actor);
    }
    for name in also {
        call.reach(&name)?;
        options = options.also(name);
    }
    // The other namespaces change first, so a retry or a stale `if_head` must stop before them.
    let rewound = match writer.check_preconditions(&call.preconditions).await {
        Ok(()) => writer.rewind_with(&turn, options).await,
        Err(error) => Err(error),
    };
    let step = call.step(rewound.as_ref().map(|_| None).map_err(|e| e.clone().into())).await?;
    let mut all = rewound.unwrap_or_default().into_iter();
    let conflicts = all.next().map(|own| own.conflicts).unwrap_or_default();
    let also = all.map(|Rewound { namespace, record, conflicts }| RewoundNamespace {
        namespace,
        record: record.map(|record| call.record(record)),
        conflicts,
    });
    Ok(Rewind { step: Step { conflicts, ..step }, also: also.collect() })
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
pub(super) enum Point {
    Number(u64),
    Text(String),
}

impl Point {
    pub fn into_text(self) -> String {
        match self {
            Self::Number(seq) => seq.to_string(),
            Self::Text(text) => text,
        }
    }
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
    /// If `path` has been renamed, keep its present name and restore what it held under its old one.
    #[serde(default)]
    follow: bool,
    /// In a tracked folder, go ahead across a change of git branch, or back past the first save.
    #[serde(default)]
    force: bool,
}

async fn restore(
    files: Workspace,
    RestoreRequest { to, path, follow, force }: RestoreRequest,
) -> Changed {
    let files = files.force(force);
    match path {
        None if follow => return Err(Failure::invalid("follow needs a path")),
        Some(path) if follow => files.restore_following(to, &path).await,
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

/// A fork's first step.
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
    /// Only these files or directories.
    paths: Option<Vec<String>>,
    /// Default: `refuse`.
    on_conflict: Option<OnConflict>,
}

async fn merge(call: Call, request: MergeRequest) -> Answer<Step> {
    call.reach(&request.from)?;
    let options = merge_options(request.paths, request.on_conflict)?;
    step_with_conflicts(&call, call.writer()?.merge_with(&request.from, options).await).await
}
