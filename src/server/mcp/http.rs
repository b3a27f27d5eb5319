//! MCP over streamable HTTP, with no session, so that any server can take any request.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use bytes::Bytes;
use rmcp::model::{RequestId, SubscriptionFilter, SubscriptionsListenRequest};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;

use super::handler::Handler;
use crate::backend::CancellationToken;
use crate::model::limits;
use crate::tools::{Context, Toolkit};

/// What a message is for, as far as the HTTP server must know before it is answered.
pub(in crate::server) enum Purpose {
    Initialize,
    CallTool(RequestId),
    /// It cancels the call that has this id.
    Cancel(RequestId),
    Other,
}

impl Purpose {
    pub fn of(body: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Message {
            method: String,
            id: Option<RequestId>,
            params: Option<Params>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Params {
            request_id: Option<RequestId>,
        }
        let Ok(Message { method, id, params }) = serde_json::from_slice(body) else {
            return Self::Other;
        };
        match (method.as_str(), id, params.and_then(|params| params.request_id)) {
            ("initialize", ..) => Self::Initialize,
            ("tools/call", Some(id), _) => Self::CallTool(id),
            ("notifications/cancelled", None, Some(id)) => Self::Cancel(id),
            _ => Self::Other,
        }
    }
}

/// Answers one message, whose host, origin and token the caller has checked. Cancelling `stopping`
/// ends the call. The request's extensions are kept until the call has ended.
pub(in crate::server) async fn answer_one(
    toolkit: Toolkit,
    context: Context,
    request: Request<Bytes>,
    stopping: CancellationToken,
) -> Response {
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits::REQUEST.most as usize);
    let handler = move || Handler::sessionless(toolkit.clone(), context.clone(), stopping.clone());
    // As on stdio, the watch starts before rmcp acknowledges it. The handler reports a failure.
    let changes = match listens_for(&request) {
        Some(wanted) => handler().prepare(&wanted).await.ok().flatten(),
        None => None,
    };
    let handler = move || Ok(handler().watching(changes.clone()));
    let service =
        StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config);
    service.handle(request.map(Body::from)).await.map(Body::new)
}

/// The filter of a `subscriptions/listen` request. The header is checked first, to save parsing
/// others.
fn listens_for(request: &Request<Bytes>) -> Option<SubscriptionFilter> {
    request.headers().get("mcp-method").filter(|method| *method == "subscriptions/listen")?;
    let listen: SubscriptionsListenRequest = serde_json::from_slice(request.body()).ok()?;
    Some(listen.params.notifications)
}
