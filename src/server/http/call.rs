//! A request that has been authenticated and admitted, as its handler sees it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::request::Parts;
use bytes::Bytes;
use headers::{Header, HeaderMapExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::admission::{MemoryPermit, RequestPermit};
use super::app::App;
use super::approvals::{Answers, Questions};
use super::body;
use super::failure::{Answer, Failure};
use super::policy::Policy;
use super::wire::{Diff, Nothing, Record, Step};
use crate::Workspace;
use crate::backend::Context;
use crate::model::{FileInfo, Hash, Scope, quoted};
use crate::server::audit::Trail;
use crate::server::tokens::{Grant, Right};
use crate::workspace::{Outcome, Preconditions, blocking};

pub(super) const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
/// Only a request that lasts longer has its token checked again, since that costs reads of the store.
pub(super) const TOKEN_TRUSTED_FOR: Duration = Duration::from_millis(250);
const MAX_KEY_BYTES: usize = 128;
/// Longer JSON is parsed on a blocking thread, so that it holds up no other request.
const MAX_INLINE_PARSE_BYTES: usize = 256 << 10;

/// The parameters that many routes share.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Common {
    /// A record number or a checkpoint to read from.
    at: Option<String>,
    /// Who makes the change. By default, the token's name.
    actor: Option<String>,
    /// The conversation turn that the change belongs to.
    turn: Option<String>,
    /// Why the change is made. For `begin-turn`, the turn's prompt.
    message: Option<String>,
    /// Return what would happen, and commit nothing.
    #[serde(default)]
    dry_run: bool,
    /// With `dry_run`, also return the changed lines.
    #[serde(default)]
    diff: bool,
    /// Go ahead only if the namespace's newest record has this number.
    if_head: Option<u64>,
    /// Go ahead only if the change is still the one whose dry run gave this `change_id`.
    if_change: Option<Hash>,
    /// A `Policy` as JSON: rules beside the server's own. On a route that calls no tool, it also
    /// marks the request as the model's, so that the server's rules for tools bind it.
    policy: Option<String>,
    /// Who is asked if the call needs approval: `reviewer`, the default, or `caller`.
    ask: Option<Asked>,
    /// The ids of the call's questions that are approved, oldest first and separated by commas.
    approved: Option<String>,
    /// The id of the call's last question, if it is refused.
    refused: Option<String>,
    /// The end of a signed link, which takes the place of a token.
    #[serde(rename = "signature")]
    _signature: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Asked {
    Reviewer,
    Caller,
}

/// What a route takes from a request, apart from its body.
pub(super) struct Inputs<'a> {
    pub operation: &'static str,
    /// Which of the [`Common`] parameters it takes.
    pub common: &'a [&'static str],
    /// Whether it has parameters of its own. If not, any other parameter is refused.
    pub has_query: bool,
    pub headers: &'static [&'static str],
}

pub(super) struct Call {
    pub app: Arc<App>,
    pub grant: Grant,
    /// The token's stored form.
    pub digest: Hash,
    pub trail: Trail,
    pub request: Parts,
    /// The last parameter in the route's path, after the namespace.
    pub item: String,
    pub preconditions: Arc<Preconditions>,
    namespace: Option<String>,
    common: Common,
    /// The route's own parameters.
    pub query: String,
    /// The route's name.
    pub operation: &'static str,
    /// With the hash of its text.
    pub policy: Option<(Hash, Policy)>,
    pub answers: Answers,
    /// Kept under a policy, to be shown to an approver.
    pub json_body: OnceLock<Bytes>,
    pub permit: Arc<RequestPermit>,
}

impl Call {
    pub fn new(
        app: Arc<App>,
        inputs: &Inputs<'_>,
        (digest, grant): (Hash, Grant),
        request: Parts,
        (namespace, item): (Option<String>, String),
        permit: &Arc<RequestPermit>,
    ) -> Answer<(Self, Questions)> {
        let given = request.uri.query().unwrap_or_default();
        if percent_encoding::percent_decode_str(given).decode_utf8().is_err() {
            return Err(Failure::invalid("the query is not UTF-8"));
        }
        let has_policy = form_urlencoded::parse(given.as_bytes()).any(|(name, _)| name == "policy");
        if has_policy && !inputs.common.contains(&"policy") {
            let message =
                format!("a policy cannot govern {}; call it without one", inputs.operation);
            return Err(Failure::invalid(message));
        }
        let part = |is_common: bool| {
            let pairs = form_urlencoded::parse(given.as_bytes());
            let pairs = pairs.filter(|(name, _)| inputs.common.contains(&&**name) == is_common);
            form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
        };
        let (common, query): (Common, _) = (parse_query(&part(true))?, part(false));
        if !inputs.has_query {
            parse_query::<Nothing>(&query)?;
        }
        if common.diff && !common.dry_run {
            return Err(Failure::invalid("diff needs dry_run; nothing changed"));
        }
        // A policy can ask for approval, and the question then holds the diff.
        if common.diff || has_policy {
            check_right(&grant, Right::Read)?;
        }
        let trail: Trail = request.extensions.get().cloned().unwrap_or_default();
        trail.note(|entry| {
            entry.actor = common.actor.clone().or(grant.name.clone());
            entry.dry_run = common.dry_run;
        });
        if grant.fixed_actor().zip(common.actor.as_deref()).is_some_and(|(own, given)| own != given)
        {
            let kind = if grant.agent { "an agent's token" } else { "this token" };
            return Err(Failure::forbidden(format!("{kind} acts only under its own name")));
        }
        common.check_model_parameters(&grant, inputs)?;
        let read_policy =
            |text: &str| Policy::parse(text).map(|it| (Hash::of(text.as_bytes()), it));
        let policy = common.policy.as_deref().map(read_policy).transpose()?;
        let (answers, questions) =
            Answers::new(common.approved.as_deref(), common.refused.as_deref())?;
        let permit = permit.clone();
        let preconditions = Arc::default();
        let mut call = Self {
            app,
            grant,
            digest,
            trail,
            request,
            item,
            preconditions,
            namespace,
            common,
            query,
            operation: inputs.operation,
            policy,
            answers,
            json_body: OnceLock::new(),
            permit,
        };
        if inputs.headers.contains(&IDEMPOTENCY_KEY) {
            call.set_preconditions()?;
        }
        call.trail.note(|entry| entry.preconditions = Some(call.preconditions.clone()));
        Ok((call, questions))
    }

    /// Makes the preconditions that the request's key and query ask for.
    fn set_preconditions(&mut self) -> Answer<()> {
        let key = self.header(IDEMPOTENCY_KEY)?;
        let is_key = |key: &str| {
            (1..=MAX_KEY_BYTES).contains(&key.len()) && key.bytes().all(|b| b.is_ascii_graphic())
        };
        if !key.is_none_or(is_key) {
            let message = "an idempotency key is 1 to 128 visible ASCII characters";
            return Err(Failure::invalid(message));
        }
        let preconditions =
            Preconditions::new(key.filter(|_| !self.common.dry_run), self.common.if_head);
        let Parts { method, uri, .. } = &self.request;
        let query = uri.query().unwrap_or_default();
        let name = self.grant.name.as_deref().unwrap_or_default();
        preconditions.describe(format!("{method} {}?{query} {name}\0", uri.path()).as_bytes());
        self.preconditions = Arc::new(preconditions);
        Ok(())
    }

    pub fn header(&self, name: &str) -> Answer<Option<&str>> {
        let value = self.request.headers.get(name).map(|value| value.to_str());
        value.transpose().map_err(|_| Failure::invalid(format!("the header {name} is not ASCII")))
    }

    pub fn typed_header<H: Header>(&self) -> Answer<Option<H>> {
        let malformed = |_| Failure::invalid(format!("the header {} is malformed", H::name()));
        self.request.headers.typed_try_get().map_err(malformed)
    }

    pub fn query<Q: DeserializeOwned>(&self) -> Answer<Q> {
        parse_query(&self.query)
    }

    /// Keep the permits for as long as the body, or what is parsed from it, is in memory.
    pub async fn read_body(&self, body: Body) -> Answer<(Bytes, Vec<MemoryPermit>)> {
        let start = Instant::now();
        let read = body::read_json(body, self.app.settings.client_timeout, &self.permit).await?;
        // A client can take hours over a body, and its token may end meanwhile.
        if start.elapsed() > TOKEN_TRUSTED_FOR && !self.app.is_own_token(self.digest) {
            self.app.tokens.find(self.digest).await?.ok_or_else(Failure::invalid_token)?;
        }
        Ok(read)
    }

    pub async fn json<B: DeserializeOwned + Send + 'static>(&self, bytes: Bytes) -> Answer<B> {
        let (preconditions, is_short) =
            (self.preconditions.clone(), bytes.len() <= MAX_INLINE_PARSE_BYTES);
        if self.policy.is_some() {
            self.json_body.get_or_init(|| bytes.clone());
        }
        let trail = self.trail.clone();
        let parse = move || {
            trail.note(|entry| {
                entry.add_paths_in(
                    &serde_json::from_slice::<serde_json::Value>(&bytes).unwrap_or_default(),
                )
            });
            preconditions.describe(&bytes);
            let text = if bytes.is_empty() { b"{}" } else { &*bytes };
            // serde would take an array for a struct's fields in order.
            if !text.trim_ascii_start().starts_with(b"{") {
                return Err(crate::Error::invalid("the body must be a JSON object"));
            }
            let wrong = |cause| crate::Error::invalid(format!("the body is wrong: {cause}"));
            serde_json::from_slice(text).map_err(wrong)
        };
        Ok(if is_short { parse() } else { blocking(parse).await }?)
    }

    /// Refuses a second namespace that the token does not reach.
    pub fn reach(&self, namespace: &str) -> Answer<()> {
        self.trail.note(|entry| entry.subject = Some(namespace.chars().take(512).collect()));
        check_scope(&self.grant, namespace)
    }

    /// Reads a scope, and refuses it unless the token's includes it.
    pub fn reach_scope(&self, text: &str) -> Answer<Scope> {
        let scope: Scope = text.parse()?;
        self.trail.note(|entry| entry.subject = Some(text.to_owned()));
        if self.grant.scope.includes(&scope) {
            return Ok(scope);
        }
        Err(Failure::forbidden(format!("that scope is outside this token's, {}", self.grant.scope)))
    }

    pub fn is_dry_run(&self) -> bool {
        self.common.dry_run
    }

    pub fn reads_the_past(&self) -> bool {
        self.common.at.is_some()
    }

    pub fn asks_caller(&self) -> bool {
        self.common.ask == Some(Asked::Caller)
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }

    /// The namespace's current state, whatever `at` says.
    pub fn live(&self) -> Answer<Workspace> {
        Ok(self.app.store.workspace(self.namespace())?)
    }

    /// The files that the request reads: as of `at`, if it is given.
    pub async fn files(&self) -> Answer<Workspace> {
        match &self.common.at {
            Some(revision) => Ok(self.live()?.at(revision.as_str()).await?),
            None => self.live(),
        }
    }

    /// Who makes the call, in which turn, and with which preconditions.
    pub fn context(&self) -> Context {
        let mut context = Context::new().with_preconditions(self.preconditions.clone());
        if let Some(actor) = self.common.actor.as_ref().or(self.grant.name.as_ref()) {
            context = context.with_actor(actor);
        }
        if let Some(turn) = &self.common.turn {
            context = context.with_turn(turn);
        }
        if let Some(message) = &self.common.message {
            context = context.with_message(message);
        }
        context
    }

    /// [`context`](Self::context) for work that may last, which a stopping server cancels.
    pub fn context_until_stopping(&self) -> Context {
        self.context().with_cancellation(self.app.stopping.child_token())
    }

    /// The handle for the request's change.
    pub fn writer(&self) -> Answer<Workspace> {
        let mut writer = crate::backend::writer(&self.live()?, &self.context())?;
        if let Some(change_id) = self.common.if_change {
            writer = writer.if_change(change_id);
        }
        Ok(if self.common.dry_run { writer.dry_run() } else { writer })
    }

    /// Called before content is erased, which waits for every command. A held one has no client
    /// waiting that could give it up, and its changes may hold that content.
    pub fn erasing(&self, covers: impl Fn(&str) -> bool) {
        if !self.common.dry_run {
            self.app.held.drop_all(covers);
        }
    }

    /// Called after content was erased, which waiting calls may show.
    pub async fn erased(&self) -> Answer<()> {
        if !self.common.dry_run {
            self.app.approvals.refuse_all(self.namespace()).await?;
        }
        Ok(())
    }

    /// Whether the work that ended in `result` was done now, or by an earlier request.
    pub async fn outcome<T>(&self, result: Answer<T>) -> Answer<Outcome<T>> {
        self.live()?.outcome(&self.preconditions, result).await
    }

    /// A record as the request's token may see it.
    pub fn record(&self, record: crate::Record) -> Record {
        Record::new(record, &self.grant.scope)
    }

    /// The answer to a change that ended in `result`.
    pub async fn step(&self, result: Answer<Option<FileInfo>>) -> Answer<Step> {
        let (file, step, replayed) = match self.outcome(result).await? {
            Outcome::Done(file, None) => return Ok(Step { file, ..Step::default() }),
            Outcome::Done(file, Some(step)) => (file, step, false),
            Outcome::Replayed(step) => (file_left_by(&step.record), step, true),
        };
        let diff = match step.proposal.filter(|_| self.common.diff) {
            Some(proposal) => Some(blocking(move || Diff::of_proposal(&proposal)).await?),
            None => None,
        };
        let change_id = step.record.change_id;
        let (record, replacements) = (Some(self.record(step.record)), step.replacements);
        Ok(Step { record, file, replacements, replayed, diff, change_id, ..Step::default() })
    }
}

impl Common {
    fn check_model_parameters(&self, grant: &Grant, inputs: &Inputs<'_>) -> Answer<()> {
        let answers = self.approved.is_some() || self.refused.is_some();
        if grant.agent && (answers || self.ask.is_some() || self.policy.is_some()) {
            let message = "an agent's token may neither set a policy nor decide on approvals";
            return Err(Failure::forbidden(message));
        }
        let (asks_caller, needed) = if inputs.common.contains(&"ask") {
            (self.ask == Some(Asked::Caller), "ask=caller")
        } else {
            (self.policy.is_some(), "policy")
        };
        if answers && !asks_caller {
            return Err(Failure::invalid(format!("approved and refused need {needed}")));
        }
        Ok(())
    }
}

pub(super) fn check_scope(grant: &Grant, namespace: &str) -> Answer<()> {
    if grant.scope.covers(namespace) {
        return Ok(());
    }
    let scope = quoted(grant.scope.as_str());
    Err(Failure::forbidden(format!("that namespace is outside this token's scope, {scope}")))
}

pub(super) fn check_right(grant: &Grant, right: Right) -> Answer<()> {
    match grant.has(right) {
        true => Ok(()),
        false if grant.read_only => Err(Failure::forbidden("this token is read-only")),
        false => Err(Failure::forbidden(format!("this token lacks the right `{right}`"))),
    }
}

fn file_left_by(record: &crate::Record) -> Option<FileInfo> {
    let mut left = record.changes.iter().filter_map(|change| change.after.as_ref());
    left.next().filter(|_| record.op.is_on_files() && left.next().is_none()).cloned()
}

fn parse_query<Q: DeserializeOwned>(query: &str) -> Answer<Q> {
    let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(pairs)
        .map_err(|cause| Failure::invalid(format!("the query is wrong: {cause}")))
}
