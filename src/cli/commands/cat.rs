use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::cli::Session;
use crate::cli::ui::output::{Stdout, note};
use crate::{FileReader, FileText, Result, TextOptions};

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
    /// Print its text as UTF-8 instead; for a PDF or Office file, the text inside it
    #[arg(long)]
    text: bool,
    /// With --text, the file's encoding, such as windows-1252 [default: detected]
    #[arg(long, value_name = "NAME", requires = "text")]
    encoding: Option<String>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let path = session.path(&args.path);
    let files = session.snapshot(args.at.as_deref()).await?;
    if args.text {
        let options = TextOptions { encoding: args.encoding, documents: true };
        return print_text(&files.read_text_with(&path, options).await?, session);
    }
    let mut reader = files.open(&path).await?;
    if session.json {
        return print_json(reader, &session.out).await;
    }
    while let Some(chunk) = reader.chunk().await? {
        session.out.bytes(&chunk)?;
    }
    Ok(())
}

fn print_text(read: &FileText, session: &Session) -> Result<()> {
    if session.json {
        return session.out.json(read);
    }
    if let Some(encoding) = read.encoding.filter(|encoding| *encoding != "UTF-8") {
        note(format_args!("read as {encoding}; --encoding chooses another"));
    }
    session.out.bytes(read.text.as_bytes())?;
    if read.encoding.is_none() { session.out.line("") } else { Ok(()) }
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
