//! The tool that searches.

use serde_json::{Value, json};

use crate::SearchOptions;
use crate::model::{Error, ErrorKind, Result};
use crate::tools::common::choice::unknown;
use crate::tools::common::output::{Output, PAGE_BYTES};
use crate::tools::spec::Call;
use crate::{SearchHit, SearchResult};

const MAX_HITS: usize = 100;
const MAX_SNIPPET_CHARS: usize = 2000;
/// The hits of one call share this much content equally.
const CONTENT_BYTES: usize = 5 * PAGE_BYTES;

pub(super) async fn search(call: Call) -> Result<Output> {
    let found = find(&call).await;
    let SearchResult { hits, damaged, .. } =
        found.map_err(|error| error.prefixed("Search failed: "))?;
    let mut text = match hits.len() {
        0 => "No results found.".to_owned(),
        count => format!("Found {count} result(s):"),
    };
    for (shown, hit) in hits.iter().enumerate() {
        let lines = lines(shown + 1, hit);
        if text.len() + lines.len() > call.large_page_bytes() {
            let left = hits.len() - shown;
            text += &format!("\n[{left} more not shown; lower snippet_length to see them.]");
            break;
        }
        text += &lines;
    }
    if hits.len() == MAX_HITS && call.arguments.count("top_k") > Some(MAX_HITS) {
        text += &format!("\n[The limit is {MAX_HITS} results; narrow the path or glob for more.]");
    }
    let results: Vec<_> = hits.iter().map(|hit| describe(hit, wants_content(&call))).collect();
    Ok(Output::new(text, json!({"total": results.len(), "results": results}))
        .noting_damage(&damaged))
}

fn wants_content(call: &Call) -> bool {
    call.arguments.optional_flag("include_content").unwrap_or(true)
}

async fn find(call: &Call) -> Result<SearchResult> {
    let Call { files, arguments, context, .. } = call;
    match arguments.optional_text("mode") {
        None | Some("bm25") => {}
        Some(mode @ ("vector" | "hybrid")) => {
            let message = format!("{mode} search is not available; use the mode 'bm25'");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Some(mode) => return Err(unknown("mode", mode, ["bm25"].into_iter())),
    }
    let options = search_options(call)?;
    let limit = arguments.count("top_k").unwrap_or(options.limit).clamp(1, MAX_HITS);
    let snippet_chars = arguments.count("snippet_length").unwrap_or(options.snippet_chars);
    let options = options
        .limit(limit)
        .snippet_chars(snippet_chars.min(MAX_SNIPPET_CHARS))
        .min_score(arguments.number("min_score").unwrap_or(0.0).min(1.0))
        .content_bytes(if wants_content(call) { CONTENT_BYTES / limit } else { 0 });
    files.search(arguments.text("query")?, options, context).await
}

fn lines(rank: usize, hit: &SearchHit) -> String {
    let SearchHit { path, score, first_line, last_line, snippet, .. } = hit;
    let indent = if snippet.is_empty() { "" } else { "\n   " };
    format!(
        "\n{rank}. {path} (score={score:.3}, bm25={score:.3})\
         \n   lines {first_line}-{last_line}{indent}{snippet}"
    )
}

fn describe(hit: &SearchHit, wants_content: bool) -> Value {
    let mut described = json!({
        "id": hit.path,
        "path": hit.path,
        "score": hit.score,
        "content": hit.content,
        "lineRange": {"start": hit.first_line, "end": hit.last_line},
        "scoreDetails": {"bm25": hit.score},
        "bm25Score": hit.bm25,
        "snippet": hit.snippet,
    });
    if let Some(modified) = hit.modified {
        described["metadata"] = json!({"size": hit.size, "modified_at": modified.to_string()});
    } else if let Some(metadata) = &hit.metadata {
        described["metadata"] = metadata.clone().into();
    }
    if wants_content && hit.content_truncated {
        described["contentTruncated"] = true.into();
    }
    described
}

/// The options for the call's `path` and `glob`.
pub(super) fn search_options(call: &Call) -> Result<SearchOptions> {
    let path = call.context.resolve(call.arguments.optional_text("path").unwrap_or("/"))?;
    let glob = call.arguments.optional_text("glob");
    let mut options = SearchOptions::new().path(path);
    if let Some(glob) = glob {
        options = options.glob(glob);
    }
    Ok(options)
}
