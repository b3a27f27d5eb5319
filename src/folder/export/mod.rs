//! Writes a snapshot to a real directory. `plan.rs` decides what to do, and `target.rs` does it.
//! `recoverable.rs` and `incoming_rules.rs` tell the plan which real files it must leave alone, and
//! `names.rs` deals with disks that ignore case.

mod incoming_rules;
mod names;
mod options;
mod plan;
mod recoverable;
mod target;

use std::io;
use std::path::{Component, Path, PathBuf};

use parking_lot::Mutex;
use rayon::prelude::*;
use serde::Serialize;

pub use self::options::ExportOptions;
use self::plan::{Plan, Write};
use self::recoverable::is_sound;
use self::target::Target;
use super::host::shown;
use super::replace::Replaced;
use super::scan::{self, SkipReason, Skipped};
use crate::content::{Content, unless_damaged};
use crate::model::{Error, FilePath, Result, quoted};
use crate::workspace::Workspace;
use crate::workspace::state::snapshot::Snapshot;

/// What an export did. The counts are of files and symlinks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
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
    /// The replaced files that had other hard links. Those still hold the old content.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub split_links: Vec<String>,
    /// The replaced files whose owner or group this user could not keep.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_owners: Vec<String>,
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
    let outcomes = if options.dry_run {
        plan.writes.par_iter().map(|write| rehearse(write, content)).collect::<Result<_>>()?
    } else {
        carry_out(&plan, &dir, content, options)?
    };
    let with = |wanted: fn(&Outcome) -> bool| {
        let writes = plan.writes.iter().zip(&outcomes);
        writes.filter(move |(_, outcome)| wanted(outcome)).map(|(write, _)| write)
    };
    let paths = |wanted| Vec::from_iter(with(wanted).map(|write| write.path.as_str().to_owned()));
    let damaged = paths(|outcome| matches!(outcome, Outcome::Damaged));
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
    let taken = with(|outcome| matches!(outcome, Outcome::NameTaken));
    let mut skipped = plan.skipped.clone();
    skipped.extend(taken.map(|write| Skipped::new(&write.path, SkipReason::NameTaken)));
    skipped.sort_by(|a, b| a.path.cmp(&b.path));
    let is_written: fn(&Outcome) -> bool = |outcome| matches!(outcome, Outcome::Written { .. });
    Ok(ExportReport {
        written: with(is_written).count() as u64,
        unchanged: plan.unchanged,
        deleted: plan.remove_files.len() as u64,
        bytes: with(is_written).map(|write| write.entry.size).sum(),
        skipped,
        deleted_paths,
        written_paths: if options.dry_run { paths(is_written) } else { Vec::new() },
        damaged,
        split_links: paths(|outcome| matches!(outcome, Outcome::Written { split_link: true, .. })),
        changed_owners: paths(|it| matches!(it, Outcome::Written { lost_owner: true, .. })),
    })
}

/// What became of one of a plan's writes.
enum Outcome {
    Written { split_link: bool, lost_owner: bool },
    Damaged,
    NameTaken,
}

fn rehearse(write: &Write, content: &Content) -> Result<Outcome> {
    let written = Outcome::Written { split_link: write.splits_link, lost_owner: false };
    Ok(if is_sound(content, &write.entry)? { written } else { Outcome::Damaged })
}

/// Returns the outcome of each of the plan's writes.
fn carry_out(
    plan: &Plan,
    dir: &Path,
    content: &Content,
    options: &ExportOptions,
) -> Result<Vec<Outcome>> {
    let target = Target::create(dir)?;
    // A directory is as private as it will be before any file arrives, and writable until all have.
    let open_up = |path: &FilePath| match plan.directory_modes.get(path) {
        Some(mode) => target.set_directory_mode(path, mode | 0o700),
        None => Ok(()),
    };
    let is_there = |path: &&FilePath| plan.create_directories.binary_search(path).is_err();
    plan.directory_modes.keys().filter(is_there).try_for_each(open_up)?;
    plan.remove_files.iter().try_for_each(|path| target.remove_file(path))?;
    plan.remove_directories.iter().rev().try_for_each(|path| target.remove_if_empty(path))?;
    for path in &plan.create_directories {
        target.create_directory(path)?;
        open_up(path)?;
    }
    let meter = options.observer.meter(plan.writes.iter().map(|write| write.entry.size));
    let one_twin_at_a_time = Mutex::new(());
    let write = |write: &Write| {
        let _alone = write.has_twin.then(|| one_twin_at_a_time.lock());
        if write.has_twin && names::is_taken(dir, &write.path) {
            return Ok(Outcome::NameTaken);
        }
        Ok(match unless_damaged(target.write(write, content, &meter))? {
            Some(Replaced { split_link, lost_owner, .. }) => {
                Outcome::Written { split_link, lost_owner }
            }
            None => Outcome::Damaged,
        })
    };
    let outcomes = plan.writes.par_iter().map(write).collect::<Result<_>>()?;
    for (path, mode) in plan.directory_modes.iter().rev() {
        target.set_directory_mode(path, *mode)?;
    }
    Ok(outcomes)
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
