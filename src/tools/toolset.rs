//! The settings of one workspace's tools.

use std::fmt;
use std::sync::Arc;

use super::common::{choice::unknown, output::SMALL_PAGE_BYTES, uri};
use super::policy::{ActorReads, Gate, ReadLog};
use super::spec::{Effect, Role, Spec, ToolSettings};
use super::{
    Commands, EffectivePolicy, Guardrail, Mount, Offload, OptIn, Permissions, Profile,
    ToolPolicies, ToolPolicy,
};
use crate::Store;
use crate::backend::{Context, FilesystemBackend, Mounted};
use crate::model::{Error, ErrorKind, Result, quoted};

type NamespaceResolver = dyn Fn(&Context) -> Result<String> + Send + Sync;

/// One workspace's tools: which files they reach, their names, and which are offered.
#[derive(Clone)]
pub struct Toolset {
    files: Files,
    pub(super) profile: Profile,
    pub(super) prefix: Option<String>,
    pub(super) included: Vec<String>,
    pub(super) enabled: Vec<OptIn>,
    pub(super) read_only: bool,
    policies: ToolPolicies,
    /// A layer that overrides none of the others, and can only add to them.
    pub(super) stricter: ToolPolicies,
    pub(super) mounts: Arc<Vec<Mount>>,
    pub(super) guardrails: Arc<Vec<Guardrail>>,
    pub(super) permissions: Option<Arc<Permissions>>,
    offload: Option<Offload>,
    page_size: Option<usize>,
    pub(super) commands: Commands,
    seen: Arc<ReadLog>,
}

/// Where a toolset finds its files.
#[derive(Clone)]
enum Files {
    Fixed(Arc<dyn FilesystemBackend>),
    PerCall(Store, Arc<NamespaceResolver>),
}

impl Toolset {
    /// Tools that reach `backend`, such as a [`Workspace`](crate::Workspace), and nothing else.
    pub fn new(backend: impl FilesystemBackend + 'static) -> Self {
        Self::shared(Arc::new(backend))
    }

    /// As [`new`](Self::new), for a backend that is shared or chosen at run time.
    pub fn shared(backend: Arc<dyn FilesystemBackend>) -> Self {
        Self::over(Files::Fixed(backend))
    }

    /// Tools that reach the namespace of `store` that `namespace` names for each call.
    ///
    /// ```
    /// # use cairnfs::{Store, tools::Toolset};
    /// Toolset::per_call(Store::memory(), |call| Ok(format!("thread:{}", call.value("thread")?)));
    /// ```
    pub fn per_call(
        store: Store,
        namespace: impl Fn(&Context) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        Self::over(Files::PerCall(store, Arc::new(namespace)))
    }

    fn over(files: Files) -> Self {
        let profile = Profile::default();
        Self {
            files,
            profile,
            prefix: None,
            included: Vec::new(),
            enabled: Vec::new(),
            read_only: false,
            policies: ToolPolicies::new(),
            stricter: ToolPolicies::new(),
            mounts: Arc::default(),
            guardrails: Arc::default(),
            permissions: None,
            offload: None,
            page_size: None,
            commands: Commands::new(),
            seen: Arc::default(),
        }
    }

    /// Chooses whose names and shapes to offer.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.profile = profile;
        self
    }

    /// Puts `prefix` into every name: `research` gives `listResearchWorkspace`.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = Some(prefix.into());
        self
    }

    /// Offers a tool that is left out by default.
    pub fn enable(mut self, tool: OptIn) -> Self {
        self.enabled.push(tool);
        self
    }

    /// Leaves out every tool that changes files, enabled or not.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.read_only = read_only;
        self
    }

    /// Sets the workspace's layer of policy, which a [toolkit's](super::Toolkit::policies) overrides.
    pub fn policies(mut self, policies: ToolPolicies) -> Self {
        self.policies = policies;
        self
    }

    /// Adds a directory that the tools may reach. Without any, the whole tree is writable.
    pub fn mount(mut self, mount: Mount) -> Self {
        Arc::make_mut(&mut self.mounts).push(mount);
        self
    }

    /// Offers the profile's tool for running commands, and says how they run.
    pub fn commands(mut self, commands: Commands) -> Self {
        self.commands = commands;
        self.enable(OptIn::Exec)
    }

    /// Adds a rule that every change must pass.
    pub fn guardrail(mut self, guardrail: Guardrail) -> Self {
        Arc::make_mut(&mut self.guardrails).push(guardrail);
        self
    }

    /// Puts a gate on what the tools read, change and run.
    pub fn permissions(mut self, permissions: Permissions) -> Self {
        self.permissions = (!permissions.is_bypassed()).then(|| Arc::new(permissions));
        self
    }

    /// Puts long outputs in files. [`Profile::Dawn`] does so by default.
    pub fn offload(mut self, offload: Offload) -> Self {
        self.offload = Some(offload);
        self
    }

    /// Sets about how many characters one result may have, from 2,000 to 1,000,000. They are counted
    /// as UTF-8 bytes, which follow tokens more closely. The default is 24,000 in [`Profile::Code`]
    /// and [`Profile::Filesystem`], and 64,000 in the others.
    pub fn page_size(mut self, chars: usize) -> Self {
        self.page_size = Some(chars);
        self
    }

    /// Puts the content of the file at `path` into the [manifest](Self::manifest).
    pub fn include(mut self, path: impl Into<String>) -> Self {
        self.included.push(path.into());
        self
    }

    pub(super) fn uri_base(&self) -> String {
        uri::base(self.prefix.as_deref())
    }

    /// The workspace beneath the mounts, if the backend is one.
    pub(super) fn workspace(&self, context: &Context) -> Result<Option<crate::Workspace>> {
        match &self.files {
            Files::Fixed(_) => self.workspace_named(""),
            Files::PerCall(_, resolve) => self.workspace_named(&resolve(context)?),
        }
    }

    /// As `workspace`, for the name that `backend` returned.
    pub(super) fn workspace_named(&self, namespace: &str) -> Result<Option<crate::Workspace>> {
        match &self.files {
            Files::Fixed(backend) => Ok(backend.as_workspace().cloned()),
            Files::PerCall(store, _) => store.workspace(namespace).map(Some),
        }
    }

    /// Refuses settings that would silently do nothing.
    pub(super) fn check(&self) -> Result<()> {
        let mut paths = std::collections::HashSet::new();
        if let Some(mount) = self.mounts.iter().find(|mount| !paths.insert(&mount.path)) {
            return Err(Error::invalid(format!("{} is mounted twice", mount.path)));
        }
        if let Some(size) = self.page_size.filter(|size| !(2000..=1_000_000).contains(size)) {
            return Err(Error::invalid(format!(
                "the page size must be from 2000 to 1000000, not {size}"
            )));
        }
        if let Some(permissions) = &self.permissions {
            permissions.check()?;
        }
        if self.enabled.contains(&OptIn::Exec) {
            let has_rules_on_files = !self.mounts.is_empty() || !self.guardrails.is_empty();
            self.commands.check(has_rules_on_files, self.workspace_named("any")?.is_some())?;
        }
        let known =
            self.specs().map(|spec| self.names_for_policy(spec)).collect::<Result<Vec<_>>>()?;
        let mut names =
            self.policies.names().chain(self.offload.iter().flat_map(Offload::exempted));
        match names.find(|name| !known.iter().flatten().any(|known| known == name)) {
            Some(name) => Err(unknown(
                "tool",
                name,
                known.iter().flat_map(|names| names.first()).map(String::as_str),
            )),
            None => Ok(()),
        }
    }

    /// All the tools of the profile, on offer or not.
    pub(super) fn specs(&self) -> impl Iterator<Item = &'static Spec> + use<> {
        self.profile.specs()
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.read_only
    }

    pub(super) fn names_for_policy(&self, spec: &Spec) -> Result<Vec<String>> {
        Ok(vec![self.name_of(spec)?, spec.name(None)?])
    }

    /// What the layers say of the tool called one of `names`, whether it is offered or not.
    pub(super) fn written_policy(
        &self,
        names: &[String],
        toolkit: &ToolPolicies,
    ) -> EffectivePolicy {
        let base = ToolPolicy::new().undo_own_steps_only(self.profile == Profile::Code);
        let added = self.stricter.over(&ToolPolicies::new(), ToolPolicy::new(), names);
        toolkit.over(&self.policies, base, names).and(added)
    }

    /// The permissions as they stand for one call on `files`, if there are any.
    pub(super) async fn gate(
        &self,
        files: &dyn FilesystemBackend,
        beneath: Option<&crate::Workspace>,
        context: &Context,
    ) -> Result<Option<Gate>> {
        let Some(permissions) = self.permissions.clone() else { return Ok(None) };
        Gate::new(permissions, (files, beneath), context).await.map(Some)
    }

    pub(super) fn policy_of(&self, spec: &Spec, toolkit: &ToolPolicies) -> Result<EffectivePolicy> {
        let has_history = match &self.files {
            Files::Fixed(backend) => backend.as_history().is_some(),
            Files::PerCall(..) => true,
        };
        let needs_history = spec.opt_in.is_some_and(OptIn::needs_history)
            || matches!(spec.role, Role::Undo | Role::ReadHistory);
        let mut policy = self.written_policy(&self.names_for_policy(spec)?, toolkit);
        policy.writes = spec.effect != Effect::Reads;
        policy.enabled &= spec.opt_in.is_none_or(|tool| self.enabled.contains(&tool))
            && (has_history || !needs_history)
            && !(self.read_only && policy.writes);
        policy.require_read_before_write &= policy.writes && spec.effect != Effect::Runs;
        policy.undo_own_steps_only &= spec.role == Role::Undo;
        policy.guarded =
            policy.writes && (!self.guardrails.is_empty() || self.permissions.is_some());
        Ok(policy)
    }

    fn read_tool(&self) -> Result<String> {
        let read = self.specs().find(|spec| spec.role == Role::Read);
        Ok(read.map(|spec| self.name_of(spec)).transpose()?.unwrap_or_default())
    }

    pub(super) fn settings(&self) -> Result<ToolSettings> {
        let by_default = || Offload::new().enabled(self.profile == Profile::Dawn);
        Ok(ToolSettings {
            mounts: self.mounts.clone(),
            commands: self.commands.clone().default_limits(self.profile.is_plain()),
            offload: self.offload.clone().unwrap_or_else(by_default),
            is_read_only: self.read_only,
            uri_base: self.uri_base(),
            read_tool: self.read_tool()?,
            client_roots: None,
            reads_documents: self.enabled.contains(&OptIn::Documents),
            page_bytes: self.page_size.or(self.profile.is_plain().then_some(SMALL_PAGE_BYTES)),
        })
    }

    /// `context` with an actor, in the profile whose undo keeps to the caller's own steps.
    pub(super) fn with_actor(&self, context: Context, own: Option<&crate::Workspace>) -> Context {
        if self.profile != Profile::Code || context.actor().is_some() {
            return context;
        }
        let of_handle = own.and_then(|own| own.author().actor.as_deref());
        context.with_actor(of_handle.unwrap_or("agent"))
    }

    /// The backend beneath the mounts, for the name that `backend` returned.
    pub(super) fn own_backend(&self, namespace: &str) -> Result<Arc<dyn FilesystemBackend>> {
        match &self.files {
            Files::Fixed(backend) => Ok(backend.clone()),
            Files::PerCall(store, _) => Ok(Arc::new(store.workspace(namespace)?)),
        }
    }

    pub(super) fn reader(&self, namespace: String, context: &Context) -> Result<ActorReads> {
        Ok(ActorReads {
            seen: self.seen.clone(),
            namespace,
            actor: context.actor().map(str::to_owned),
            read_tool: Some(self.read_tool()?),
        })
    }

    pub(super) fn name_of(&self, spec: &Spec) -> Result<String> {
        spec.name(self.prefix.as_deref())
    }

    pub(super) fn description_of(&self, spec: &Spec) -> String {
        let network = match self.commands.has_network().filter(|_| spec.key == "bash") {
            Some(true) => " The network is open.",
            Some(false) => " There is no network, so nothing can be downloaded.",
            None => "",
        };
        match &self.prefix {
            Some(prefix) => format!("{}{network} Workspace: {}.", spec.description, quoted(prefix)),
            None => format!("{}{network}", spec.description),
        }
    }

    /// The files that a call reaches, and their namespace if it varies from call to call.
    pub(crate) fn backend(
        &self,
        namespace: Option<&str>,
        context: &Context,
    ) -> Result<(Arc<dyn FilesystemBackend>, String)> {
        let (store, name) = match (&self.files, namespace) {
            (Files::Fixed(backend), None) => {
                return Ok((Mounted::over(backend.clone(), &self.mounts), String::new()));
            }
            (Files::Fixed(_), Some(_)) => {
                return Err(Error::new(
                    ErrorKind::PermissionDenied,
                    "these tools are fixed to one workspace; to choose a namespace for a call, \
                     build them with `Toolset::per_call`",
                ));
            }
            (Files::PerCall(store, _), Some(name)) => (store, name.to_owned()),
            (Files::PerCall(store, resolve), None) => (store, resolve(context)?),
        };
        Ok((Mounted::over(Arc::new(store.workspace(&name)?), &self.mounts), name))
    }
}

impl fmt::Debug for Toolset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Toolset")
            .field("profile", &self.profile)
            .field("prefix", &self.prefix)
            .field("enabled", &self.enabled)
            .field("read_only", &self.read_only)
            .finish_non_exhaustive()
    }
}
