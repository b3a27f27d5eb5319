use std::path::PathBuf;

use anstyle::AnsiColor;

use crate::cli::Session;
use crate::cli::config::Config;
use crate::cli::ui::output::note;
use crate::cli::ui::sweep;
use crate::{Result, SearchMode, SearchOptions};

/// Rank files by how well they match a query; prints /path:line:snippet, the best first
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Words to look for, or with embeddings a question
    query: String,
    /// The file or directory to search [default: /]
    path: Option<String>,
    /// Search only files that match this glob, relative to PATH
    #[arg(short, long)]
    glob: Option<String>,
    /// Print at most N files
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// Also search the text of PDF and Office files
    #[arg(long)]
    documents: bool,
    /// bm25, vector or hybrid [default: hybrid with embeddings, otherwise bm25]
    #[arg(long)]
    mode: Option<SearchMode>,
    /// A TOML file, of which only the embeddings table is used
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Search the files as they were at this record number or checkpoint
    #[arg(long, value_name = "REV")]
    at: Option<String>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let Args { query, path, glob, limit, documents, mode, config, at } = args;
    if let Some(file) = config {
        Config::read(&file)?.embed(session.store())?;
    }
    let path = Some(session.path(path.as_deref().unwrap_or("/")));
    let options = SearchOptions { path, glob, limit, documents, mode, ..SearchOptions::new() };
    let found = session.snapshot(at.as_deref()).await?.search_with(&query, options).await?;
    let out = &session.out;
    if session.json {
        out.json(&found)?;
    }
    for hit in found.hits.iter().filter(|_| !session.json) {
        let path = out.paint(AnsiColor::Magenta, &hit.path);
        let (line, snippet) = (out.paint(AnsiColor::Green, hit.line), out.safe(&hit.snippet));
        let location = out.safe(crate::search::in_brackets(hit.location.as_deref()));
        out.line(format_args!("{path}:{line}:{location}{snippet}"))?;
    }
    if found.matched > found.hits.len() as u64 && !session.json {
        note(format_args!("stopped at --limit {limit}; {} files match", found.matched));
    }
    if found.hits.is_empty() {
        session.mark_nothing_found();
    }
    sweep::note_unsearched(found.documents_skipped, &found.unreadable);
    sweep::fail_if_skipped(found.damaged.into_iter().collect())
}
