//! Checks that a [`FilesystemBackend`] or a sandbox provider behaves as the tools expect.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> cairnfs::Result<()> {
//! use cairnfs::backend::{self, Context, conformance};
//!
//! let report = conformance::check_filesystem(&backend::memory()?, "/scratch", &Context::new()).await;
//! assert!(report.failures.is_empty(), "{:#?}", report.failures);
//! # Ok(())
//! # }
//! ```

mod optional;
mod required;
mod sandbox;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, Location};

use bytes::Bytes;
use futures_util::FutureExt as _;
use futures_util::future::BoxFuture;

pub use self::sandbox::check_sandbox_provider;
use super::{Context, FilesystemBackend, unsupported};
use crate::WriteOptions;
use crate::model::{Error, ErrorKind, FileInfo, Result};

/// What the checks found, by their names.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// What went wrong. The backend conforms if this is empty.
    pub failures: BTreeMap<&'static str, String>,
    /// The checks of optional abilities that the backend lacks. A wrapper should add none.
    pub unsupported: Vec<&'static str>,
}

type Check = (&'static str, for<'a> fn(&'a Trial<'a>) -> BoxFuture<'a, Result<()>>);

/// Runs every check in `directory`, which must not exist yet, and leaves their files there.
/// A backend that panics fails the check in which it does.
pub async fn check_filesystem(
    files: &dyn FilesystemBackend,
    directory: &str,
    context: &Context,
) -> Report {
    let mut report = Report::default();
    let unused = async {
        let directory = context.resolve(directory)?;
        match files.stat(&directory, context).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(directory),
            Err(error) => Err(error),
            Ok(_) => Err(Error::invalid("the directory exists; name one that does not")),
        }
    };
    let directory = match caught(unused).await {
        Ok(directory) => directory,
        Err(error) => {
            report.failures.insert("start", error.to_string());
            return report;
        }
    };
    for (checks, is_optional) in [(required::CHECKS, false), (optional::CHECKS, true)] {
        for &(name, run) in checks {
            let trial = Trial { files, context, root: format!("{directory}/{name}") };
            match caught(run(&trial)).await {
                Ok(()) => {}
                Err(error) if is_optional && error.kind() == ErrorKind::Unsupported => {
                    report.unsupported.push(name);
                }
                Err(error) => drop(report.failures.insert(name, error.to_string())),
            }
        }
    }
    report
}

async fn caught<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(Error::invalid("the backend panicked")))
}

/// One check's own directory.
struct Trial<'a> {
    files: &'a dyn FilesystemBackend,
    context: &'a Context,
    root: String,
}

impl Trial<'_> {
    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root)
    }

    async fn write_with(&self, name: &str, text: &str, options: WriteOptions) -> Result<FileInfo> {
        let content = Bytes::copy_from_slice(text.as_bytes());
        self.files.write(&self.path(name), content, options, self.context).await
    }

    async fn write(&self, name: &str, text: &str) -> Result<FileInfo> {
        self.write_with(name, text, WriteOptions::new()).await
    }

    async fn stat(&self, name: &str) -> Result<FileInfo> {
        self.files.stat(&self.path(name), self.context).await
    }

    async fn text(&self, name: &str) -> Result<String> {
        let content = self.files.read(&self.path(name), 1 << 20, self.context).await?;
        Ok(String::from_utf8_lossy(&content).into_owned())
    }

    /// The paths without the trial's own directory, between spaces.
    fn names<'p>(&self, paths: impl IntoIterator<Item = &'p String>) -> String {
        let root = self.path("");
        let name = |path: &String| path.strip_prefix(&root).map_or(format!("?{path}"), Into::into);
        paths.into_iter().map(name).collect::<Vec<_>>().join(" ")
    }
}

#[track_caller]
fn same<A: PartialEq<B> + Debug, B: Debug>(what: &str, actual: A, expected: B) -> Result<()> {
    if actual == expected {
        return Ok(());
    }
    let at = Location::caller();
    Err(Error::invalid(format!("{what}: expected {expected:?}, got {actual:?} ({at})")))
}

#[track_caller]
fn refused<T>(what: &str, outcome: Result<T>, kind: ErrorKind) -> Result<()> {
    same(what, outcome.map(drop).map_err(|error| error.kind()), Err::<(), _>(kind))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::backend::{LocalDirectory, Mount, Mounted, Rehearsal, intercept, memory};

    #[tokio::test]
    async fn the_tools_own_wrappers_conform_and_lose_nothing() {
        let own = || Arc::new(memory().unwrap());
        let mount = Mount::read_write("/m").unwrap();
        let mounted = |mount| Mounted::over(own(), &Arc::new(vec![mount]));
        let context = Context::new();
        for files in [mounted(mount.clone()), intercept(own(), Rehearsal)] {
            assert_eq!(check_filesystem(&*files, "/m/t", &context).await, Report::default());
        }
        let directory = tempfile::tempdir().unwrap();
        let local = Arc::new(LocalDirectory::open(directory.path()).await.unwrap());
        let report =
            check_filesystem(&*mounted(mount.clone().source(own())), "/m/t", &context).await;
        assert_eq!(report.failures, BTreeMap::new());

        let guarded =
            context.guarded(Arc::new(|_| Ok(())), Arc::new(|| Box::pin(async { Ok(false) })));
        let report = check_filesystem(&*intercept(local, Rehearsal), "/t", &guarded).await;
        assert_eq!(report.failures, BTreeMap::new());
    }
}
