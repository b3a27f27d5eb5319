use std::path::PathBuf;

use crate::cli::Session;
use crate::cli::ui::output::note;
use crate::cli::ui::transfer;
use crate::{ImportOptions, Result};

/// Copy a real directory into the workspace, as one step
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The directory to read
    dir: PathBuf,
    /// Where its files go
    #[arg(default_value = "/")]
    path: String,
    /// Also import what .gitignore covers
    #[arg(long)]
    no_ignore: bool,
    /// Delete files under PATH that DIR lacks; ignored and unreadable paths are spared
    #[arg(long)]
    delete: bool,
    /// Also read files that have not changed since the last import; this heals damaged content
    #[arg(long)]
    reread: bool,
    /// Name what would be written and deleted, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let bar = transfer::Bar::new();
    let options = ImportOptions::new().no_ignore(args.no_ignore).delete(args.delete);
    let options = options.reread(args.reread).dry_run(args.dry_run).on_progress(bar.callback());
    let report = session.workspace().import_with(&args.dir, &args.path, options).await?;
    drop(bar);
    for group in report.equal_names.iter().filter(|_| !session.json) {
        let names: Vec<_> =
            group.iter().map(|path| format!("'{}'", path.escape_default())).collect();
        note(format_args!("these names look the same, and all are kept: {}", names.join(", ")));
    }
    let summary = transfer::summary(report.written, report.bytes, report.unchanged, report.deleted);
    if !session.json {
        transfer::note_skipped(&report.skipped);
        transfer::print_paths(
            &report.written_paths,
            &report.deleted_paths,
            args.dry_run,
            &session.out,
        )?;
    }
    let verb = if args.dry_run { "would import" } else { "imported" };
    session.report_run(
        &report,
        args.dry_run,
        format_args!("{verb} {summary}, {} read", report.read),
    )
}
