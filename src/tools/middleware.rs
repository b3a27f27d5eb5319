//! An application's own code around every tool call.

use std::sync::Arc;

use serde_json::Value;

use super::common::output::Output;
use crate::backend::{Context, async_trait};
use crate::model::Result;

/// Wraps tool calls, to log, limit, rewrite or refuse them. The first one added is outermost.
/// Policy is applied inside them all, to the call as it finally stands.
#[async_trait]
pub trait Middleware: Send + Sync {
    /// Deals with `call`, usually by passing it to [`next.run`](Next::run).
    async fn call(&self, call: ToolCall, next: Next<'_>) -> Result<Output>;
}

/// A model's call, on its way to a tool.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool's generated name.
    pub name: String,
    /// The arguments, as the model gave them.
    pub arguments: Value,
    /// The call's context.
    pub context: Context,
}

/// What runs a call once it has passed all middleware.
#[async_trait]
pub(super) trait Endpoint: Send + Sync {
    async fn run(&self, namespace: Option<&str>, call: ToolCall) -> Result<Output>;
}

/// The remaining middleware, and then the tool.
#[derive(Clone, Copy)]
pub struct Next<'a> {
    pub(super) endpoint: &'a dyn Endpoint,
    pub(super) namespace: Option<&'a str>,
    pub(super) middleware: &'a [Arc<dyn Middleware>],
}

impl Next<'_> {
    /// Passes `call` on.
    pub async fn run(self, call: ToolCall) -> Result<Output> {
        match self.middleware.split_first() {
            Some((first, middleware)) => first.call(call, Self { middleware, ..self }).await,
            None => self.endpoint.run(self.namespace, call).await,
        }
    }
}

impl std::fmt::Debug for Next<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Next").finish_non_exhaustive()
    }
}
