use crate::Result;
use crate::cli::Session;

/// Mark the start of a turn, so that it can be rewound to even if it writes nothing
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The turn's id
    #[arg(value_name = "TURN")]
    id: String,
    /// Check that it would work, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    session.writer(args.dry_run).begin_turn(&args.id).await?;
    let summary =
        format!("turn {} {}", args.id, if args.dry_run { "would begin" } else { "has begun" });
    session.report_run(&serde_json::json!({"turn": args.id}), args.dry_run, summary)
}
