//! Lets the document readers, which block, read from a backend, which does not.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::backend::{Context, FilesystemBackend};
use crate::documents::{Document, Source};
use crate::model::{Error, ErrorKind, FileInfo, Hash, Result, quoted};
use crate::tools::spec::Call;
use crate::workspace::blocking;

/// Bounds the parsers' memory, and leaves blocking threads for the reads that they wait on.
static READERS: Semaphore = Semaphore::const_new(8);

/// Runs `read` on the file that the call's `path` names.
pub(super) async fn with_document<T: Send + 'static>(
    call: &Call,
    read: impl FnOnce(&Document<'_>) -> Result<T> + Send + 'static,
) -> Result<(FileInfo, T)> {
    let path = call.path("path")?;
    let info = call.files.stat(&path, &call.context).await?;
    if info.is_dir() {
        return Err(Error::is_a_directory(quoted(&path)));
    }
    let file = File {
        files: Arc::clone(&call.files),
        path: path.clone(),
        size: info.size,
        context: call.context.clone(),
        runtime: Handle::current(),
    };
    let turn = READERS.acquire().await;
    let turn = turn.map_err(|closed| Error::new(ErrorKind::Cancelled, closed.to_string()))?;
    let result = blocking(move || {
        let _turn = turn;
        read(&Document::open(&file)?)
    });
    Ok((info, result.await.map_err(|error| error.in_file(&path))?))
}

struct File {
    files: Arc<dyn FilesystemBackend>,
    path: String,
    size: u64,
    context: Context,
    runtime: Handle,
}

impl Source for File {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.context.check_cancelled()?;
        let range = range.start.min(self.size)..range.end.min(self.size);
        self.runtime.block_on(self.files.read_range(&self.path, range, &self.context))
    }

    fn hash(&self) -> Result<Option<Hash>> {
        let info = self.runtime.block_on(self.files.stat(&self.path, &self.context))?;
        Ok(info.hash.filter(|_| info.size == self.size))
    }

    #[cfg(feature = "documents")]
    fn check_cancelled(&self) -> Result<()> {
        self.context.check_cancelled()
    }
}
