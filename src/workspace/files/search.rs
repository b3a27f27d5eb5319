//! Finding files by name and lines by content.

use crate::model::{FileInfo, Result};
use crate::search::{self, GlobOptions, GrepOptions, GrepResult, Indexer};
use crate::workspace::{Listing, Workspace};

impl Workspace {
    /// The files and symlinks that match `pattern`, sorted by path.
    ///
    /// The rules are those of ripgrep's `-g`: a pattern without a `/` matches a name at any depth,
    /// `*` stays within one name, `**` crosses directories, and a leading `!` selects the rest.
    pub async fn glob(&self, pattern: &str) -> Result<Vec<FileInfo>> {
        Ok(self.glob_with(pattern, GlobOptions::new()).await?.entries)
    }

    /// [`glob`](Self::glob) within one directory, or a page at a time.
    pub async fn glob_with(&self, pattern: &str, options: GlobOptions) -> Result<Listing> {
        let pattern = pattern.to_owned();
        let (entries, cursor) =
            self.view(move |snapshot| search::glob(&snapshot.files, &pattern, &options)).await?;
        Ok(Listing { entries, cursor })
    }

    /// Every line that matches the regex `pattern`, as ripgrep finds them.
    /// Binary files and symlinks are passed over. So are damaged files, which the result names.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// # let files = cairnfs::Store::memory().workspace("thread:1")?;
    /// files.write("/a.md", "done\nTODO: test\n").await?;
    /// let found = files.grep("^TODO").await?.matches;
    /// assert_eq!((found[0].path.as_str(), found[0].line), ("/a.md", 2));
    /// # Ok(()) }
    /// ```
    pub async fn grep(&self, pattern: &str) -> Result<GrepResult> {
        self.grep_with(pattern, GrepOptions::new()).await
    }

    /// [`grep`](Self::grep) with a scope, context or limits.
    pub async fn grep_with(&self, pattern: &str, options: GrepOptions) -> Result<GrepResult> {
        let pattern = pattern.to_owned();
        let shared = self.store.shared.clone();
        self.view(move |snapshot| {
            let log = &snapshot.log;
            let index = shared.lookups(log);
            let result = search::grep(&snapshot.files, &index, &pattern, &options)?;
            log.confirm_damage(&result.damaged).map(|()| result)
        })
        .await
    }

    /// For content that is being stored. Only a store in a directory can keep its filters.
    pub(crate) fn indexer(&self) -> Indexer {
        let (shared, storage) = (&self.store.shared, self.content().storage().clone());
        let store_exists = move || storage.id().is_ok_and(|id| id.is_some());
        Indexer::new(shared.directory.is_some().then(|| shared.index.lookups(store_exists)))
    }
}
