use indicatif::HumanBytes;

use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::cli::ui::sweep;
use crate::{GcOptions, Result};

/// Remove content that no kept history uses, and give its space back
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Print what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let options = GcOptions::new().dry_run(args.dry_run).on_progress(sweep::bar());
    let report = session.store().gc_with(options).await?;
    let (before, after) = (HumanBytes(report.bytes_before), HumanBytes(report.bytes_after));
    let (blobs, bytes) = (count(report.blobs_removed, "blob"), HumanBytes(report.bytes_removed));
    let line = match args.dry_run {
        true => format!("would remove {blobs} ({bytes}); the store takes {before}"),
        false => format!("removed {blobs} ({bytes}); the store went from {before} to {after}"),
    };
    sweep::print(session, &report, [line])
}
