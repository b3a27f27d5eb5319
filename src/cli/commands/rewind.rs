use super::undo;
use crate::Result;
use crate::cli::Session;

/// Make the files as they were before a turn began
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The first turn to take back
    #[arg(value_name = "TURN")]
    first_turn: String,
    /// Print what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let record = undo::workspace(session, args.dry_run).rewind(&args.first_turn).await?;
    undo::print_step(record, args.dry_run, session).await
}
