//! Applies policy and approval to the changes of one call.
//!
//! The rules run inside the commit. Waiting for a person there would block the namespace, so a
//! change that needs approval is stopped, shown to the approver, and then made again. It passes
//! only if it comes out exactly as it was shown.
//!
//! ```text
//! guarded ── tool ── commit ── judge: needs approval, so the commit fails
//!    ├─ appeal ── approver: sees the diff, says yes; its fingerprint is kept
//!    └────── tool ── commit ── judge: same fingerprint, so the commit goes ahead
//! ```

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::gate::{denied, failed_closed, refused_by_user};
use super::{
    ActorReads, ApprovalRequest, Approver, Consent, EffectivePolicy, Gate, Guardrail, Permission,
    PermissionRequest, Verdict,
};
use crate::Proposal;
use crate::backend::{Command, Context, Mount};
use crate::model::{Error, ErrorKind, FilePath, Hash, Result, quoted};
use crate::tools::exec::rules;
use crate::workspace::blocking;

/// How often one call is shown to the approver while other writers keep changing its effect.
const MAX_REQUESTS: usize = 3;

pub(in crate::tools) struct Review {
    pub tool: String,
    /// Kept only if approval may be needed.
    pub arguments: Value,
    pub policy: EffectivePolicy,
    pub mounts: Arc<Vec<Mount>>,
    pub guardrails: Arc<Vec<Guardrail>>,
    /// Set if any tool of the toolset needs a read before a write.
    pub reader: Option<ActorReads>,
    pub approver: Option<Arc<dyn Approver>>,
    /// Set if the toolset has permissions that are not bypassed.
    pub gate: Option<Gate>,
    pub state: Mutex<ReviewState>,
}

#[derive(Default)]
pub(in crate::tools) struct ReviewState {
    /// The call as a whole was approved, before its changes were known.
    pub(super) call_approved: bool,
    /// What the gate wants from the next question.
    pub(super) permission: Option<PermissionRequest>,
    /// The call has started a command, or is about to.
    pub(super) runs_command: bool,
    approved: HashSet<Hash>,
    waiting: Option<(Proposal, Vec<String>)>,
    passed: Option<Proposal>,
}

impl Review {
    /// Runs `attempt`, whose changes must go through the context that it is given, and runs it
    /// again once a change that needs approval has it. `writes_whole` says that the model supplied
    /// all of any content that is written.
    pub async fn guarded<T, F: Future<Output = Result<T>>>(
        self: &Arc<Self>,
        context: &Context,
        writes_whole: bool,
        mut attempt: impl FnMut(Context) -> F,
    ) -> Result<T> {
        if !self.policy.guarded && self.mounts.is_empty() && self.reader.is_none() {
            return attempt(context.clone()).await;
        }
        let guarded = self.guarding(context);
        loop {
            let outcome = attempt(guarded.clone()).await;
            // A command asks for its own approvals, since it must not run a second time.
            let runs_command = self.state.lock().runs_command;
            if runs_command || !guarded.appeal().await? {
                return outcome.inspect(|_| self.note_written(writes_whole));
            }
            self.state.lock().passed = None;
        }
    }

    /// `context`, for changes that this review must pass.
    pub(super) fn guarding(self: &Arc<Self>, context: &Context) -> Context {
        let (judge, appeal, asker) = (self.clone(), self.clone(), context.clone());
        context.guarded(
            Arc::new(move |proposal| judge.judge(proposal)),
            Arc::new(move || Box::pin(appeal.clone().appeal(asker.clone()))),
        )
    }

    /// Counts the change that passed last, and was then committed, as read.
    pub(super) fn note_written(&self, writes_whole: bool) {
        let passed = self.state.lock().passed.take();
        if let Some((reader, passed)) = self.reader.as_ref().zip(passed) {
            reader.wrote(&passed, writes_whole);
        }
    }

    /// Lets the changes with these fingerprints pass without a question.
    #[cfg(feature = "cli")]
    pub fn accept(&self, approved: &[Hash]) {
        self.state.lock().approved.extend(approved.iter().copied());
    }

    /// Gets approval for the change that is waiting for it; false if none is.
    async fn appeal(self: Arc<Self>, context: Context) -> Result<bool> {
        let Some((proposal, reasons)) = self.state.lock().waiting.take() else { return Ok(false) };
        if self.state.lock().approved.len() >= MAX_REQUESTS {
            let message =
                "nothing changed, because the files kept changing while approval was awaited";
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        let approved = self.ask(Some(proposal), reasons, &context).await?;
        self.state.lock().approved.insert(approved);
        Ok(true)
    }

    /// Gets the tool's own approval up front, for a call whose effect cannot be shown beforehand.
    pub async fn approve_call(&self, context: &Context) -> Result<()> {
        if self.policy.needs_approval && !self.state.lock().call_approved {
            self.ask(None, vec![self.own_reason()], context).await?;
            self.state.lock().call_approved = true;
        }
        Ok(())
    }

    fn own_reason(&self) -> String {
        format!("every call of {} needs approval", self.tool)
    }

    fn judge(&self, proposal: &Proposal) -> Result<()> {
        Mount::check(&self.mounts, proposal)?;
        let lacking = self.gate.as_ref().map(|gate| gate.check_changes(proposal)).transpose()?;
        let permission = lacking.into_iter().flatten().next();
        if let Some(reader) = self.reader.as_ref().filter(|_| self.policy.require_read_before_write)
        {
            reader.check(proposal)?;
        }
        let mut reasons = Vec::from_iter(permission.as_ref().map(PermissionRequest::reason));
        for guardrail in self.guardrails.iter() {
            match guardrail.judge(proposal)? {
                Verdict::Allow => {}
                Verdict::Ask(reason) => reasons.push(reason),
                Verdict::Refuse(reason) => {
                    return Err(denied(format!(
                        "refused by the guardrail {}: {reason}",
                        quoted(guardrail.name())
                    )));
                }
            }
        }
        let mut state = self.state.lock();
        reasons.extend(
            (self.policy.needs_approval && !state.call_approved).then(|| self.own_reason()),
        );
        if reasons.is_empty() || state.approved.contains(&proposal.fingerprint()?) {
            state.passed = Some(proposal.clone());
            return Ok(());
        }
        state.permission = permission;
        state.waiting = Some((proposal.clone(), reasons));
        Err(denied("this change needs approval".to_owned()))
    }

    /// Returns the fingerprint of what was approved.
    pub(super) async fn ask(
        &self,
        proposal: Option<Proposal>,
        reasons: Vec<String>,
        context: &Context,
    ) -> Result<Hash> {
        let why = reasons.join("; ");
        let permission = self.state.lock().permission.take().or_else(|| {
            let is_own = self.gate.is_some() && reasons == [self.own_reason()];
            is_own.then(|| PermissionRequest::new(Permission::Tool, &self.tool, &self.tool))
        });
        let may_ask = self.approver.is_some() && self.gate.as_ref().is_some_and(Gate::may_ask);
        if let Some(permission) = permission.as_ref().filter(|_| !may_ask) {
            return Err(failed_closed(&permission.subject));
        }
        let approver = self.approver.as_ref().ok_or_else(|| {
            denied(format!(
                "this call needs approval ({why}) and there is nobody to ask; nothing changed"
            ))
        })?;
        let (tool, arguments) = (self.tool.clone(), self.arguments.clone());
        let runs_command = self.state.lock().runs_command;
        let request = blocking(move || {
            let (changes, diff, fingerprint) = match proposal {
                Some(proposal) => (
                    proposal.changes().to_vec(),
                    proposal.first_diffs(usize::MAX)?,
                    proposal.fingerprint()?,
                ),
                None => (
                    Vec::new(),
                    Vec::new(),
                    Hash::of(format!("{tool} {arguments} {permission:?}").as_bytes()),
                ),
            };
            Ok(ApprovalRequest {
                tool,
                arguments,
                reasons,
                changes,
                diff,
                permission,
                fingerprint,
                runs_command,
            })
        })
        .await?;
        let consent = context.until_cancelled(approver.approve(&request, context)).await?;
        match (consent, request.permission.zip(self.gate.as_ref())) {
            (Consent::Deny, Some((asked, _))) => return Err(refused_by_user(&asked.subject)),
            (Consent::Deny, None) => {
                return Err(denied(format!(
                    "this call needs approval ({why}) and was not approved; nothing changed"
                )));
            }
            (Consent::Always, Some((asked, gate))) => {
                gate.permissions.save(asked.permission, asked.suggested_pattern).await?;
            }
            (Consent::Once | Consent::Always, _) => {}
        }
        Ok(request.fingerprint)
    }
}

/// The permission checks that come before any change is computed.
impl Review {
    /// Applies the `tool` rules: one refuses the call, or stands for the tool's own approval.
    pub fn permit_tool(&self) -> Result<()> {
        let Some(gate) = &self.gate else { return Ok(()) };
        let (allow, deny) = gate.permissions.rules(Permission::Tool);
        if deny.contains(&self.tool) {
            return Err(refused_by_user(&self.tool));
        }
        self.state.lock().call_approved |= allow.contains(&self.tool);
        Ok(())
    }

    /// Lets `command` run, or not.
    pub async fn permit(&self, command: &Command, context: &Context) -> Result<()> {
        let Some(gate) = &self.gate else { return Ok(()) };
        let ((allow, deny), what) =
            (gate.permissions.rules(Permission::Bash), rules::shown(command));
        match rules::ruling(command, &allow, &deny) {
            Some(true) => Ok(()),
            Some(false) => Err(refused_by_user(&what)),
            None if gate.permissions.runs_any_command => Ok(()),
            None => {
                let suggested = rules::suggestion(command);
                self.request(PermissionRequest::new(Permission::Bash, &what, &suggested), context)
                    .await
            }
        }
    }

    /// Lets the call read or list the resolved `path`, or not.
    pub(super) async fn permit_path(
        &self,
        permission: Permission,
        path: &FilePath,
        context: &Context,
    ) -> Result<()> {
        let Some(gate) = &self.gate else { return Ok(()) };
        if let Some(request) = gate.check(permission, path)? {
            self.request(request, context).await?;
            gate.grant(permission, path);
        }
        Ok(())
    }

    /// Refuses a write that nobody could allow, even one of the bytes that the file already holds.
    /// That one changes nothing, so no guard sees it, yet its success would confirm a guess.
    pub(super) fn check_write(&self, path: &FilePath) -> Result<()> {
        let Some(gate) = &self.gate else { return Ok(()) };
        match gate.check(Permission::WriteFile, path)? {
            Some(_) if !gate.may_ask() || self.approver.is_none() => {
                Err(failed_closed(path.as_str()))
            }
            _ => Ok(()),
        }
    }

    async fn request(&self, request: PermissionRequest, context: &Context) -> Result<()> {
        let reasons = vec![request.reason()];
        self.state.lock().permission = Some(request);
        self.ask(None, reasons, context).await.map(drop)
    }
}
