//! Where things stand, and finding namespaces and files by a part of their names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::server::http::call::Call;
use crate::server::http::failure::Answer;
use crate::server::http::route::{Nothing, Route, page_size};
use crate::workspace::{Activity, KnownPath, NamePart};

/// Ranking reads each namespace's newest step, so only this many are ranked for one request.
const MAX_RANKED: usize = 5000;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::read("/v1/activity", ("activity", "Find namespaces, latest change first"), activity),
        Route::read("head", ("head", "Say where the log stands"), head),
        Route::read("names", ("names", "Find files by part of a path, deleted ones too"), names),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ActivityQuery {
    /// A part of the name, in any letter case.
    #[serde(default)]
    contains: String,
    /// Only the forks of this namespace.
    fork_of: Option<String>,
    #[serde(default)]
    offset: usize,
    /// Default: 100.
    limit: Option<usize>,
}

/// The namespaces that were found.
#[derive(Serialize, JsonSchema)]
struct Activities {
    /// One page of them.
    namespaces: Vec<Activity>,
    /// How many were found.
    total: usize,
    /// More than 5,000 names match, and only the first 5,000 in byte order were looked at.
    truncated: bool,
}

async fn activity(call: Call, query: ActivityQuery) -> Answer<Activities> {
    let (scope, limit) = (&call.grant.scope, page_size(query.limit, 100)?);
    let (part, store) = (NamePart::new(&query.contains), &call.app.store);
    let mut names = store.names_under(scope.prefix(), None, usize::MAX).await?;
    names.retain(|name| scope.covers(name) && part.is_in(name));
    let truncated = names.len() > MAX_RANKED;
    names.truncate(MAX_RANKED);
    let mut found = store.activity(names).await?;
    for activity in &mut found {
        activity.source.take_if(|source| !scope.covers(source));
    }
    found.retain(|activity| query.fork_of.is_none() || activity.source == query.fork_of);
    let total = found.len();
    let namespaces = found.into_iter().skip(query.offset).take(limit).collect();
    Ok(Activities { namespaces, total, truncated })
}

/// Where a namespace's log stands.
#[derive(Serialize, JsonSchema)]
struct LogPosition {
    /// The number of the oldest record that is kept.
    first: u64,
    /// The number of the newest record; 0 if there is no such namespace.
    head: u64,
    /// Changes when records are replaced or dropped, as by a purge, which sends no event.
    generation: String,
}

async fn head(call: Call, _: Nothing) -> Answer<LogPosition> {
    let files = call.live()?;
    let position = files.view(|now| {
        let ((generation, _, head), records) = (now.identity(), now.usage().records);
        let first = (head + 1).saturating_sub(records);
        Ok(LogPosition { first, head, generation: format!("{generation:016x}") })
    });
    Ok(position.await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NamesQuery {
    /// A part of the path, in any letter case.
    #[serde(default)]
    contains: String,
    #[serde(default)]
    offset: usize,
    /// Default: 100.
    limit: Option<usize>,
}

/// The present and deleted files that were found.
#[derive(Serialize, JsonSchema)]
struct Names {
    /// The most recently changed first.
    files: Vec<KnownPath>,
    /// How many were found, on all pages.
    total: usize,
}

async fn names(call: Call, query: NamesQuery) -> Answer<Names> {
    let limit = page_size(query.limit, 100)?;
    let found = call.live()?.known_paths(NamePart::new(&query.contains)).await?;
    let total = found.len();
    Ok(Names { files: found.into_iter().skip(query.offset).take(limit).collect(), total })
}
