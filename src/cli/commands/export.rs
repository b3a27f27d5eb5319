use std::path::PathBuf;

use crate::cli::Session;
use crate::cli::ui::{archive, sweep, transfer};
use crate::{Error, ExportOptions, PackOptions, Result};

/// Write the workspace's files to a real directory, or to a zip or tar.gz file
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The directory to write, which is created if it is missing, or an archive's name
    dir: PathBuf,
    /// Export the files as they were at this record number or checkpoint
    #[arg(long, value_name = "REV")]
    at: Option<String>,
    /// Delete files that the workspace lacks, if it has ever held that content at that path
    #[arg(long)]
    delete: bool,
    /// Also overwrite, or delete, content that the namespace has never held
    #[arg(long)]
    force: bool,
    /// Name what would be written and deleted, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let snapshot = session.snapshot(args.at.as_deref()).await?;
    if let Some(format) = archive::format_of(&args.dir) {
        if args.delete {
            return Err(Error::invalid("an archive is written whole; leave out --delete"));
        }
        let options = PackOptions::new().format(format);
        let bytes =
            archive::write(&snapshot, &args.dir, options, (args.force, args.dry_run)).await?;
        let verb = if args.dry_run { "would export" } else { "exported" };
        let summary = format!("{verb} an archive of {}", indicatif::HumanBytes(bytes));
        return session.report_run(&serde_json::json!({"bytes": bytes}), args.dry_run, summary);
    }
    let bar = transfer::Bar::new();
    let options = ExportOptions::new().delete(args.delete).force(args.force);
    let options = options.dry_run(args.dry_run).skip_damaged(true);
    let report = snapshot.export_with(&args.dir, options.on_progress(bar.callback())).await?;
    drop(bar);
    session.report_transfer(&report, args.dry_run)?;
    sweep::fail_if_skipped(report.damaged.into_iter().collect())
}
