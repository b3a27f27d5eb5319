//! The tools on offer, and the road that each call takes.

use std::fmt;
use std::sync::Arc;

use globset::GlobSet;
use serde_json::Value;

use super::common::{arguments::Arguments, choice::unknown, notes::Notes};
use super::middleware::Endpoint;
use super::policy::{Gated, Review, patterns_of};
use super::reach::Reach;
use super::spec::{Call, Effect, NAME, Role, Spec, ToolSettings};
use super::{
    Approver, Context, EffectivePolicy, Format, Middleware, Next, Output, Permission, ToolCall,
    ToolPolicies, Toolset,
};
use crate::backend::{Rehearsal, async_trait, intercept};
use crate::model::{Error, ErrorKind, Result};

/// The tools that a model is given, from one [`Toolset`] or several. Clones are cheap.
#[derive(Clone)]
pub struct Toolkit {
    /// Every tool of every toolset's profile, on offer or not.
    pub(super) tools: Arc<Vec<Tool>>,
    pub(super) policies: Arc<ToolPolicies>,
    approval_patterns: Arc<Vec<GlobSet>>,
    middleware: Vec<Arc<dyn Middleware>>,
    pub(super) approver: Option<Arc<dyn Approver>>,
}

#[derive(Debug, Clone)]
pub(super) struct Tool {
    pub name: String,
    pub spec: &'static Spec,
    pub toolset: Arc<Toolset>,
    pub settings: Arc<ToolSettings>,
    pub policy: EffectivePolicy,
}

/// How much of a toolset's files the manifest and MCP resources may show, with no tool call.
pub(crate) struct Exposure {
    pub toolset: Arc<Toolset>,
    /// What its files' addresses start with. No two toolsets have the same.
    pub base: String,
    pub names: bool,
    pub contents: bool,
}

impl Toolkit {
    /// The tools of `toolset`. Fails if its prefix, mounts or policies are unusable.
    pub fn new(toolset: Toolset) -> Result<Self> {
        let (tools, policies, approval_patterns) = Default::default();
        Self { tools, policies, approval_patterns, middleware: Vec::new(), approver: None }
            .with(toolset)
    }

    /// Adds another workspace's tools. Fails if a name is taken.
    pub fn with(mut self, toolset: Toolset) -> Result<Self> {
        toolset.check()?;
        let settings = Arc::new(toolset.settings()?);
        let toolset = Arc::new(toolset);
        for spec in toolset.specs() {
            let (name, policy) = (toolset.name_of(spec)?, toolset.policy_of(spec, &self.policies)?);
            Arc::make_mut(&mut self.tools).push(Tool {
                name,
                spec,
                toolset: Arc::clone(&toolset),
                settings: Arc::clone(&settings),
                policy,
            });
        }
        self.with_effective_policies()
    }

    /// Lays `policies` over those of every toolset. Fails if they name a tool that none has, so add
    /// the toolsets first.
    pub fn policies(mut self, policies: ToolPolicies) -> Result<Self> {
        self.check_names(&policies)?;
        self.policies = Arc::new(policies);
        self.with_effective_policies()
    }

    pub(super) fn check_names(&self, policies: &ToolPolicies) -> Result<()> {
        let known = self.tools.iter().map(|tool| tool.toolset.names_for_policy(tool.spec));
        let known = known.collect::<Result<Vec<_>>>()?.concat();
        if let Some(name) = policies.names().find(|name| !known.iter().any(|known| known == name)) {
            return Err(unknown("tool", name, self.tools.iter().map(|tool| tool.name.as_str())));
        }
        Ok(())
    }

    /// Makes every tool whose generated name matches `pattern`, such as `delete*`, need approval,
    /// whatever its policy says. Fails if no tool matches.
    pub fn require_approval(mut self, pattern: &str) -> Result<Self> {
        let (matcher, _) = patterns_of([pattern])?;
        if !self.tools.iter().any(|tool| matcher.is_match(&tool.name)) {
            return Err(unknown(
                "tool that matches",
                pattern,
                self.tools.iter().map(|tool| tool.name.as_str()),
            ));
        }
        Arc::make_mut(&mut self.approval_patterns).push(matcher);
        self.with_effective_policies()
    }

    /// Sets who decides on calls that need approval.
    #[must_use]
    pub fn approver(self, approver: Arc<dyn Approver>) -> Self {
        Self { approver: Some(approver), ..self }
    }

    /// Wraps every call in `middleware`, inside any that was added before.
    #[must_use]
    pub fn middleware(mut self, middleware: impl Middleware + 'static) -> Self {
        self.middleware.push(Arc::new(middleware));
        self
    }

    /// Works out each tool's policy, and refuses two tools on offer under one name.
    pub(super) fn with_effective_policies(mut self) -> Result<Self> {
        for tool in Arc::make_mut(&mut self.tools) {
            tool.policy = tool.toolset.policy_of(tool.spec, &self.policies)?;
            tool.policy.needs_approval |=
                self.approval_patterns.iter().any(|matcher| matcher.is_match(&tool.name));
            tool.policy.guarded |= tool.policy.needs_approval;
        }
        self.names().try_for_each(|name| NAME.check(name.len()))?;
        let mut names = std::collections::HashSet::new();
        if let Some(name) = self.names().find(|name| !names.insert(*name)) {
            let message = format!(
                "two workspaces would both have a tool named '{name}'; \
                 give them prefixes that differ in their letters or digits"
            );
            return Err(Error::new(ErrorKind::AlreadyExists, message));
        }
        Ok(self)
    }

    fn offered(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().filter(|tool| tool.policy.enabled)
    }

    /// Stops offering the tools that take steps back, or those that run commands.
    #[cfg(feature = "cli")]
    pub(crate) fn withholding(mut self, undo: bool, commands: bool) -> Self {
        if undo || commands {
            for Tool { spec, policy, .. } in Arc::make_mut(&mut self.tools) {
                let runs = spec.effect == Effect::Runs || spec.opt_in == Some(super::OptIn::Exec);
                policy.enabled &= !((undo && spec.role == Role::Undo) || (commands && runs));
            }
        }
        self
    }

    /// The names of the tools on offer.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.offered().map(|tool| tool.name.as_str())
    }

    /// Each tool's name by its key, on offer or not. Of several toolsets, the first has the key.
    #[cfg(feature = "cli")]
    pub(crate) fn names_by_key(&self) -> std::collections::BTreeMap<&'static str, String> {
        self.tools.iter().rev().map(|tool| (tool.spec.key, tool.name.clone())).collect()
    }

    /// Every tool's name and policy, including the tools that are not on offer.
    pub fn effective_policies(&self) -> impl Iterator<Item = (&str, EffectivePolicy)> {
        self.tools.iter().map(|tool| (tool.name.as_str(), tool.policy))
    }

    /// The toolsets, in the order in which they were added.
    pub(crate) fn toolsets(&self) -> Vec<&Arc<Toolset>> {
        let mut toolsets: Vec<_> = self.tools.iter().map(|tool| &tool.toolset).collect();
        toolsets.dedup_by(|a, b| Arc::ptr_eq(a, b));
        toolsets
    }

    /// For each toolset, what its tools give without approval.
    pub(crate) fn exposures(&self) -> Vec<Exposure> {
        let toolsets = self.toolsets();
        let expose = |(number, toolset): (usize, &&Arc<Toolset>)| {
            let is_open = |role: Role| {
                (self.tools.iter())
                    .filter(|tool| Arc::ptr_eq(&tool.toolset, toolset) && tool.spec.role == role)
                    .all(|tool| tool.policy.enabled && !tool.policy.needs_approval)
            };
            // Permissions are judged call by call, so with any of them nothing is shown.
            let contents = is_open(Role::Read) && toolset.permissions.is_none();
            let names = contents && is_open(Role::List);
            // Profiles can share a prefix. Crux's results hold addresses, so it keeps the plain one.
            let mut base = toolset.uri_base();
            let sharing = toolsets.iter().filter(|other| other.uri_base() == base);
            let owner = sharing.min_by_key(|other| other.profile != super::Profile::Crux);
            if owner.is_some_and(|owner| !Arc::ptr_eq(owner, toolset)) {
                base = format!("{base}~{number}");
            }
            Exposure { toolset: Arc::clone(toolset), base, names, contents }
        };
        toolsets.iter().enumerate().map(expose).collect()
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn has_approver(&self) -> bool {
        self.approver.is_some()
    }

    /// These tools for a client that cuts long results: with small pages, where no size is set.
    #[cfg(feature = "mcp")]
    pub(crate) fn with_small_pages(mut self) -> Self {
        for tool in Arc::make_mut(&mut self.tools).iter_mut().filter(|tool| tool.policy.enabled) {
            let settings = Arc::make_mut(&mut tool.settings);
            settings.page_bytes.get_or_insert(super::common::output::SMALL_PAGE_BYTES);
        }
        self
    }

    /// These tools for a client that has named the real directories in which it works.
    #[cfg(feature = "mcp")]
    pub(crate) fn within_roots(mut self, roots: &[crate::model::FilePath]) -> Self {
        for tool in Arc::make_mut(&mut self.tools).iter_mut().filter(|tool| tool.policy.enabled) {
            Arc::make_mut(&mut tool.settings).client_roots = Some(roots.to_vec());
        }
        self
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn result_shape(&self, name: &str) -> super::profiles::ResultShape {
        let shape = self.find(name).map(|tool| tool.toolset.profile.result_shape(tool.spec));
        shape.unwrap_or(super::profiles::ResultShape::Fields)
    }

    /// Each tool's definition, ready to go into a request to a model.
    pub fn definitions(&self, format: Format) -> Vec<Value> {
        let define = |Tool { name, spec, toolset, .. }: &Tool| {
            let mut definition = format.define(name, &toolset.description_of(spec), spec);
            if format == Format::Mcp {
                toolset.profile.complete(&mut definition, spec);
            }
            definition
        };
        self.offered().map(define).collect()
    }

    /// Runs a model's call. `arguments` is a JSON object, or a string that holds one.
    ///
    /// An error's message is written for the model: hand it back as the call's result.
    pub async fn call(&self, name: &str, arguments: Value, context: &Context) -> Result<Output> {
        self.enter(None, name, arguments, context).await
    }

    /// As [`call`](Self::call), in `namespace` rather than the one that
    /// [`Toolset::per_call`] would resolve. Tools fixed to one backend refuse it.
    pub async fn call_in(
        &self,
        namespace: &str,
        name: &str,
        arguments: Value,
        context: &Context,
    ) -> Result<Output> {
        self.enter(Some(namespace), name, arguments, context).await
    }

    async fn enter(
        &self,
        namespace: Option<&str>,
        name: &str,
        arguments: Value,
        context: &Context,
    ) -> Result<Output> {
        let call = ToolCall { name: name.to_owned(), arguments, context: context.clone() };
        Next { endpoint: self, namespace, middleware: &self.middleware }.run(call).await
    }

    fn find(&self, name: &str) -> Result<&Tool> {
        let is_withheld =
            |tool: &Tool| tool.name == name && tool.policy.writes && tool.toolset.is_read_only();
        match self.offered().find(|tool| tool.name == name) {
            Some(tool) => Ok(tool),
            None if self.tools.iter().any(is_withheld) => Err(read_only()),
            None => Err(unknown("tool", name, self.names())),
        }
    }
}

pub(super) fn read_only() -> Error {
    Error::new(ErrorKind::PermissionDenied, "Workspace filesystem is read-only.")
}

#[async_trait]
impl Endpoint for Toolkit {
    /// The one road that every call takes, in every profile.
    async fn run(&self, namespace: Option<&str>, call: ToolCall) -> Result<Output> {
        let ToolCall { name, arguments, context } = call;
        let Tool { spec, toolset, settings, policy, .. } = self.find(&name)?;
        let may_ask = policy.guarded || toolset.permissions.is_some();
        let shown = if may_ask { arguments.clone() } else { Value::Null };
        let mut arguments = Some(Arguments::parse(spec.parameters, arguments)?);
        context.check_cancelled()?;
        let (_, namespace) = toolset.backend(namespace, &context)?;
        let workspace = toolset.workspace_named(&namespace)?;
        let context = toolset.with_actor(context, workspace.as_ref());
        let Reach { mut files, unsaved, aliases } = toolset.reach(&namespace, &context).await?;
        let needs_reads = |tool: &Tool| {
            tool.policy.require_read_before_write && Arc::ptr_eq(&tool.toolset, toolset)
        };
        let reader =
            self.offered().any(needs_reads).then(|| toolset.reader(namespace.clone(), &context));
        let gate = toolset.gate(files.as_ref(), workspace.as_ref(), &context).await?;
        let review = Arc::new(Review {
            tool: name,
            arguments: shown,
            policy: *policy,
            mounts: toolset.mounts.clone(),
            guardrails: toolset.guardrails.clone(),
            reader: reader.transpose()?,
            approver: self.approver.clone(),
            gate,
            state: Default::default(),
        });
        review.permit_tool()?;
        let (live, notes) = (files.clone(), Notes::default());
        let mounted =
            toolset.mounts.iter().filter_map(|mount| mount.source.as_ref()?.as_workspace());
        for workspace in mounted.chain(&workspace).collect::<Vec<_>>() {
            workspace.sync_folder().await?;
        }
        if spec.effect == Effect::Reads {
            review.approve_call(&context).await?;
            files = files.snapshot(&context).await?.unwrap_or(files);
        } else {
            files = intercept(intercept(files, Rehearsal), notes.clone());
        }
        let needs = if spec.role.lists() { Permission::ListDir } else { Permission::ReadFile };
        let stat_needs = (spec.effect == Effect::Reads).then_some(needs);
        let files = Gated::over(files, &review, stat_needs, workspace.clone());
        let attempt = |context| {
            // Only a call that waits for approval runs twice, and its arguments may be large.
            let arguments = if policy.guarded { arguments.clone() } else { arguments.take() };
            (spec.run)(Call {
                files: files.clone(),
                arguments: arguments.unwrap_or_default(),
                context,
                settings: settings.clone(),
                review: review.clone(),
                workspace: workspace.clone(),
                aliases: aliases.clone(),
                unsaved: unsaved.clone(),
                notes: notes.clone(),
            })
        };
        let output = review.guarded(&context, spec.effect == Effect::Sets, attempt).await?;
        if spec.role.is_paged() || !settings.offload.applies_to(&toolset.names_for_policy(spec)?) {
            return Ok(notes.append_to(output));
        }
        let store = settings.output_store(live.as_ref(), &context, workspace.as_ref());
        Ok(notes.append_to(store.shorten(output, &review.tool, &settings.read_tool).await))
    }
}

impl fmt::Debug for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
