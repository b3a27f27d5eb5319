//! Approval by elicitation.
//!
//! Up to protocol 2025-11-25 the server puts its question while the call waits. From 2026-07-28 it
//! ends the call with the question, and the client repeats the call with the answer. A call that
//! has run a command is not run again then: it is held, and the repeat takes it up where it waits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use rmcp::model::{
    CallToolRequestParams, CancelledNotificationParam, ClientResult, ElicitRequest,
    ElicitRequestParams, ElicitResult, ElicitationAction, InputRequest, InputRequiredResult,
    ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinHandle;

use super::question;
use crate::backend::{CancellationToken, async_trait};
use crate::model::{Error, ErrorKind, Hash, Result, random_id};
use crate::tools::{ApprovalRequest, Approver, Consent, Context, Output};

const APPROVAL_TIMEOUT: Duration = Duration::from_secs(600);
/// Beyond this many, older questions are evicted, and their answers are refused as late.
const MAX_OPEN_QUESTIONS: usize = 1024;
const MAX_ROUNDS: usize = 4;
/// The name of the question, and of its one field.
const APPROVE: &str = "approve";

/// Asks while the call waits.
pub(super) struct ElicitingApprover {
    pub peer: Peer<RoleServer>,
    pub input_ended: CancellationToken,
}

#[async_trait]
impl Approver for ElicitingApprover {
    async fn approve(&self, request: &ApprovalRequest, _context: &Context) -> Result<Consent> {
        let no_answer = |cause| refused(&format!("got no answer ({cause})"));
        let question = ServerRequest::ElicitRequest(ElicitRequest::new(form(request)?));
        let options = PeerRequestOptions::with_timeout(APPROVAL_TIMEOUT);
        let (peer, given_up) = (self.peer.clone(), self.input_ended.child_token());
        let _on_drop = given_up.clone().drop_guard();
        // In a task of its own, so that the client's dialog is closed even if the call is dropped.
        let asking = tokio::spawn(async move {
            let sent = peer.send_cancellable_request(question, options).await.map_err(no_answer)?;
            let id = sent.id.clone();
            let Some(answer) = given_up.run_until_cancelled(sent.await_response()).await else {
                let _ =
                    peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await;
                return Err(refused("got no answer"));
            };
            let answer = answer.map_err(no_answer)?;
            Ok(matches!(answer, ClientResult::ElicitResult(answer) if is_yes(&answer)).into())
        });
        asking.await.map_err(super::failed)?
    }
}

/// The questions that ended a call, by the state that the client repeats it with.
pub(super) struct Questions(Cache<String, Question>);

#[derive(Clone)]
struct Question {
    tool: String,
    /// The fingerprints that earlier rounds of the call approved, followed by this question's own.
    fingerprints: Vec<Hash>,
    asked: Instant,
    held: Arc<Mutex<Option<Held>>>,
}

/// A call that has run its command, and waits for the answer. Dropping this is a no.
struct Held {
    attempt: Attempt,
    arguments: Value,
    answer: oneshot::Sender<bool>,
}

/// A tool call in progress.
pub(super) struct Attempt {
    pub task: JoinHandle<Result<Output>>,
    pub cancellation: CancellationToken,
    pub round: Arc<Round>,
}

/// How a request goes on.
pub(super) enum Beginning {
    Fresh(Arc<Round>),
    /// It brought the answer for a held call, which now runs on.
    Resumed(Attempt),
}

/// The approver for one attempt at a call. It allows what earlier rounds approved, and saves
/// anything else as the next question. Then it refuses, or for a command waits for the answer.
pub(super) struct Round {
    tool: String,
    approved: Vec<Hash>,
    unapproved: Mutex<Option<Unapproved>>,
    /// Notified when the call waits for an answer.
    pub is_held: Notify,
}

struct Unapproved {
    fingerprint: Hash,
    form: ElicitRequestParams,
    /// For a call that waits: its arguments, and the way to answer it.
    answer: Option<(Value, oneshot::Sender<bool>)>,
}

impl Questions {
    pub fn new() -> Self {
        Self(Cache::new(MAX_OPEN_QUESTIONS))
    }

    /// Fails if `call` is a repeat that brings neither a timely yes nor the answer for a held call.
    /// An answer counts once.
    pub fn begin(&self, call: &CallToolRequestParams) -> Result<Beginning> {
        let mut approved = Vec::new();
        if let Some(state) = &call.request_state {
            let unusable = || refused("the answer is late, used up or for another call");
            let question = (self.0.remove(state).map(|(_, question)| question))
                .filter(|asked| {
                    asked.tool == call.name && asked.asked.elapsed() <= APPROVAL_TIMEOUT
                })
                .ok_or_else(unusable)?;
            let answer = call.input_responses.as_ref().and_then(|answers| answers.get(APPROVE));
            let answer = answer.and_then(|answer| serde_json::from_value(answer.clone()).ok());
            let is_approved = answer.as_ref().is_some_and(is_yes);
            let held = question.held.lock().take();
            if let Some(Held { attempt, arguments, answer }) = held {
                if arguments != Value::Object(call.arguments.clone().unwrap_or_default()) {
                    return Err(unusable());
                }
                // A call that has stopped waiting has a result that says why.
                let _ = answer.send(is_approved);
                return Ok(Beginning::Resumed(attempt));
            }
            if !is_approved {
                return Err(refused("was not approved"));
            }
            approved = question.fingerprints;
        }
        let (tool, unapproved) = (call.name.to_string(), Mutex::default());
        Ok(Beginning::Fresh(Arc::new(Round { tool, approved, unapproved, is_held: Notify::new() })))
    }

    /// The question that `attempt` stopped at, if any.
    pub fn after(&self, attempt: Attempt) -> Result<Option<InputRequiredResult>> {
        let round = attempt.round.clone();
        let Some(Unapproved { fingerprint, form, answer }) = round.unapproved.lock().take() else {
            return Ok(None);
        };
        if round.approved.len() == MAX_ROUNDS {
            return Err(refused("the files kept changing while it was awaited"));
        }
        let state = format!("{:016x}", random_id()?);
        let question = Question {
            tool: round.tool.clone(),
            fingerprints: [&round.approved[..], &[fingerprint]].concat(),
            asked: Instant::now(),
            held: Arc::new(Mutex::new(answer.map(|(arguments, answer)| Held {
                attempt,
                arguments,
                answer,
            }))),
        };
        self.0.insert(state.clone(), question);
        let requests = [(APPROVE.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))];
        Ok(Some(InputRequiredResult::new(Some(requests.into()), Some(state))))
    }

    /// Refuses every held call, and waits until each has discarded its command's changes.
    pub async fn refuse_held(&self) {
        let held: Vec<_> =
            self.0.drain().filter_map(|(_, asked)| asked.held.lock().take()).collect();
        for Held { attempt, answer, .. } in held {
            drop(answer);
            let _ = attempt.task.await;
        }
    }
}

impl Round {
    /// Forgets the question of a call that gave up waiting before it could be put.
    pub fn withdraw_abandoned(&self) {
        self.unapproved.lock().take_if(|question| question.answer.is_some());
    }
}

#[async_trait]
impl Approver for Round {
    async fn approve(&self, request: &ApprovalRequest, _context: &Context) -> Result<Consent> {
        if self.approved.contains(&request.fingerprint) {
            return Ok(Consent::Once);
        }
        let (answer, answered) = oneshot::channel();
        let (fingerprint, answer) = (
            request.fingerprint,
            request.runs_command.then(|| (request.arguments.clone(), answer)),
        );
        *self.unapproved.lock() = Some(Unapproved { fingerprint, form: form(request)?, answer });
        if !request.runs_command {
            return Ok(Consent::Deny);
        }
        self.is_held.notify_one();
        match tokio::time::timeout(APPROVAL_TIMEOUT, answered).await {
            Ok(Ok(is_approved)) => Ok(is_approved.into()),
            _ => Err(refused("got no answer")),
        }
    }
}

/// The form has a field so that a client which accepts empty forms by itself approves nothing.
fn form(request: &ApprovalRequest) -> Result<ElicitRequestParams> {
    let field = json!({"type": "boolean", "title": "Approve"});
    let schema = json!({"type": "object", "properties": {APPROVE: field}, "required": [APPROVE]});
    Ok(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: question::text(request),
        requested_schema: serde_json::from_value(schema).map_err(super::failed)?,
    })
}

fn is_yes(answer: &ElicitResult) -> bool {
    answer.action == ElicitationAction::Accept
        && answer.content.as_ref().is_some_and(|content| content[APPROVE] == true)
}

fn refused(why: &str) -> Error {
    let message = format!("this call needs approval and {why}; nothing changed");
    Error::new(ErrorKind::PermissionDenied, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_yes_is_refused() {
        let questions = Questions::new();
        let Some(long_ago) = Instant::now().checked_sub(APPROVAL_TIMEOUT * 2) else { return };
        let mut call = CallToolRequestParams::new("tool");
        call.request_state = Some("state".to_owned());
        let yes = json!({"action": "accept", "content": {APPROVE: true}});
        call.input_responses = Some([(APPROVE.to_owned(), yes)].into());
        for (asked, counts) in [(Instant::now(), true), (long_ago, false)] {
            let question = Question {
                tool: "tool".to_owned(),
                fingerprints: Vec::new(),
                asked,
                held: Arc::default(),
            };
            questions.0.insert("state".to_owned(), question);
            assert_eq!(questions.begin(&call).is_ok(), counts);
        }
    }
}
