//! The agent tools, as JSON and over MCP, and the approvals that their calls wait for.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, Method};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::model::{Hash, random_id};
use crate::server::http::admission::RequestClass;
use crate::server::http::approvals::{Approval, CallOutcome};
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{Access, Content, IDEMPOTENCY_KEY, Nothing, Route};
use crate::server::http::toolkits::ToolChoice;
use crate::server::mcp::{self, Purpose};
use crate::server::tokens::Right;
use crate::tools::{Attachment, attachment_note};
use crate::workspace::Outcome;

/// Clients send it back with each request. The server stores nothing under it: it only tells apart
/// clients that share a token, since each of them numbers its requests from the start.
const MCP_SESSION_ID: &str = "Mcp-Session-Id";

pub(super) fn routes() -> Vec<Route> {
    let for_agents = |route: Route| route.access(Access::Tools).needs(Right::Read);
    let calling = |route| for_agents(route).query::<ToolChoice>().class(RequestClass::Slow);
    let about_note = ("attachmentNote", "Tell a model which files came with a turn");
    let call = Route::post("tools/{name}", ("callTool", "Call a tool"), call_tool);
    let mcp = Route::raw(Method::POST, "mcp", ("mcp", "MCP over streamable HTTP"), serve_mcp);
    let message = Content::Json(SchemaGenerator::subschema_for::<McpMessage>);
    vec![
        for_agents(Route::read("tools", ("tools", "Define the tools"), definitions))
            .common(&["policy"]),
        for_agents(Route::read(
            "manifest",
            ("manifest", "Describe the files for a prompt"),
            manifest,
        ))
        .common(&["policy"]),
        calling(call)
            .common(&["actor", "turn", "message", "ask"])
            .under_policy()
            .headers(&[IDEMPOTENCY_KEY]),
        Route {
            body: message,
            reply: message,
            may_cancel: true,
            ..calling(mcp).common(&["actor", "turn", "message", "policy"])
        },
        Route::post("/v1/attachment-note", about_note, note).needs_all(&[]),
        Route::read("/v1/approvals", ("allApprovals", "List the waiting calls in scope"), in_scope),
        Route::read("approvals", ("approvals", "List the calls that wait for a person"), pending),
        Route::post("approvals/{id}", ("decide", "Approve or refuse a call"), decide)
            .needs(Right::Approve),
        Route::read("outcomes/{id}", ("outcome", "Say what became of a decided call"), outcome),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Definitions {
    /// `mcp` (the default), `openai` or `anthropic`.
    format: Option<String>,
    profile: Option<String>,
    prefix: Option<String>,
    enable: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Tools {
    tools: Vec<Value>,
    /// The name of each of the profile's tools, offered or not, by a key that no prefix changes.
    names: BTreeMap<&'static str, String>,
}

async fn definitions(call: Call, query: Definitions) -> Answer<Tools> {
    let Definitions { format, profile, prefix, enable } = query;
    let (toolkit, _) = call.toolkit(ToolChoice { profile, prefix, enable }).await?;
    let tools = toolkit.definitions(format.as_deref().unwrap_or("mcp").parse()?);
    Ok(Tools { tools, names: toolkit.names_by_key() })
}

#[derive(Serialize, JsonSchema)]
struct Manifest {
    text: String,
}

async fn manifest(call: Call, choice: ToolChoice) -> Answer<Manifest> {
    let (toolkit, _) = call.toolkit(choice).await?;
    Ok(Manifest { text: toolkit.manifest(&call.context_until_stopping()).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Attachments {
    attachments: Vec<AttachedFile>,
}

/// A file that came with the user's turn.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AttachedFile {
    /// As the user knows it.
    name: String,
    /// Where it is stored.
    path: String,
    /// The turn shows it to the model already, so the note leaves it out.
    #[serde(default)]
    shown_as_image: bool,
}

#[derive(Serialize, JsonSchema)]
struct AttachmentNote {
    /// To append to the user's turn. It is empty if there is no file to open.
    text: String,
}

async fn note(_: Call, request: Attachments) -> Answer<AttachmentNote> {
    let attachment = |file: AttachedFile| {
        Attachment::new(file.name, file.path).shown_as_image(file.shown_as_image)
    };
    let attachments: Vec<_> = request.attachments.into_iter().map(attachment).collect();
    Ok(AttachmentNote { text: attachment_note(&attachments) })
}

/// The model's arguments, as the tool's definition describes them.
#[derive(Deserialize, JsonSchema)]
struct ToolArguments(Map<String, Value>);

/// One JSON-RPC message.
#[derive(Deserialize, Serialize, JsonSchema)]
struct McpMessage(Map<String, Value>);

/// A tool's answer.
#[derive(Serialize, JsonSchema)]
struct ToolResult {
    /// The answer for the model.
    text: String,
    /// The full result, for the application.
    structured: Value,
    /// A picture for the model.
    image: Option<Image>,
    /// An earlier request with the same key made the call. Its output is not kept.
    replayed: bool,
}

/// A picture that a tool read.
#[derive(Serialize, JsonSchema)]
struct Image {
    /// Its type, such as `image/png`.
    mime_type: String,
    /// Its bytes.
    base64: String,
}

async fn call_tool(call: Call, ToolArguments(arguments): ToolArguments) -> Answer<ToolResult> {
    let (toolkit, caller) = call.toolkit(call.query()?).await?;
    let toolkit = if call.asks_caller() {
        toolkit.approver(Arc::new(caller))
    } else {
        call.app.approvals.attach(toolkit, call.namespace(), None)
    };
    // A retry must not ask a person for approval again, so it is looked for first.
    let outcome = match call.live()?.earlier_step(&call.preconditions).await? {
        Some(earlier) => Outcome::Replayed(earlier),
        None => {
            let context = call.context_until_stopping();
            let result = toolkit.call(&call.item, arguments.into(), &context).await;
            call.outcome(result.map_err(Failure::from)).await?
        }
    };
    let seq = match outcome {
        Outcome::Replayed(earlier) => earlier.record.seq,
        Outcome::Done(output, _) => {
            let image = output.image.map(|image| Image {
                mime_type: image.mime_type,
                base64: BASE64_STANDARD.encode(image.data),
            });
            let (text, structured) = (output.text, output.structured);
            return Ok(ToolResult { text, structured, image, replayed: false });
        }
    };
    let text = format!("This call was carried out already, as step {seq}. Do not repeat it.");
    Ok(ToolResult { text, structured: json!({"seq": seq}), image: None, replayed: true })
}

async fn serve_mcp(mut call: Call, body: Body) -> Answer {
    let (toolkit, _) = call.toolkit(call.query()?).await?;
    let (bytes, memory) = call.read_body(body).await?;
    let (app, purpose) = (call.app.clone(), Purpose::of(&bytes));
    if let Some(refusal) = &call.permit.refusal
        && !matches!(purpose, Purpose::Cancel(_))
    {
        return Err(refusal.clone());
    }
    let mut stopping = Arc::new(app.stopping.child_token());
    let mut call_key = None;
    match &purpose {
        Purpose::CallTool(id) => {
            let key = mcp_call_key(&call, id)?;
            call_key = Some(key);
            stopping = app.mcp_calls.start(key, &app.stopping);
        }
        Purpose::Cancel(id) => {
            let key = mcp_call_key(&call, id)?;
            app.mcp_calls.cancel(key);
            app.approvals.cancel(call.namespace(), key).await?;
        }
        Purpose::Initialize | Purpose::Other => {}
    }
    let toolkit = app.approvals.attach(toolkit, call.namespace(), call_key);
    // A call that sends progress outlives this function, and must keep both until it ends.
    call.request.extensions.insert((Arc::new(memory), stopping.clone()));
    let context = call.context();
    let request = Request::from_parts(call.request, bytes);
    let mut response = mcp::answer_one(toolkit, context, request, stopping.child_token()).await;
    if matches!(purpose, Purpose::Initialize) {
        response.headers_mut().insert(MCP_SESSION_ID, HeaderValue::from(random_id()?));
    }
    Ok(response)
}

/// Names one client's call, in the same way on every server.
fn mcp_call_key(call: &Call, request_id: &impl Serialize) -> Answer<Hash> {
    let parts = json!([call.namespace(), call.grant.id, call.header(MCP_SESSION_ID)?, request_id]);
    Ok(Hash::of(parts.to_string().as_bytes()))
}

#[derive(Serialize, JsonSchema)]
struct Approvals {
    /// Oldest first.
    approvals: Vec<Approval>,
}

async fn in_scope(call: Call, _: Nothing) -> Answer<Approvals> {
    Ok(Approvals { approvals: call.app.approvals.in_scope(&call.grant.scope).await? })
}

async fn pending(call: Call, _: Nothing) -> Answer<Approvals> {
    Ok(Approvals { approvals: call.app.approvals.pending(call.namespace()).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Decision {
    approve: bool,
}

async fn decide(call: Call, decision: Decision) -> Answer<Nothing> {
    call.app.approvals.decide(call.namespace(), &call.item, decision.approve).await?;
    Ok(Nothing {})
}

async fn outcome(call: Call, _: Nothing) -> Answer<CallOutcome> {
    Ok(call.app.approvals.outcomes.get(call.namespace(), &call.item).await?)
}
