use super::undo;
use crate::Result;
use crate::cli::Session;

/// Bring in the changes of a fork, or of this fork's source
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The other namespace
    fork: String,
    /// Print what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let record = undo::workspace(session, args.dry_run).merge(&args.fork).await?;
    undo::print_step(record, args.dry_run, session).await
}
