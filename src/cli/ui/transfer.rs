//! What `import` and `export` both show: a progress bar, and what was deleted or skipped.

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::output::{Stdout, count, note};
use crate::model::quoted;
use crate::{ExportReport, ImportReport, Result, SkipReason, Skipped, TransferProgress};

/// A bar on standard error, drawn only on a terminal and cleared when dropped.
pub(in crate::cli) struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self(ProgressBar::no_length().with_style(style))
    }

    pub fn callback(&self) -> impl Fn(TransferProgress) + Send + Sync + use<> {
        let bar = self.0.clone();
        move |progress| {
            if bar.length().is_none() {
                bar.set_length(progress.total_bytes);
            }
            bar.set_position(progress.bytes);
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// What an import or an export did, or in a dry run would do.
pub(in crate::cli) struct Transfer<'a> {
    verb: &'static str,
    written: u64,
    bytes: u64,
    unchanged: u64,
    deleted: u64,
    /// Only an import counts the files that it read.
    read: Option<u64>,
    skipped: &'a [Skipped],
    written_paths: &'a [String],
    deleted_paths: &'a [String],
    /// What else the user should know.
    remarks: Vec<String>,
}

impl<'a> From<&'a ImportReport> for Transfer<'a> {
    fn from(report: &'a ImportReport) -> Self {
        let ImportReport { written, bytes, unchanged, deleted, read, .. } = *report;
        let ImportReport { skipped, written_paths, deleted_paths, .. } = report;
        let alike = report.equal_names.iter().map(|group| {
            let names = group.iter().map(|path| format!("'{}'", path.escape_default()));
            format!(
                "these names look the same, and all are kept: {}",
                Vec::from_iter(names).join(", ")
            )
        });
        let changing = about(&report.changing, "kept changing while it was read; import it again");
        let (verb, read, remarks) = ("import", Some(read), alike.chain(changing).collect());
        Self {
            verb,
            written,
            bytes,
            unchanged,
            deleted,
            read,
            skipped,
            written_paths,
            deleted_paths,
            remarks,
        }
    }
}

impl<'a> From<&'a ExportReport> for Transfer<'a> {
    fn from(report: &'a ExportReport) -> Self {
        let ExportReport { written, bytes, unchanged, deleted, .. } = *report;
        let ExportReport { skipped, written_paths, deleted_paths, .. } = report;
        let links = about(&report.split_links, "had other hard links, which keep the old content");
        let owners = about(&report.changed_owners, "could not keep its owner or group");
        let (verb, read, remarks) = ("export", None, links.chain(owners).collect());
        Self {
            verb,
            written,
            bytes,
            unchanged,
            deleted,
            read,
            skipped,
            written_paths,
            deleted_paths,
            remarks,
        }
    }
}

fn about<'a>(paths: &'a [String], remark: &'a str) -> impl Iterator<Item = String> + 'a {
    paths.iter().map(move |path| format!("{} {remark}", quoted(path)))
}

impl Transfer<'_> {
    /// Names every deletion and, in a dry run, every file to write.
    pub fn print_paths(&self, dry_run: bool, out: &Stdout) -> Result<()> {
        self.remarks.iter().for_each(note);
        note_skipped(self.skipped);
        let deleting = if dry_run { "would delete" } else { "deleted" };
        for (verb, paths) in [("would write", self.written_paths), (deleting, self.deleted_paths)] {
            paths.iter().try_for_each(|path| out.line(out.safe(format_args!("{verb} {path}"))))?;
        }
        Ok(())
    }

    pub fn totals(&self, dry_run: bool) -> String {
        let Self { verb, unchanged, deleted, .. } = self;
        let verb = if dry_run { format!("would {verb}") } else { format!("{verb}ed") };
        let (written, bytes) = (count(self.written, "file"), HumanBytes(self.bytes));
        let read = self.read.map(|read| format!(", {read} read")).unwrap_or_default();
        format!("{verb} {written} ({bytes}), {unchanged} unchanged, {deleted} deleted{read}")
    }
}

/// Names every skipped path, except that ignored ones, which are routine, are cut short.
fn note_skipped(skipped: &[Skipped]) {
    const IGNORED_NAMED: usize = 10;
    let (ignored, others): (Vec<_>, Vec<_>) =
        skipped.iter().partition(|left| left.reason == SkipReason::Ignored);
    for left in others.iter().chain(ignored.iter().take(IGNORED_NAMED)) {
        note(format_args!("skipped {}: {}", quoted(&left.path), left.reason));
    }
    if ignored.len() > IGNORED_NAMED {
        let more = count(ignored.len() - IGNORED_NAMED, "more ignored path");
        note(format_args!("skipped {more}; --json lists them all"));
    }
}
