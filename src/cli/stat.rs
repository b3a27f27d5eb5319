use serde_json::{Value, json};

use super::Session;
use crate::Result;

/// Print the size, hash, version and times of a file
#[derive(clap::Args)]
pub(super) struct Args {
    /// The file or directory to describe
    path: String,
    /// Describe a symlink itself, not what it leads to
    #[arg(long)]
    no_follow: bool,
    /// Describe it as it was at this revision
    #[arg(long, value_name = "REV")]
    at: Option<String>,
}

pub(super) async fn run(args: Args, session: &Session) -> Result<()> {
    let snapshot = session.snapshot(args.at.as_deref()).await?;
    let info = if args.no_follow {
        snapshot.stat_link(&args.path).await?
    } else {
        snapshot.stat(&args.path).await?
    };
    let out = &session.out;
    if session.json {
        return out.json(&info);
    }
    let fields = json!(info);
    for name in [
        "path",
        "kind",
        "size",
        "hash",
        "version",
        "revision",
        "executable",
        "mime_type",
        "metadata",
        "artifact",
        "created",
        "modified",
    ] {
        match &fields[name] {
            Value::Null => {}
            Value::String(text) => out.line(format_args!("{name}: {}", out.safe(text)))?,
            other => out.line(format_args!("{name}: {other}"))?,
        }
    }
    Ok(())
}
