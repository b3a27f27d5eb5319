//! The tool that finds text.

use serde_json::{Value, json};

use super::list::start;
use super::wording::{Answer, Failure, echoed, more_follow};
use crate::model::{Error, ErrorDetail, ErrorKind};
use crate::search::in_brackets;
use crate::text::one_line;
use crate::tools::common::output::{MAX_ITEMS, Output, fitting};
use crate::tools::spec::Call;
use crate::tools::spec::searching::{LINE_CHARS, located};
use crate::{GrepMatch, GrepOptions};

pub(super) async fn grep(call: Call) -> Answer {
    let (pattern, path) = (call.arguments.text("pattern")?, start(&call)?);
    let skipped = call.arguments.count("cursor").unwrap_or(0).min(u32::MAX as usize);
    let options = GrepOptions::new().path(path.as_str()).offset(skipped).limit(MAX_ITEMS);
    let glob = call.arguments.optional_text("glob").map(anchored);
    let mut options = options.max_line_chars(LINE_CHARS).naming_binary();
    if let Some(glob) = glob {
        options = options.glob(glob);
    }
    let found = call.grep(pattern, options).await;
    let found = found.map_err(|error| failure(error, pattern, &path))?;

    let mut matches: Vec<_> = found.matches.iter().map(describe).collect();
    matches.truncate(fitting(&matches, call.large_page_bytes()));
    let shown = &found.matches[..matches.len()];
    let mut lines = Vec::new();
    for in_file in shown.chunk_by(|a, b| a.path == b.path) {
        lines.push(format!("{}:", one_line(&in_file[0].path)));
        lines.extend(in_file.iter().map(|GrepMatch { line, location, text, clipped, .. }| {
            let location = in_brackets(location.as_deref());
            format!("  {line}: {location}{text}{}", if *clipped { " [line clipped]" } else { "" })
        }));
    }
    let mut result = json!({"matches": matches});
    if found.truncated || shown.len() < found.matches.len() {
        result["cursor"] = (skipped + shown.len()).into();
        lines.push(more_follow(&result["cursor"]));
    } else if shown.is_empty() {
        lines.push(format!("No matches found for pattern {}", echoed(pattern)));
    }
    Ok(Output::new(lines.join("\n"), result)
        .noting_damage(&found.damaged)
        .noting_binary(&found.binary))
}

fn describe(GrepMatch { path, line, location, text, clipped, .. }: &GrepMatch) -> Value {
    let mut described = located(json!({"path": path, "line": line, "text": text}), location);
    if *clipped {
        described["line_clipped"] = true.into();
    }
    described
}

/// A backend matches a glob without a `/` at any depth, and VoltAgent at the top only.
fn anchored(glob: &str) -> String {
    match glob.strip_prefix('!') {
        _ if glob.contains('/') => glob.to_owned(),
        Some(excluded) => format!("!/{excluded}"),
        None => format!("/{glob}"),
    }
}

fn failure(error: Error, pattern: &str, path: &str) -> Failure {
    match error.detail() {
        // This tool has no literal mode to point to.
        Some(ErrorDetail::InvalidRegex { cause }) => {
            let literal = echoed(&regex_syntax::escape(pattern));
            let text = format!("Invalid regex pattern: {cause}; for literal text, use {literal}");
            Failure::new(ErrorKind::InvalidInput, text)
        }
        _ => Failure::of_path(error, path),
    }
}
