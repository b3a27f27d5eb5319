use std::fmt;
use std::sync::Arc;

use super::profile::{Effect, Spec};
use super::{OptIn, Profile};
use crate::Store;
use crate::backend::{Context, FilesystemBackend};
use crate::model::{Error, ErrorKind, Result, quoted};

type NamespaceResolver = dyn Fn(&Context) -> Result<String> + Send + Sync;

/// One workspace's tools: which files they reach, their names, and which are offered.
#[derive(Clone)]
pub struct Toolset {
    source: Source,
    profile: Profile,
    prefix: Option<String>,
    enabled: Vec<OptIn>,
    read_only: bool,
}

#[derive(Clone)]
enum Source {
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
        Self::over(Source::Fixed(backend))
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
        Self::over(Source::PerCall(store, Arc::new(namespace)))
    }

    fn over(source: Source) -> Self {
        let profile = Profile::default();
        Self { source, profile, prefix: None, enabled: Vec::new(), read_only: false }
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

    pub(super) fn offered(&self) -> impl Iterator<Item = &'static Spec> {
        let has_history = match &self.source {
            Source::Fixed(backend) => backend.as_history().is_some(),
            Source::PerCall(..) => true,
        };
        self.profile.specs().iter().filter(move |spec| {
            spec.opt_in.is_none_or(|tool| self.enabled.contains(&tool))
                && (has_history || spec.opt_in != Some(OptIn::Undo))
                && (!self.read_only || spec.effect == Effect::Reads)
        })
    }

    pub(super) fn name_of(&self, spec: &Spec) -> Result<String> {
        spec.name(self.prefix.as_deref())
    }

    pub(super) fn description_of(&self, spec: &Spec) -> String {
        match &self.prefix {
            Some(prefix) => format!("{} Workspace: {}.", spec.description, quoted(prefix)),
            None => spec.description.to_owned(),
        }
    }

    /// The files that a call reaches.
    pub(super) fn backend(
        &self,
        namespace: Option<&str>,
        context: &Context,
    ) -> Result<Arc<dyn FilesystemBackend>> {
        match (&self.source, namespace) {
            (Source::Fixed(backend), None) => Ok(Arc::clone(backend)),
            (Source::Fixed(_), Some(_)) => Err(Error::new(
                ErrorKind::PermissionDenied,
                "these tools are fixed to one workspace; to choose a namespace for a call, \
                 build them with `Toolset::per_call`",
            )),
            (Source::PerCall(store, _), Some(name)) => Ok(Arc::new(store.workspace(name)?)),
            (Source::PerCall(store, resolve), None) => {
                Ok(Arc::new(store.workspace(&resolve(context)?)?))
            }
        }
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
