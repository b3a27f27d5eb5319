//! Permissions as they stand for one call.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Permission, PermissionMode, PermissionRequest, Permissions};
use crate::Proposal;
use crate::backend::{Context, FilesystemBackend};
use crate::model::{Error, ErrorKind, FilePath, Result};

pub(in crate::tools) struct Gate {
    pub permissions: Arc<Permissions>,
    root: FilePath,
    allowed: Vec<(Permission, FilePath)>,
    denied: Vec<(Permission, FilePath)>,
    /// What a person has let this call read.
    granted: Mutex<Vec<(Permission, FilePath)>>,
}

impl Gate {
    pub async fn new(
        permissions: Arc<Permissions>,
        files: &dyn FilesystemBackend,
        context: &Context,
    ) -> Result<Self> {
        // A path that does not resolve, such as one outside the mounts, stands as it is written.
        let real = async |path: String| {
            FilePath::parse(&files.real_path(&path, context).await.unwrap_or(path))
        };
        let root = real(context.resolve(".")?).await?;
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
                denied.push((permission, FilePath::parse(&path)?));
                denied.push((permission, real(path).await?));
            }
        }
        Ok(Self { permissions, root, allowed, denied, granted: Mutex::default() })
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
        if covers(&self.denied) {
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

    /// [`check`](Self::check) for each path that would change.
    pub(super) fn check_changes(&self, proposal: &Proposal) -> Result<Vec<PermissionRequest>> {
        let paths = proposal.changes().iter().map(|change| FilePath::from_key(&change.path));
        paths.filter_map(|path| self.check(Permission::WriteFile, &path).transpose()).collect()
    }

    /// Refuses to go through a tree that holds a denied path.
    pub(super) fn check_tree(&self, permission: Permission, top: &FilePath) -> Result<()> {
        let mut rules = self.denied.iter();
        match rules.find(|(about, rule)| *about == permission && rule.is_within(top)) {
            Some((_, rule)) if rule == top => Err(refused_by_user(rule.as_str())),
            Some((_, rule)) => Err(refused_by_user(&format!(
                "{}\nName a path that does not hold it, in place of {top}.",
                rule.as_str()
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
