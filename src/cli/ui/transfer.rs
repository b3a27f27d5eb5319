//! What `import` and `export` both show: a progress bar, and what was deleted or skipped.

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::output::{Stdout, count, note};
use crate::model::quoted;
use crate::{Result, SkipReason, Skipped, TransferProgress};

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

pub(in crate::cli) fn summary(written: u64, bytes: u64, unchanged: u64, deleted: u64) -> String {
    let (written, bytes) = (count(written, "file"), HumanBytes(bytes));
    format!("{written} ({bytes}), {unchanged} unchanged, {deleted} deleted")
}

/// Names every deletion and, in a dry run, every file to write.
pub(in crate::cli) fn print_paths(
    to_write: &[String],
    deleted: &[String],
    dry_run: bool,
    out: &Stdout,
) -> Result<()> {
    let deleting = if dry_run { "would delete" } else { "deleted" };
    for (verb, paths) in [("would write", to_write), (deleting, deleted)] {
        for path in paths {
            out.line(out.safe(format_args!("{verb} {path}")))?;
        }
    }
    Ok(())
}

/// Names every skipped path, except that ignored ones, which are routine, are cut short.
pub(in crate::cli) fn note_skipped(skipped: &[Skipped]) {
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
