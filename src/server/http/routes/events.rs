//! Records as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::Method;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::scopes::ScopeQuery;
use crate::server::http::admission::RequestClass;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, ErrorBody};
use crate::server::http::route::{Content, Nothing, Route, Shape};
use crate::server::http::wire::Record;
use crate::{ScopeChange, WatchOptions};

const MAX_CHANGES: usize = 100;
const EVENTS: &[(&str, Shape)] = &[
    ("ready", SchemaGenerator::subschema_for::<Nothing>),
    ("record", SchemaGenerator::subschema_for::<Record>),
    ("error", SchemaGenerator::subschema_for::<ErrorBody>),
];
const SCOPE_EVENTS: &[(&str, Shape)] = &[
    ("ready", SchemaGenerator::subschema_for::<Nothing>),
    ("record", SchemaGenerator::subschema_for::<ScopeEvent>),
    ("deleted", SchemaGenerator::subschema_for::<ScopeEvent>),
    ("reset", SchemaGenerator::subschema_for::<ScopeEvent>),
    ("error", SchemaGenerator::subschema_for::<ErrorBody>),
];

pub(super) fn routes() -> Vec<Route> {
    let about = ("events", "Follow the log: `ready`, then each `record`, or a last `error`");
    let route = Route::raw(Method::GET, "events", about, |call, _| events(call));
    let route = route.query::<Follow>().headers(&["Last-Event-ID"]).class(RequestClass::Events);
    let about =
        ("scopeEvents", "Follow a scope: `ready`, then each `record`, `deleted` or `reset`");
    let of_scope = Route::raw(Method::GET, "/v1/events", about, |call, _| scope_events(call));
    let of_scope = of_scope.query::<ScopeQuery>().class(RequestClass::Events);
    vec![
        Route { reply: Content::Events(EVENTS), ..route },
        Route { reply: Content::Events(SCOPE_EVENTS), ..of_scope },
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Follow {
    /// Only the changes at or inside this path.
    path: Option<String>,
    /// The id of the last event that was seen. `Last-Event-ID` overrides it.
    cursor: Option<String>,
}

async fn events(call: Call) -> Answer {
    let query: Follow = call.query()?;
    let mut options = WatchOptions::new();
    if let Some(cursor) = call.header("Last-Event-ID")?.or(query.cursor.as_deref()) {
        options = options.cursor(cursor.parse()?);
    }
    if let Some(path) = query.path {
        options = options.path(path);
    }
    let watch = call.live()?.watch(options).await?;
    let ready = named("ready", json!({})).id(watch.cursor().to_string());
    let reach = call.grant.scope.clone();
    let records = watch.map(move |item| match item {
        Ok(event) => {
            named("record", json!(Record::with_at_most(event.record, &reach, MAX_CHANGES)))
                .id(event.cursor.to_string())
        }
        Err(error) => named("error", json!(ErrorBody { error: error.into() })),
    });
    Ok(respond(ready, records))
}

/// What happened to one namespace of a scope.
#[derive(Serialize, JsonSchema)]
struct ScopeEvent {
    /// The namespace's name.
    namespace: String,
    /// Present in a `record` event.
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<Record>,
}

async fn scope_events(call: Call) -> Answer {
    let scope = call.query::<ScopeQuery>()?.within(&call)?;
    let reach = call.grant.scope.clone();
    let events = call.app.store.watch_scope(scope).await?.map(move |item| match item {
        Ok(crate::ScopeEvent { namespace, change }) => {
            let (name, record) = match change {
                ScopeChange::Record(record) => {
                    ("record", Some(Record::with_at_most(*record, &reach, MAX_CHANGES)))
                }
                ScopeChange::Deleted => ("deleted", None),
                ScopeChange::Reset => ("reset", None),
            };
            named(name, json!(ScopeEvent { namespace, record }))
        }
        Err(error) => named("error", json!(ErrorBody { error: error.into() })),
    });
    Ok(respond(named("ready", json!({})), events))
}

fn named(name: &str, data: serde_json::Value) -> Event {
    Event::default().event(name).data(data.to_string())
}

fn respond(ready: Event, events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let all = stream::iter([ready]).chain(events).map(Ok::<_, Infallible>);
    Sse::new(all).keep_alive(KeepAlive::new().interval(Duration::from_secs(15))).into_response()
}
