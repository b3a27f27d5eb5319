//! Describing and finding files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::changes::OnePath;
use super::{cut_page, page_size};
use crate::model::{ArtifactStatus, FileInfo};
use crate::server::Description;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::Route;
use crate::server::http::rules::check_sees_all;
use crate::tools::Action;
use crate::{
    ArtifactOptions, FileText, GlobOptions, GrepOptions, GrepResult, ListOptions, Listing,
    SearchMode, SearchOptions, SearchResult, TextOptions,
};

/// What one answer of grep or search could hold at most. It gives less to stay within this.
const MAX_CHARS: usize = 64 << 20;

pub(super) fn routes() -> Vec<Route> {
    let routes = [
        Route::read("stat", ("stat", "Describe a file or a directory"), stat),
        Route::read("real-path", ("realPath", "Say where a path leads"), real_path),
        Route::read("text", ("text", "Read lines of text, whatever the encoding"), text),
        Route::read("document", ("document", "Read the text of a PDF or Office file"), document),
        Route::read("list", ("list", "List a directory"), list),
        Route::read("glob", ("glob", "Find files by name"), glob),
        Route::read("grep", ("grep", "Find lines by regex"), grep),
        Route::read("search", ("search", "Rank files by relevance"), search),
    ];
    let artifacts =
        Route::read("artifacts", ("artifacts", "List the files marked as artifacts"), artifacts);
    let routes = routes.into_iter().map(|route| route.common(&["at"]).under_policy());
    routes.chain([artifacts.common(&["at"])]).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Stat {
    path: String,
    /// With false, a symlink describes itself.
    follow: Option<bool>,
    /// Describe the file as of this count of its own changes.
    edition: Option<u64>,
}

async fn stat(call: Call, Stat { path, follow, edition }: Stat) -> Answer<Description> {
    let (access, follow) = (call.access(&[Action::Inspect]).await?, follow.unwrap_or(true));
    if let Some(edition) = edition {
        check_sees_all(&access, "edition")?;
        return Ok(call.files().await?.edition(&path, edition).await?.into());
    }
    if !access.limits_reads() {
        return Ok(Description::of_path(&call.files().await?, &path, follow).await?);
    }
    if !follow && let Some((link, target)) = access.symlink(&path).await? {
        return Ok(Description::of_link(link, target));
    }
    Ok(access.files.stat(&path, &access.context).await?.into())
}

async fn real_path(call: Call, query: OnePath) -> Answer<OnePath> {
    let access = call.access(&[Action::Inspect]).await?;
    Ok(OnePath { path: access.files.real_path(&query.path, &access.context).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LineRange {
    path: String,
    /// How many lines to skip.
    #[serde(default)]
    offset: usize,
    /// How many lines to give. Default: all.
    limit: Option<usize>,
    /// Such as `windows-1252`. Default: detected.
    encoding: Option<String>,
    /// Give the text of a PDF or Office file.
    #[serde(default)]
    documents: bool,
}

/// `text` has the lines, with their endings.
#[derive(Serialize, JsonSchema)]
struct Lines {
    #[serde(flatten)]
    read: FileText,
    /// How many lines the whole file has.
    total_lines: usize,
}

async fn read_text(call: &Call, path: &str, options: TextOptions) -> Answer<FileText> {
    let access = call.access(&[Action::Read]).await?;
    Ok(access.text(path, options).await.inspect(|read| access.saw(&read.file))?)
}

async fn text(call: Call, range: LineRange) -> Answer<Lines> {
    let LineRange { path, offset, limit, encoding, documents } = range;
    let read = read_text(&call, &path, TextOptions { encoding, documents }).await?;
    let page = move || {
        let lines = || read.text.split_inclusive('\n');
        let text = lines().skip(offset).take(limit.unwrap_or(usize::MAX)).collect();
        let total_lines = lines().count();
        Ok(Lines { read: FileText { text, ..read }, total_lines })
    };
    Ok(crate::workspace::blocking(page).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ByteRange {
    path: String,
    /// The byte of the text to start at.
    #[serde(default)]
    offset: usize,
    /// About how many bytes of the text to give. Default: 1 MiB.
    limit: Option<usize>,
    /// For a text file, such as `windows-1252`. Default: detected.
    encoding: Option<String>,
}

/// A part of a document's text.
#[derive(Serialize, JsonSchema)]
struct DocumentPage {
    #[serde(flatten)]
    read: FileText,
    /// The byte of the whole text at which this part starts.
    offset: usize,
    /// Set if more follows.
    next_offset: Option<usize>,
    /// The bytes of the whole text.
    total: usize,
}

async fn document(call: Call, range: ByteRange) -> Answer<DocumentPage> {
    let options = TextOptions { encoding: range.encoding, documents: true };
    let read = read_text(&call, &range.path, options).await?;
    let page = crate::text::window(&read.text, range.offset, range.limit.unwrap_or(1 << 20));
    let (offset, total) = (page.start, read.text.len());
    let next_offset = Some(page.end).filter(|end| *end < total);
    let read = FileText { text: read.text[page].to_owned(), ..read };
    Ok(DocumentPage { read, offset, next_offset, total })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// Default: the root.
    path: Option<String>,
    #[serde(default)]
    recursive: bool,
    /// Also the files that a folder's ignore rules cover.
    #[serde(default)]
    ignored: bool,
    /// Default: 1000.
    limit: Option<usize>,
    /// The last page's cursor.
    after: Option<String>,
}

async fn list(call: Call, query: List) -> Answer<Listing> {
    let List { path, recursive, ignored, limit, after } = query;
    let options = ListOptions { recursive, ignored, limit: Some(page_size(limit, 1000)?), after };
    let access = call.access(&[Action::List]).await?;
    Ok(access.files.list(path.as_deref().unwrap_or("/"), options, &access.context).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Glob {
    pattern: String,
    /// The directory to look in.
    path: Option<String>,
    /// A pattern without a `/` matches only directly in that directory.
    #[serde(default)]
    anchored: bool,
    /// Also the files that a folder's ignore rules cover.
    #[serde(default)]
    ignored: bool,
    /// Default: 1000.
    limit: Option<usize>,
    /// The last page's cursor.
    after: Option<String>,
}

async fn glob(call: Call, query: Glob) -> Answer<Listing> {
    let Glob { pattern, path, anchored, ignored, limit, after } = query;
    let options =
        GlobOptions { path, anchored, ignored, limit: Some(page_size(limit, 1000)?), after };
    let access = call.access(&[Action::List]).await?;
    Ok(access.files.glob(&pattern, options, &access.context).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Grep {
    pattern: String,
    /// The file or directory to look in.
    path: Option<String>,
    /// Look only in files that match this.
    glob: Option<String>,
    /// Also look in the text of PDF and Office files.
    #[serde(default)]
    documents: bool,
    /// The pattern is plain text.
    #[serde(default)]
    literal: bool,
    /// Also the files that a folder's ignore rules cover.
    #[serde(default)]
    ignored: bool,
    #[serde(default)]
    ignore_case: bool,
    /// Lines to give before and after each match, up to 100.
    #[serde(default)]
    context: usize,
    /// Default: 1000.
    limit: Option<usize>,
    /// How many matches to pass over.
    #[serde(default)]
    offset: usize,
    /// Give only each file's first match.
    #[serde(default)]
    files_only: bool,
    /// Longer lines are clipped around the match. Default: 10000.
    max_line_chars: Option<usize>,
}

async fn grep(call: Call, query: Grep) -> Answer<GrepResult> {
    if query.context > 100 {
        return Err(Failure::invalid("context is at most 100 lines"));
    }
    let line_chars = page_size(query.max_line_chars, 10_000)?;
    let that_fit = MAX_CHARS / (line_chars * (2 * query.context + 1));
    let options = GrepOptions { path: query.path, glob: query.glob, ..GrepOptions::new() }
        .ignored(query.ignored)
        .documents(query.documents)
        .literal(query.literal)
        .ignore_case(query.ignore_case)
        .context(query.context)
        .limit(page_size(query.limit, 1000)?.min(that_fit))
        .offset(query.offset)
        .files_only(query.files_only)
        .max_line_chars(line_chars);
    let access = call.access(&[Action::Search]).await?;
    Ok(access.files.grep(&query.pattern, options, &access.context).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    query: String,
    path: Option<String>,
    glob: Option<String>,
    /// Default: 10.
    limit: Option<usize>,
    /// How much of each hit's text to give as `content`. Default: none.
    #[serde(default)]
    content_bytes: usize,
    /// Also search the text of PDF and Office files.
    #[serde(default)]
    documents: bool,
    /// Default: `hybrid` if the server has embeddings, and otherwise `bm25`.
    mode: Option<SearchMode>,
}

async fn search(call: Call, request: Search) -> Answer<SearchResult> {
    let Search { query, path, glob, limit, content_bytes, documents, mode } = request;
    let limit = page_size(limit, 10)?;
    let options = SearchOptions { path, glob, documents, mode, ..SearchOptions::new() }
        .limit(limit)
        .content_bytes(content_bytes.min(MAX_CHARS / limit.max(1)));
    let access = call.access(&[Action::Search]).await?;
    Ok(access.files.search(&query, options, &access.context).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ArtifactFilter {
    path: Option<String>,
    status: Option<ArtifactStatus>,
    kind: Option<String>,
    /// Default: 1000.
    limit: Option<usize>,
    /// The last page's cursor.
    after: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Artifacts {
    artifacts: Vec<FileInfo>,
    /// Set if there are more.
    cursor: Option<String>,
}

async fn artifacts(call: Call, filter: ArtifactFilter) -> Answer<Artifacts> {
    let limit = page_size(filter.limit, 1000)?;
    let mut options = ArtifactOptions::new().limit(limit + 1);
    if let Some(after) = filter.after {
        options = options.after(after);
    }
    if let Some(path) = filter.path {
        options = options.path(path);
    }
    if let Some(status) = filter.status {
        options = options.status(status);
    }
    if let Some(kind) = filter.kind {
        options = options.kind(kind);
    }
    let mut artifacts = call.files().await?.artifacts(options).await?;
    let cursor = cut_page(&mut artifacts, limit).map(|last| last.path.clone());
    Ok(Artifacts { artifacts, cursor })
}
