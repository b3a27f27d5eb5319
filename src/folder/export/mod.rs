//! Writes a snapshot to a real directory. `plan.rs` decides what to do, and `target.rs` does it.
//! `recoverable.rs` and `incoming_rules.rs` tell the plan which real files it must leave alone.

mod incoming_rules;
mod options;
mod plan;
mod recoverable;
mod target;

use std::io;
use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

pub use self::options::ExportOptions;
use self::plan::{Plan, Write};
use self::recoverable::is_sound;
use self::target::Target;
use super::host::shown;
use super::scan::{self, Skipped};
use crate::content::{Content, unless_damaged};
use crate::model::{Error, FilePath, Result, quoted};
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
    /// Everything that was deleted, sorted. A directory's path ends with `/`.
    pub deleted_paths: Vec<String>,
    /// In a dry run, the files that would be written.
    pub written_paths: Vec<String>,
    /// The files that were not written, because their content is damaged.
    pub damaged: Vec<String>,
}

impl Workspace {
    /// Writes the workspace's files to the real directory `dir`, creating it if need be.
    ///
    /// If that would overwrite content that the namespace has never held, nothing is written and
    /// the [`Conflict`](crate::ErrorKind::Conflict) names the files. Each file is replaced
    /// atomically. Nothing is written outside `dir`, through a symlink, or in `.git` or a store.
    ///
    /// If files are damaged, the others are written, and then a
    /// [`Damaged`](crate::ErrorKind::Damaged) error names them.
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
        // A snapshot keeps its content from collection, so what cannot be read is damaged.
        self.snapshot().await?.view(move |snapshot| export(snapshot, &dir, &options)).await
    }
}

fn export(snapshot: &Snapshot, dir: &Path, options: &ExportOptions) -> Result<ExportReport> {
    let dir = destination(dir)?;
    let plan = Plan::make(snapshot, &dir, options)?;
    let content = snapshot.files.content();
    let sound = if options.dry_run {
        plan.writes
            .par_iter()
            .map(|write| is_sound(content, &write.entry))
            .collect::<Result<_>>()?
    } else {
        carry_out(&plan, &dir, content, options)?
    };
    let (written, damaged): (Vec<_>, Vec<_>) =
        plan.writes.iter().zip(sound).partition(|(_, is_sound)| *is_sound);
    let paths = |writes: &[(&Write, bool)]| -> Vec<String> {
        writes.iter().map(|(write, _)| write.path.as_str().to_owned()).collect()
    };
    let damaged = paths(&damaged);
    if let Some(first) = damaged.first().filter(|_| !options.skip_damaged) {
        let what = format!(
            "all but {} of the files were exported; the first that is damaged is {}",
            damaged.len(),
            quoted(first)
        );
        return Err(Error::damaged(what).with_paths(damaged));
    }
    let files = plan.remove_files.iter().map(|path| path.as_str().to_owned());
    let mut deleted_paths: Vec<_> =
        files.chain(plan.remove_directories.iter().map(FilePath::dir_prefix)).collect();
    deleted_paths.sort_unstable();
    Ok(ExportReport {
        written: written.len() as u64,
        unchanged: plan.unchanged,
        deleted: plan.remove_files.len() as u64,
        bytes: written.iter().map(|(write, _)| write.entry.size).sum(),
        skipped: plan.skipped,
        deleted_paths,
        written_paths: if options.dry_run { paths(&written) } else { Vec::new() },
        damaged,
    })
}

/// Returns, for each of the plan's writes, whether its content was sound and so was written.
fn carry_out(
    plan: &Plan,
    dir: &Path,
    content: &Content,
    options: &ExportOptions,
) -> Result<Vec<bool>> {
    let target = Target::create(dir)?;
    plan.remove_files.iter().try_for_each(|path| target.remove_file(path))?;
    plan.remove_directories.iter().rev().try_for_each(|path| target.remove_if_empty(path))?;
    plan.create_directories.iter().try_for_each(|path| target.create_directory(path))?;
    let meter = options.observer.meter(plan.writes.iter().map(|write| write.entry.size));
    let write = |write| Ok(unless_damaged(target.write(write, content, &meter))?.is_some());
    plan.writes.par_iter().map(write).collect()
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
