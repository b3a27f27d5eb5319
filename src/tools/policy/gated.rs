//! Puts a tool's reads to the permission gate. Changes are judged where they are computed.

use std::sync::Arc;

use super::gate::refused_by_user;
use super::{Permission, Review};
use crate::backend::{Context, FilesystemBackend, Hook, Request, async_trait, intercept};
use crate::model::{Change, FilePath, Record, Result};
use crate::{FileDiff, Workspace};

pub(in crate::tools) struct Gated {
    review: Arc<Review>,
    /// A reading tool's `stat` needs what its read or listing needs, so a person is asked once.
    stat_needs: Option<Permission>,
    /// Knows where the files of earlier states are now.
    workspace: Option<Workspace>,
}

impl Gated {
    /// `files` as the call under `review` may see them.
    pub fn over(
        files: Arc<dyn FilesystemBackend>,
        review: &Arc<Review>,
        stat_needs: Option<Permission>,
        workspace: Option<Workspace>,
    ) -> Arc<dyn FilesystemBackend> {
        if review.gate.is_none() {
            return files;
        }
        intercept(files, Self { review: review.clone(), stat_needs, workspace })
    }

    fn check_tree(&self, permission: Permission, top: &FilePath) -> Result<()> {
        self.review.gate.as_ref().map_or(Ok(()), |gate| gate.check_tree(permission, top))
    }

    /// Refuses to show the past of a file that has since been moved to a denied path.
    async fn check_last_path(&self, change: &Change) -> Result<()> {
        let (Some(gate), Some(workspace)) = (&self.review.gate, &self.workspace) else {
            return Ok(());
        };
        if !gate.has_deny_rules(Permission::ReadFile) {
            return Ok(());
        }
        for file in change.before.iter().chain(&change.after) {
            if gate.denies(Permission::ReadFile, &workspace.last_path_of(file).await?) {
                return Err(refused_by_user(&file.path));
            }
        }
        Ok(())
    }

    fn need<'a>(&self, request: Request<'a>) -> Option<(Need, &'a str)> {
        use Permission::{ReadFile, WriteFile};
        use Request::*;
        Some(match request {
            Stat(path) => (Need::One(self.stat_needs?), path),
            ListDir(path) | List { path, recursive: false } => {
                (Need::One(Permission::ListDir), path)
            }
            List { path: top, .. } | Glob { top, .. } => (Need::Tree(Permission::ListDir), top),
            // A failed edit quotes the file.
            ReadRange(path) | Read(path) | History(path) | Edit { path, .. } => {
                (Need::One(ReadFile), path)
            }
            Grep { top, .. } | Search { top, .. } => (Need::Tree(ReadFile), top),
            Rename { from, .. } | Copy { from, .. } => (Need::ReadAndList, from),
            Diff(path) => (Need::Tree(ReadFile), path.unwrap_or("/")),
            // It changes no file, so no guard would see its path.
            IndexText { path, .. } => (Need::One(WriteFile), path),
            Write { path, .. } => (Need::NoRuleAgainstWriting, path),
            RealPath(_) | Delete { .. } | Mkdir(_) | Touch(_) | Undo(_) | Redo(_) => return None,
        })
    }
}

enum Need {
    One(Permission),
    /// For the path and all that it holds.
    Tree(Permission),
    /// For a tree that goes elsewhere, where its content and its names would be in view.
    ReadAndList,
    NoRuleAgainstWriting,
}

#[async_trait]
impl Hook for Gated {
    async fn before(
        &self,
        request: Request<'_>,
        files: &dyn FilesystemBackend,
        context: &Context,
    ) -> Result<Option<Context>> {
        let applies = |(need, _): &_| {
            matches!(need, Need::Tree(_) | Need::ReadAndList) || !context.is_offloading()
        };
        let Some((need, path)) = self.need(request).filter(applies) else { return Ok(None) };
        let path = FilePath::parse(&files.real_path(path, context).await?)?;
        match need {
            Need::One(permission) => self.review.permit_path(permission, &path, context).await?,
            Need::Tree(permission) => {
                self.check_tree(permission, &path)?;
                self.review.permit_path(permission, &path, context).await?;
            }
            Need::ReadAndList => {
                self.check_tree(Permission::ReadFile, &path)?;
                if files.stat(path.as_str(), context).await.is_ok_and(|file| file.is_dir()) {
                    self.check_tree(Permission::ListDir, &path)?;
                }
                self.review.permit_path(Permission::ReadFile, &path, context).await?;
            }
            Need::NoRuleAgainstWriting => self.review.check_write(&path)?,
        }
        Ok(None)
    }

    /// The path that was asked for may have led elsewhere in an earlier state.
    async fn after_diff(&self, diffs: &[FileDiff], context: &Context) -> Result<()> {
        for FileDiff { change, .. } in diffs {
            for file in change.before.iter().chain(&change.after) {
                let path = FilePath::from_key(&file.path);
                self.review.permit_path(Permission::ReadFile, &path, context).await?;
            }
            self.check_last_path(change).await?;
        }
        Ok(())
    }

    /// A file's history follows it through renames, into and out of denied paths.
    async fn after_history(&self, path: &str, records: &mut Vec<Record>) -> Result<()> {
        let Some(gate) = &self.review.gate else { return Ok(()) };
        let is_denied = |path: &str| gate.denies(Permission::ReadFile, &FilePath::from_key(path));
        let newest = records.first().map_or(&[][..], |record| &record.changes);
        if newest.iter().any(|change| change.moved_to.is_none() && is_denied(&change.path)) {
            return Err(refused_by_user(path));
        }
        for record in records.iter_mut() {
            record.changes.retain(|change| !is_denied(&change.path));
        }
        records.retain(|record| !record.changes.is_empty());
        Ok(())
    }
}
