use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::{Result, WriteOptions};

type Metadata = serde_json::Map<String, serde_json::Value>;

/// Create or replace a file with standard input
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The file to write; its parents are created
    path: String,
    /// Write only if the file is at this version; 0 means that it must not exist
    #[arg(long, value_name = "N")]
    if_version: Option<u64>,
    /// The content's MIME type
    #[arg(long, value_name = "TYPE")]
    mime_type: Option<String>,
    /// A JSON object to keep with the file
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Metadata>(text))]
    metadata: Option<Metadata>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let mut options = WriteOptions::new();
    if let Some(version) = args.if_version {
        options = options.if_version(version);
    }
    if let Some(mime_type) = args.mime_type {
        options = options.mime_type(mime_type);
    }
    if let Some(metadata) = args.metadata {
        options = options.metadata(metadata);
    }
    from_stdin(&args.path, options, session).await
}

pub(super) async fn from_stdin(path: &str, options: WriteOptions, session: &Session) -> Result<()> {
    let info =
        session.workspace().write_stream(&session.path(path), tokio::io::stdin(), options).await?;
    let size = count(info.size, "byte");
    session.report(&info, format_args!("{}: {size}, version {}", info.path, info.version))
}
