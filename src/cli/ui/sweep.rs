//! What `verify`, `repair` and `backup` all show: a progress bar, and damage.

use std::collections::BTreeSet;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::{count, note};
use crate::model::quoted;
use crate::{Damage, DamageKind, Error, ErrorKind, Flaw, Result, SweepOptions, SweepProgress};

pub(in crate::cli) fn with_bar() -> SweepOptions {
    SweepOptions::new().on_progress(bar())
}

/// Draws a bar on standard error, only on a terminal, until it is dropped.
pub(in crate::cli) fn bar() -> impl Fn(SweepProgress) + Send + Sync {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    move |progress| {
        if bar.message() != progress.stage {
            bar.set_message(progress.stage);
        }
        bar.update(|state| state.set_len(progress.total));
        bar.set_position(progress.done);
    }
}

pub(in crate::cli) fn place(flaw: &Flaw) -> String {
    format!("{} at byte {} of {}", count(flaw.size, "byte"), flaw.offset, flaw.file)
}

pub(in crate::cli) fn damage_lines(damage: &[Damage]) -> impl Iterator<Item = String> {
    damage.iter().map(|damage| format!("damaged: {damage}"))
}

/// Names each damaged file that a command passed over, and fails if there is one.
pub(in crate::cli) fn fail_if_skipped(damaged: BTreeSet<String>) -> Result<()> {
    if damaged.is_empty() {
        return Ok(());
    }
    damaged.iter().for_each(|path| note(format_args!("damaged: {}", quoted(path))));
    Err(Error::damaged(format_args!("{} could not be read", count(damaged.len(), "file"))))
}

/// Fails, saying what to do, if there are `flaws` or `damage`.
pub(in crate::cli) fn verdict(flaws: &[Flaw], damage: &[Damage]) -> Result<()> {
    let advice = |damage: &Damage| match damage.kind {
        DamageKind::File => {
            "write the same content again to heal a file (`cairn import --reread`), or give it up \
             with `cairn repair --accept-loss`"
        }
        _ => "run `cairn repair`, with `--accept-loss` if the damage stays",
    };
    let advice: BTreeSet<_> =
        damage.iter().map(advice).chain(flaws.first().map(|_| "run `cairn repair`")).collect();
    if advice.is_empty() {
        return Ok(());
    }
    let message = format!("the store is damaged; {}", Vec::from_iter(advice).join(", and "));
    Err(Error::new(ErrorKind::Damaged, message))
}

/// Says which documents a search did not see, or not all of.
pub(in crate::cli) fn note_unsearched(skipped: u64, unreadable: &[String]) {
    if skipped > 0 {
        let files = count(skipped, "PDF or Office file");
        note(format_args!("passed over {files}; --documents searches them"));
    }
    for path in unreadable {
        let path = quoted(path);
        note(format_args!("{path} was not searched in full; `cairn cat --text` says why"));
    }
}
