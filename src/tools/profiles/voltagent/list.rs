//! The tools that show which files there are.

use std::fmt::Write as _;

use serde_json::{Value, json};

use super::wording::{Answer, Failure, echoed, more_follow, with_slash};
use crate::model::{FileInfo, Result, Timestamp};
use crate::text::one_line;
use crate::tools::common::output::{MAX_ITEMS, Output, PAGE_BYTES, fitting};
use crate::tools::spec::Call;
use crate::{GlobOptions, ListOptions, Listing};

const DEFAULT_DEPTH: usize = 3;
/// More entries than a page of the shortest lines holds.
const TREE_ENTRIES: usize = PAGE_BYTES / "  - a\n".len() + 1;

/// The optional argument `path`, made absolute.
pub(super) fn start(call: &Call) -> Result<String> {
    call.context.resolve(call.arguments.optional_text("path").unwrap_or("/"))
}

fn shown_path(info: &FileInfo) -> String {
    one_line(&if info.is_dir() { with_slash(&info.path) } else { info.path.clone() })
}

fn entry(info: &FileInfo) -> Value {
    json!({"path": info.path, "is_dir": info.is_dir(), "size": info.size})
}

pub(super) async fn stat(call: Call) -> Answer {
    let path = call.path("path")?;
    let info = call.files.stat(&path, &call.context).await;
    let info = info.map_err(|error| Failure::of_path(error, &path))?;
    let mut text = if info.is_dir() {
        format!("path: {}\ntype: directory", shown_path(&info))
    } else {
        format!("path: {}\ntype: file\nsize: {} bytes", shown_path(&info), info.size)
    };
    let mut result = entry(&info);
    for (name, time) in [("created_at", info.created), ("modified_at", info.modified)] {
        if time != Timestamp::default() {
            let _ = write!(text, "\n{name}: {time}");
            result[name] = json!(time);
        }
    }
    Ok(Output::new(text, result))
}

pub(super) async fn ls(call: Call) -> Answer {
    let line = |info: &FileInfo| match info.size {
        _ if info.is_dir() => format!("{} (directory)", shown_path(info)),
        0 => shown_path(info),
        size => format!("{} ({size} bytes)", shown_path(info)),
    };
    page(&call, None, line, "No files found").await
}

pub(super) async fn glob(call: Call) -> Answer {
    let pattern = call.arguments.text("pattern")?;
    let none = format!("No files found matching pattern {}", echoed(pattern));
    page(&call, Some(pattern), shown_path, &none).await
}

async fn page(
    call: &Call,
    pattern: Option<&str>,
    line: fn(&FileInfo) -> String,
    none: &str,
) -> Answer {
    let path = start(call)?;
    let mut limit = MAX_ITEMS;
    loop {
        let listing = listing(call, &path, pattern, limit).await;
        let listing = listing.map_err(|error| Failure::of_path(error, &path))?;
        let entries: Vec<_> = listing.entries.iter().take(limit).map(entry).collect();
        // Only the backend can make a cursor, so a page that is too long is asked for again.
        limit = fitting(&entries, call.large_page_bytes());
        if limit < entries.len() {
            continue;
        }
        let mut lines: Vec<_> = listing.entries.iter().take(limit).map(line).collect();
        let mut result = json!({"entries": entries});
        if let Some(cursor) = listing.cursor {
            result["cursor"] = cursor.into();
            lines.push(more_follow(&result["cursor"]));
        }
        let text = if lines.is_empty() { none.to_owned() } else { lines.join("\n") };
        return Ok(Output::new(text, result));
    }
}

async fn listing(call: &Call, path: &str, pattern: Option<&str>, limit: usize) -> Result<Listing> {
    let after = call.arguments.optional_text("cursor").map(str::to_owned);
    if let Some(pattern) = pattern {
        let options = GlobOptions::new().path(path).anchored(true).limit(limit);
        call.files.glob(pattern, GlobOptions { after, ..options }, &call.context).await
    } else {
        let options = ListOptions { after, ..ListOptions::new().limit(limit) };
        call.files.list(path, options, &call.context).await
    }
}

pub(super) async fn tree(call: Call) -> Answer {
    let path = start(&call)?;
    let max_depth = call.arguments.count("max_depth").unwrap_or(DEFAULT_DEPTH);
    let root = call.files.stat(&path, &call.context).await;
    let root = root.map_err(|error| Failure::of_path(error, &path))?;
    let mut text = shown_path(&root);
    // The next entry is last.
    let mut pending = Vec::new();
    if root.is_dir() {
        push_children(&call, &mut pending, &root, 1).await?;
        if pending.is_empty() {
            text.push_str("\n  (empty)");
        }
    }
    let mut truncated = false;
    while let Some((depth, info)) = pending.pop() {
        let slash = if info.is_dir() { "/" } else { "" };
        let line = format!("\n{}- {}{slash}", "  ".repeat(depth), one_line(info.name()));
        if text.len() + line.len() > call.large_page_bytes() {
            text.push_str(
                "\n[The tree is cut here. Use a smaller max_depth or a deeper path; \
                 ls and glob give every file, in pages.]",
            );
            truncated = true;
            break;
        }
        text.push_str(&line);
        if info.is_dir() && depth < max_depth {
            push_children(&call, &mut pending, &info, depth + 1).await?;
        }
    }
    let result = json!({"path": root.path, "tree": text, "truncated": truncated});
    Ok(Output::new(text, result))
}

async fn push_children(
    call: &Call,
    pending: &mut Vec<(usize, FileInfo)>,
    directory: &FileInfo,
    depth: usize,
) -> Result<()> {
    let options = ListOptions::new().limit(TREE_ENTRIES);
    let mut children = call.files.list(&directory.path, options, &call.context).await?.entries;
    children.sort_by_key(|child| !child.is_dir());
    pending.extend(children.into_iter().rev().map(|child| (depth, child)));
    pending.drain(..pending.len().saturating_sub(TREE_ENTRIES));
    Ok(())
}
