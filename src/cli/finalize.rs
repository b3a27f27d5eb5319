use super::Session;
use crate::Result;

/// Publish a file's present content as a final artifact
#[derive(clap::Args)]
pub(super) struct Args {
    /// The file to publish
    path: String,
    /// What sort of product it is, such as `report`
    #[arg(long)]
    kind: Option<String>,
}

pub(super) async fn run(args: Args, session: &Session) -> Result<()> {
    let info = session.workspace().finalize(&args.path, args.kind.as_deref()).await?;
    session.report(&info, format_args!("{}: edition {} is final", info.path, info.edition))
}
