//! Tool calls that wait for a person. Each is a file, so any server can show and decide it.
//!
//! A namespace's questions are kept in a reserved namespace, which is deleted with the last of
//! them, because they show file content that must not outlast a purge.
//!
//! An MCP client cancels a call with a second request, which may reach another server. So a waiting
//! MCP call also keeps a *ticket*, an empty file, and gives up when that file is deleted.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::outcomes::{CallOutcome, Outcomes, Reporter};
use crate::backend::{Context, async_trait};
use crate::model::{Error, ErrorKind, Hash, Result, Scope, Timestamp, random_id};
use crate::server::http::shutdown::ShutdownGuard;
use crate::server::http::wire::{Diff, MAX_FILES};
use crate::server::own_files::{read_json, to_json};
use crate::tools::{ApprovalRequest, Approver, Consent, Toolkit};
use crate::workspace::blocking;
use crate::{Store, Workspace};

const KIND: &str = "approvals:";
const TICKET_PREFIX: &str = "/ticket-";
pub(super) const APPROVAL_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_ARGUMENT_BYTES: usize = 256 << 10;

/// A tool call that waits for a person.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(in crate::server::http) struct Approval {
    /// Names it in a decision.
    id: String,
    /// Leads to its outcome. Unlike `id`, it differs when the same call is sent again.
    #[serde(default)]
    outcome_id: String,
    /// Where the call was made.
    namespace: String,
    /// The tool's name.
    tool: String,
    /// The model's arguments; if they are very long, a text that starts with them.
    arguments: Value,
    /// Why it needs approval.
    reasons: Vec<String>,
    /// Who made the call.
    actor: Option<String>,
    /// The turn that the call belongs to.
    turn: Option<String>,
    /// When it was asked.
    created: Timestamp,
    /// When the call is refused for lack of an answer.
    expires: Timestamp,
    /// What the call would change. It has no files if that cannot be known beforehand.
    #[schemars(with = "Diff")]
    diff: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    approved: Option<bool>,
}

#[derive(Clone)]
pub(in crate::server::http) struct Approvals {
    store: Store,
    /// It also keeps a stopping server waiting for the tasks that hold this.
    pub outcomes: Outcomes,
}

impl Approvals {
    pub fn new(store: Store, running: ShutdownGuard) -> Self {
        Self { outcomes: Outcomes::new(store.clone(), running), store }
    }

    /// Makes one request's call ask here, and report its outcome. With a `call_key`,
    /// [`cancel`](Self::cancel) on any server ends the wait.
    pub fn attach(&self, toolkit: Toolkit, namespace: &str, call_key: Option<Hash>) -> Toolkit {
        let approver = NamespaceApprover { call_key, ..self.queue(namespace) };
        toolkit.middleware(approver.reporter.clone()).approver(Arc::new(approver))
    }

    /// Once this returns, no approval lets the waiting call `call_key` go ahead.
    pub async fn cancel(&self, namespace: &str, call_key: Hash) -> Result<()> {
        let (files, prefix) = (self.queue(namespace).files, format!("{TICKET_PREFIX}{call_key}"));
        for ticket in files.list("/").await?.iter().filter(|file| file.path.starts_with(&prefix)) {
            match files.delete(&ticket.path).await {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Oldest first.
    pub async fn in_scope(&self, scope: &Scope) -> Result<Vec<Approval>> {
        let mut all = Vec::new();
        for namespace in self.store.reserved_names(KIND, scope.prefix()).await? {
            if scope.covers(&namespace) {
                all.extend(self.pending(&namespace).await?);
            }
        }
        all.sort_by_key(|approval| approval.created);
        Ok(all)
    }

    pub async fn pending(&self, namespace: &str) -> Result<Vec<Approval>> {
        let (queue, mut pending) = (self.queue(namespace), Vec::new());
        for file in queue.files.list("/").await? {
            if file.path.starts_with(TICKET_PREFIX) {
                // Only a server that was killed leaves a ticket this old.
                if file.modified.plus(APPROVAL_TIMEOUT) < self.store.now() {
                    queue.withdraw(&file.path).await;
                }
                continue;
            }
            match read(&queue.files, &file.path).await? {
                Some(approval) => pending.extend(approval.approved.is_none().then_some(approval)),
                // Its server ended without withdrawing it.
                None => queue.withdraw(&file.path).await,
            }
        }
        pending.sort_by_key(|approval| approval.created);
        Ok(pending)
    }

    pub async fn decide(&self, namespace: &str, id: &str, approved: bool) -> Result<()> {
        let (files, path) = (self.queue(namespace).files.transaction().await?, format!("/{id}"));
        let is_id = id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let found = if is_id { read(&files, &path).await? } else { None };
        let Some(approval) = found.filter(|approval| approval.approved.is_none()) else {
            let message = "no call waits under that id; it was decided, withdrawn or timed out";
            return Err(Error::new(ErrorKind::NotFound, message));
        };
        files.write(&path, to_json(&Approval { approved: Some(approved), ..approval })?).await?;
        files.commit().await.map(drop)
    }

    /// Refuses every waiting call. Used after a purge, since their diffs may show the erased
    /// content.
    pub async fn refuse_all(&self, namespace: &str) -> Result<()> {
        for approval in self.pending(namespace).await? {
            match self.decide(namespace, &approval.id, false).await {
                Err(error) if error.is_storage_failure() => return Err(error),
                // It may have been decided or withdrawn meanwhile.
                _ => {}
            }
        }
        Ok(())
    }

    fn queue(&self, namespace: &str) -> NamespaceApprover {
        let files = self.store.reserved(&format!("{KIND}{namespace}"));
        let reporter = Reporter::new(self.outcomes.clone(), namespace);
        NamespaceApprover { files, namespace: namespace.to_owned(), call_key: None, reporter }
    }
}

/// `arguments`, or if they are very long, a text that starts with them.
pub(super) fn shortened(arguments: Value) -> Value {
    let text = arguments.to_string();
    if text.len() <= MAX_ARGUMENT_BYTES {
        return arguments;
    }
    let start = &text[..text.floor_char_boundary(MAX_ARGUMENT_BYTES)];
    format!("{start}… ({} bytes in all)", text.len()).into()
}

/// `None` if it is missing or has expired.
async fn read(files: &Workspace, path: &str) -> Result<Option<Approval>> {
    let approval: Option<Approval> = read_json(files, path).await?;
    Ok(approval.filter(|approval| approval.expires > files.store().now()))
}

/// One namespace's questions.
#[derive(Clone)]
struct NamespaceApprover {
    files: Workspace,
    namespace: String,
    call_key: Option<Hash>,
    reporter: Reporter,
}

#[async_trait]
impl Approver for NamespaceApprover {
    async fn approve(&self, request: &ApprovalRequest, context: &Context) -> Result<Consent> {
        self.reporter.ended(CallOutcome::AskedAgain).await;
        let (queue, request, context) = (self.clone(), request.clone(), context.clone());
        let approval = blocking(move || queue.question(request, &context)).await?;
        // In a task of its own, so that the question is withdrawn even if the call is dropped.
        let (queue, given_up) = (self.clone(), CancellationToken::new());
        let _on_drop = given_up.clone().drop_guard();
        let waiting = tokio::spawn(async move {
            let path = format!("/{}", approval.id);
            let ticket = queue.take_ticket().await?;
            let answer = queue.ask(&path, &approval, ticket.as_deref(), &given_up).await;
            queue.withdraw(&path).await;
            if let Some(ticket) = &ticket {
                queue.withdraw(ticket).await;
            }
            let (outcome_id, is_approved) = answer?;
            queue.reporter.decided(outcome_id, is_approved).await;
            if given_up.is_cancelled() {
                queue.reporter.ended(CallOutcome::Interrupted).await;
            }
            Ok(Consent::from(is_approved))
        });
        waiting.await.map_err(|_| Error::new(ErrorKind::Cancelled, "the server is stopping"))?
    }
}

impl NamespaceApprover {
    fn question(&self, request: ApprovalRequest, context: &Context) -> Result<Approval> {
        let ApprovalRequest { tool, arguments, reasons, diff, fingerprint, .. } = request;
        let (actor, turn) = (context.actor().map(Into::into), context.turn().map(Into::into));
        // The same call finds its question again after a restart.
        let id = Hash::of(&to_json(&(&tool, fingerprint, &actor))?).to_string().split_off(32);
        let arguments = shortened(arguments);
        let diff = serde_json::json!(Diff::new(&diff, MAX_FILES));
        let (namespace, created) = (self.namespace.clone(), self.files.store().now());
        let (expires, approved) = (created.plus(APPROVAL_TIMEOUT), None);
        Ok(Approval {
            id,
            outcome_id: Outcomes::new_id(created)?,
            namespace,
            tool,
            arguments,
            reasons,
            actor,
            turn,
            created,
            expires,
            diff,
            approved,
        })
    }

    /// Creates the call's ticket and gives its path, if the call has a key.
    async fn take_ticket(&self) -> Result<Option<String>> {
        let Some(key) = self.call_key else { return Ok(None) };
        // Clients that send no session id can have the same key.
        let path = format!("{TICKET_PREFIX}{key}-{:016x}", random_id()?);
        self.files.write(&path, "").await?;
        Ok(Some(path))
    }

    /// Puts the question at `path` and waits for the answer. Identical calls share the question,
    /// and the answer goes to the one that deletes the file; the others then ask again. The
    /// answer comes with the outcome id of the question that was decided.
    async fn ask(
        &self,
        path: &str,
        own: &Approval,
        ticket: Option<&str>,
        given_up: &CancellationToken,
    ) -> Result<(String, bool)> {
        while !given_up.is_cancelled() && own.expires > self.files.store().now() {
            let change = self.files.subscribe().await?;
            let files = self.files.transaction().await?;
            if let Some(ticket) = ticket
                && !files.exists(ticket).await?
            {
                let message = "the call was cancelled; nothing changed";
                return Err(Error::new(ErrorKind::Cancelled, message));
            }
            let answer = match read(&files, path).await? {
                None => files.write(path, to_json(own)?).await.map(|_| None)?,
                Some(Approval { outcome_id, approved: Some(answer), .. }) => {
                    files.delete(path).await.map(|_| Some((outcome_id, answer)))?
                }
                Some(_) => {
                    drop(files);
                    let notice = tokio::time::timeout(
                        own.expires.since(self.files.store().now()),
                        change.notice(),
                    );
                    given_up.run_until_cancelled(notice).await;
                    continue;
                }
            };
            match (files.commit().await, answer) {
                (Ok(_), Some(answer)) => return Ok(answer),
                (Err(error), _) if error.kind() != ErrorKind::Conflict => return Err(error),
                _ => {}
            }
        }
        let message = "this call needs approval and got no answer in time; nothing changed";
        Err(Error::new(ErrorKind::PermissionDenied, message))
    }

    /// Failures are ignored, since a file that stays behind expires.
    async fn withdraw(&self, path: &str) {
        let _ = self.files.delete(path).await;
        let _ = self.files.delete_if_empty().await;
    }
}
