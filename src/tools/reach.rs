//! The files that one call reaches, and the real paths by which a model may know them.

use std::sync::Arc;

use super::policy::Gate;
use super::spec::Alias;
use super::{OptIn, Toolset};
use crate::backend::{Context, FilesystemBackend, Mounted, WithUnsaved};
use crate::folder::PathFilter;
use crate::model::{FilePath, Result};

/// Where commands see the workspace.
const IN_COMMANDS: &str = "/workspace";

pub(super) struct Reach {
    /// Through the mounts.
    pub files: Arc<dyn FilesystemBackend>,
    /// The toolset's own backend, if it has files that are never saved.
    pub unsaved: Option<WithUnsaved>,
    pub aliases: Vec<Alias>,
}

impl Toolset {
    /// `namespace` is the name that [`backend`](Self::backend) returned.
    pub(super) async fn reach(&self, namespace: &str, context: &Context) -> Result<Reach> {
        let (mut mounts, mut aliases) = (self.mounts.clone(), Vec::new());
        for (index, mount) in self.mounts.iter().enumerate() {
            if let Some(source) = &mount.source
                && let Some(all) =
                    self.with_unsaved(source, None, Vec::new(), &mount.path, &mut aliases).await?
            {
                Arc::make_mut(&mut mounts)[index].source = Some(Arc::new(all));
            }
        }
        let runs_commands = self.enabled.contains(&OptIn::Exec);
        let (mut own, mut unsaved) = (self.own_backend(namespace)?, None);
        if mounts.is_empty() || mounts.iter().any(|mount| mount.source.is_none()) {
            let filter = runs_commands.then(|| self.commands.path_filter(&mounts)).transpose()?;
            let mut hidden = Vec::new();
            if let Some(permissions) = self.permissions.clone().filter(|_| runs_commands) {
                let files = Mounted::over(own.clone(), &mounts);
                let gate =
                    Gate::new(permissions, (files.as_ref(), own.as_workspace()), context).await?;
                hidden = gate.hidden_from_commands(own.as_workspace(), context).await;
                // With the root hidden no command runs, and there is no directory to find.
                hidden.retain(|path| !path.is_root());
            }
            unsaved =
                self.with_unsaved(&own, filter, hidden, &FilePath::root(), &mut aliases).await?;
        }
        if let Some(all) = &unsaved {
            own = Arc::new(all.clone());
        }
        let in_commands = FilePath::from_key(IN_COMMANDS);
        if runs_commands
            && self.profile.is_plain()
            && !FilePath::parse(context.workspace_root())?.is_within(&in_commands)
            && !mounts.iter().any(|mount| mount.path.is_within(&in_commands))
        {
            aliases.push(Alias { outer: in_commands, inner: FilePath::root(), is_real: false });
        }
        Ok(Reach { files: Mounted::over(own, &mounts), unsaved, aliases })
    }

    /// Adds to `aliases` the real path of `backend`, which is shown at `at`, if it is a folder.
    async fn with_unsaved(
        &self,
        backend: &Arc<dyn FilesystemBackend>,
        commands: Option<PathFilter>,
        hidden: Vec<FilePath>,
        at: &FilePath,
        aliases: &mut Vec<Alias>,
    ) -> Result<Option<WithUnsaved>> {
        let Some(workspace) = backend.as_workspace() else { return Ok(None) };
        let Some(paths) = workspace.unsaved_paths(commands, hidden).await? else { return Ok(None) };
        let is_plain = self.profile.is_plain();
        if let Some(real) = paths.root().to_str().filter(|_| is_plain && paths.is_tracked()) {
            aliases.push(Alias { outer: FilePath::parse(real)?, inner: at.clone(), is_real: true });
        }
        Ok(Some(WithUnsaved::new(backend.clone(), paths, is_plain).await))
    }
}
