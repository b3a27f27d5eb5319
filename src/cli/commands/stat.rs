use serde_json::{Value, json};

use crate::Result;
use crate::cli::Session;
use crate::server::Description;

/// Print the size, hash, version and times of a file
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The file or directory to describe
    path: String,
    /// Describe a symlink itself, not what it leads to
    #[arg(long)]
    no_follow: bool,
    /// Describe it as it was at this record number or checkpoint
    #[arg(long, value_name = "REV")]
    at: Option<String>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let snapshot = session.snapshot(args.at.as_deref()).await?;
    let fields =
        json!(Description::of_path(&snapshot, &session.path(&args.path), !args.no_follow).await?);
    let out = &session.out;
    if session.json {
        return out.json(&fields);
    }
    for name in [
        "path",
        "kind",
        "target",
        "size",
        "hash",
        "version",
        "edition",
        "executable",
        "mode",
        "ignored",
        "mime_type",
        "metadata",
        "artifact",
        "created",
        "modified",
    ] {
        match &fields[name] {
            Value::Null => {}
            Value::String(text) => out.line(format_args!("{name}: {}", out.safe(text)))?,
            Value::Number(mode) if name == "mode" => {
                out.line(format_args!("{name}: {:o}", mode.as_u64().unwrap_or_default()))?;
            }
            other => out.line(format_args!("{name}: {other}"))?,
        }
    }
    Ok(())
}
