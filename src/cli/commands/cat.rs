use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::cli::Session;
use crate::cli::ui::output::Stdout;
use crate::{FileReader, Result};

/// Under `--json` a larger file is streamed as base64, since text would have to be checked whole.
const JSON_TEXT_BYTES: u64 = 16 << 20;

/// Print a file's exact bytes
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The file to print
    path: String,
    /// Print it as it was at this record number or checkpoint
    #[arg(long, value_name = "REV")]
    at: Option<String>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let mut reader =
        session.snapshot(args.at.as_deref()).await?.open(&session.path(&args.path)).await?;
    if session.json {
        return print_json(reader, &session.out).await;
    }
    while let Some(chunk) = reader.chunk().await? {
        session.out.bytes(&chunk)?;
    }
    Ok(())
}

async fn print_json(mut reader: FileReader, out: &Stdout) -> Result<()> {
    let mut pending = Vec::new();
    let small = reader.info().size <= JSON_TEXT_BYTES;
    while small && let Some(chunk) = reader.chunk().await? {
        pending.extend_from_slice(&chunk);
    }
    // The file's own fields, left open for two more.
    let fields = serde_json::json!(reader.info()).to_string();
    out.bytes(fields.strip_suffix('}').unwrap_or(&fields).as_bytes())?;
    if small && let Ok(text) = str::from_utf8(&pending) {
        out.bytes(br#","encoding":"utf-8","content":"#)?;
        out.json_part(&text)?;
        return out.line("}");
    }
    out.bytes(br#","encoding":"base64","content":""#)?;
    while let Some(chunk) = reader.chunk().await? {
        pending.extend_from_slice(&chunk);
        // Only whole groups of three bytes encode without padding.
        let rest = pending.split_off(pending.len() / 3 * 3);
        out.bytes(BASE64_STANDARD.encode(std::mem::replace(&mut pending, rest)).as_bytes())?;
    }
    out.line(format_args!("{}\"}}", BASE64_STANDARD.encode(pending)))
}
