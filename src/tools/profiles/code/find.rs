//! The tools that find files and text. They all page by `offset`, which counts results.

use std::fmt::Write as _;

use serde_json::json;

use crate::model::{Error, ErrorDetail, FileInfo, Result};
use crate::search::in_brackets;
use crate::text::one_line;
use crate::tools::common::offload;
use crate::tools::common::output::{MAX_ITEMS, NOTE_BYTES, Output};
use crate::tools::spec::Call;
use crate::tools::spec::searching::LINE_CHARS;
use crate::{GlobOptions, GrepMatch, GrepOptions, Listing};

const MAX_MATCHES: usize = 100;
const MAX_CONTEXT_LINES: usize = 20;

pub(super) async fn list(call: Call) -> Result<Output> {
    let path = call.path_or_root("path")?;
    let mut entries = call.files.list_dir(&path, &call.context).await?;
    entries.sort_by_cached_key(Listing::sort_key);
    let name = |info: &FileInfo| one_line(info.name()) + if info.is_dir() { "/" } else { "" };
    let names = entries.iter().skip(offset(&call)).map(name);
    Ok(page(&call, names, false, "[The directory is empty.]"))
}

pub(super) async fn glob(call: Call) -> Result<Output> {
    let (pattern, skipped) = (call.arguments.text("pattern")?, offset(&call));
    let options = GlobOptions::new().path(call.path_or_root("path")?).limit(skipped + MAX_ITEMS);
    let found = call.files.glob(pattern, options, &call.context).await?;
    let paths = found.entries.iter().skip(skipped).map(|file| call.shown(&file.path));
    Ok(page(&call, paths, found.cursor.is_some(), "[No files match.]"))
}

pub(super) async fn grep(call: Call) -> Result<Output> {
    let Call { arguments, .. } = &call;
    let (path, files_only) = (call.path_or_root("path")?, arguments.flag("files_only"));
    let context = arguments.count("context").unwrap_or(0);
    if context > MAX_CONTEXT_LINES {
        let message = format!("the argument 'context' must be at most {MAX_CONTEXT_LINES}");
        return Err(Error::invalid(message).with_hint("read the file for more"));
    }
    // Short enough that one match fits in a page, with its context, in any script.
    let line_chars = LINE_CHARS.min(call.page_bytes() / 5 / (2 * context + 1));
    let mut options = GrepOptions::new()
        .literal(arguments.flag("literal"))
        .ignore_case(arguments.flag("ignore_case"))
        .files_only(files_only)
        .context(context)
        .offset(offset(&call))
        .limit(if files_only { MAX_ITEMS } else { MAX_MATCHES })
        .max_line_chars(line_chars)
        .naming_binary();
    options.glob = arguments.optional_text("glob").map(str::to_owned);
    options.skips_tool_outputs = !path.split('/').any(|name| name == offload::DIRECTORY);
    let found = call.grep(arguments.text("pattern")?, options.path(path)).await;
    let found = found.map_err(|error| match error.detail() {
        Some(ErrorDetail::InvalidRegex { .. }) => error.with_hint("for plain text, set literal"),
        _ => error,
    })?;
    let matches = &found.matches;
    let blocks = (0..matches.len()).map(|index| {
        if files_only {
            call.shown(&matches[index].path)
        } else {
            block(&call, matches, index, context)
        }
    });
    let output = page(&call, blocks, found.truncated, "[No matches.]");
    Ok(output.noting_damage(&found.damaged).noting_binary(&found.binary))
}

/// One match with the context that its neighbours do not show.
fn block(call: &Call, matches: &[GrepMatch], index: usize, context: usize) -> String {
    let GrepMatch { path, line, text, clipped, before, after, .. } = &matches[index];
    let in_file = |index: Option<usize>| matches.get(index?).filter(|other| other.path == *path);
    let shown_to = in_file(index.checked_sub(1)).map(|last| last.line + last.after.len() as u64);
    let next = in_file(Some(index + 1)).map_or(u64::MAX, |next| next.line);
    let (path, first) = (call.shown(path), line.saturating_sub(before.len() as u64));
    let mut block = String::new();
    if context > 0 && index > 0 && shown_to.is_none_or(|shown_to| shown_to + 1 < first) {
        block.push_str("--\n");
    }
    for (number, text) in (first..).zip(before).filter(|(number, _)| Some(*number) > shown_to) {
        let _ = writeln!(block, "{path}-{number}-{text}");
    }
    let location = in_brackets(matches[index].location.as_deref());
    let _ = write!(
        block,
        "{path}:{line}:{location}{text}{}",
        if *clipped { " [line clipped]" } else { "" }
    );
    for (number, text) in (line + 1..next).zip(after) {
        let _ = write!(block, "\n{path}-{number}-{text}");
    }
    block
}

fn offset(call: &Call) -> usize {
    call.arguments.count("offset").unwrap_or(0).min(u32::MAX as usize)
}

/// As many of `items` as fit, and at least one. `has_more` says that others follow even the last.
fn page(
    call: &Call,
    items: impl Iterator<Item = String>,
    mut has_more: bool,
    none: &str,
) -> Output {
    let (mut shown, mut bytes) = (Vec::new(), NOTE_BYTES);
    for item in items {
        bytes += item.len() + 1;
        if bytes > call.page_bytes() && !shown.is_empty() {
            has_more = true;
            break;
        }
        shown.push(item);
    }
    let next = has_more.then(|| offset(call) + shown.len());
    let result = json!({"count": shown.len(), "next_offset": next});
    if shown.is_empty() {
        shown.push(if offset(call) > 0 { "[There are no more.]" } else { none }.to_owned());
    }
    shown.extend(next.map(|next| format!("[More follow. Go on with offset {next}.]")));
    Output::new(shown.join("\n"), result)
}
