use indicatif::HumanBytes;

use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::cli::ui::sweep;
use crate::model::quoted;
use crate::{GcOptions, HeldContent, Result};

/// Remove content that no kept history uses, and give its space back
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Print what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also remove the search filters, which later searches build again
    #[arg(long, conflicts_with = "dry_run")]
    caches: bool,
    /// First apply the stored retention, which discards history
    #[arg(long, conflicts_with = "dry_run")]
    retention: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let options = GcOptions::new().dry_run(args.dry_run).on_progress(sweep::bar());
    if args.retention {
        session.store().apply_retention().await?;
    }
    if args.caches {
        session.store().clear_caches().await?;
    }
    let report = session.store().gc_with(options).await?;
    let (before, after) = (HumanBytes(report.bytes_before), HumanBytes(report.bytes_after));
    let (blobs, bytes) = (count(report.blobs_removed, "blob"), HumanBytes(report.bytes_removed));
    let line = match args.dry_run {
        true => format!("would remove {blobs} ({bytes}); the store takes {before}"),
        false => format!("removed {blobs} ({bytes}); the store went from {before} to {after}"),
    };
    let held = report.held.iter().map(describe);
    session.report_lines(&report, held.chain(sweep::damage_lines(&report.damage)).chain([line]))?;
    sweep::verdict(&[], &report.damage)
}

fn describe(held: &HeldContent) -> String {
    let host = held.host.as_deref().map(|host| format!(" on {}", quoted(host)));
    let doing = match &held.namespace {
        Some(namespace) => format!("reads namespace {}", quoted(namespace)),
        None => "is writing".to_owned(),
    };
    format!(
        "held: {} ({}) by process {}{}, which {doing}; run `cairn gc` again when it is done",
        count(held.blobs, "blob"),
        HumanBytes(held.bytes),
        held.process,
        host.unwrap_or_default(),
    )
}
