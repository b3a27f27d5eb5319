use crate::Result;
use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::cli::ui::records::RecordJson;

/// Name the present state, to restore or read it later
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The name, which is not a number
    name: String,
    /// Make it for this file or directory alone
    #[arg(default_value = "/", conflicts_with = "delete")]
    path: String,
    /// Give the name up instead
    #[arg(long)]
    delete: bool,
    /// Print what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let (workspace, would) =
        (session.writer(args.dry_run), if args.dry_run { "would be " } else { "" });
    if args.delete {
        let record = workspace.delete_checkpoint(&args.name).await?;
        let summary = format!("checkpoint {} {would}deleted", args.name);
        return session.report_run(&RecordJson::of(&record), args.dry_run, summary);
    }
    let made = workspace.checkpoint_path(&args.name, &session.path(&args.path)).await?;
    let summary = format!(
        "checkpoint {} {would}made at record {}, of {}",
        made.name,
        made.seq,
        count(made.files, "file")
    );
    session.report_run(&made, args.dry_run, summary)
}
