//! MCP requests as toolkit calls, on any transport.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

use crate::model::{Result, limits};
use crate::tools::{Context, Format, Output, Toolkit};

const TURN_KEY: &str = "cairn/turn";

#[derive(Clone)]
pub(super) struct Handler {
    toolkit: Arc<Toolkit>,
    context: Context,
}

impl Handler {
    pub fn new(toolkit: Toolkit, context: Context) -> Self {
        Self { toolkit: Arc::new(toolkit), context }
    }

    fn context_for(&self, request: &RequestContext<RoleServer>) -> Context {
        let mut context = self.context.clone().with_cancellation(request.ct.clone());
        if context.actor().is_none()
            && let Some(Implementation { mut name, .. }) = request.client_info()
            && !name.is_empty()
        {
            // A model could do nothing about a refusal of its client's name.
            name.truncate(name.floor_char_boundary(limits::LABEL.most as usize));
            context = context.with_actor(name);
        }
        match request.meta.get(TURN_KEY) {
            None | Some(Value::Null) => context,
            Some(Value::String(turn)) => context.with_turn(turn),
            Some(turn) => context.with_turn(turn.to_string()),
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("cairn", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _request: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_value(self.toolkit.definitions(Format::Mcp).into());
        tools.map(ListToolsResult::with_all_items).map_err(internal)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (toolkit, context) = (Arc::clone(&self.toolkit), self.context_for(&request));
        let arguments = Value::Object(call.arguments.unwrap_or_default());
        // In a task of its own, so that the client gets an answer even if a backend panics.
        let task = tokio::spawn(async move { toolkit.call(&call.name, arguments, &context).await });
        Ok(translate(task.await.map_err(internal)?).into())
    }
}

fn translate(outcome: Result<Output>) -> CallToolResult {
    let (mut result, structured) = match outcome {
        Ok(Output { text, structured, image }) => {
            let image = image.map(|image| {
                ContentBlock::image(BASE64_STANDARD.encode(image.data), image.mime_type)
            });
            let content = [ContentBlock::text(text)].into_iter().chain(image).collect();
            (CallToolResult::success(content), structured)
        }
        Err(error) => (
            CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
            json!({"error": {"kind": error.kind(), "message": error.to_string()}}),
        ),
    };
    result.structured_content = Some(structured);
    result
}

fn internal(cause: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(cause.to_string(), None)
}
