//! The tool that searches.

use serde_json::{Value, json};

use crate::SearchOptions;
use crate::model::Result;
use crate::search::in_brackets;
use crate::tools::common::output::{Output, PAGE_BYTES};
use crate::tools::spec::Call;
use crate::tools::spec::searching::located;
use crate::{SearchHit, SearchResult};

const MAX_HITS: usize = 100;
const MAX_SNIPPET_CHARS: usize = 2000;
/// The hits of one call share this much content equally.
const CONTENT_BYTES: usize = 5 * PAGE_BYTES;

pub(super) async fn search(call: Call) -> Result<Output> {
    let found = find(&call).await;
    let SearchResult { hits, matched, embedded, damaged, documents_skipped, unreadable, .. } =
        found.map_err(|error| error.prefixed("Search failed: "))?;
    call.notes.unsearched(documents_skipped, &unreadable);
    let mut text = match hits.len() {
        0 => "No results found.".to_owned(),
        count => format!("Found {count} result(s):"),
    };
    for (shown, hit) in hits.iter().enumerate() {
        let lines = lines(shown + 1, hit, &call);
        if text.len() + lines.len() > call.large_page_bytes() {
            let left = hits.len() - shown;
            text += &format!("\n[{left} more not shown; lower snippet_length to see them.]");
            break;
        }
        text += &lines;
    }
    if hits.len() == MAX_HITS && call.arguments.count("top_k") > Some(MAX_HITS) {
        text += &format!("\n[The limit is {MAX_HITS} results; narrow the path or glob for more.]");
    } else if matched > hits.len() as u64 && embedded.is_none() {
        text += &format!("\n[{matched} files match; raise top_k to see more.]");
    }
    let results: Vec<_> = hits.iter().map(|hit| describe(hit, &call)).collect();
    Ok(Output::new(text, json!({"total": results.len(), "matched": matched, "results": results}))
        .noting_damage(&damaged))
}

fn wants_content(call: &Call) -> bool {
    call.arguments.flag_or("include_content", true)
}

async fn find(call: &Call) -> Result<SearchResult> {
    let Call { files, arguments, context, .. } = call;
    let mut options = search_options(call)?;
    options.mode = arguments.optional_text("mode").map(str::parse).transpose()?;
    // One weight implies the other.
    options.weights = match (arguments.number("lexical_weight"), arguments.number("vector_weight"))
    {
        (Some(lexical), Some(vector)) => (lexical, vector),
        (Some(lexical), None) => (lexical, (1.0 - lexical).max(0.0)),
        (None, Some(vector)) => ((1.0 - vector).max(0.0), vector),
        (None, None) => options.weights,
    };
    let limit = arguments.count("top_k").unwrap_or(options.limit).clamp(1, MAX_HITS);
    let snippet_chars = arguments.count("snippet_length").unwrap_or(options.snippet_chars);
    let options = options
        .limit(limit)
        .snippet_chars(snippet_chars.min(MAX_SNIPPET_CHARS))
        .min_score(arguments.number("min_score").unwrap_or(0.0).min(1.0))
        .content_bytes(if wants_content(call) { CONTENT_BYTES / limit } else { 0 });
    files.search(arguments.text("query")?, options, context).await
}

/// The parts of a hit's score that the mode uses, each from 0 to 1.
fn score_details(hit: &SearchHit, call: &Call) -> Vec<(&'static str, f64)> {
    let has_words = call.arguments.optional_text("mode") != Some("vector");
    let words = has_words.then_some(("bm25", hit.bm25_scaled));
    words.into_iter().chain(hit.vector.map(|cosine| ("vector", cosine.clamp(0.0, 1.0)))).collect()
}

fn lines(rank: usize, hit: &SearchHit, call: &Call) -> String {
    let SearchHit { path, score, line, first_line, last_line, snippet, .. } = hit;
    let details = score_details(hit, call).into_iter();
    let details: String = details.map(|(name, part)| format!(", {name}={part:.3}")).collect();
    let indent = if snippet.is_empty() { "" } else { "\n   " };
    let location = in_brackets(hit.location.as_deref());
    let at = if line == first_line { String::new() } else { format!(" (snippet at line {line})") };
    format!(
        "\n{rank}. {path} (score={score:.3}{details})\
         \n   lines {first_line}-{last_line}{at}{indent}{location}{snippet}"
    )
}

fn describe(hit: &SearchHit, call: &Call) -> Value {
    let described = json!({
        "id": hit.path,
        "path": hit.path,
        "score": hit.score,
        "content": hit.content,
        "lineRange": {"start": hit.first_line, "end": hit.last_line},
        "line": hit.line,
        "snippet": hit.snippet,
    });
    let mut described = located(described, &hit.location);
    for (name, part) in score_details(hit, call) {
        described["scoreDetails"][name] = part.into();
        let raw = if name == "bm25" { Some(hit.bm25) } else { hit.vector };
        described[format!("{name}Score")] = raw.into();
    }
    if let Some(modified) = hit.modified {
        described["metadata"] = json!({"size": hit.size, "modified_at": modified.to_string()});
    } else if let Some(metadata) = &hit.metadata {
        described["metadata"] = metadata.clone().into();
    }
    if wants_content(call) && hit.content_truncated {
        described["contentTruncated"] = true.into();
    }
    described
}

/// The options for the call's `path` and `glob`.
pub(super) fn search_options(call: &Call) -> Result<SearchOptions> {
    let path = call.context.resolve(call.arguments.optional_text("path").unwrap_or("/"))?;
    let glob = call.arguments.optional_text("glob");
    let mut options = SearchOptions::new().path(path).documents(call.settings.reads_documents);
    // Mounts of other backends use the store's model too.
    options.embedder = call.workspace.as_ref().and_then(|own| own.store().embedder());
    if let Some(glob) = glob {
        options = options.glob(glob);
    }
    Ok(options)
}
