use std::time::Duration;

use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::model::parse_age;
use crate::{PruneOptions, Result};

/// Discard old history for good; files and checkpoints stay
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("limit").required(true).multiple(true))]
pub(in crate::cli) struct Args {
    /// Keep only the newest N records
    #[arg(long, value_name = "N", group = "limit")]
    keep_last: Option<u64>,
    /// Discard the records older than this, such as 90m, 12h or 30d
    #[arg(long, value_name = "AGE", group = "limit", value_parser = parse_age)]
    older_than: Option<Duration>,
    /// Print what would be discarded, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let mut options = PruneOptions::new();
    if let Some(records) = args.keep_last {
        options = options.keep_last(records);
    }
    if let Some(age) = args.older_than {
        options = options.older_than(age);
    }
    let report = session.writer(args.dry_run).prune(options).await?;
    let verb = if args.dry_run { "would discard" } else { "discarded" };
    let summary = format!("{verb} {}, leaving {}", count(report.discarded, "record"), report.kept);
    session.report_run(&report, args.dry_run, summary)
}
