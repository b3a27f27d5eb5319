//! Runs a glob or a grep over the files of one snapshot.

use std::sync::Arc;

use rayon::prelude::*;

use super::filter::{Filter, FilterBuilder, LARGEST_READ_WHOLE};
use super::index::Lookups;
use super::sieve::{Sieve, Verdict};
use super::texts::StoredFile;
use super::{GlobOptions, Grep, GrepMatch, GrepOptions, GrepResult, PathGlob};
use crate::content::{Files, Follow};
use crate::documents::{self, Source};
use crate::model::{Entry, Error, ErrorKind, FileInfo, FileKind, FilePath, Result};

/// A search reads at most this much of the files that it knows to be binary.
const BINARY_BYTES: u64 = 64 << 20;
const FETCHED_AT_ONCE: usize = 64;
/// Batches grow between these sizes, so a search that fills its page early reads little.
const FIRST_BATCH: usize = 16;
const LARGEST_BATCH: usize = 1024;

type Found = (FilePath, Arc<Entry>);

/// The matching files and symlinks, and a cursor if the limit left some out.
pub(crate) fn glob(
    files: &Files,
    pattern: &str,
    options: &GlobOptions,
) -> Result<(Vec<FileInfo>, Option<String>)> {
    let glob = PathGlob::new(pattern, options.anchored)?;
    if options.limit == Some(0) {
        return Err(Error::invalid("the limit must be at least 1"));
    }
    let (base, is_file) = scope(files, options.path.as_deref())?;
    if is_file {
        let message = format!("{base} is a file; a glob starts from a directory");
        return Err(Error::new(ErrorKind::NotADirectory, message));
    }
    let start = base.join(glob.prefix())?;
    let shown = files.shown_in(&start, options.ignored)?;
    let mut found = files
        .walk(&start, options.after.as_deref())
        .filter(|found| shown.admits(found) && is_selected(found, &base, Some(&glob)))
        .map(|found| found.map(|(path, entry)| entry.info(&path)));
    let page: Vec<_> =
        found.by_ref().take(options.limit.unwrap_or(usize::MAX)).collect::<Result<_>>()?;
    let is_cut = options.limit == Some(page.len()) && found.next().is_some();
    let cursor = page.last().filter(|_| is_cut).map(|last| last.path.clone());
    Ok((page, cursor))
}

pub(crate) fn grep(
    files: &Files,
    index: &Lookups,
    pattern: &str,
    options: &GrepOptions,
) -> Result<GrepResult> {
    let mut grep = Grep::new(pattern, options)?;
    let (base, is_file) = scope(files, options.path.as_deref())?;
    let glob = grep.glob().filter(|_| !is_file).cloned();
    let start = base.join(glob.as_ref().map_or("", PathGlob::prefix))?;
    let shown = files.shown_in(&start, options.ignored)?;
    let query = grep.query().clone();
    let sieve = Sieve::new(files, index, &query, options.names_binary);
    let mut selected = files
        .walk_leaves(&start, options.after.as_deref(), |leaf| sieve.admits_leaf(leaf))
        .filter(|found| shown.admits(found) && is_selected(found, &base, glob.as_ref()))
        .filter(|found| {
            !(options.skips_tool_outputs
                && found.as_ref().is_ok_and(|(path, entry)| entry.is_tool_output(path)))
        })
        .fuse();
    let mut binary_read = 0_u64;
    let mut candidate = |found: Found| {
        let entry = Some(&found.1).filter(|entry| entry.kind == FileKind::File)?;
        let verdict = sieve.verdict(&entry.hash);
        if sieve.rules_out(verdict) {
            return None;
        }
        if verdict == Some(Verdict::Binary) {
            if entry.size > LARGEST_READ_WHOLE || binary_read >= BINARY_BYTES {
                return None;
            }
            binary_read += entry.size;
        }
        Some(Candidate { found, verdict })
    };
    let mut batch_size = FIRST_BATCH;
    loop {
        let batch: Vec<_> = (selected.by_ref())
            .filter_map(|found| found.map(&mut candidate).transpose())
            .take(batch_size)
            .collect();
        if batch.is_empty() {
            return Ok(grep.finish());
        }
        let search = |candidate: Result<Candidate>| -> Result<_> {
            let candidate = candidate?;
            Ok((search_file(files, index, &grep, &candidate), candidate.found.0))
        };
        let results: Vec<_> = if files.content().storage().is_remote() {
            (batch.into_par_iter().chunks(FETCHED_AT_ONCE))
                .flat_map_iter(|part| {
                    let to_read =
                        part.iter().flatten().filter(|c| c.verdict != Some(Verdict::Document));
                    files.content().read_ahead(to_read.map(|c| (&*c.found.1).into()));
                    part.into_iter().map(search)
                })
                .collect()
        } else {
            batch.into_par_iter().map(search).collect()
        };
        for result in results {
            match result? {
                (Err(error), path) if error.kind() == ErrorKind::Damaged && !is_file => {
                    grep.add_damaged([path.as_str().to_owned()]);
                }
                (matches, _) => grep.add(matches?),
            }
            if grep.is_done() {
                return Ok(grep.finish());
            }
        }
        batch_size = LARGEST_BATCH.min(batch_size * 2);
    }
}

/// A file that no filter rules out.
struct Candidate {
    found: Found,
    /// `None` if it has no filter yet.
    verdict: Option<Verdict>,
}

fn search_file(
    files: &Files,
    index: &Lookups,
    grep: &Grep,
    Candidate { found: (path, entry), verdict }: &Candidate,
) -> Result<Vec<GrepMatch>> {
    let (path, content) = (path.as_str(), files.content());
    let file = StoredFile::new(content, entry);
    let mut builder = verdict.is_none().then(|| FilterBuilder::new(entry.size));
    let is_document = match verdict {
        Some(verdict) => *verdict == Verdict::Document,
        None => documents::document_kind(&file).map_err(|error| error.in_file(path))?.is_some(),
    };
    let matches = if is_document {
        if verdict.is_none() {
            index.filters.add(entry.hash, Filter::of_document().0);
        }
        grep.search_document(path, index, entry.hash, &file)
    } else if entry.size <= LARGEST_READ_WHOLE {
        file.read(0..entry.size).map(|bytes| {
            if *verdict == Some(Verdict::Binary) && index.binary.get(&entry.hash).is_none() {
                index.binary.add(entry.hash, Filter::of_raw_bytes(&bytes).0);
            }
            grep.search_whole(path, &bytes, builder.as_mut())
        })
    } else {
        grep.search_pieces(path, || content.pieces(entry), builder.as_mut())
    };
    if let Some(filter) = builder.and_then(FilterBuilder::finish) {
        index.filters.add(entry.hash, filter.0);
    }
    matches.map_err(|error| error.in_file(path))
}

/// Where a search starts, and whether that is a file.
fn scope(files: &Files, path: Option<&str>) -> Result<(FilePath, bool)> {
    let (path, entry) = files.require(&FilePath::parse(path.unwrap_or("/"))?, Follow::All)?;
    Ok((path, entry.is_some_and(|entry| entry.kind != FileKind::Directory)))
}

/// Errors are kept, so that the caller reports them.
fn is_selected(found: &Result<Found>, base: &FilePath, glob: Option<&PathGlob>) -> bool {
    let Ok((path, entry)) = found else { return true };
    entry.kind != FileKind::Directory
        && glob.is_none_or(|glob| path.relative_to(base).is_some_and(|path| glob.matches(path)))
}
