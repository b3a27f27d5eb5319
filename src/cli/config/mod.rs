//! The configuration file: its shape, and the toolkit that it describes.
//!
//! Start at [`Config`]. `values` checks values as they are read, `source` derives a mount's source
//! from the namespace, and `commands` and `embeddings` read the tables of those names.

mod commands;
mod embeddings;
mod source;
mod values;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;

use self::commands::CommandsTable;
pub(super) use self::commands::SandboxOptions;
use self::source::Source;
pub(super) use self::values::Checked;
use self::values::{Guardrails, MountEntry, PermissionsTable};
use crate::backend::Mount;
use crate::model::{Namespace, limits, quoted};
use crate::server::http::{CommandsMaker, ToolNamespaces};
use crate::tools::{Commands, Offload, OptIn, Profile, ToolPolicies, Toolkit, Toolset};
use crate::{Error, Quota, Result, Retention, Store, TrackedFolder, Workspace, text};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    pub profile: Checked<Profile>,
    pub prefix: Option<String>,
    pub enable: Vec<Checked<OptIn>>,
    pub read_only: bool,
    pub page_size: Option<usize>,
    mounts: Option<Vec<MountEntry>>,
    guardrails: Guardrails,
    policy: ToolPolicies,
    require_approval: Vec<String>,
    permissions: Option<PermissionsTable>,
    offload: Option<Offload>,
    embeddings: Option<embeddings::EmbeddingsTable>,
    pub commands: Option<CommandsTable>,
    /// The file as it was read.
    #[serde(skip)]
    text: String,
    quota: Quota,
    retention: Retention,
    #[serde(rename = "workspace")]
    pub workspaces: Vec<WorkspaceEntry>,
    /// The path and the namespace of each real folder, where several are offered.
    #[serde(skip)]
    folders: Vec<(String, Checked<Namespace>)>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WorkspaceEntry {
    namespace: Option<Checked<Namespace>>,
    profile: Option<Checked<Profile>>,
    prefix: Option<String>,
    read_only: bool,
    mounts: Option<Vec<MountEntry>>,
    guardrails: Guardrails,
    policy: ToolPolicies,
}

impl WorkspaceEntry {
    pub fn new(prefix: &str, namespace: &str) -> Result<Self> {
        let namespace = Some(Checked(Namespace::parse(namespace)?));
        Ok(Self { namespace, prefix: Some(prefix.to_owned()), ..Self::default() })
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limits::CONFIG.most + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::io(format_args!("read {}", quoted(&name)), &error))?;
        Self::parse(&bytes).map_err(|error| error.in_file(&name))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        limits::CONFIG.check(bytes.len())?;
        let text = text::decode(bytes)
            .ok_or_else(|| Error::invalid("it is not text; save it as UTF-8"))?;
        if text.trim().is_empty() {
            // An empty file is refused: it is more likely a failed save than a deliberate lack of
            // rules.
            return Err(Error::invalid("it is empty; for the defaults, leave out --config"));
        }
        let config: Self = toml::from_str(&text).map_err(|error| {
            let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
                return Error::invalid(error.message());
            };
            let index = before.matches('\n').count();
            let line = quoted(text.lines().nth(index).unwrap_or_default());
            Error::invalid(format!("line {}: {}, in {line}", index + 1, error.message()))
        })?;
        let mut named = config.workspaces.iter().filter_map(|entry| entry.namespace.as_ref());
        if let Some(name) = named.find(|name| name.0.as_str().contains('{')) {
            let message = format!("{} would be one namespace for all users", name.0);
            return Err(
                Error::invalid(message).with_hint("only a mount's `source` takes placeholders")
            );
        }
        Ok(Self { text: text.into_owned(), ..config })
    }

    /// The file's own settings again, without what flags have added.
    pub fn as_written(&self) -> Result<Self> {
        Self::parse(self.text.as_bytes())
    }

    /// Whether the file decides `key`, so that no flag or request may.
    pub fn decides(&self, key: &str) -> bool {
        let keys = toml::from_str::<BTreeMap<String, serde::de::IgnoredAny>>(&self.text);
        let has_tables = !self.workspaces.is_empty();
        keys.is_ok_and(|keys| keys.contains_key(key))
            || (key == "prefix" && has_tables)
            || (key == "profile"
                && has_tables
                && self.workspaces.iter().all(|it| it.profile.is_some()))
    }

    /// Whether it has rules that other tools, or the same under other names, would slip past.
    pub fn names_tools(&self) -> bool {
        let mut policies = self.workspaces.iter().map(|entry| &entry.policy).chain([&self.policy]);
        !self.require_approval.is_empty()
            || policies.any(|policy| policy.names().next().is_some())
            || self.permissions.as_ref().is_some_and(PermissionsTable::names_tools)
    }

    fn derived_sources(&self) -> Vec<Source> {
        let mounts = self.workspaces.iter().map(|entry| &entry.mounts).chain([&self.mounts]);
        let sources = mounts.flatten().flatten().filter_map(|mount| mount.source().ok().flatten());
        sources.filter(Source::is_derived).collect()
    }

    /// A namespace in which to check the file, if a source cannot be derived from `own`.
    pub fn example_namespace_for(&self, own: &Workspace) -> Option<Workspace> {
        let unmatched =
            self.derived_sources().into_iter().find(|it| it.resolve(own.namespace()).is_none());
        Some(own.in_namespace(Namespace::parse(&unmatched?.example()?).ok()?))
    }

    /// Gives the namespaces that a token must cover to use the tools in one of its own.
    pub fn tool_namespaces(&self) -> ToolNamespaces {
        let (named, derived) = (self.named_namespaces(), self.derived_sources());
        let entries = self.workspaces.iter().filter_map(|entry| entry.namespace.as_ref());
        let others: Vec<_> = entries.map(|name| name.0.as_str().to_owned()).collect();
        Box::new(move |scope, own| {
            let mut needed = named.clone();
            for name in others.iter().map(String::as_str).chain([own]) {
                let open = derived.iter().filter(|source| !source.is_fixed_in(scope, name));
                needed.extend(open.filter_map(|source| source.resolve(name)));
            }
            needed
        })
    }

    /// The tools for `own`, the workspace of each entry that names no other.
    pub fn toolkit(&self, own: &Workspace, read_only: bool) -> Result<Toolkit> {
        if self.prefix.is_some() && !self.workspaces.is_empty() {
            return Err(Error::invalid("with [[workspace]] tables, put `prefix` in each of them"));
        }
        let only = WorkspaceEntry { prefix: self.prefix.clone(), ..WorkspaceEntry::default() };
        let (first, others) = self.workspaces.split_first().unwrap_or((&only, &[]));
        let mut toolkit = Toolkit::new(self.toolset(first, own, read_only)?)?;
        for entry in others {
            toolkit = toolkit.with(self.toolset(entry, own, read_only)?)?;
        }
        let mut patterns = self.require_approval.iter();
        patterns.try_fold(toolkit.policies(self.policy.clone())?, |kit, pattern| {
            kit.require_approval(pattern)
        })
    }

    /// Offers each of several folders at `/NAME`. A single one is the root.
    pub fn mount_folders(&mut self, folders: &[TrackedFolder]) -> Result<()> {
        if !self.workspaces.is_empty() || (folders.len() > 1 && self.mounts.is_some()) {
            return Err(Error::invalid(
                "--folder and the configuration file both choose the files",
            )
            .with_hint("leave [[workspace]] out of the file and, with several folders, `mounts`"));
        }
        for folder in folders.iter().filter(|_| folders.len() > 1) {
            let name = folder.path.file_name().unwrap_or_default().to_string_lossy();
            self.folders.push((format!("/{name}"), Checked(Namespace::parse(&folder.namespace)?)));
        }
        Ok(())
    }

    /// Applies the retention to the namespaces that the tools are for.
    pub fn start_retention(&self, own: &Workspace) {
        let named = self.workspaces.iter().map(|entry| entry.namespace.as_ref());
        let names = named.chain(self.workspaces.is_empty().then_some(None));
        for name in names.filter(|_| self.retention != Retention::new()) {
            drop(self.workspace(name, own).with_retention(self.retention));
        }
    }

    /// The namespaces that the tools work in, beside the one that they are made for.
    fn named_namespaces(&self) -> Vec<String> {
        let mounts = self.workspaces.iter().map(|entry| &entry.mounts).chain([&self.mounts]);
        let sources = mounts.flatten().flatten().filter_map(MountEntry::writable_source);
        let named = self.workspaces.iter().filter_map(|entry| entry.namespace.as_ref());
        named.chain(sources).map(|name| name.0.as_str().to_owned()).collect()
    }

    /// `store` with the quota and the retention in every namespace.
    pub fn apply_store_rules(&self, store: &Store) -> Store {
        store.with_quota(self.quota).with_retention(self.retention)
    }

    pub fn offers_commands(&self) -> bool {
        self.enable.iter().any(|tool| tool.0 == OptIn::Exec)
    }

    /// Lets the searches of `store` use the embeddings endpoint, if one is named.
    pub fn embed(&self, store: &Store) -> Result<()> {
        if let Some(table) = &self.embeddings {
            drop(store.with_embedder(table.build()?));
        }
        Ok(())
    }

    /// How commands run, if they may.
    pub fn commands(&self) -> Result<Option<Commands>> {
        match (&self.commands, self.offers_commands()) {
            (Some(table), true) => table.build().map(Some),
            (Some(_), false) => {
                Err(Error::invalid("[commands] has no effect unless `enable` lists \"exec\""))
            }
            (None, is_enabled) => Ok(is_enabled.then(Commands::new)),
        }
    }

    /// Makes the commands for a request that sets limits of its own.
    pub fn limited_commands(&self) -> CommandsMaker {
        let table = self.offers_commands().then(|| self.commands.clone().unwrap_or_default());
        std::sync::Arc::new(move |limits| {
            table.clone().map(|table| table.within(limits)?.build()).transpose()
        })
    }

    /// Adds the sandbox's flags to what the file says.
    pub fn add_sandbox_options(&mut self, options: &SandboxOptions) {
        if *options != SandboxOptions::default() {
            self.commands.get_or_insert_default().add(options);
        }
    }

    /// The toolset whose settings a command in `own` runs under.
    pub fn toolset_for_commands(mut self, own: &Workspace) -> Result<Toolset> {
        self.enable.push(Checked(OptIn::Exec));
        if self.workspaces.is_empty() {
            self.workspaces.push(WorkspaceEntry::default());
        }
        let is_own = |entry: &&WorkspaceEntry| {
            entry.namespace.as_ref().is_none_or(|name| name.0.as_str() == own.namespace())
        };
        let entry = self.workspaces.iter().find(is_own).ok_or_else(|| {
            Error::invalid(format!("no [[workspace]] table is for {}", quoted(own.namespace())))
                .with_hint("name one of their namespaces with --namespace")
        })?;
        self.toolset(entry, own, false)
    }

    /// Whether it offers commands outside any sandbox, where they can reach what it denies.
    pub fn commands_bypass_read_rules(&self) -> bool {
        self.commands.as_ref().is_some_and(|table| table.no_sandbox)
            && self.permissions.as_ref().is_some_and(PermissionsTable::denies_reading)
    }

    fn toolset(&self, entry: &WorkspaceEntry, own: &Workspace, read_only: bool) -> Result<Toolset> {
        let files = self.workspace(entry.namespace.as_ref(), own);
        let mut toolset = Toolset::new(files.clone())
            .profile(entry.profile.as_ref().unwrap_or(&self.profile).0)
            .read_only(read_only || self.read_only || entry.read_only)
            .policies(entry.policy.clone());
        if let Some(prefix) = &entry.prefix {
            toolset = toolset.prefix(prefix);
        }
        for tool in &self.enable {
            toolset = toolset.enable(tool.0);
        }
        if let Some(size) = self.page_size {
            toolset = toolset.page_size(size);
        }
        if let Some(offload) = self.offload.clone() {
            toolset = toolset.offload(offload);
        }
        if let Some(commands) = self.commands()? {
            toolset = toolset.commands(commands);
        }
        if let Some(table) = &self.permissions {
            toolset = toolset.permissions(table.build()?);
        }
        let mounts = entry.mounts.as_ref().or(self.mounts.as_ref());
        if mounts.is_some_and(Vec::is_empty) {
            let message = "`mounts` is empty; name a mount, or leave it out to offer every path";
            return Err(Error::invalid(message));
        }
        let mut built = Vec::new();
        for mount in mounts.into_iter().flatten() {
            built.extend(mount.build(&files, |name| self.workspace(Some(name), own))?);
        }
        // Without any mount, the tools would reach every path.
        if mounts.is_some() && built.is_empty() {
            let message = format!("no mount is for the namespace {}", quoted(files.namespace()));
            return Err(Error::invalid(message).with_hint("use one that a mount's `for` matches"));
        }
        toolset = built.into_iter().fold(toolset, Toolset::mount);
        for (path, namespace) in &self.folders {
            let files = std::sync::Arc::new(self.workspace(Some(namespace), own));
            toolset = toolset.mount(Mount::read_write(path)?.source(files));
        }
        let guardrails = self.guardrails.all().chain(entry.guardrails.all());
        Ok(guardrails.fold(toolset, Toolset::guardrail))
    }

    fn workspace(&self, name: Option<&Checked<Namespace>>, own: &Workspace) -> Workspace {
        name.map_or_else(|| own.clone(), |name| own.in_namespace(name.0.clone()))
            .with_quota(self.quota)
    }
}
