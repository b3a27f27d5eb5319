//! What a token reaches, and what concerns a whole namespace.

use axum::http::{Method, header};
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{cut_page, page_size};
use crate::model::{Scope, parse_age};
use crate::server::http::admission::RequestClass;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure, json};
use crate::server::http::metrics;
use crate::server::http::route::{Content, Nothing, Route};
use crate::server::http::wire::Record;
use crate::server::tokens::Right;
use crate::{Description, DiskUsage, NamespaceInfo, PruneOptions, PruneReport, PurgeReport, Usage};

pub(super) fn routes() -> Vec<Route> {
    let metrics = ("metrics", "Counts, times and sizes, for a token with the scope `*`");
    let delete = ("deleteNamespace", "Delete the namespace and its history, for good");
    let disk_usage = ("diskUsage", "What takes the space, for a token with the scope `*`");
    vec![
        Route::read("/v1/namespaces", ("namespaces", "List the namespaces in scope"), list),
        Route {
            reply: Content::Other("application/openmetrics-text"),
            ..Route::raw(Method::GET, "/metrics", metrics, |call, _| measure(call))
        },
        Route::read("/v1/du", disk_usage, du).class(RequestClass::Slow),
        Route::read("", ("namespace", "Give the namespace's head and usage"), describe),
        Route::raw(Method::DELETE, "", delete, |call, _| delete_namespace(call))
            .reply::<Summary>()
            .needs(Right::Destroy)
            .common(&["dry_run"]),
        Route::post("prune", ("prune", "Discard the oldest records"), prune)
            .needs(Right::Destroy)
            .common(&["dry_run"]),
        Route::post("describe", ("describe", "Replace or clear a step's texts"), describe_step)
            .needs(Right::Destroy)
            .common(&["dry_run"]),
        Route::post("purge", ("purge", "Erase a file or a directory from all history"), purge)
            .needs(Right::Destroy)
            .common(&["dry_run"]),
    ]
}

async fn measure(call: Call) -> Answer {
    if call.grant.scope != Scope::everything() {
        return Err(Failure::forbidden("metrics need a token with the scope '*'"));
    }
    // The counts of requests are wanted most when the store cannot be read.
    let store = &call.app.store;
    let sizes = tokio::try_join!(store.usage_of(Scope::everything(), false), store.stored_bytes());
    if let Ok((usage, stored_bytes)) = sizes {
        call.app.metrics.set_storage(usage, stored_bytes);
    }
    let text = call.app.metrics.text(call.app.admission.in_flight());
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text).into_response())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    #[serde(default)]
    prefix: String,
    /// The last page's cursor.
    after: Option<String>,
    /// Default: 1000.
    limit: Option<usize>,
    /// Also give `details`.
    #[serde(default)]
    long: bool,
}

#[derive(Serialize, JsonSchema)]
struct Namespaces {
    namespaces: Vec<String>,
    /// Set if there are more.
    cursor: Option<String>,
    /// With `long`: each one's size, age and, for a fork, a source that is in scope.
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Vec<NamespaceInfo>>,
}

async fn list(call: Call, query: List) -> Answer<Namespaces> {
    let (scope, limit) = (&call.grant.scope, page_size(query.limit, 1000)?);
    if query.prefix.contains(char::is_control) {
        return Err(Failure::invalid("a namespace holds no control character"));
    }
    let start = std::cmp::max_by_key(scope.prefix(), &query.prefix, |start| start.len());
    let wanted = if scope.is_one_namespace() { 1 } else { limit + 1 };
    let mut namespaces = call.app.store.names_under(start, query.after.as_deref(), wanted).await?;
    namespaces.retain(|name| scope.covers(name) && name.starts_with(&query.prefix));
    let (cursor, mut details) = (cut_page(&mut namespaces, limit).cloned(), None);
    if query.long {
        let mut all = call.app.store.describe_named(namespaces.clone()).await?;
        for info in &mut all {
            if info.source.take_if(|source| !scope.covers(source)).is_some() {
                info.merged = None;
            }
        }
        details = Some(all);
    }
    Ok(Namespaces { namespaces, cursor, details })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DiskUsageQuery {
    /// Only the namespaces whose names start with this.
    #[serde(default)]
    prefix: String,
    /// How many of the largest namespaces are listed. Default: 1000.
    limit: Option<usize>,
}

/// The stored size of shared content depends on other namespaces, so no narrower token may see it.
async fn du(call: Call, query: DiskUsageQuery) -> Answer<DiskUsage> {
    if call.grant.scope != Scope::everything() {
        return Err(Failure::forbidden("disk usage needs a token with the scope '*'"));
    }
    let limit = page_size(query.limit, 1000)?;
    let mut usage = call.app.store.disk_usage(&query.prefix).await?;
    usage.namespaces.truncate(limit);
    Ok(usage)
}

/// A namespace that does not exist is an empty one, whose head is 0.
#[derive(Serialize, JsonSchema)]
struct Summary {
    /// The number of the newest record.
    head: u64,
    #[serde(flatten)]
    usage: Usage,
}

async fn describe(call: Call, _: Nothing) -> Answer<Summary> {
    let summary =
        call.live()?.view(|now| Ok(Summary { head: now.seq(), usage: now.usage() })).await;
    Ok(summary?)
}

async fn delete_namespace(call: Call) -> Answer {
    let head = call.live()?.head().await?;
    call.erasing(|name| name == call.namespace());
    let usage = call.writer()?.delete_namespace().await?;
    call.erased().await?;
    Ok(json(&Summary { head, usage }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PruneRequest {
    keep_last: Option<u64>,
    /// An age, such as `30d`.
    older_than: Option<String>,
}

async fn prune(call: Call, request: PruneRequest) -> Answer<PruneReport> {
    if request.keep_last.is_none() && request.older_than.is_none() {
        return Err(Failure::invalid("give keep_last, older_than or both"));
    }
    let mut options = PruneOptions::new();
    if let Some(count) = request.keep_last {
        options = options.keep_last(count);
    }
    if let Some(age) = &request.older_than {
        options = options.older_than(parse_age(age)?);
    }
    Ok(call.writer()?.prune(options).await?)
}

/// An empty text clears the step's own, and one that is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DescribeRequest {
    seq: u64,
    message: Option<String>,
    command: Option<String>,
}

async fn describe_step(call: Call, request: DescribeRequest) -> Answer<Record> {
    let mut description = Description::new();
    if let Some(message) = request.message {
        description = description.message(message);
    }
    if let Some(command) = request.command {
        description = description.command(command);
    }
    Ok(call.record(call.writer()?.describe(request.seq, description).await?))
}

async fn purge(call: Call, request: super::changes::OnePath) -> Answer<PurgeReport> {
    call.erasing(|name| name == call.namespace());
    let mut report = call.writer()?.purge(&request.path).await?;
    call.erased().await?;
    report.namespaces.retain(|name| call.grant.scope.covers(name));
    Ok(report)
}
