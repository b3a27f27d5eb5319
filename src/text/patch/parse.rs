//! Reads a patch. It is input from outside, so nothing here may panic.

use super::{FilePatch, PatchHunk};
use crate::model::{Error, Result, limits, quoted};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";

pub(crate) fn parse(patch: &str) -> Result<Vec<FilePatch>> {
    limits::PATCH.check(patch.len())?;
    let lines: Vec<_> = patch.trim().lines().map(|line| line.trim_end_matches('\r')).collect();
    let mut rest = match &lines[..] {
        [first, body @ .., last] if first.trim() == BEGIN && last.trim() == END => body,
        _ => {
            let message = format!("a patch starts with the line '{BEGIN}' and ends with '{END}'");
            return Err(Error::invalid(message));
        }
    };
    let (mut files, mut parts) = (Vec::new(), 0);
    while let Some((header, after)) = rest.split_first() {
        let body;
        (body, rest) = after.split_at(after.iter().take_while(|line| !is_header(line)).count());
        if header.trim().is_empty() && body.iter().all(|line| line.trim().is_empty()) {
            continue;
        }
        let file = file(header, body)?;
        parts += match &file {
            FilePatch::Update { hunks, .. } => hunks.iter().map(|hunk| hunk.headers.max(1)).sum(),
            _ => 1,
        };
        limits::PATCH_PARTS.check(parts)?;
        files.push(file);
    }
    if files.is_empty() {
        return Err(Error::invalid("the patch names no file").with_hint(expected_header()));
    }
    Ok(files)
}

fn is_header(line: &str) -> bool {
    [ADD, DELETE, UPDATE].iter().any(|header| line.starts_with(header))
}

fn expected_header() -> String {
    format!("start each file with '{ADD} PATH', '{DELETE} PATH' or '{UPDATE} PATH'")
}

fn invalid_line(line: &str, hint: impl Into<String>) -> Error {
    Error::invalid(format!("Invalid Line: {}", quoted(line))).with_hint(hint)
}

fn path_after(prefix: &str, line: &str) -> Result<Option<String>> {
    match line.strip_prefix(prefix).map(str::trim) {
        Some("") => Err(invalid_line(line, "put the file's path after the colon")),
        path => Ok(path.map(str::to_owned)),
    }
}

fn file(header: &str, body: &[&str]) -> Result<FilePatch> {
    if let Some(path) = path_after(ADD, header)? {
        let lines = body.iter().map(|line| {
            line.strip_prefix('+').ok_or_else(|| {
                Error::invalid(format!("Invalid Add File Line: {}", quoted(line)))
                    .with_hint("start every line of a new file with '+'")
            })
        });
        return Ok(FilePatch::Add { path, content: lines.collect::<Result<Vec<_>>>()?.join("\n") });
    }
    if let Some(path) = path_after(DELETE, header)? {
        return match body.iter().find(|line| !line.trim().is_empty()) {
            Some(line) => Err(invalid_line(line, "a deletion has no lines after its header")),
            None => Ok(FilePatch::Delete { path }),
        };
    }
    let path =
        path_after(UPDATE, header)?.ok_or_else(|| invalid_line(header, expected_header()))?;
    let move_to = path_after(MOVE, body.first().unwrap_or(&""))?;
    let (mut rest, mut hunks) = (&body[usize::from(move_to.is_some())..], Vec::new());
    while !rest.is_empty() {
        hunks.push(hunk(&mut rest, hunks.is_empty())?);
    }
    if hunks.is_empty() && move_to.is_none() {
        return Err(invalid_line(header, "follow it with at least one hunk"));
    }
    Ok(FilePatch::Update { path, move_to, hunks })
}

/// Takes one hunk, of at least one line, from the front of `rest`.
fn hunk(rest: &mut &[&str], is_first: bool) -> Result<PatchHunk> {
    let (mut hunk, first) = (PatchHunk::default(), rest.first().copied().unwrap_or_default());
    while let Some(line) = rest.first()
        && let Some(anchor) = line.strip_prefix("@@ ").or((*line == "@@").then_some(""))
    {
        hunk.headers += 1;
        hunk.anchors.extend((!anchor.trim().is_empty()).then(|| anchor.to_owned()));
        *rest = &rest[1..];
    }
    if hunk.headers == 0 && (!is_first || first.starts_with("@@")) {
        return Err(invalid_line(
            first,
            "start a hunk with '@@', or with '@@ ' and a line before it",
        ));
    }
    let mut is_changing = false;
    while let Some(line) = rest.first().copied().filter(|line| !line.starts_with("@@")) {
        *rest = &rest[1..];
        if line == END_OF_FILE {
            hunk.at_end = true;
            return Ok(hunk);
        }
        let mut chars = line.chars();
        let (sign, text) = (chars.next().unwrap_or(' '), chars.as_str().to_owned());
        if !matches!(sign, ' ' | '-' | '+') {
            return Err(invalid_line(line, "start each line of a hunk with a space, '-' or '+'"));
        }
        if sign != ' ' && !is_changing {
            hunk.changes.push((hunk.old.len()..hunk.old.len(), Vec::new()));
        }
        is_changing = sign != ' ';
        match hunk.changes.last_mut() {
            Some((_, added)) if sign == '+' => added.push(text),
            Some((removed, _)) if sign == '-' => {
                removed.end += 1;
                hunk.old.push(text);
            }
            _ => hunk.old.push(text),
        }
    }
    if hunk.old.is_empty() && hunk.changes.is_empty() {
        return Err(invalid_line(first, "follow it with the lines of the hunk"));
    }
    Ok(hunk)
}
