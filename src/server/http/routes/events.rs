//! Records as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::Method;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::WatchOptions;
use crate::server::http::admission::RequestClass;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, ErrorBody};
use crate::server::http::route::{Content, Route};
use crate::server::http::wire::Record;

const MAX_CHANGES: usize = 100;

pub(super) fn routes() -> Vec<Route> {
    let about = ("events", "Follow the log: `ready`, then each `record`, or a last `error`");
    let route = Route::raw(Method::GET, "events", about, |call, _| events(call));
    let route = route.query::<Follow>().headers(&["Last-Event-ID"]).class(RequestClass::Events);
    vec![Route { reply: Content::Other("text/event-stream"), ..route }]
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
    let named = |name, data: serde_json::Value| Event::default().event(name).data(data.to_string());
    let ready = named("ready", json!({})).id(watch.cursor().to_string());
    let records = watch.map(move |item| match item {
        Ok(event) => named("record", json!(Record::with_at_most(event.record, MAX_CHANGES)))
            .id(event.cursor.to_string()),
        Err(error) => named("error", json!(ErrorBody { error: error.into() })),
    });
    let all = stream::iter([ready]).chain(records).map(Ok::<_, Infallible>);
    Ok(Sse::new(all).keep_alive(KeepAlive::new().interval(Duration::from_secs(15))).into_response())
}
