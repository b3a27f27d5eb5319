//! The optional methods of a backend, built on the required ones.

use bytes::Bytes;

use super::{Context, FilesystemBackend};
use crate::content::unless_damaged;
use crate::documents;
use crate::model::limits::{self, Limit};
use crate::model::{Error, ErrorKind, FileInfo, FileKind, FilePath, Hash, Result};
use crate::search::{Grep, Lookups, Measure, PathGlob, Ranking};
use crate::{
    Edit, Edited, GlobOptions, GrepOptions, GrepResult, ListOptions, Listing, SearchOptions,
    SearchResult, WriteOptions, text,
};

pub(super) async fn read(
    files: &(impl FilesystemBackend + ?Sized),
    path: &str,
    max_bytes: u64,
    context: &Context,
) -> Result<Bytes> {
    let limit = Limit::bytes("a file read whole", max_bytes);
    limit.check(files.stat(path, context).await?.size).map_err(|error| error.in_file(path))?;
    // The file may have grown since.
    let content = files.read_range(path, 0..max_bytes.saturating_add(1), context).await?;
    limit.check(content.len()).map_err(|error| error.in_file(path))?;
    Ok(content)
}

pub(super) async fn edit(
    files: &(impl FilesystemBackend + ?Sized),
    path: &str,
    edits: Vec<Edit>,
    mut options: WriteOptions,
    context: &Context,
) -> Result<Edited> {
    let before = files.stat(path, context).await?;
    let content = files.read(path, limits::TEXT.most, context).await?;
    let edited = compute(move || text::apply_edits(&content, &edits)).await?;
    let (content, summary) = edited.map_err(|error| error.in_file(path))?;
    // A backend without versions reports 0, which as an expectation means "must not exist".
    options.if_version = options.if_version.or(Some(before.version).filter(|version| *version > 0));
    options.mime_type = options.mime_type.or(before.mime_type);
    context.check_cancelled()?;
    let info = files.write(path, content.into(), options.append(false), context).await?;
    Ok(Edited::of(info, summary))
}

pub(super) async fn copy(
    files: &(impl FilesystemBackend + ?Sized),
    from: &str,
    to: &str,
    options: crate::MoveOptions,
    context: &Context,
) -> Result<FileInfo> {
    let source = files.stat(from, context).await?;
    let content = files.read(from, limits::TEXT.most, context).await?;
    let attributes = WriteOptions { mime_type: source.mime_type, ..WriteOptions::new() };
    let attributes = attributes.executable(source.executable);
    if options.overwrite {
        files.write(to, content, attributes, context).await
    } else {
        create_new(files, to, content, attributes, context).await
    }
}

/// Writes a file, or fails with [`ErrorKind::AlreadyExists`] if anything is at `path`.
pub(crate) async fn create_new(
    files: &(impl FilesystemBackend + ?Sized),
    path: &str,
    content: Bytes,
    options: WriteOptions,
    context: &Context,
) -> Result<FileInfo> {
    // The expected version settles a race, but a backend without versions ignores it.
    if files.stat(path, context).await.is_ok() {
        return Err(Error::new(ErrorKind::AlreadyExists, "it exists already").in_file(path));
    }
    files.write(path, content, options.if_version(0), context).await
}

pub(super) async fn list(
    files: &(impl FilesystemBackend + ?Sized),
    path: &str,
    options: ListOptions,
    context: &Context,
) -> Result<Listing> {
    let walk = Walk::new(files, path, options.recursive, options.after, context).await?;
    walk.page(options.limit, |_| true).await
}

pub(super) async fn glob(
    files: &(impl FilesystemBackend + ?Sized),
    pattern: &str,
    options: GlobOptions,
    context: &Context,
) -> Result<Listing> {
    let glob = PathGlob::new(pattern, options.anchored)?;
    let root = FilePath::parse(options.path.as_deref().unwrap_or("/"))?;
    let walk = Walk::new(files, root.as_str(), true, options.after, context).await?;
    walk.page(options.limit, |info| !info.is_dir() && selects(&glob, &root, info)).await
}

pub(super) async fn grep(
    files: &(impl FilesystemBackend + ?Sized),
    pattern: &str,
    options: GrepOptions,
    context: &Context,
) -> Result<GrepResult> {
    let root = FilePath::parse(options.path.as_deref().unwrap_or("/"))?;
    let (pattern, skips_tool_outputs) = (pattern.to_owned(), options.skips_tool_outputs);
    let mut grep = compute(move || Grep::new(&pattern, &options)).await??;
    let mut walk = Walk::new(files, root.as_str(), true, None, context).await?;
    while !grep.is_done()
        && let Some(info) = walk.next().await?
    {
        if skips_tool_outputs && info.is_tool_output() {
            continue;
        }
        if info.kind == FileKind::File && grep.glob().is_none_or(|g| selects(g, &root, &info)) {
            let content = match files.read(&info.path, limits::TEXT.most, context).await {
                Err(error) if error.kind() == ErrorKind::Damaged && info.path != root.as_str() => {
                    grep.add_damaged([info.path]);
                    continue;
                }
                content => content?,
            };
            let search = move || {
                grep.add(grep.search(&info.path, &content)?);
                Ok::<_, Error>(grep)
            };
            grep = compute(search).await??;
        }
    }
    Ok(grep.finish())
}

pub(super) async fn search(
    files: &(impl FilesystemBackend + ?Sized),
    query: &str,
    options: SearchOptions,
    context: &Context,
) -> Result<SearchResult> {
    let asked = options.path.as_deref().unwrap_or("/");
    files.stat(asked, context).await?;
    let base = FilePath::parse(&files.real_path(asked, context).await?)?;
    let (query, reads_documents) = (query.to_owned(), options.documents);
    let mut ranking =
        compute(move || Ranking::new(&query, base, options, Lookups::unstored())).await??;
    let mut walk = Walk::new(files, "/", true, None, context).await?;
    while let Some(info) = walk.next().await? {
        let path = FilePath::from_key(&info.path);
        if info.kind != FileKind::File || !ranking.admits(&path, info.size) {
            continue;
        }
        // The start of a large file tells whether it is a document, and so worth fetching.
        if info.size > limits::RANKED.most {
            let start = unless_damaged(files.read_range(&info.path, 0..64, context).await)?;
            let is_document = documents::document_kind(&start.unwrap_or_default())?.is_some();
            if !is_document || !reads_documents || info.size > limits::TEXT.most {
                ranking.add(path, info, Measure::passed_over(is_document), &Bytes::new())?;
                continue;
            }
        }
        let content = files.read(&info.path, limits::TEXT.most, context).await;
        let Some(content) = unless_damaged(content)? else {
            ranking.add_damaged(&path);
            continue;
        };
        let add = move || {
            let measure = ranking.measure(Hash::of(&content), &content)?;
            ranking.add(path, info, measure, &content).map(|()| ranking)
        };
        ranking = compute(add).await??;
    }
    let (best, mut ranking) = compute(move || (ranking.take_best(), ranking)).await?;
    let mut hits = Vec::new();
    for (hit, best) in best? {
        let content = files.read(&best.source.path, limits::TEXT.most, context).await?;
        let describe =
            move || (ranking.describe(hit, &best, best.source.clone(), &content), ranking);
        let described;
        (described, ranking) = compute(describe).await?;
        hits.push(described?);
    }
    Ok(ranking.finish(hits))
}

fn selects(glob: &PathGlob, root: &FilePath, file: &FileInfo) -> bool {
    glob.matches(file.path.strip_prefix(&root.dir_prefix()).unwrap_or(file.name()))
}

async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| Error::new(ErrorKind::Cancelled, format!("the work stopped: {error}")))
}

/// Visits a tree in listing order, without following symlinks.
struct Walk<'a, B: ?Sized> {
    files: &'a B,
    context: &'a Context,
    recursive: bool,
    after: String,
    /// The next entry is last.
    pending: Vec<FileInfo>,
}

impl<'a, B: FilesystemBackend + ?Sized> Walk<'a, B> {
    async fn new(
        files: &'a B,
        path: &str,
        recursive: bool,
        after: Option<String>,
        context: &'a Context,
    ) -> Result<Self> {
        let after = after.unwrap_or_default();
        let mut walk = Self { files, context, recursive, after, pending: Vec::new() };
        match files.stat(path, context).await? {
            info if info.is_dir() => walk.enter(path).await?,
            file => walk.pending.push(file),
        }
        Ok(walk)
    }

    async fn enter(&mut self, directory: &str) -> Result<()> {
        let mut children = self.files.list_dir(directory, self.context).await?;
        children.sort_by_cached_key(Listing::sort_key);
        self.pending.extend(children.into_iter().rev());
        Ok(())
    }

    async fn next(&mut self) -> Result<Option<FileInfo>> {
        while let Some(info) = self.pending.pop() {
            self.context.check_cancelled()?;
            let key = Listing::sort_key(&info);
            let is_ahead = key > self.after;
            if self.recursive && info.is_dir() && (is_ahead || self.after.starts_with(&key)) {
                self.enter(&info.path).await?;
            }
            if is_ahead {
                return Ok(Some(info));
            }
        }
        Ok(None)
    }

    async fn page(
        mut self,
        limit: Option<usize>,
        wanted: impl Fn(&FileInfo) -> bool,
    ) -> Result<Listing> {
        let mut entries = Vec::new();
        // One entry past the limit shows that more follow.
        while limit.is_none_or(|limit| entries.len() <= limit)
            && let Some(info) = self.next().await?
        {
            entries.extend(Some(info).filter(&wanted));
        }
        Listing::page(entries.into_iter().map(Ok), limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn grep_passes_over_tool_outputs_when_asked_to() {
        let (files, context) = (crate::backend::memory().unwrap(), Context::new());
        let mark = FileInfo::tool_output_mark("out.txt", Hash::of(b"needle"));
        let marked = WriteOptions::new().metadata(serde_json::Map::from_iter([mark]));
        files.write_with("/tool-outputs/out.txt", "needle", marked).await.unwrap();
        files.write("/a.txt", "needle").await.unwrap();
        for (skips_tool_outputs, count) in [(false, 2), (true, 1)] {
            let options = GrepOptions { skips_tool_outputs, ..GrepOptions::new() };
            let found = grep(&files, "needle", options, &context).await.unwrap();
            assert_eq!(found.matches.len(), count);
        }
    }
}
