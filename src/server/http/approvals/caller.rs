//! Puts a call's question to the client that sent it, as the call's answer.
//!
//! The client sends the call again with the question's id. The id is the fingerprint of the change,
//! so the server keeps nothing, and a change that has become another is asked about again.
//!
//! A command must not run twice. So a call that has run one is *held* under a random id, and the
//! second request only takes it up where it stopped.

use std::collections::HashMap;
use std::sync::Arc;

use axum::response::Response;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::queue::{APPROVAL_TIMEOUT, shortened};
use crate::backend::{Context, async_trait};
use crate::model::limits::Limit;
use crate::model::{Error, ErrorKind, Hash, Result, random_id};
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::wire::Question;
use crate::tools::{ApprovalRequest, Approver, Consent};
use crate::workspace::blocking;

const HELD_PREFIX: &str = "held-";
const APPROVED: Limit = Limit::count("`approved`", 16, "ids");

/// What a request says to the questions that it got before.
#[derive(Clone)]
pub(in crate::server::http) struct Answers {
    approved: Vec<String>,
    refused: Option<String>,
    asked: mpsc::UnboundedSender<Asked>,
}

/// Where the questions of one request arrive.
pub(in crate::server::http) struct Questions {
    asked: mpsc::UnboundedReceiver<Asked>,
    /// The held call that the request takes up, and whether it is approved.
    resumes: Option<(String, bool)>,
}

struct Asked {
    question: Question,
    answer: oneshot::Sender<bool>,
}

impl Answers {
    /// `approved` has ids separated by commas, the newest last.
    pub fn new(approved: Option<&str>, refused: Option<&str>) -> Result<(Self, Questions)> {
        let approved = approved.unwrap_or_default().split_terminator(',');
        let approved: Vec<_> = approved.map(str::to_owned).collect();
        APPROVED.check(approved.len())?;
        let refused = refused.map(str::to_owned);
        let newest = refused.clone().map(|id| (id, false));
        let newest = newest.or_else(|| approved.last().map(|id| (id.clone(), true)));
        let resumes = newest.filter(|(id, _)| id.starts_with(HELD_PREFIX));
        let (sender, asked) = mpsc::unbounded_channel();
        Ok((Self { approved, refused, asked: sender }, Questions { asked, resumes }))
    }
}

pub(in crate::server::http) struct CallerApprover {
    pub answers: Answers,
    pub may_approve: bool,
}

impl CallerApprover {
    /// The changes that need no question.
    pub fn fingerprints(&self) -> Vec<Hash> {
        let approved = self.answers.approved.iter().filter(|_| self.may_approve);
        approved.filter_map(|id| serde_json::from_value(json!(id)).ok()).collect()
    }

    async fn ask(&self, request: &ApprovalRequest) -> Result<bool> {
        let mut id = request.fingerprint.to_string();
        if self.answers.refused.as_ref() == Some(&id) {
            return Ok(false);
        }
        if self.answers.approved.contains(&id) {
            return Ok(true);
        }
        if request.runs_command {
            id = format!("{HELD_PREFIX}{:016x}{:016x}", random_id()?, random_id()?);
        }
        let ApprovalRequest { tool, arguments, reasons, diff, .. } = request.clone();
        let question = move || Ok(Question::new(id, tool, shortened(arguments), reasons, &diff));
        let (question, (answer, answered)) = (blocking(question).await?, oneshot::channel());
        // If nobody takes the question, `answer` is dropped with it, which counts as a no.
        let _ = self.answers.asked.send(Asked { question, answer });
        Ok(answered.await.unwrap_or(false))
    }
}

#[async_trait]
impl Approver for CallerApprover {
    async fn approve(&self, request: &ApprovalRequest, _: &Context) -> Result<Consent> {
        let is_approved = self.ask(request).await?;
        if is_approved && !self.may_approve {
            let message = "the server has rules on approval, and this token lacks the right \
                           `approve`; nothing changed";
            return Err(Error::new(ErrorKind::PermissionDenied, message));
        }
        Ok(is_approved.into())
    }
}

/// Whose call it is: a namespace, and a token's digest.
type Owner = (String, Hash);

struct Held {
    owner: Owner,
    work: BoxFuture<'static, Answer>,
    asked: mpsc::UnboundedReceiver<Asked>,
    answer: oneshot::Sender<bool>,
}

/// The calls that have run a command, and wait for their caller's answer. Each keeps its place
/// among the requests in flight, which limits how many there are.
pub(in crate::server::http) struct HeldCalls {
    calls: Arc<Mutex<HashMap<String, Held>>>,
    stopping: CancellationToken,
}

impl HeldCalls {
    pub fn new(stopping: CancellationToken) -> Self {
        Self { calls: Arc::default(), stopping }
    }

    /// Does `work`, or goes on with the held call that the request answers, until it ends or asks.
    pub async fn run(
        &self,
        owner: Owner,
        mut work: BoxFuture<'static, Answer>,
        Questions { mut asked, resumes }: Questions,
    ) -> Answer<Response> {
        if let Some((id, is_approved)) = resumes {
            let held = self.take(&id, &owner)?;
            let _ = held.answer.send(is_approved);
            (work, asked) = (held.work, held.asked);
        }
        let Asked { question, answer } = tokio::select! {
            biased;
            answer = &mut work => return answer,
            Some(asked) = asked.recv() => asked,
        };
        if question.id.starts_with(HELD_PREFIX) {
            self.hold(question.id.clone(), Held { owner, work, asked, answer });
        }
        Err(Failure::needs_approval(question))
    }

    /// Gives up the calls in the namespaces that `is_erased` picks.
    pub fn drop_all(&self, is_erased: impl Fn(&str) -> bool) {
        self.calls.lock().retain(|_, held| !is_erased(&held.owner.0));
    }

    fn take(&self, id: &str, owner: &Owner) -> Result<Held> {
        let mut calls = self.calls.lock();
        let is_own = calls.get(id).is_some_and(|held| held.owner == *owner);
        is_own.then(|| calls.remove(id)).flatten().ok_or_else(|| {
            let message = "this server holds no call under that id; it was answered or timed out";
            Error::new(ErrorKind::NotFound, message)
                .with_hint("answer within 10 minutes, at the server that asked")
        })
    }

    fn hold(&self, id: String, held: Held) {
        self.calls.lock().insert(id.clone(), held);
        let (calls, stopping) = (self.calls.clone(), self.stopping.clone());
        tokio::spawn(async move {
            stopping.run_until_cancelled(tokio::time::sleep(APPROVAL_TIMEOUT)).await;
            calls.lock().remove(&id);
        });
    }
}
