//! MCP over streamable HTTP, with no session, so that any server can take any request.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::handler::Handler;
use crate::backend::CancellationToken;
use crate::model::limits;
use crate::tools::{Context, Toolkit};

/// The caller has checked the request's host, origin and token.
pub(in crate::server) async fn answer_one(
    toolkit: Toolkit,
    context: Context,
    request: Request,
    stopping: CancellationToken,
) -> Response {
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits::REQUEST.most as usize);
    let handler =
        move || Ok(Handler::sessionless(toolkit.clone(), context.clone(), stopping.clone()));
    let service =
        StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config);
    service.handle(request).await.map(Body::new)
}
