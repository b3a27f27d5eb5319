//! The tools that list and find names.

use std::cmp::Reverse;

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::answer;
use super::place::{self, Place};
use crate::model::{Error, ErrorKind, FileInfo, FileKind, Result};
use crate::search::PathGlob;
use crate::text::one_line;
use crate::tools::common::output::{NOTE_BYTES, Output};
use crate::tools::spec::Call;

pub(super) async fn allowed(call: Call) -> Result<Output> {
    let names: Vec<_> =
        place::allowed(&call).iter().map(|at| one_line(at.outer.as_str())).collect();
    Ok(answer(format!("Allowed directories:\n{}", names.join("\n"))))
}

pub(super) async fn names(call: Call) -> Result<Output> {
    let entries = children(&call, &Place::of(&call, "path").await?).await?;
    let line = |entry: &FileInfo| format!("{} {}", tag(entry.is_dir()), one_line(entry.name()));
    Ok(answer(bounded(&call, entries.iter().map(line).collect())))
}

pub(super) async fn sizes(call: Call) -> Result<Output> {
    let (directory, mut entries) = (Place::of(&call, "path").await?, Vec::new());
    for mut entry in children(&call, &directory).await? {
        let (name, mut place) = (one_line(entry.name()), directory.child(entry.name())?);
        if entry.kind == FileKind::Symlink
            && let Ok(target) = Place::at(&call, place.outer.as_str(), true).await
            && let Ok(found) = target.stat(&call, "stat").await
        {
            (entry, place) = (found, target);
        }
        // A directory's own size is not shown, but the original sorts by it.
        let real = if entry.is_dir() { place.metadata().await } else { None };
        entries.push((name, entry.is_dir(), real.map_or(entry.size, |real| real.len())));
    }
    match call.arguments.optional_text("sortBy") {
        Some("size") => entries.sort_by_key(|(_, _, size)| Reverse(*size)),
        _ => entries.sort_by_cached_key(|(name, ..)| (dictionary_key(name), Reverse(name.clone()))),
    }
    let lines = entries.iter().map(|(name, is_dir, bytes)| {
        let size = if *is_dir { String::new() } else { format!("{:>10}", size(*bytes)) };
        format!("{} {name:<30} {size}", tag(*is_dir))
    });
    let mut text = bounded(&call, lines.collect());
    text.extend((!entries.is_empty()).then_some('\n'));
    let files: Vec<_> = entries.iter().filter(|(_, is_dir, _)| !is_dir).collect();
    let (count, combined) = (files.len(), size(files.iter().map(|(.., bytes)| bytes).sum()));
    let directories = entries.len() - count;
    Ok(answer(format!(
        "{text}\nTotal: {count} files, {directories} directories\nCombined size: {combined}"
    )))
}

pub(super) async fn tree(mut call: Call) -> Result<Output> {
    let mut patterns = call.arguments.take_texts("excludePatterns")?;
    let at_any_depth = patterns.iter().filter(|pattern| !pattern.contains('*'));
    patterns.extend(at_any_depth.map(|pattern| format!("**/{pattern}")).collect::<Vec<_>>());
    let mut walk = Walk::new(&call, &patterns).await?;
    // The JSON is written by hand, since its keys keep the original's order.
    let (mut json, mut open, mut is_cut) = ("[".to_owned(), 0, false);
    let close = |json: &mut String, level: usize| {
        let margin = " ".repeat(4 * level);
        if !json.ends_with('[') {
            *json += &format!("\n{margin}");
        }
        json.push(']');
        if level > 0 {
            *json += &format!("\n{}}}", &margin[2..]);
        }
    };
    while let Some((relative, _, entry)) = walk.next().await? {
        let level = relative.matches('/').count();
        (level + 1..=open).rev().for_each(|level| close(&mut json, level));
        open = level;
        let margin = " ".repeat(4 * level + 2);
        let (name, separator) =
            (Value::from(entry.name()), if json.ends_with('[') { "" } else { "," });
        let mut item =
            format!("{separator}\n{margin}{{\n{margin}  \"name\": {name},\n{margin}  \"type\": ");
        item += &if entry.is_dir() {
            format!("\"directory\",\n{margin}  \"children\": [")
        } else {
            format!("\"file\"\n{margin}}}")
        };
        let closing = 4 * (level + 2) * (level + 2);
        is_cut = json.len() + item.len() + closing + NOTE_BYTES > call.page_bytes();
        if is_cut {
            break;
        }
        json += &item;
        open += usize::from(entry.is_dir());
    }
    (0..=open).rev().for_each(|level| close(&mut json, level));
    json.extend(
        is_cut.then_some("\n[The tree is cut here. Give a deeper path, or excludePatterns.]"),
    );
    Ok(answer(json))
}

pub(super) async fn search(mut call: Call) -> Result<Output> {
    let excluded = call.arguments.take_texts("excludePatterns")?;
    let glob = PathGlob::new(call.arguments.text("pattern")?, true)?;
    let (mut walk, mut found, mut bytes) =
        (Walk::new(&call, &excluded).await?, Vec::new(), NOTE_BYTES);
    while let Some((relative, place, entry)) = walk.next().await? {
        if !glob.matches(&relative)
            || (entry.kind == FileKind::Symlink
                && Place::at(&call, place.outer.as_str(), true).await.is_err())
        {
            continue;
        }
        bytes += place.shown().len() + 1;
        if bytes > call.page_bytes() {
            found.push("[More match. Give a deeper path or a narrower pattern.]".to_owned());
            break;
        }
        found.push(place.shown());
    }
    Ok(answer(if found.is_empty() { "No matches found".to_owned() } else { found.join("\n") }))
}

/// Visits the directory that the argument `path` names, depth first.
struct Walk<'a> {
    call: &'a Call,
    excluded: Vec<PathGlob>,
    /// Each with its relative path. The next entry is last.
    pending: Vec<(String, Place, FileInfo)>,
}

impl<'a> Walk<'a> {
    async fn new(call: &'a Call, excluded: &[String]) -> Result<Self> {
        let excluded =
            excluded.iter().map(|glob| PathGlob::new(glob, true)).collect::<Result<_>>()?;
        let mut walk = Self { call, excluded, pending: Vec::new() };
        walk.enter("", &Place::of(call, "path").await?).await?;
        Ok(walk)
    }

    async fn enter(&mut self, prefix: &str, directory: &Place) -> Result<()> {
        for entry in children(self.call, directory).await?.into_iter().rev() {
            let relative = format!("{prefix}{}", entry.name());
            if !self.excluded.iter().any(|glob| glob.matches(&relative)) {
                self.pending.push((relative, directory.child(entry.name())?, entry));
            }
        }
        Ok(())
    }

    async fn next(&mut self) -> Result<Option<(String, Place, FileInfo)>> {
        let Some((relative, place, entry)) = self.pending.pop() else { return Ok(None) };
        if entry.is_dir() {
            match self.enter(&format!("{relative}/"), &place).await {
                // What may not be listed is passed over.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::PermissionDenied | ErrorKind::NotFound
                    ) => {}
                entered => entered?,
            }
        }
        Ok(Some((relative, place, entry)))
    }
}

/// In the order of their names' bytes.
async fn children(call: &Call, directory: &Place) -> Result<Vec<FileInfo>> {
    let listed = if directory.stat(call, "scandir").await?.is_dir() {
        call.files.list_dir(&directory.inner, &call.context).await
    } else {
        Err(Error::not_a_directory(&directory.outer))
    };
    let mut entries = listed.map_err(|error| directory.explain(error, "scandir"))?;
    entries.sort_by(|a, b| a.name().cmp(b.name()));
    Ok(entries)
}

fn bounded(call: &Call, mut lines: Vec<String>) -> String {
    let mut bytes = NOTE_BYTES;
    let is_over = |line: &String| {
        bytes += line.len() + 1;
        bytes > call.page_bytes()
    };
    if let Some(shown) = lines.iter().position(is_over) {
        let left = lines.split_off(shown).len();
        lines.push(format!("[{left} more are not shown. Find them with search_files.]"));
    }
    lines.join("\n")
}

fn tag(is_dir: bool) -> &'static str {
    if is_dir { "[DIR]" } else { "[FILE]" }
}

fn size(bytes: u64) -> String {
    match (bytes.max(1).ilog2() / 10).min(4) as usize {
        0 => format!("{bytes} B"),
        power => {
            // JavaScript rounds a half up, and Rust's formatting to the even digit.
            let hundredths = (bytes as f64 * 100.0 / (1_u64 << (10 * power)) as f64).round();
            format!("{:.2} {}", hundredths / 100.0, ["KB", "MB", "GB", "TB"][power - 1])
        }
    }
}

/// Sorts as an English dictionary does: punctuation, digits, then letters without case or accent.
fn dictionary_key(name: &str) -> Vec<(usize, char)> {
    const PUNCTUATION: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
    let plain = name.nfd().filter(|c| !unicode_normalization::char::is_combining_mark(*c));
    plain
        .flat_map(char::to_lowercase)
        .map(|c| (PUNCTUATION.find(c).unwrap_or(usize::MAX), c))
        .collect()
}
