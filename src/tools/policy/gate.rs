//! Permissions as they stand for one call.

use std::sync::Arc;

use parking_lot::Mutex;
use unicode_normalization::UnicodeNormalization;

use super::{Permission, PermissionMode, PermissionRequest, Permissions};
use crate::backend::{Context, FilesystemBackend};
use crate::model::{Change, Error, ErrorKind, FileInfo, FileKind, FilePath, Result};
use crate::{Proposal, Workspace};

pub(in crate::tools) struct Gate {
    pub permissions: Arc<Permissions>,
    root: FilePath,
    allowed: Vec<(Permission, FilePath)>,
    denied: Vec<DenyRule>,
    /// What a person has let this call read.
    granted: Mutex<Vec<(Permission, FilePath)>>,
}

/// Its paths are composed, so that it covers every spelling of a name.
struct DenyRule {
    permission: Permission,
    written: FilePath,
    /// `written` with its symlinks resolved.
    real: FilePath,
}

impl DenyRule {
    fn paths(&self) -> [&FilePath; 2] {
        [&self.written, &self.real]
    }

    /// Whether `change` would make the rule's path lead elsewhere. With `/private` a symlink to
    /// `/data`, deleting the link would leave `/data` open.
    fn is_redirected_by(&self, change: &Change, proposal: &Proposal) -> Result<bool> {
        let is_link = |side: &Option<FileInfo>| {
            side.as_ref().is_some_and(|file| file.kind == FileKind::Symlink)
        };
        let (stored, has_links) = (FilePath::from_key(&change.path), self.written != self.real);
        let path = composed(&stored);
        if is_link(&change.before) || is_link(&change.after) {
            let is_on_the_way = self.paths().iter().any(|rule| rule.is_within(&path));
            // A link to a link: the second is known only by where it leads.
            let leads_there = has_links
                && is_link(&change.before)
                && self.real.is_within(&composed(&proposal.destination_of(&stored)?));
            return Ok(is_on_the_way || leads_there);
        }
        // A rehearsal shows a symlink as a copy of what it leads to.
        Ok(has_links && path.is_within(&self.written))
    }
}

fn composed(path: &FilePath) -> FilePath {
    FilePath::from_key(&path.as_str().nfc().collect::<String>())
}

impl Gate {
    /// The gate for `files`, which show the workspace `beneath` through the mounts.
    pub async fn new(
        permissions: Arc<Permissions>,
        (files, beneath): (&dyn FilesystemBackend, Option<&Workspace>),
        context: &Context,
    ) -> Result<Self> {
        // A path that does not resolve, such as one outside the mounts, stands as it is written.
        let root = context.resolve(".")?;
        let root = FilePath::parse(&files.real_path(&root, context).await.unwrap_or(root))?;
        let rooted = context.clone().with_workspace_root(root.as_str());
        let (mut allowed, mut denied) = (Vec::new(), Vec::new());
        for permission in [Permission::ReadFile, Permission::WriteFile, Permission::ListDir] {
            let (allow, deny) = permissions.rules(permission);
            // A symlink may widen what is denied, but never what is allowed.
            for rule in allow {
                allowed.push((permission, FilePath::parse(&rooted.resolve(&rule)?)?));
            }
            for rule in deny {
                let path = rooted.resolve(&rule)?;
                let written = composed(&FilePath::parse(&path)?);
                // A symlink outside the mounts may lead into them.
                let real = match (files.real_path(&path, context).await, beneath) {
                    (Err(_), Some(workspace)) => workspace.real_path(&path).await,
                    (real, _) => real,
                };
                let real = composed(&FilePath::parse(&real.unwrap_or(path))?);
                denied.push(DenyRule { permission, written, real });
            }
        }
        Ok(Self { permissions, root, allowed, denied, granted: Mutex::default() })
    }

    pub(super) fn denied_paths(&self, permission: Permission) -> impl Iterator<Item = &FilePath> {
        let rules = self.denied.iter().filter(move |rule| rule.permission == permission);
        rules.flat_map(DenyRule::paths)
    }

    /// Whether [`check_changes`](Self::check_changes) can stop any change.
    pub(super) fn limits_changes(&self) -> bool {
        !self.denied.is_empty() || !self.root.is_root()
    }

    pub(super) fn has_deny_rules(&self, permission: Permission) -> bool {
        self.denied_paths(permission).next().is_some()
    }

    pub(super) fn denies(&self, permission: Permission, path: &FilePath) -> bool {
        let path = composed(path);
        self.denied_paths(permission).any(|denied| path.is_within(denied))
    }

    /// Fails if `path` is denied, and gives the question to ask if nothing allows it.
    pub(super) fn check(
        &self,
        permission: Permission,
        path: &FilePath,
    ) -> Result<Option<PermissionRequest>> {
        let covers = |rules: &[(Permission, FilePath)]| {
            rules.iter().any(|(about, rule)| *about == permission && path.is_within(rule))
        };
        if self.denies(permission, path) {
            return Err(refused_by_user(path.as_str()));
        }
        if path.is_within(&self.root) || covers(&self.allowed) || covers(&self.granted.lock()) {
            return Ok(None);
        }
        // Suggesting `/` would turn one yes into a yes to everything.
        let parent = path.parent().filter(|parent| !parent.is_root());
        let suggested = parent.map_or_else(|| path.as_str().to_owned(), |at| at.dir_prefix());
        Ok(Some(PermissionRequest::new(permission, path.as_str(), &suggested)))
    }

    /// [`check`](Self::check) for each path that would change. To move a file is also to read it,
    /// whether a rename, an undo or a command moves it.
    pub(super) fn check_changes(&self, proposal: &Proposal) -> Result<Vec<PermissionRequest>> {
        let mut requests = Vec::new();
        for change in proposal.changes() {
            requests.extend(self.check(Permission::WriteFile, &FilePath::from_key(&change.path))?);
            if let Some(source) = &change.moved_from {
                requests.extend(self.check(Permission::ReadFile, &FilePath::from_key(source))?);
            }
            for rule in &self.denied {
                if rule.is_redirected_by(change, proposal)? {
                    return Err(refused_by_user(&change.path));
                }
            }
        }
        Ok(requests)
    }

    /// Refuses to go through a tree that holds a denied path, or lies in one.
    pub(super) fn check_tree(&self, permission: Permission, top: &FilePath) -> Result<()> {
        if self.denies(permission, top) {
            return Err(refused_by_user(top.as_str()));
        }
        let tree = composed(top);
        match self.denied_paths(permission).find(|denied| denied.is_within(&tree)) {
            Some(denied) => Err(refused_by_user(&format!(
                "{}\nName a path that does not hold it, in place of {top}.",
                denied.as_str()
            ))),
            None => Ok(()),
        }
    }

    /// Remembers for the rest of the call that a person allowed this.
    pub(super) fn grant(&self, permission: Permission, path: &FilePath) {
        self.granted.lock().push((permission, path.clone()));
    }

    pub(super) fn may_ask(&self) -> bool {
        self.permissions.mode == PermissionMode::Interactive
    }
}

pub(super) fn refused_by_user(what: &str) -> Error {
    denied(format!("Permission denied by user: {what}"))
}

pub(super) fn failed_closed(what: &str) -> Error {
    denied(format!("Permission denied (fail-closed): {what}"))
}

pub(super) fn denied(message: String) -> Error {
    Error::new(ErrorKind::PermissionDenied, message)
}
