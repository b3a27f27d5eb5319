use crate::Result;
use crate::cli::Session;

/// Publish a file's present content as a final artifact
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The file to publish
    path: String,
    /// What sort of product it is, such as `report`
    #[arg(long)]
    kind: Option<String>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let info =
        session.workspace().finalize(&session.path(&args.path), args.kind.as_deref()).await?;
    session.report(&info, format_args!("{}: edition {} is final", info.path, info.edition))
}
