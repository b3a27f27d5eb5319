use super::take_back::{ForceArgs, MergeArgs, PreviewArgs};
use crate::cli::Session;
use crate::{Result, Selection};

/// Reverse chosen records, and keep later work
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).multiple(true))]
pub(in crate::cli) struct Args {
    /// The records' numbers
    #[arg(group = "which", conflicts_with_all = ["of_turn", "of_actor"])]
    #[arg(value_parser = step_number)]
    seq: Vec<u64>,
    /// Every record of this turn
    #[arg(long, value_name = "ID", group = "which")]
    of_turn: Option<String>,
    /// Every record by this actor; with --of-turn, only those of that turn
    #[arg(long, value_name = "NAME", group = "which")]
    of_actor: Option<String>,
    #[command(flatten)]
    merge: MergeArgs,
    #[command(flatten)]
    preview: PreviewArgs,
    #[command(flatten)]
    force: ForceArgs,
}

fn step_number(text: &str) -> Result<u64, &'static str> {
    text.parse().map_err(|_| "give a step's number from `cairn log`, or name a turn with --of-turn")
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let named = Selection::of(args.of_turn, args.of_actor);
    let selection = named.unwrap_or(Selection::Records(args.seq));
    let outcome = args
        .preview
        .workspace(session)
        .force(args.force.force)
        .revert_with(selection, args.merge.options(session))
        .await;
    args.merge.print(outcome, &args.preview, session).await
}
