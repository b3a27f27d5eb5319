use super::undo;
use crate::cli::Session;
use crate::{Result, Selection};

/// Reverse chosen records, and keep later work
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true))]
pub(in crate::cli) struct Args {
    /// The records' numbers
    #[arg(group = "which")]
    seq: Vec<u64>,
    /// Every record of this turn
    #[arg(long, value_name = "ID", group = "which")]
    of_turn: Option<String>,
    /// Every record by this actor
    #[arg(long, value_name = "NAME", group = "which")]
    of_actor: Option<String>,
    /// Print what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let named = Selection::of(args.of_turn, args.of_actor);
    let selection = named.unwrap_or(Selection::Records(args.seq));
    let record = undo::workspace(session, args.dry_run).revert(selection).await?;
    undo::print_step(record, args.dry_run, session).await
}
