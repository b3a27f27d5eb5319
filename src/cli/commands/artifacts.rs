use crate::cli::Session;
use crate::{ArtifactOptions, ArtifactStatus, Result};

/// List the files that are marked as artifacts
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Only those in this directory
    #[arg(default_value = "/")]
    path: String,
    /// Only those of this kind
    #[arg(long)]
    kind: Option<String>,
    /// Only those that were finalised
    #[arg(long = "final")]
    only_final: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let mut options = ArtifactOptions::new().path(session.path(&args.path));
    if let Some(kind) = args.kind {
        options = options.kind(kind);
    }
    if args.only_final {
        options = options.status(ArtifactStatus::Final);
    }
    let (found, out) = (session.workspace().artifacts(options).await?, &session.out);
    if session.json {
        return out.json(&found);
    }
    found.iter().try_for_each(|info| out.line(out.safe(&info.path)))
}
