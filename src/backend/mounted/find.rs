//! Listing and searching across mounts. Only mounted directories are searched, so hidden files
//! never use up a page's limit.

use std::collections::BTreeMap;

use super::Mounted;
use super::route::MountedPath;
use crate::backend::{Context, FilesystemBackend, defaults};
use crate::model::{ErrorKind, FileInfo, FileKind, FilePath, Result};
use crate::search::Grep;
use crate::workspace::blocking;
use crate::{GrepOptions, GrepResult, Listing};

pub(super) fn directory(path: &FilePath) -> FileInfo {
    FileInfo::new(path.as_str(), FileKind::Directory, 0)
}

impl Mounted {
    /// The place of `path`, if one backend can answer for all that lies under it.
    pub(super) async fn undivided(
        &self,
        path: Option<&str>,
        context: &Context,
    ) -> Result<Option<MountedPath<'_>>> {
        let path = FilePath::parse(path.unwrap_or("/"))?;
        if self.is_above(&path) {
            return Ok(None);
        }
        Ok(Some(self.place(&path, context).await?).filter(MountedPath::has_one_backend))
    }

    pub(super) async fn children(&self, path: &str, context: &Context) -> Result<Vec<FileInfo>> {
        let (mut path, mut held) = (FilePath::parse(path)?, Vec::new());
        if !self.is_above(&path) {
            let place = self.place(&path, context).await?;
            held = match place.files().list_dir(&place.inner, context).await {
                Err(error) if place.is_empty_mount(&error) => Vec::new(),
                held => place.explained(held)?.into_iter().map(|info| place.show(info)).collect(),
            };
            path = place.path;
        }
        let mut children: BTreeMap<_, _> =
            held.into_iter().map(|info| (info.path.clone(), info)).collect();
        for mount in self.mounts_in(&path).filter(|mount| mount.path != path) {
            let name = mount.path.relative_to(&path).and_then(|rest| rest.split('/').next());
            let child = path.join(name.unwrap_or_default())?;
            let info = match self.stat(child.as_str(), context).await {
                Ok(info) if info.path == child.as_str() => info,
                Err(error) if !is_dead_end(error.kind()) => return Err(error),
                // It must not look like a directory, or a walk would enter it.
                _ => FileInfo::new(child.as_str(), FileKind::Symlink, 0),
            };
            children.insert(info.path.clone(), info);
        }
        Ok(children.into_values().collect())
    }

    /// Greps a directory that several backends share, or that lies above the mounts.
    pub(super) async fn grep_across(
        &self,
        pattern: &str,
        options: GrepOptions,
        context: &Context,
    ) -> Result<GrepResult> {
        let path = options.path.as_deref().unwrap_or("/");
        if options.glob.is_some() {
            // The glob is relative to `path`, which spans several backends, so it is applied here.
            return defaults::grep(self, pattern, options, context).await;
        }
        let mut children = self.children(path, context).await?;
        children.retain(|child| child.kind != FileKind::Symlink);
        children.sort_by_cached_key(Listing::sort_key);
        // One line past the page shows that it is cut.
        let limit =
            options.limit.map(|limit| limit.saturating_add(options.offset).saturating_add(1));
        let each = GrepOptions { offset: 0, limit, ..options.clone() };
        let owned = pattern.to_owned();
        let mut page = blocking(move || Grep::new(&owned, &options)).await?;
        for child in children {
            match self.grep(pattern, each.clone().path(child.path.as_str()), context).await {
                Ok(found) => {
                    page.add(found.matches);
                    page.add_damaged(found.damaged);
                    page.add_binary(found.binary);
                    page.add_unsearched(found.documents_skipped, found.unreadable);
                }
                Err(error) if error.kind() == ErrorKind::Damaged => page.add_damaged([child.path]),
                Err(error) => return Err(error),
            }
            if page.is_done() {
                break;
            }
        }
        Ok(page.finish())
    }
}

fn is_dead_end(kind: ErrorKind) -> bool {
    matches!(kind, ErrorKind::PermissionDenied | ErrorKind::NotADirectory | ErrorKind::NotFound)
}

impl MountedPath<'_> {
    pub(super) fn page(&self, listing: Result<Listing>) -> Result<Listing> {
        let Listing { entries, cursor } = match listing {
            Err(error) if self.is_empty_mount(&error) => Listing::default(),
            listing => self.explained(listing)?,
        };
        Ok(Listing { entries: entries.into_iter().map(|info| self.show(info)).collect(), cursor })
    }
}
