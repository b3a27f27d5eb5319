//! Approval by elicitation.
//!
//! Up to protocol 2025-11-25 the server puts its question while the call waits. From 2026-07-28 it
//! ends the call with the question, and the client repeats the call with the answer.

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
use serde_json::json;

use super::question;
use crate::backend::{CancellationToken, async_trait};
use crate::model::{Error, ErrorKind, Hash, Result, random_id};
use crate::tools::{ApprovalRequest, Approver, Consent, Context};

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
}

/// The approver for one attempt at a call. It allows what earlier rounds approved, and refuses
/// anything else after saving it as the next question.
pub(super) struct Round {
    tool: String,
    approved: Vec<Hash>,
    unapproved: Mutex<Option<(Hash, ElicitRequestParams)>>,
}

impl Questions {
    pub fn new() -> Self {
        Self(Cache::new(MAX_OPEN_QUESTIONS))
    }

    /// Fails if `call` is a repeat that does not bring a timely yes. An answer counts once.
    pub fn begin(&self, call: &CallToolRequestParams) -> Result<Arc<Round>> {
        let mut approved = Vec::new();
        if let Some(state) = &call.request_state {
            let question = (self.0.remove(state).map(|(_, question)| question))
                .filter(|asked| {
                    asked.tool == call.name && asked.asked.elapsed() <= APPROVAL_TIMEOUT
                })
                .ok_or_else(|| refused("the answer is late, used up or for another call"))?;
            let answer = call.input_responses.as_ref().and_then(|answers| answers.get(APPROVE));
            let answer = answer.and_then(|answer| serde_json::from_value(answer.clone()).ok());
            if !answer.as_ref().is_some_and(is_yes) {
                return Err(refused("was not approved"));
            }
            approved = question.fingerprints;
        }
        Ok(Arc::new(Round { tool: call.name.to_string(), approved, unapproved: Mutex::default() }))
    }

    /// The question that `round` stopped at, if any.
    pub fn after(&self, round: &Round) -> Result<Option<InputRequiredResult>> {
        let Some((fingerprint, form)) = round.unapproved.lock().take() else { return Ok(None) };
        if round.approved.len() == MAX_ROUNDS {
            return Err(refused("the files kept changing while it was awaited"));
        }
        let state = format!("{:016x}", random_id()?);
        let fingerprints = [&round.approved[..], &[fingerprint]].concat();
        let question = Question { tool: round.tool.clone(), fingerprints, asked: Instant::now() };
        self.0.insert(state.clone(), question);
        let requests = [(APPROVE.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))];
        Ok(Some(InputRequiredResult::new(Some(requests.into()), Some(state))))
    }
}

#[async_trait]
impl Approver for Round {
    async fn approve(&self, request: &ApprovalRequest, _context: &Context) -> Result<Consent> {
        let is_approved = self.approved.contains(&request.fingerprint);
        if !is_approved {
            *self.unapproved.lock() = Some((request.fingerprint, form(request)?));
        }
        Ok(is_approved.into())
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
            let question = Question { tool: "tool".to_owned(), fingerprints: Vec::new(), asked };
            questions.0.insert("state".to_owned(), question);
            assert_eq!(questions.begin(&call).is_ok(), counts);
        }
    }
}
