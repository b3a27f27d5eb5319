//! Listing directories, a page at a time.

use crate::content::{Files, Follow, Shown};
use crate::model::{Error, FileInfo, FileKind, FilePath, Result};
use crate::workspace::Workspace;

/// How [`Workspace::list_with`] lists.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ListOptions {
    pub(crate) recursive: bool,
    pub(crate) limit: Option<usize>,
    pub(crate) after: Option<String>,
    pub(crate) ignored: bool,
}

impl ListOptions {
    /// All of one directory's own entries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also lists what the directories hold, at any depth. Symlinks are listed, not followed.
    pub fn recursive(mut self, recursive: bool) -> Self {
        self.recursive = recursive;
        self
    }

    /// Also lists the files that a folder's ignore rules cover. Without it they count only
    /// where a path names one, or names a directory that holds nothing else.
    pub fn ignored(self, ignored: bool) -> Self {
        Self { ignored, ..self }
    }

    /// Returns at most `limit` entries.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = Some(limit);
        self
    }

    /// Goes on from an earlier [`Listing::cursor`]. Changes made meanwhile never cause an entry
    /// that was there all along to be skipped or repeated.
    pub fn after(mut self, cursor: impl Into<String>) -> Self {
        self.after = Some(cursor.into());
        self
    }
}

/// One page of paths, in byte order, a directory sorting as if it ended in `/`.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Listing {
    /// The entries of this page.
    pub entries: Vec<FileInfo>,
    /// Where the next page starts, if there is more.
    pub cursor: Option<String>,
}

impl Listing {
    /// The first `limit` of `entries`, which are in listing order.
    pub(crate) fn page(
        mut entries: impl Iterator<Item = Result<FileInfo>>,
        limit: Option<usize>,
    ) -> Result<Self> {
        if limit == Some(0) {
            return Err(Error::invalid("a limit must be at least 1"));
        }
        let page: Vec<_> =
            entries.by_ref().take(limit.unwrap_or(usize::MAX)).collect::<Result<_>>()?;
        let last = page.last().filter(|_| Some(page.len()) == limit && entries.next().is_some());
        Ok(Self { cursor: last.map(Self::sort_key), entries: page })
    }

    pub(crate) fn sort_key(info: &FileInfo) -> String {
        if info.is_dir() { format!("{}/", info.path) } else { info.path.clone() }
    }
}

impl Workspace {
    /// What the directory `path` holds. A file lists as itself.
    pub async fn list(&self, path: &str) -> Result<Vec<FileInfo>> {
        Ok(self.list_with(path, ListOptions::new()).await?.entries)
    }

    /// [`list`](Self::list), recursively or in pages.
    pub async fn list_with(&self, path: &str, options: ListOptions) -> Result<Listing> {
        let path = FilePath::parse(path)?;
        if options.after.as_ref().is_some_and(|cursor| !cursor.starts_with('/')) {
            return Err(Error::invalid("the cursor is not one that a listing returned"));
        }
        self.view(move |snapshot| {
            let (files, after) = (&snapshot.files, options.after.unwrap_or_default());
            match files.require(&path, Follow::All)? {
                (path, Some(file)) if file.kind != FileKind::Directory => {
                    let unseen = (*path.as_str() > *after).then(|| Ok(file.info(&path)));
                    Listing::page(unseen.into_iter(), options.limit)
                }
                (path, _) if options.recursive => {
                    let shown = files.shown_in(&path, options.ignored)?;
                    Listing::page(descendants(files, &path, after, shown), options.limit)
                }
                (path, _) => {
                    // To resume after a directory, skip all its contents: `dir0` is the first key
                    // after every `dir/…`.
                    let from = after
                        .strip_suffix('/')
                        .map_or_else(|| format!("{after}\0"), |dir| format!("{dir}0"));
                    let children =
                        files.children(&path, &from, files.shown_in(&path, options.ignored)?);
                    let children = children.map(|child| {
                        child.map(|(path, entry)| FileInfo::of(&path, entry.as_deref()))
                    });
                    Listing::page(children, options.limit)
                }
            }
        })
        .await
    }
}

/// Every entry inside `directory` past the key `after`, each implicit directory before its files.
fn descendants(
    files: &Files,
    directory: &FilePath,
    after: String,
    shown: Shown,
) -> impl Iterator<Item = Result<FileInfo>> {
    let mut listed = after.max(directory.dir_prefix());
    let found = files.scan(&directory.dir_prefix(), &format!("{listed}\0"));
    found.filter(move |item| shown.admits(item)).flat_map(move |item| {
        let (key, entry) = match item {
            Ok(item) => item,
            Err(error) => return vec![Err(error)],
        };
        let parents = key.match_indices('/').map(|(slash, _)| &key[..=slash]);
        let mut found: Vec<_> = (parents.filter(|parent| **parent > *listed && *parent != &*key))
            .map(|parent| Ok(FileInfo::of(&FilePath::from_key(parent), None)))
            .collect();
        found.push(Ok(entry.info(&FilePath::from_key(&key))));
        listed = key.to_string();
        found
    })
}
