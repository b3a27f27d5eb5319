use super::Session;
use crate::Result;

/// Mark the start of a turn, so that it can be rewound to even if it writes nothing
#[derive(clap::Args)]
pub(super) struct Args {
    /// The turn's id
    #[arg(value_name = "TURN")]
    id: String,
}

pub(super) async fn run(args: Args, session: &Session) -> Result<()> {
    session.workspace().begin_turn(&args.id).await?;
    session
        .report(&serde_json::json!({"turn": args.id}), format_args!("turn {} has begun", args.id))
}
