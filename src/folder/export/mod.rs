//! Writes a snapshot to a real directory. `plan.rs` decides what to do, and `target.rs` does it.

mod options;
mod plan;
mod target;

use std::io;
use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

pub use self::options::ExportOptions;
use self::plan::Plan;
use self::target::Target;
use super::host::shown;
use super::scan::{self, Skipped};
use crate::model::{Error, Result};
use crate::workspace::Workspace;
use crate::workspace::state::snapshot::Snapshot;

/// What an export did. The counts are of files and symlinks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ExportReport {
    /// How many were created or replaced.
    pub written: u64,
    /// How many were already right, and were not touched.
    pub unchanged: u64,
    /// How many were deleted from the directory.
    pub deleted: u64,
    /// The size of those written.
    pub bytes: u64,
    /// What was not written or not deleted, sorted by path.
    pub skipped: Vec<Skipped>,
}

impl Workspace {
    /// Writes the workspace's files to the real directory `dir`, creating it if need be.
    ///
    /// If that would overwrite content that the namespace has never held, nothing is written and
    /// the [`Conflict`](crate::ErrorKind::Conflict) names the files. Each file is replaced
    /// atomically. Nothing is written outside `dir`, through a symlink, or in `.git` or a store.
    pub async fn export(&self, dir: impl AsRef<Path>) -> Result<ExportReport> {
        self.export_with(dir, ExportOptions::new()).await
    }

    /// [`export`](Self::export), with options.
    pub async fn export_with(
        &self,
        dir: impl AsRef<Path>,
        options: ExportOptions,
    ) -> Result<ExportReport> {
        let dir = dir.as_ref().to_owned();
        self.view(move |snapshot| export(snapshot, &dir, &options)).await
    }
}

fn export(snapshot: &Snapshot, dir: &Path, options: &ExportOptions) -> Result<ExportReport> {
    let dir = destination(dir)?;
    let plan = Plan::make(snapshot, &dir, options)?;

    let target = Target::create(&dir)?;
    plan.remove_files.iter().try_for_each(|path| target.remove_file(path))?;
    plan.remove_directories.iter().rev().try_for_each(|path| target.remove_if_empty(path))?;
    plan.create_directories.iter().try_for_each(|path| target.create_directory(path))?;
    let meter = options.observer.meter(plan.writes.iter().map(|write| write.entry.size));
    let content = snapshot.files.content();
    plan.writes.par_iter().try_for_each(|write| target.write(write, content, &meter))?;

    Ok(ExportReport {
        written: plan.writes.len() as u64,
        unchanged: plan.unchanged,
        deleted: plan.remove_files.len() as u64,
        bytes: plan.writes.iter().map(|write| write.entry.size).sum(),
        skipped: plan.skipped,
    })
}

/// The real path that `dir` has, or will have once it is created.
fn destination(dir: &Path) -> Result<PathBuf> {
    let failed = |e| Error::io(format_args!("export to {}", shown(dir)), &e);
    let absolute = std::path::absolute(dir).map_err(failed)?;
    let existing = absolute.ancestors().find(|above| above.exists()).unwrap_or(&absolute);
    let missing = absolute.strip_prefix(existing).unwrap_or(Path::new(""));
    // `missing/..` would lead back to a directory that the checks took for absent.
    if missing.components().any(|name| name == Component::ParentDir) {
        return Err(failed(io::ErrorKind::NotFound.into()));
    }
    let mut real = scan::real_directory(existing)?;
    real.extend(missing);
    Ok(real)
}
