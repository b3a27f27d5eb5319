//! Reading history: the log, its turns and patches, diffs, `show` and `blame`.

use axum::body::Body;
use axum::http::{Method, header};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page_size;
use crate::model::Timestamp;
use crate::server::http::admission::RequestClass;
use crate::server::http::call::Call;
use crate::server::http::comparison::Comparison;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{Content, Nothing, Route};
use crate::server::http::wire::{Diff, LineWindow, MAX_FILES, Record};
use crate::workspace::blocking;
use crate::{
    BlameLine, Changeset, Checkpoint, DiffOptions, FileDiff, LogOptions, Overlap, TurnSummary,
};

/// The most changes in one answer of `log`, over all records. It gives fewer records to fit.
const MAX_CHANGES: usize = 1_000_000;
const DEFAULT_CHANGES_PER_RECORD: usize = 100;
/// `show` describes this many steps, and counts the older ones.
const MAX_STEPS_SHOWN: usize = 1000;
const MBOX: &str = "application/mbox";

pub(super) fn routes() -> Vec<Route> {
    let as_patches = ("mbox", "Give records as patches for `git am`, oldest first");
    vec![
        Route::read("log", ("log", "List records, newest first"), log),
        Route::read("turns", ("turns", "List turns with their totals, newest first"), turns),
        Route {
            reply: Content::Other(MBOX),
            ..Route::raw(Method::GET, "mbox", as_patches, |call, _| mbox(call))
                .query::<LogFilter>()
                .class(RequestClass::Slow)
        },
        Route::read("diff", ("diff", "Compare two states"), diff),
        Route::read("show", ("show", "Describe steps, with their net change"), show),
        Route::read("blame", ("blame", "Say which step wrote each line of a file"), blame)
            .common(&["at"]),
        Route::read("checkpoints", ("checkpoints", "List the checkpoints"), checkpoints),
    ]
}

/// Which records count.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LogFilter {
    /// Only the changes to this file, through its renames, or inside this directory.
    path: Option<String>,
    /// How many turns, by default 100; or how many records for patches, by default all.
    limit: Option<usize>,
    /// Only what has a lower `seq`. Ask again with it until a page is empty.
    before: Option<u64>,
    actor: Option<String>,
    turn: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
}

impl LogFilter {
    fn options(self) -> LogOptions {
        let mut options = LogOptions::new().limit(self.limit.unwrap_or(usize::MAX));
        if let Some(path) = self.path {
            options = options.path(path);
        }
        if let Some(seq) = self.before {
            options = options.before(seq);
        }
        if let Some(time) = self.since {
            options = options.since(time);
        }
        if let Some(time) = self.until {
            options = options.until(time);
        }
        options.by(self.turn, self.actor)
    }
}

// A flattened `LogFilter` would get its numbers as text, so its fields are repeated.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LogQuery {
    /// Only the changes to this file, through its renames, or inside this directory.
    path: Option<String>,
    /// Default: 100. Ask again with `before` until a page is empty.
    limit: Option<usize>,
    /// Only records with a lower number.
    before: Option<u64>,
    actor: Option<String>,
    turn: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    /// For each record. Default: 100.
    max_changes: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Log {
    records: Vec<Record>,
}

async fn log(call: Call, query: LogQuery) -> Answer<Log> {
    let LogQuery { path, limit, before, actor, turn, since, until, max_changes } = query;
    let most = max_changes.unwrap_or(DEFAULT_CHANGES_PER_RECORD).min(MAX_CHANGES);
    let limit = Some(page_size(limit, 100)?.min(MAX_CHANGES / most.max(1)));
    let options = LogFilter { path, limit, before, actor, turn, since, until }.options();
    let records = call.live()?.log(options.max_changes(most).mark_taken_back()).await?.into_iter();
    let records = records.map(|record| Record::with_at_most(record, &call.grant.scope, most));
    Ok(Log { records: records.collect() })
}

#[derive(Serialize, JsonSchema)]
struct Turns {
    turns: Vec<TurnSummary>,
}

async fn turns(call: Call, filter: LogFilter) -> Answer<Turns> {
    let limit = page_size(filter.limit, 100)?;
    Ok(Turns { turns: call.live()?.turns(filter.options().limit(limit)).await? })
}

async fn mbox(call: Call) -> Answer {
    let mut mails = call.live()?.mbox(call.query::<LogFilter>()?.options()).await?;
    // A failure in the first mail can still be answered as an error. A later one cuts the body off.
    let first = mails.next().await.transpose()?;
    let body = Body::from_stream(stream::iter(first.map(Ok)).chain(mails));
    Ok(([(header::CONTENT_TYPE, MBOX)], body).into_response())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DiffQuery {
    /// A record number or a checkpoint. Default: the state before the last step up to `to`.
    from: Option<String>,
    /// Default: now.
    to: Option<String>,
    /// Only what this turn changed. `last` is the newest turn.
    turn: Option<String>,
    /// Only what this actor changed.
    actor: Option<String>,
    /// Only what the records with these numbers changed, as a JSON array.
    records: Option<String>,
    /// Compare from this namespace's files, to which `from` then refers.
    against: Option<String>,
    path: Option<String>,
    /// Several files or directories, as a JSON array.
    paths: Option<String>,
    /// Paths or globs to leave out, as a JSON array.
    exclude: Option<String>,
    /// Also the files that a folder's ignore rules cover.
    #[serde(default)]
    ignored: bool,
    /// Unchanged lines around each change. Default: 3.
    context: Option<usize>,
    /// How many files. Default: 100.
    limit: Option<usize>,
    /// The last path of the last page.
    after: Option<String>,
    /// Where each file's lines start: the `next_row` of a file that was cut.
    #[serde(default)]
    first_row: usize,
    /// The most lines for each file. Default: 5000.
    max_lines: Option<usize>,
}

/// A diff's options and page size. The options ask for one path more, to see if a page follows.
fn paged(
    comparison: &Comparison,
    context: Option<usize>,
    after: Option<String>,
    limit: Option<usize>,
) -> Answer<(DiffOptions, usize)> {
    let limit = page_size(limit, MAX_FILES)?;
    let mut options = comparison.options()?.page(after, limit + 1);
    if let Some(lines) = context {
        options = options.context(lines);
    }
    Ok((options, limit))
}

/// The first `paths` paths of `files`. A page never ends between the parts of one path.
async fn first_page(files: Vec<FileDiff>, paths: usize, window: LineWindow) -> Answer<Diff> {
    let by_path = files.chunk_by(|a, b| a.change.path == b.change.path);
    let most = by_path.take(paths).map(<[_]>::len).sum();
    Ok(blocking(move || Ok(Diff::within(&files, most, window))).await?)
}

async fn diff(call: Call, query: DiffQuery) -> Answer<Diff> {
    let DiffQuery { from, to, turn, actor, records, against, path, paths, exclude, .. } = query;
    let ignored = query.ignored;
    let comparison =
        Comparison { from, to, turn, actor, records, against, path, paths, exclude, ignored };
    let (options, limit) = paged(&comparison, query.context, query.after, query.limit)?;
    let max_lines = page_size(query.max_lines, LineWindow::FIRST.max_lines)?;
    let files = comparison.diff(&call, &call.live()?, options).await?;
    first_page(files, limit, LineWindow { first_row: query.first_row, max_lines }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ShowQuery {
    /// A record number or a checkpoint. Default: the last step that changed files.
    revision: Option<String>,
    /// Every step of this turn. `last` is the newest turn.
    of_turn: Option<String>,
    /// Every step by this actor.
    of_actor: Option<String>,
    path: Option<String>,
    /// Several files or directories, as a JSON array.
    paths: Option<String>,
    /// Paths or globs to leave out, as a JSON array.
    exclude: Option<String>,
    /// Also the files that a folder's ignore rules cover.
    #[serde(default)]
    ignored: bool,
    /// Unchanged lines around each change. Default: 3.
    context: Option<usize>,
    /// How many files. Default: 100.
    limit: Option<usize>,
    /// The last path of the last page.
    after: Option<String>,
}

/// Some steps, with what they changed together.
#[derive(Serialize, JsonSchema)]
struct Shown {
    /// Oldest first.
    steps: Vec<Record>,
    /// How many older steps are not listed. Their changes still count.
    steps_omitted: usize,
    #[serde(flatten)]
    diff: Diff,
    /// Why a path is in `files` more than once.
    overlaps: Vec<Overlap>,
    /// The steps that the turn or actor shares with others. They are not in the diff.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    left_alone: Vec<crate::LeftAlone>,
}

async fn show(call: Call, query: ShowQuery) -> Answer<Shown> {
    let ShowQuery { revision: to, of_turn: turn, of_actor: actor, .. } = query;
    let ShowQuery { path, paths, exclude, ignored, context, limit, after, .. } = query;
    if to.is_some() && (turn.is_some() || actor.is_some()) {
        return Err(Failure::invalid("give a revision or a turn or actor, not both"));
    }
    let (from, records, against) = (None, None, None);
    let comparison =
        Comparison { from, to, turn, actor, records, against, path, paths, exclude, ignored };
    let (options, limit) = paged(&comparison, context, after, limit)?;
    let Changeset { steps, files, overlaps, left_alone } = call.live()?.show(options).await?;
    let steps_omitted = steps.len().saturating_sub(MAX_STEPS_SHOWN);
    let shown = |step| Record::with_at_most(step, &call.grant.scope, DEFAULT_CHANGES_PER_RECORD);
    let steps = steps.into_iter().skip(steps_omitted).map(shown).collect();
    let diff = first_page(files, limit, LineWindow::FIRST).await?;
    Ok(Shown { steps, steps_omitted, diff, overlaps, left_alone })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BlameQuery {
    path: String,
    /// How many lines to pass over first.
    #[serde(default)]
    offset: usize,
    /// How many lines. Default: 10000.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Blame {
    lines: Vec<BlameLine>,
    /// How many lines the whole file has.
    total_lines: usize,
    /// The record whose state was read. Give it as `at` to get further lines of the same version.
    at: u64,
}

async fn blame(call: Call, query: BlameQuery) -> Answer<Blame> {
    let (limit, files) = (page_size(query.limit, 10_000)?, call.files().await?.snapshot().await?);
    let all = files.blame(&query.path).await?;
    let total_lines = all.len();
    let lines = all.into_iter().skip(query.offset).take(limit).collect();
    Ok(Blame { lines, total_lines, at: files.head().await? })
}

#[derive(Serialize, JsonSchema)]
struct Checkpoints {
    checkpoints: Vec<Checkpoint>,
}

async fn checkpoints(call: Call, _: Nothing) -> Answer<Checkpoints> {
    Ok(Checkpoints { checkpoints: call.live()?.checkpoints().await? })
}
