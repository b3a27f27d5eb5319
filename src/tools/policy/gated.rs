//! Puts a tool's reads to the permission gate. Changes are judged where they are computed.

use std::sync::Arc;

use super::{Permission, Review};
use crate::backend::{Context, FilesystemBackend, Hook, Request, async_trait, intercept};
use crate::model::{FilePath, Result};

pub(in crate::tools) struct Gated {
    review: Arc<Review>,
    /// A reading tool's `stat` needs what its read or listing needs, so a person is asked once.
    stat_needs: Option<Permission>,
}

impl Gated {
    /// `files` as the call under `review` may see them.
    pub fn over(
        files: Arc<dyn FilesystemBackend>,
        review: &Arc<Review>,
        stat_needs: Option<Permission>,
    ) -> Arc<dyn FilesystemBackend> {
        if review.gate.is_none() {
            return files;
        }
        intercept(files, Self { review: review.clone(), stat_needs })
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
            Rename { from, .. } | Copy { from, .. } => (Need::Tree(ReadFile), from),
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
        let applies = |(need, _): &_| matches!(need, Need::Tree(_)) || !context.is_offloading();
        let Some((need, path)) = self.need(request).filter(applies) else { return Ok(None) };
        let path = FilePath::parse(&files.real_path(path, context).await?)?;
        match need {
            Need::One(permission) => self.review.permit_path(permission, &path, context).await?,
            Need::Tree(permission) => {
                self.review.gate.iter().try_for_each(|gate| gate.check_tree(permission, &path))?;
                self.review.permit_path(permission, &path, context).await?;
            }
            Need::NoRuleAgainstWriting => self.review.check_write(&path)?,
        }
        Ok(None)
    }
}
