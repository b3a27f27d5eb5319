use super::ls;
use crate::cli::Session;
use crate::{GlobOptions, Result};

/// List the files that match a glob, one path a line
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A glob as ripgrep's -g takes it, such as '*.rs' or 'src/**/*.rs'
    pattern: String,
    /// Also match the saved files that git ignores
    #[arg(long)]
    ignored: bool,
    /// Match the files as they were at this record number or checkpoint
    #[arg(long, value_name = "REV")]
    at: Option<String>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let snapshot = session.snapshot(args.at.as_deref()).await?;
    let page = async |cursor: Option<String>| {
        let mut options = GlobOptions::new().ignored(args.ignored).limit(ls::PAGE);
        if let Some(cursor) = cursor {
            options = options.after(cursor);
        }
        snapshot.glob_with(&args.pattern, options).await
    };
    if ls::print_pages(session, page).await? == 0 {
        session.mark_nothing_found();
    }
    Ok(())
}
