//! The tools that find files and text.

use serde_json::{Value, json};

use super::results;
use super::scope::PathPattern;
use crate::model::{Error, ErrorKind, Result};
use crate::tools::common::output::{MAX_ITEMS, Output, binary_note, fitting};
use crate::tools::spec::Call;
use crate::tools::spec::searching::{Occurrence, Search, located};
use crate::{GlobOptions, GrepOptions, ListOptions, Listing};

const DEFAULT_MATCHES: usize = 100;

pub(super) async fn list(call: Call) -> Result<Output> {
    let scope = PathPattern::parse(call.arguments.optional_text("path"), &call.context)?;
    let mut limit = call.arguments.count("limit").unwrap_or(MAX_ITEMS).min(MAX_ITEMS);
    loop {
        let Listing { entries, cursor, .. } = listing(&call, &scope, limit).await?;
        let entries: Vec<_> =
            entries.iter().take(limit).map(|info| results::entry(&call, info)).collect();
        // Only the backend can make a cursor, so a page that is too long is asked for again.
        limit = fitting(&entries, call.large_page_bytes());
        if limit == entries.len() {
            return Ok(results::page("Workspace listing", json!({"entries": entries}), cursor));
        }
    }
}

async fn listing(call: &Call, scope: &PathPattern, limit: usize) -> Result<Listing> {
    let cursor = call.arguments.optional_text("cursor");
    if let Some(glob) = &scope.glob {
        let options = GlobOptions::new().path(scope.path.as_str()).limit(limit);
        let options = GlobOptions { after: cursor.map(str::to_owned), ..options };
        call.files.glob(glob, options, &call.context).await
    } else {
        let options =
            ListOptions { after: cursor.map(str::to_owned), ..ListOptions::new().limit(limit) };
        call.files.list(&scope.path, options, &call.context).await
    }
}

pub(super) async fn grep(call: Call) -> Result<Output> {
    let Call { arguments, context, .. } = &call;
    let scope = PathPattern::parse(arguments.optional_text("path"), context)?;
    let start = arguments.optional_text("cursor").map(str::parse).transpose()?.unwrap_or_default();
    let most = arguments.count("maxResults").unwrap_or(DEFAULT_MATCHES).min(MAX_ITEMS);
    let is_regex = arguments.flag("regex");
    let search = Search {
        call: &call,
        pattern: arguments.text("query")?,
        matching: GrepOptions::new()
            .literal(!is_regex)
            .ignore_case(arguments.flag("ignoreCase"))
            .naming_binary(),
        path: &scope.path,
        glob: scope.glob.as_deref(),
    };
    let (found, skipped) =
        search.occurrences(start, most + 1).await.map_err(|error| match error.kind() {
            ErrorKind::InvalidInput if is_regex => {
                Error::invalid(format!("{error} (for literal text, set regex to false)"))
            }
            _ => error,
        })?;
    let mut matches: Vec<_> = found.iter().take(most).map(describe).collect();
    matches.truncate(fitting(&matches, call.large_page_bytes()));
    let cursor = found.get(matches.len()).map(|next| next.position.to_string());
    let mut result = json!({"matches": matches});
    if let Some(note) = binary_note(&skipped.binary) {
        result["binaryNote"] = note.into();
    }
    Ok(results::page("Workspace grep matches", result, cursor).noting_damage(&skipped.damaged))
}

fn describe(occurrence: &Occurrence) -> Value {
    let Occurrence { path, line, column, text, clipped, .. } = occurrence;
    let mut described = located(
        json!({"path": path, "line": line, "column": column, "text": text}),
        &occurrence.location,
    );
    if *clipped {
        described["lineClipped"] = true.into();
    }
    if occurrence.ends_crowded_line {
        described["note"] = "Later matches in this line are not listed. Read the file.".into();
    }
    described
}
