use anstyle::AnsiColor;

use crate::cli::Session;
use crate::{ListOptions, Listing, Result};

/// How many entries are held in memory at once.
pub(super) const PAGE: usize = 10_000;

/// List a directory, one path a line; a directory's path ends in '/'
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The directory to list
    #[arg(default_value = "/")]
    path: String,
    /// List everything below it
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Also list the saved files that git ignores
    #[arg(long)]
    ignored: bool,
    /// List it as it was at this record number or checkpoint
    #[arg(long, value_name = "REV")]
    at: Option<String>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let snapshot = session.snapshot(args.at.as_deref()).await?;
    let page = async |cursor: Option<String>| {
        let mut options =
            ListOptions::new().recursive(args.recursive).ignored(args.ignored).limit(PAGE);
        if let Some(cursor) = cursor {
            options = options.after(cursor);
        }
        snapshot.list_with(&session.path(&args.path), options).await
    };
    print_pages(session, page).await.map(drop)
}

/// Prints every page of a listing, and returns how many entries there were.
pub(super) async fn print_pages(
    session: &Session,
    page: impl AsyncFn(Option<String>) -> Result<Listing>,
) -> Result<usize> {
    let (out, mut array) = (&session.out, session.out.json_array());
    let (mut cursor, mut printed) = (None, 0);
    loop {
        let listing = page(cursor).await?;
        for info in &listing.entries {
            if session.json {
                array.push(info)?;
            } else if info.is_dir() {
                out.line(out.paint(AnsiColor::Blue, format_args!("{}/", info.path)))?;
            } else {
                out.line(out.safe(&info.path))?;
            }
        }
        printed += listing.entries.len();
        cursor = listing.cursor;
        if cursor.is_none() {
            break;
        }
    }
    if session.json {
        array.finish()?;
    }
    Ok(printed)
}
