//! Reading history.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page_size;
use crate::model::Timestamp;
use crate::server::http::call::Call;
use crate::server::http::failure::Answer;
use crate::server::http::route::{Nothing, Route};
use crate::server::http::wire::{Diff, MAX_FILES, Record};
use crate::workspace::blocking;
use crate::{Checkpoint, DiffOptions, LogOptions};

/// The changes of one answer's records together. Fewer records are given to stay within it.
const MAX_CHANGES: usize = 1_000_000;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::read("log", ("log", "List records, newest first"), log),
        Route::read("diff", ("diff", "Compare two states"), diff),
        Route::read("checkpoints", ("checkpoints", "List the checkpoints"), checkpoints),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LogFilter {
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

async fn log(call: Call, filter: LogFilter) -> Answer<Log> {
    let most = filter.max_changes.unwrap_or(100).min(MAX_CHANGES);
    let limit = page_size(filter.limit, 100)?.min(MAX_CHANGES / most.max(1));
    let mut options = LogOptions::new().limit(limit).max_changes(most);
    options = filter.path.into_iter().fold(options, LogOptions::path);
    options = filter.before.into_iter().fold(options, LogOptions::before);
    options = filter.actor.into_iter().fold(options, LogOptions::actor);
    options = filter.turn.into_iter().fold(options, LogOptions::turn);
    options = filter.since.into_iter().fold(options, LogOptions::since);
    options = filter.until.into_iter().fold(options, LogOptions::until);
    let records = call.live()?.log(options).await?.into_iter();
    Ok(Log { records: records.map(|record| Record::with_at_most(record, most)).collect() })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Comparison {
    /// A record number or a checkpoint. Default: the state before the last step up to `to`.
    from: Option<String>,
    /// Default: now.
    to: Option<String>,
    path: Option<String>,
    /// Unchanged lines around each change. Default: 3.
    context: Option<usize>,
    /// How many files. Default: 100.
    limit: Option<usize>,
    /// The last path of the last page.
    after: Option<String>,
}

async fn diff(call: Call, query: Comparison) -> Answer<Diff> {
    let limit = page_size(query.limit, MAX_FILES)?;
    let mut options = DiffOptions::new().page(query.after, limit + 1);
    options = query.from.as_deref().into_iter().fold(options, DiffOptions::from);
    options = query.to.as_deref().into_iter().fold(options, DiffOptions::to);
    options = query.path.into_iter().fold(options, DiffOptions::path);
    options = query.context.into_iter().fold(options, DiffOptions::context);
    let files = call.live()?.diff(options).await?;
    Ok(blocking(move || Ok(Diff::new(&files, limit))).await?)
}

#[derive(Serialize, JsonSchema)]
struct Checkpoints {
    checkpoints: Vec<Checkpoint>,
}

async fn checkpoints(call: Call, _: Nothing) -> Answer<Checkpoints> {
    Ok(Checkpoints { checkpoints: call.live()?.checkpoints().await? })
}
