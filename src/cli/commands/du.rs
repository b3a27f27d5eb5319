use indicatif::HumanBytes;
use serde_json::json;

use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::{DiskUsage, Error, ErrorKind, Result};

const NAMESPACES_LISTED: usize = 10;

/// Print what takes the space, and the command that frees each part
///
/// It measures the whole store, whatever --namespace says, and reads all content that is in use.
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Only the namespaces whose names start with this
    prefix: Option<String>,
}

/// Each part's name in JSON, its size if it was measured, and what frees it.
fn parts(usage: &DiskUsage) -> [(&'static str, Option<u64>, Option<&'static str>); 8] {
    let parts = usage.parts;
    let checkpoint = "cairn checkpoint NAME --delete, then prune and gc";
    let fork = "cairn namespace delete FORK --yes, then prune and gc";
    [
        ("files", Some(parts.files), Some("cairn rm PATH, then prune and gc")),
        ("history", Some(parts.history), Some("cairn prune --keep-last N, then gc")),
        ("checkpoints", Some(parts.checkpoints), Some(checkpoint)),
        ("merge_bases", Some(parts.merge_bases), Some(fork)),
        ("working_directories", Some(parts.working_directories), Some("cairn workdirs free --all")),
        ("caches", usage.caches, Some("cairn gc --caches")),
        ("unused", usage.unused, Some("cairn gc")),
        ("overhead", usage.overhead, None),
    ]
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let prefix = args.prefix.unwrap_or_default();
    let (usage, out) = (session.store().disk_usage(&prefix).await?, &session.out);
    if usage.namespaces.is_empty() && !prefix.is_empty() {
        let message = format!("no namespace starts with {}", crate::model::quoted(&prefix));
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    if session.json {
        let mut fields = json!(usage);
        for (name, _, command) in parts(&usage) {
            fields["freed_by"][name] = json!(command);
        }
        return out.json(&fields);
    }
    let row = |bytes: u64, name: &str, command: &str| {
        let line = format!("{:>11}  {name:19}  {command}", HumanBytes(bytes).to_string());
        out.line(out.safe(line.trim_end()))
    };
    for (name, bytes, command) in parts(&usage) {
        if let Some(bytes) = bytes {
            row(bytes, &name.replace('_', " "), command.unwrap_or_default())?;
        }
    }
    row(usage.total, "total", "")?;
    if usage.namespaces.len() < 2 {
        return Ok(());
    }
    out.line("")?;
    for namespace in usage.namespaces.iter().take(NAMESPACES_LISTED) {
        row(namespace.parts.total(), &namespace.name, "")?;
    }
    let smaller = usage.namespaces.get(NAMESPACES_LISTED..).unwrap_or_default();
    if !smaller.is_empty() {
        let bytes = smaller.iter().map(|namespace| namespace.parts.total()).sum();
        row(bytes, &format!("({})", count(smaller.len(), "smaller namespace")), "")?;
    }
    Ok(())
}
