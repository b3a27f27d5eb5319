//! Reading files and the facts about them.

use std::ops::{Bound, Range, RangeBounds};

use bytes::Bytes;
use futures_util::Stream;

use crate::content::{Content, Files, Follow, Layout};
use crate::model::{Entry, Error, ErrorKind, FileInfo, FileKind, FilePath, Result};
use crate::storage::{Lease, Pin};
use crate::workspace::state::log::Log;
use crate::workspace::{Workspace, blocking};

impl Workspace {
    /// The whole content of a file, verified against its hash.
    pub async fn read(&self, path: &str) -> Result<Bytes> {
        self.read_range(path, ..).await
    }

    /// The bytes of a file that lie in `range`. A range past the end gives what there is.
    pub async fn read_range(&self, path: &str, range: impl RangeBounds<u64>) -> Result<Bytes> {
        let range = half_open(&range);
        if let Some(bytes) = self.cached_content(&FilePath::parse(path)?).await {
            let end = range.end.min(bytes.len() as u64);
            return Ok(bytes.slice(range.start.min(end) as usize..end as usize));
        }
        self.with_file(path, move |files, _, entry| {
            let content = files.content();
            content
                .read_range(&content.layout(entry.into())?, range.start..range.end.min(entry.size))
        })
        .await
    }

    /// Opens a file to read it piece by piece, in bounded memory.
    pub async fn open(&self, path: &str) -> Result<FileReader> {
        self.open_as(path, |entry| Ok(entry.clone())).await
    }

    /// Opens the content of the entry that `choose` makes of a file's.
    pub(super) async fn open_as(
        &self,
        path: &str,
        choose: fn(&Entry) -> Result<Entry>,
    ) -> Result<FileReader> {
        let path = FilePath::parse(path)?;
        self.view(move |snapshot| {
            with_file(&snapshot.files, &path, |files, path, entry| {
                let entry = &choose(entry)?;
                let log = snapshot.log.clone();
                let lease = Lease::for_reading(files.content().storage(), &log.namespace);
                lease.pin([Pin::Blob(entry.hash)])?;
                let content = files.content().clone();
                let layout = content.layout(entry.into())?;
                let (info, left) = (entry.info(path), 0..entry.size);
                Ok(FileReader { info, left, content, layout, log, _lease: lease })
            })
        })
        .await
    }

    /// Whether `path` leads to a file or a directory.
    pub async fn exists(&self, path: &str) -> Result<bool> {
        let path = FilePath::parse(path)?;
        if self.cached_file(&path).await.is_some() {
            return Ok(true);
        }
        self.view(move |snapshot| match snapshot.files.resolve(&path, Follow::All) {
            Ok(resolved) => snapshot.files.exists(&resolved),
            Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(false),
            Err(error) => Err(error),
        })
        .await
    }

    /// The facts about what `path` leads to.
    pub async fn stat(&self, path: &str) -> Result<FileInfo> {
        self.file_info(path, Follow::All).await
    }

    /// Like [`stat`](Self::stat), but a symlink describes itself.
    pub async fn stat_link(&self, path: &str) -> Result<FileInfo> {
        self.file_info(path, Follow::Parents).await
    }

    /// A symlink's target, as it was written.
    pub async fn read_link(&self, path: &str) -> Result<String> {
        let path = FilePath::parse(path)?;
        self.view(move |snapshot| match snapshot.files.require(&path, Follow::Parents)? {
            (_, Some(link)) if link.kind == FileKind::Symlink => snapshot.files.link_target(&link),
            _ => Err(Error::invalid(format!("{path} is not a symlink"))),
        })
        .await
    }

    /// Where `path` leads once symlinks are followed. Nothing need exist there.
    pub async fn real_path(&self, path: &str) -> Result<String> {
        let path = FilePath::parse(path)?;
        if self.cached_file(&path).await.is_some() {
            return Ok(path.as_str().to_owned());
        }
        self.view(move |snapshot| {
            Ok(snapshot.files.resolve(&path, Follow::All)?.as_str().to_owned())
        })
        .await
    }

    async fn file_info(&self, path: &str, follow: Follow) -> Result<FileInfo> {
        let path = FilePath::parse(path)?;
        if let Some(file) = self.cached_file(&path).await {
            return Ok(file.info(&path));
        }
        self.view(move |snapshot| {
            let (path, entry) = snapshot.files.require(&path, follow)?;
            Ok(FileInfo::of(&path, entry.as_deref()))
        })
        .await
    }

    /// Runs `read` on the file that `path` leads to. A failure names the file.
    pub(super) async fn with_file<T: Send + 'static>(
        &self,
        path: &str,
        read: impl FnOnce(&Files, &FilePath, &Entry) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let path = FilePath::parse(path)?;
        self.view(move |snapshot| with_file(&snapshot.files, &path, read)).await
    }
}

fn with_file<T>(
    files: &Files,
    path: &FilePath,
    read: impl FnOnce(&Files, &FilePath, &Entry) -> Result<T>,
) -> Result<T> {
    let (path, entry) = files.require_file(path).map_err(|e| e.naming_damage(path.as_str()))?;
    read(files, &path, &entry).map_err(|e| e.in_file(path.as_str()))
}

fn half_open(range: &impl RangeBounds<u64>) -> Range<u64> {
    let start = match range.start_bound() {
        Bound::Included(start) => *start,
        Bound::Excluded(start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    match range.end_bound() {
        Bound::Included(end) => start..end.saturating_add(1),
        Bound::Excluded(end) => start..*end,
        Bound::Unbounded => start..u64::MAX,
    }
}

/// One version of one file, open for reading. Later changes to the file do not show in it.
#[derive(Clone)]
pub struct FileReader {
    info: FileInfo,
    left: Range<u64>,
    content: Content,
    layout: Layout,
    log: Log,
    _lease: Lease,
}

impl FileReader {
    /// The facts about the version being read.
    pub fn info(&self) -> &FileInfo {
        &self.info
    }

    /// Reads only the bytes of the file that lie in `range`.
    #[must_use]
    pub fn range(mut self, range: impl RangeBounds<u64>) -> Self {
        let range = half_open(&range);
        self.left = range.start..range.end.min(self.info.size);
        self
    }

    /// The next verified piece, of at most 1 MiB; `None` at the end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        if self.left.is_empty() {
            return Ok(None);
        }
        let (content, layout, left) =
            (self.content.clone(), self.layout.clone(), self.left.clone());
        let log = self.log.clone();
        let piece =
            blocking(move || content.read_piece(&layout, left).map_err(|e| log.explain(e))).await;
        let piece = piece.map_err(|e| e.in_file(&self.info.path))?;
        self.left.start += piece.len() as u64;
        Ok(Some(piece))
    }

    /// The pieces as a stream.
    pub fn into_stream(self) -> impl Stream<Item = Result<Bytes>> + Send + Unpin + 'static {
        Box::pin(futures_util::stream::try_unfold(self, |mut reader| async move {
            Ok(reader.chunk().await?.map(|piece| (piece, reader)))
        }))
    }
}

impl std::fmt::Debug for FileReader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FileReader")
            .field("info", &self.info)
            .field("left", &self.left)
            .finish_non_exhaustive()
    }
}
