use super::undo;
use crate::Result;
use crate::cli::Session;

/// Make the files as they were at a record or checkpoint
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A record number or a checkpoint
    rev: String,
    /// Restore only this file or directory
    #[arg(default_value = "/")]
    path: String,
    /// Print what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let record =
        undo::workspace(session, args.dry_run).restore_path(args.rev.as_str(), &args.path).await?;
    undo::print_step(record, args.dry_run, session).await
}
