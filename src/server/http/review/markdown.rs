//! Markdown as a flat list of nodes, from which the page builds elements of its own choosing.

use pulldown_cmark::{Event, Options, Parser, Tag};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::limits::Limit;
use crate::server::http::call::Call;
use crate::server::http::failure::Answer;
use crate::server::http::route::Route;

const MARKDOWN: Limit = Limit::bytes("a Markdown file to render", 1 << 20);

pub(super) fn routes() -> Vec<Route> {
    let about = ("markdown", "Give the structure of a Markdown file");
    vec![Route::read("markdown", about, markdown).common(&["at"])]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MarkdownQuery {
    path: String,
}

/// A Markdown file's structure.
#[derive(Serialize, JsonSchema)]
struct Markdown {
    /// Its parts, in order.
    nodes: Vec<MarkdownNode>,
}

/// A part of a Markdown file.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "node", rename_all = "snake_case")]
enum MarkdownNode {
    /// Starts a `kind` such as `paragraph`. Its `detail` is a heading's level, a list's first
    /// number, or the address of a link or an image.
    Open { kind: &'static str, detail: Option<String> },
    /// Ends the newest one that is open.
    Close,
    /// Text, or a `kind` without parts, such as `code` or `rule`. HTML is given as code.
    Leaf { kind: &'static str, text: String },
}

async fn markdown(call: Call, MarkdownQuery { path }: MarkdownQuery) -> Answer<Markdown> {
    let files = call.files().await?.snapshot().await?;
    MARKDOWN.check(files.stat(&path).await?.size)?;
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let parse = move |_, text: &str| {
        let events = Parser::new_ext(text.trim_start_matches('\u{feff}'), options);
        Markdown { nodes: events.map(node).collect() }
    };
    Ok(files.with_text(&path, parse).await?)
}

fn node(event: Event) -> MarkdownNode {
    let leaf = |kind, text: &str| MarkdownNode::Leaf { kind, text: text.to_owned() };
    match event {
        Event::Start(tag) => open(tag),
        Event::End(_) => MarkdownNode::Close,
        Event::Code(text) | Event::InlineHtml(text) => leaf("code", &text),
        Event::Text(text)
        | Event::Html(text)
        | Event::InlineMath(text)
        | Event::DisplayMath(text)
        | Event::FootnoteReference(text) => leaf("text", &text),
        Event::SoftBreak => leaf("text", " "),
        Event::HardBreak => leaf("break", ""),
        Event::Rule => leaf("rule", ""),
        Event::TaskListMarker(is_done) => leaf(if is_done { "done" } else { "to_do" }, ""),
    }
}

fn open(tag: Tag) -> MarkdownNode {
    let (kind, detail) = match tag {
        Tag::Paragraph => ("paragraph", None),
        Tag::Heading { level, .. } => ("heading", Some((level as u8).to_string())),
        Tag::BlockQuote(_) => ("quote", None),
        Tag::CodeBlock(_) | Tag::HtmlBlock | Tag::MetadataBlock(_) => ("code_block", None),
        Tag::List(first) => ("list", first.map(|number| number.to_string())),
        Tag::Item => ("item", None),
        Tag::Table(_) => ("table", None),
        Tag::TableHead => ("table_head", None),
        Tag::TableRow => ("row", None),
        Tag::TableCell => ("cell", None),
        Tag::Emphasis => ("emphasis", None),
        Tag::Strong => ("strong", None),
        Tag::Strikethrough => ("strikethrough", None),
        Tag::Link { dest_url, .. } => ("link", Some(dest_url.into_string())),
        Tag::Image { dest_url, .. } => ("image", Some(dest_url.into_string())),
        _ => ("other", None),
    };
    MarkdownNode::Open { kind, detail }
}
