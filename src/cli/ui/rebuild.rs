//! Says why a command is slow to start after a power cut.

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::storage::disk::observe_rebuilds;

/// Draws a bar on standard error while this process rebuilds an index, if that is a terminal.
pub(in crate::cli) fn show_progress() {
    let shown = Mutex::new(None);
    observe_rebuilds(move |done, total| {
        let mut shown = shown.lock();
        if done < total {
            shown.get_or_insert_with(|| bar(total)).set_position(done);
        } else if let Some(bar) = shown.take() {
            bar.finish_and_clear();
        }
    });
}

fn bar(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("rebuilding the index {wide_bar} {percent}%")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total).with_style(style)
}
