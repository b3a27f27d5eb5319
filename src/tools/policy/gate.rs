//! Permissions as they stand for one call.

use std::sync::Arc;

use parking_lot::Mutex;

use super::review::denied;
use super::{Permission, PermissionMode, PermissionRequest, Permissions, Review};
use crate::Proposal;
use crate::backend::Command;
use crate::backend::{Context, FilesystemBackend};
use crate::model::{Error, FilePath, Result};
use crate::tools::exec::rules as command_rules;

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
    fn check(&self, permission: Permission, path: &FilePath) -> Result<Option<PermissionRequest>> {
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

    pub(super) fn may_ask(&self) -> bool {
        self.permissions.mode == PermissionMode::Interactive
    }
}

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
            (gate.permissions.rules(Permission::Bash), command_rules::shown(command));
        match command_rules::ruling(command, &allow, &deny) {
            Some(true) => Ok(()),
            Some(false) => Err(refused_by_user(&what)),
            None => {
                let suggested = command_rules::suggestion(command);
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
            gate.granted.lock().push((permission, path.clone()));
        }
        Ok(())
    }

    /// Refuses a write that nobody could allow. One that repeats what the file holds makes no
    /// change to judge, and its success would confirm a guess at the content.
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

pub(super) fn refused_by_user(what: &str) -> Error {
    denied(format!("Permission denied by user: {what}"))
}

pub(super) fn failed_closed(what: &str) -> Error {
    denied(format!("Permission denied (fail-closed): {what}"))
}
