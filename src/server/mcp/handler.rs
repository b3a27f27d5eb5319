//! MCP requests as toolkit calls, on any transport.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverResult, Implementation,
    InitializeRequestParams, InitializeResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ServerCapabilities, ServerConfig, SubscribeRequestParams,
    SubscriptionFilter, UnsubscribeRequestParams,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::approval::{Attempt, Beginning, ElicitingApprover, Questions, Round};
use super::changes::Changes;
use super::progress;
use super::resources::Resources;
use super::results::{is_agent_client, translate};
use super::roots::Roots;
use crate::backend::CancellationToken;
use crate::model::{Error, ErrorKind, Result, limits};
use crate::tools::{Context, Format, ResultShape, Toolkit};

const TURN_KEY: &str = "cairn/turn";
const MESSAGE_KEY: &str = "cairn/message";

pub(super) struct Handler {
    toolkit: Toolkit,
    context: Context,
    resources: Arc<Resources>,
    pub questions: Arc<Questions>,
    roots: Roots,
    /// The watch on resources. A session starts it on first use; over HTTP it serves one request.
    session_changes: OnceCell<Arc<Changes>>,
    input_ended: CancellationToken,
    /// It answers one request, and cannot speak to the client afterwards.
    is_sessionless: bool,
}

impl Handler {
    pub fn new(toolkit: Toolkit, context: Context, input_ended: CancellationToken) -> Self {
        let resources = Arc::new(Resources::new(toolkit.clone()));
        let (questions, session_changes) = (Arc::new(Questions::new()), OnceCell::new());
        Self {
            toolkit,
            context,
            resources,
            questions,
            roots: Roots::default(),
            session_changes,
            input_ended,
            is_sessionless: false,
        }
    }

    pub fn sessionless(toolkit: Toolkit, context: Context, stopping: CancellationToken) -> Self {
        let context = context.with_cancellation(stopping.clone());
        Self { is_sessionless: true, ..Self::new(toolkit, context, stopping) }
    }

    /// This handler, for a `subscriptions/listen` that [`prepare`](Self::prepare) has seen.
    pub fn watching(self, changes: Option<Arc<Changes>>) -> Self {
        Self { session_changes: OnceCell::new_with(changes), ..self }
    }

    /// Starts watching for a `subscriptions/listen`, if it concerns resources.
    pub async fn prepare(
        &self,
        wanted: &SubscriptionFilter,
    ) -> Result<Option<Arc<Changes>>, ErrorData> {
        let uris = wanted.resource_subscriptions.as_deref().unwrap_or_default();
        if uris.is_empty() && wanted.resources_list_changed != Some(true) {
            return Ok(None);
        }
        let changes = self.watch().await.map_err(refusal)?;
        for uri in uris {
            changes.subscribe(uri).await.map_err(refusal)?;
        }
        Ok(Some(changes))
    }

    async fn watch(&self) -> Result<Arc<Changes>> {
        Changes::start(self.resources.clone(), self.context.clone()).await
    }

    async fn session_changes(&self, request: &RequestContext<RoleServer>) -> Result<&Arc<Changes>> {
        if self.is_sessionless {
            let message = "over HTTP, changes are announced only by `subscriptions/listen`";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let start = || async {
            let changes = self.watch().await?;
            let (announcer, peer) = (changes.clone(), request.peer.clone());
            tokio::spawn(self.input_ended.clone().run_until_cancelled_owned(async move {
                if let Err(error) = announcer.announce(|news| peer.send_notification(news)).await {
                    tracing::warn!(%error, "changes to resources are no longer announced");
                }
            }));
            Ok(changes)
        };
        self.session_changes.get_or_try_init(start).await
    }

    /// The tools still work, and give their own errors, if there is no manifest to be had.
    async fn instructions(&self, request: &RequestContext<RoleServer>) -> Option<String> {
        let manifest = self.toolkit.manifest(&self.context_for(request)).await;
        manifest.inspect_err(|error| tracing::warn!(%error, "cannot make the manifest")).ok()
    }

    /// Runs a call, with the client's user as the approver unless the toolkit has its own.
    async fn run(
        &self,
        mut call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<Result<CallToolResponse>, ErrorData> {
        let mut attempt = match self.questions.begin(&call) {
            Ok(Beginning::Fresh(round)) => match self.toolkit_for(&call.name, &request).await {
                Ok(toolkit) => self.start(toolkit, &mut call, &request, round),
                Err(error) => return Ok(Err(error)),
            },
            Ok(Beginning::Resumed(attempt)) => attempt,
            Err(error) => return Ok(Err(error)),
        };
        let cancelled = async {
            tokio::select! {
                () = request.ct.cancelled() => {}
                () = self.context.cancellation().cancelled() => {}
            }
        };
        let cancel_on_drop = attempt.cancellation.clone().drop_guard();
        let outcome = tokio::select! {
            outcome = &mut attempt.task => Some(outcome),
            () = attempt.round.is_held.notified() => None,
            never = progress::report(&request) => match never {},
            () = cancelled => {
                attempt.cancellation.cancel();
                Some((&mut attempt.task).await)
            }
        };
        cancel_on_drop.disarm();
        let outcome = outcome.transpose().map_err(internal)?;
        if outcome.is_some() {
            attempt.round.withdraw_abandoned();
        }
        Ok(match (self.questions.after(attempt), outcome) {
            (Ok(Some(question)), _) => Ok(question.into()),
            (Ok(None), Some(outcome)) => {
                let shape = self.toolkit.result_shape(&call.name);
                Ok(translate(outcome, shape, is_from_agent(&request)).into())
            }
            (Ok(None), None) => return Err(internal("the call waits, and has no question")),
            (Err(error), _) => Err(error),
        })
    }

    fn start(
        &self,
        mut toolkit: Toolkit,
        call: &mut CallToolRequestParams,
        request: &RequestContext<RoleServer>,
        round: Arc<Round>,
    ) -> Attempt {
        // Not the request's token, since a call that is held for an answer outlives its request.
        let cancellation = self.context.cancellation().child_token();
        let context = self.context_for(request).with_cancellation(cancellation.clone());
        if request.ct.is_cancelled() {
            cancellation.cancel();
        }
        let elicitation = request.client_capabilities().and_then(|client| client.elicitation);
        if !toolkit.has_approver() && elicitation.is_some_and(|asks| asks.supports_form()) {
            toolkit = if has_session(request) {
                let (peer, input_ended) = (request.peer.clone(), self.input_ended.clone());
                toolkit.approver(Arc::new(ElicitingApprover { peer, input_ended }))
            } else {
                toolkit.approver(round.clone())
            };
        }
        let name = call.name.clone();
        let arguments = Value::Object(call.arguments.take().unwrap_or_default());
        // In a task of its own, so that the client gets an answer even if a backend panics.
        let task = tokio::spawn(async move { toolkit.call(&name, arguments, &context).await });
        Attempt { task, cancellation, round }
    }

    /// The tools as this client is to have them in a call of the tool `name`.
    async fn toolkit_for(
        &self,
        name: &str,
        request: &RequestContext<RoleServer>,
    ) -> Result<Toolkit> {
        let mut toolkit = self.toolkit.clone();
        if toolkit.result_shape(name) == ResultShape::Content
            && has_session(request)
            && !self.is_sessionless
            && let Some(roots) = self.roots.current(request).await?
        {
            toolkit = toolkit.within_roots(&roots);
        }
        Ok(if is_from_agent(request) { toolkit.with_small_pages() } else { toolkit })
    }

    fn context_for(&self, request: &RequestContext<RoleServer>) -> Context {
        let mut context = self.context.clone().with_cancellation(request.ct.child_token());
        if context.actor().is_none()
            && let Some(Implementation { mut name, .. }) = request.client_info()
            && !name.is_empty()
            // What rmcp puts in for a client that it does not know.
            && !(self.is_sessionless && name == Implementation::default().name)
        {
            // A long name is cut instead of refused, since the model cannot change it.
            name.truncate(name.floor_char_boundary(limits::LABEL.most as usize));
            context = context.with_actor(name);
        }
        match request.meta.get(MESSAGE_KEY) {
            None | Some(Value::Null) => {}
            Some(Value::String(message)) => context = context.with_message(message),
            Some(message) => context = context.with_message(message.to_string()),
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
        let capabilities = ServerCapabilities::builder().enable_tools().enable_resources();
        let capabilities =
            capabilities.enable_resources_subscribe().enable_resources_list_changed();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("cairn", env!("CARGO_PKG_VERSION")))
    }

    async fn initialize(
        &self,
        client: InitializeRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        request.peer.set_peer_info(client.clone());
        let mut result = self.negotiate_initialize(&client)?;
        if self.is_sessionless {
            // A client that initializes has no `subscriptions/listen`.
            result.capabilities.resources = Some(Default::default());
        }
        result.instructions = self.instructions(&request).await;
        Ok(result)
    }

    async fn discover(
        &self,
        request: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        let versions = self.supported_protocol_versions().into_owned();
        let mut result = DiscoverResult::from_server_info(versions, self.get_info());
        result.instructions = self.instructions(&request).await;
        Ok(result)
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = self.toolkit.definitions(Format::Mcp);
        if is_from_agent(&request) {
            // It gets no structured results, and would refuse their absence.
            for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
                tool.remove("outputSchema");
            }
        }
        let tools = serde_json::from_value(tools.into());
        tools.map(ListToolsResult::with_all_items).map_err(internal)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (shape, is_agent) = (self.toolkit.result_shape(&call.name), is_from_agent(&request));
        let answer = self.run(call, request).await?;
        Ok(answer.unwrap_or_else(|error| translate(Err(error), shape, is_agent).into()))
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        if has_session(&request)
            && !self.is_sessionless
            && let Err(error) = self.session_changes(&request).await
        {
            tracing::warn!(%error, "changes to resources are not announced");
        }
        let cursor = page.and_then(|page| page.cursor);
        self.resources.list(cursor.as_deref(), &self.context_for(&request)).await.map_err(refusal)
    }

    async fn list_resource_templates(
        &self,
        _page: Option<PaginatedRequestParams>,
        _request: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(self.resources.templates()))
    }

    async fn read_resource(
        &self,
        resource: ReadResourceRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let contents = self.resources.read(resource.uri, &self.context_for(&request)).await;
        Ok(ReadResourceResult::new(vec![contents.map_err(refusal)?]).into())
    }

    async fn subscribe(
        &self,
        resource: SubscribeRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let changes = self.session_changes(&request).await.map_err(refusal)?;
        changes.subscribe(&resource.uri).await.map_err(refusal)
    }

    async fn unsubscribe(
        &self,
        resource: UnsubscribeRequestParams,
        _request: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        if let Some(changes) = self.session_changes.get() {
            changes.unsubscribe(&resource.uri).await;
        }
        Ok(())
    }

    fn accepted_subscription_filter(&self, all: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(all.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let prepared = subscription.request_context().extensions.get::<Arc<Changes>>();
        let changes = match prepared.or(self.session_changes.get().filter(|_| self.is_sessionless))
        {
            Some(changes) => Some(changes.clone()),
            None => self.prepare(subscription.accepted()).await?,
        };
        let announce = async {
            match &changes {
                // The sink drops the kinds of notification that were not asked for.
                Some(changes) => changes.announce(|news| subscription.sink().send(news)).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            outcome = announce => outcome.map_err(refusal),
            () = subscription.cancelled() => Ok(()),
            () = self.input_ended.cancelled() => Ok(()),
        }
    }
}

/// Whether the client's protocol revision has sessions, in which the server can send requests too.
fn has_session(request: &RequestContext<RoleServer>) -> bool {
    request.protocol_version().is_none_or(|version| version.has_initialize())
}

fn refusal(error: Error) -> ErrorData {
    let (message, data) = (error.to_string(), Some(json!({"kind": error.kind()})));
    match error.kind() {
        ErrorKind::NotFound => ErrorData::resource_not_found(message, data),
        ErrorKind::Io => ErrorData::internal_error(message, data),
        _ => ErrorData::invalid_params(message, data),
    }
}

fn is_from_agent(request: &RequestContext<RoleServer>) -> bool {
    request.client_info().is_some_and(|client| is_agent_client(&client.name))
}

fn internal(cause: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(cause.to_string(), None)
}
