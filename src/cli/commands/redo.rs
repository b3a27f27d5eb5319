use super::undo;
use crate::Result;
use crate::cli::Session;

/// Reverse the newest undo
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Redo only this file's change
    path: Option<String>,
    /// Print what would be reversed, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let workspace = undo::workspace(session, args.dry_run);
    let record = match &args.path {
        Some(path) => workspace.redo_path(path).await?,
        None => workspace.redo().await?,
    };
    undo::print_reversal(&record, args.dry_run, session).await
}
