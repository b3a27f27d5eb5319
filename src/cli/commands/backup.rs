use std::path::PathBuf;

use indicatif::HumanBytes;

use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::cli::ui::sweep;
use crate::{Error, Result, Store};

/// Copy every namespace and its history to another store; a second run copies only what is new
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The directory or postgres:// URL to copy to; it is created if it is missing
    dest: PathBuf,
    /// Go on where this store has pruned too much to prove that it continues the destination
    #[arg(long)]
    trust_source: bool,
    /// Also remove from the destination what this store has deleted or erased
    #[arg(long)]
    mirror: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let destination = Store::open(&args.dest).await?;
    let options = sweep::with_bar().trust_source(args.trust_source);
    let report = if args.mirror {
        session.store().mirror(&destination, options).await
    } else {
        session.store().backup_with(&destination, options).await
    };
    destination.close().await;
    let report = report?;
    let mut summary = format!(
        "copied {} and {} ({}) from {}",
        count(report.records, "record"),
        count(report.blobs, "blob"),
        HumanBytes(report.bytes),
        count(report.namespaces, "namespace")
    );
    if args.mirror {
        summary += &format!(", and removed {}", count(report.removed, "namespace"));
    }
    session.report_lines(&report, sweep::damage_lines(&report.damage).chain([summary]))?;
    let verdict = sweep::verdict(&[], &report.damage);
    if report.diverged.is_empty() && report.missing.is_empty() {
        return verdict;
    }
    let reason = if report.diverged.is_empty() {
        "this store lacks these namespaces and has no note of deleting them, so it may have lost \
         them and they were kept; if it has lost nothing, pass --trust-source"
    } else if report.unproven == report.diverged {
        "this store has pruned too much to prove that it continues the destination, so these \
         namespaces were left alone; if it has lost no changes, pass --trust-source"
    } else {
        "the destination holds changes that this store lacks, so these namespaces were left alone; \
         choose another destination, or delete them there"
    };
    let conflict = Error::conflict(reason, [report.diverged, report.missing].concat());
    verdict.inspect_err(|_| crate::cli::ui::output::note(format_args!("cairn: {conflict}")))?;
    Err(conflict)
}
