use super::{Session, undo};
use crate::Result;

/// Make the files as they were before a turn began
#[derive(clap::Args)]
pub(super) struct Args {
    /// The first turn to take back
    #[arg(value_name = "TURN")]
    first_turn: String,
    /// Print what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) async fn run(args: Args, session: &Session) -> Result<()> {
    let record = undo::workspace(session, args.dry_run).rewind(&args.first_turn).await?;
    undo::print_step(record, args.dry_run, session).await
}
