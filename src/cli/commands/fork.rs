use crate::Result;
use crate::cli::Session;

/// Start a new namespace from this one's files
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The new namespace
    new: String,
    /// Start from the files as they were at this record number or checkpoint
    #[arg(long, value_name = "REV")]
    at: Option<String>,
    /// Refuse if this namespace does not exist, instead of making an empty fork
    #[arg(long)]
    must_exist: bool,
    /// Check that it would work, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let workspace = session.writer(args.dry_run);
    let source = match args.at {
        Some(revision) => workspace.at(revision.as_str()).await?,
        None => workspace.snapshot().await?,
    };
    let source_exists = workspace.head().await? > 0;
    if args.must_exist {
        source.fork_existing(&args.new).await
    } else {
        source.fork(&args.new).await
    }?;
    let (from, head) = (source.namespace(), source.head().await?);
    let verb = if args.dry_run { "would fork" } else { "forked" };
    let fields = serde_json::json!({
        "namespace": args.new, "from": from, "at": head, "source_exists": source_exists,
    });
    session.report_run(
        &fields,
        args.dry_run,
        format!("{verb} {} from {from} at record {head}", args.new),
    )
}
