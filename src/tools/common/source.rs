//! Lets code that blocks, such as the document readers, read from a backend, which is async.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::backend::{Context, FilesystemBackend};
use crate::documents::Source;
use crate::model::{Error, ErrorKind, Hash, Result};
use crate::workspace::blocking;

/// Bounds the parsers' memory, and leaves blocking threads for the reads that they wait on.
static READERS: Semaphore = Semaphore::const_new(8);

/// Runs `read` on a blocking thread, with the first `size` bytes of the file `path`.
pub(in crate::tools) async fn with_source<T: Send + 'static>(
    files: &Arc<dyn FilesystemBackend>,
    path: &str,
    size: u64,
    context: &Context,
    read: impl FnOnce(&dyn Source) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (files, path, context) = (files.clone(), path.to_owned(), context.clone());
    let file = File { files, path, size, context, runtime: Handle::current() };
    let permit = READERS.acquire().await;
    let permit = permit.map_err(|closed| Error::new(ErrorKind::Cancelled, closed.to_string()))?;
    blocking(move || {
        let _permit = permit;
        read(&file)
    })
    .await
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
