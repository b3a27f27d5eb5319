//! Ranked search, and the texts that it finds though they are not files.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use crate::content::Follow;
use crate::model::{Entry, Error, FileKind, FilePath, Note, Operation, Result, limits};
use crate::search::{self, SearchOptions, SearchResult};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::{Draft, Workspace, WriteOptions};

impl Workspace {
    /// The five files that best match `query`: by BM25, and also by meaning if the store has an
    /// [embedder](crate::Store::with_embedder).
    ///
    /// Case and Unicode normalisation do not matter. Symlinks, binary files and files over 2 MiB
    /// are passed over. The index needs no upkeep: a search sees every earlier commit.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// let files = cairnfs::Store::memory().workspace("docs")?;
    /// files.write("/refunds.md", "A refund takes five days.").await?;
    /// assert_eq!(files.search("REFUND policy").await?.hits[0].path, "/refunds.md");
    /// # Ok(()) }
    /// ```
    pub async fn search(&self, query: &str) -> Result<SearchResult> {
        self.search_with(query, SearchOptions::new()).await
    }

    /// [`search`](Self::search) with a scope or other limits.
    pub async fn search_with(&self, query: &str, options: SearchOptions) -> Result<SearchResult> {
        let (query, shared) = (query.to_owned(), self.store.shared.clone());
        let embedder = options.embedder.or_else(|| self.store.embedder());
        let options = SearchOptions { embedder, ..options };
        self.view(move |now| {
            let index = shared.lookups(&now.log);
            let result = search::rank(&now.files, index, now.indexed_texts()?, &query, options)?;
            now.log.confirm_damage(&result.damaged).map(|()| result)
        })
        .await
    }

    /// Lets [`search`](Self::search) find `text` under `path`, without making a file.
    ///
    /// It replaces earlier text for that path, and empty text removes it. If a file has the path
    /// too, the one written later is searched. Undo, restore, forks and exports pass it over.
    pub async fn index_text(
        &self,
        path: &str,
        text: &str,
        metadata: Map<String, Value>,
    ) -> Result<()> {
        self.check_outside_transaction("index text")?;
        limits::RANKED.check(text.len())?;
        if text.contains('\0') {
            return Err(Error::invalid("text with a NUL character is binary; remove it"));
        }
        let (path, text) = (FilePath::parse(path)?, Bytes::copy_from_slice(text.as_bytes()));
        let (options, this) = (WriteOptions::new().metadata(metadata), self.clone());
        let index = move |draft: &mut Draft| {
            let path = draft.files.resolve(&path, Follow::All)?;
            if path.is_root() {
                return Err(Error::invalid("the text needs a path such as /notes/a.md, not /"));
            }
            let key = Note::indexed_key(&path);
            if text.is_empty() {
                return draft.set_note(key, None);
            }
            this.room(&draft.base)?.check_indexed(&draft.base, &path, text.len() as u64)?;
            let stored = draft.store(text.clone(), None)?;
            let mut entry = draft.new_entry(FileKind::File, stored)?;
            options.apply(&mut entry)?;
            let file_version = draft.files.leaf(path.as_str())?.map_or(0, |file| file.version);
            match draft.base.note(&key)?.as_ref().and_then(Note::indexed) {
                Some(old) if old.same_state(&entry) && old.version > file_version => Ok(()),
                _ => draft.set_note(key, Some(Note::Indexed(Arc::new(entry)))),
            }
        };
        self.mutate(Operation::Index, index).await.map(drop)
    }
}

impl Snapshot {
    pub(in crate::workspace) fn indexed_texts(&self) -> Result<BTreeMap<FilePath, Arc<Entry>>> {
        let mut texts = BTreeMap::new();
        for item in self.notes.scan(&self.log.content, Note::INDEXED_PREFIX, "") {
            if let (key, Note::Indexed(entry)) = item? {
                texts.extend(Note::indexed_path(&key).zip(Some(entry)));
            }
        }
        Ok(texts)
    }
}
