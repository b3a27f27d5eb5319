//! Syntax colours, as the lengths and kinds of each line's pieces.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use two_face::re_exports::syntect::easy::ScopeRegionIterator;
use two_face::re_exports::syntect::parsing::{
    ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet,
};

use crate::model::Hash;
use crate::server::http::call::Call;
use crate::server::http::failure::Answer;
use crate::server::http::route::{Route, page_size};

/// A line's colours depend on all the lines before it, so these bound the work for one request.
const MAX_BYTES: usize = 1 << 20;
const MAX_TIME: Duration = Duration::from_secs(20);
/// A longer line, such as minified code, could keep a grammar's regexes busy for long.
const MAX_LINE_BYTES: usize = 2000;

/// The start of a grammar's scope, and the kind that it stands for. The first that matches counts.
const KINDS: [(&str, &str); 15] = [
    ("comment", "comment"),
    ("string", "string"),
    ("markup.raw", "string"),
    ("constant", "constant"),
    ("keyword.operator", ""),
    ("keyword", "keyword"),
    ("storage", "keyword"),
    ("entity.name.tag", "keyword"),
    ("markup.heading", "keyword"),
    ("entity.name.function", "function"),
    ("support.function", "function"),
    ("variable.function", "function"),
    ("entity", "type"),
    ("support.type", "type"),
    ("support.class", "type"),
];

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
static SCOPES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    KINDS.iter().filter_map(|(scope, kind)| Some((Scope::new(scope).ok()?, *kind))).collect()
});

pub(super) fn routes() -> Vec<Route> {
    let about = ("highlight", "Give the syntax colours of a file's lines");
    vec![Route::read("highlight", about, highlight).common(&["at"])]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HighlightQuery {
    path: String,
    /// How many lines to pass over.
    #[serde(default)]
    offset: usize,
    /// How many lines. Default: 1000.
    limit: Option<usize>,
}

/// A piece of a line: its length in UTF-16 units, and a kind such as `keyword`, or none.
type Piece = (usize, &'static str);

/// A file's syntax colours.
#[derive(Serialize, JsonSchema)]
struct Highlights {
    /// Each line's pieces, each as `[length in UTF-16 units, kind]`. It ends early in a large
    /// file, and is empty for an unknown language.
    // Not every OpenAPI tool can read a tuple's schema.
    #[schemars(with = "Vec<Vec<Vec<serde_json::Value>>>")]
    lines: Vec<Vec<Piece>>,
    /// The content that was read.
    hash: Option<Hash>,
}

async fn highlight(call: Call, query: HighlightQuery) -> Answer<Highlights> {
    let (limit, files) = (page_size(query.limit, 1000)?, call.files().await?);
    let colours = files.with_text(&query.path, move |file, text| {
        let lines = grammar_for(file.name()).into_iter().flat_map(|grammar| pieces(grammar, text));
        Highlights { lines: lines.skip(query.offset).take(limit).collect(), hash: file.hash }
    });
    Ok(colours.await?)
}

/// By the whole name, as for `Makefile`, or else by its extension.
fn grammar_for(name: &str) -> Option<&'static SyntaxReference> {
    let by_extension = || GRAMMARS.find_syntax_by_extension(name.rsplit_once('.')?.1);
    GRAMMARS.find_syntax_by_extension(name).or_else(by_extension)
}

/// The pieces of each line, until a limit is reached or the grammar fails.
fn pieces(grammar: &SyntaxReference, text: &str) -> impl Iterator<Item = Vec<Piece>> {
    let (mut parser, mut scopes) = (ParseState::new(grammar), ScopeStack::new());
    let deadline = Instant::now() + MAX_TIME;
    text[..text.floor_char_boundary(MAX_BYTES)].split_inclusive('\n').map_while(move |line| {
        let mut pieces: Vec<Piece> = Vec::new();
        if line.len() > MAX_LINE_BYTES {
            return Some(pieces);
        }
        let operations = parser.parse_line(line, &GRAMMARS).ok()?;
        for (part, operation) in ScopeRegionIterator::new(&operations, line) {
            scopes.apply(operation).ok()?;
            let (length, kind) = (part.encode_utf16().count(), kind_of(&scopes));
            match pieces.last_mut() {
                _ if length == 0 => {}
                Some(last) if last.1 == kind => last.0 += length,
                _ => pieces.push((length, kind)),
            }
        }
        (Instant::now() < deadline).then_some(pieces)
    })
}

/// The innermost scope that has a kind decides.
fn kind_of(scopes: &ScopeStack) -> &'static str {
    let kind = |scope: &Scope| SCOPES.iter().find(|(start, _)| start.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(kind).map_or("", |(_, kind)| kind)
}
