use std::collections::{BTreeSet, VecDeque};

use anstyle::AnsiColor;
use serde_json::json;

use crate::cli::Session;
use crate::cli::ui::output::{Stdout, note};
use crate::cli::ui::sweep;
use crate::search::in_brackets;
use crate::{Error, GrepMatch, GrepOptions, Result};

/// About how many matching lines are held in memory at once.
const PAGE: usize = 100_000;

/// Search file contents; prints /path:line:text, sorted
#[derive(clap::Args)]
// Aliases often set some of its flags already.
#[command(args_override_self = true)]
pub(in crate::cli) struct Args {
    /// A regular expression; put one that starts with '-' after -e or --
    #[arg(required_unless_present = "regexp")]
    pattern: Option<String>,
    /// The file or directory to search [default: /]
    path: Option<String>,
    /// The pattern, in place of PATTERN
    #[arg(short = 'e', long, value_name = "PATTERN", allow_hyphen_values = true)]
    regexp: Vec<String>,
    /// Ignore case
    #[arg(short, long)]
    ignore_case: bool,
    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Print only the paths of files that match
    #[arg(short = 'l', long)]
    files_with_matches: bool,
    /// Print N lines around each match
    #[arg(short = 'C', long, value_name = "N", default_value_t = 0)]
    context: usize,
    /// Search only files that match this glob, or with '!' those that do not
    #[arg(short, long, allow_hyphen_values = true)]
    glob: Vec<String>,
    /// Also search the saved files that git ignores
    #[arg(long)]
    ignored: bool,
    /// Also search the text of PDF and Office files
    #[arg(long)]
    documents: bool,
    /// Stop after N matching lines, or N files with -l
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Search the files as they were at this record number or checkpoint
    #[arg(long, value_name = "REV")]
    at: Option<String>,
    /// Accepted from habit: lines are always numbered
    #[arg(short = 'n', long = "line-number")]
    _line_number: bool,
    /// Accepted from habit: directories are always searched
    #[arg(short = 'r', short_alias = 'R', long = "recursive", hide = true)]
    _recursive: bool,
}

impl Args {
    fn pattern_and_path(&self) -> Result<(&str, &str)> {
        let mut words = self.regexp.iter().chain(&self.pattern).chain(&self.path);
        match (words.next(), words.next(), words.next()) {
            (Some(pattern), path, None) if self.regexp.len() < 2 => {
                Ok((pattern, path.map_or("/", String::as_str)))
            }
            _ => Err(Error::invalid("give one pattern and at most one path; 'a|b' finds either")),
        }
    }
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let (pattern, path) = args.pattern_and_path()?;
    let options = GrepOptions::new()
        .path(session.path(path))
        .ignored(args.ignored)
        .documents(args.documents)
        .literal(args.fixed_strings)
        .ignore_case(args.ignore_case)
        .files_only(args.files_with_matches)
        .context(args.context);
    let mut options = match args.glob.as_slice() {
        [] => options,
        [glob] => options.glob(glob),
        _ => return Err(Error::invalid("give -g once; '*.{rs,md}' matches either ending")),
    };
    let snapshot = session.snapshot(args.at.as_deref()).await?;
    let out = &session.out;
    let mut array = out.json_array();
    let mut lines = Lines::new(out, args.context > 0);
    let (mut found, mut damaged) = (0, BTreeSet::new());
    let (mut documents_skipped, mut unreadable) = (0, BTreeSet::new());
    let (limit, page) =
        (args.limit.unwrap_or(usize::MAX), (PAGE / (args.context.min(PAGE) + 1)).max(1));
    loop {
        options = options.limit(page.min(limit - found));
        let result = snapshot.grep_with(pattern, options.clone()).await?;
        turn_page(&mut options, &result.matches);
        found += result.matches.len();
        damaged.extend(result.damaged);
        // Pages overlap, so their counts cannot be added.
        documents_skipped = result.documents_skipped.max(documents_skipped);
        unreadable.extend(result.unreadable);
        for found in result.matches {
            match (session.json, args.files_with_matches) {
                (true, true) => array.push(&json!({ "path": found.path }))?,
                (true, false) => array.push(&found)?,
                (false, true) => out.line(out.paint(AnsiColor::Magenta, found.path))?,
                (false, false) => lines.print_match(found)?,
            }
        }
        if !result.truncated {
            break;
        }
        if found == limit {
            note(format_args!("stopped at --limit {limit}; there are more matches"));
            break;
        }
    }
    lines.print_trailing(u64::MAX)?;
    if session.json {
        array.finish()?;
    }
    if found == 0 {
        session.mark_nothing_found();
    }
    sweep::note_unsearched(documents_skipped, &Vec::from_iter(unreadable));
    sweep::fail_if_skipped(damaged)
}

/// Makes the next search start in the last file of `page`, after the matches already seen there.
fn turn_page(options: &mut GrepOptions, page: &[GrepMatch]) {
    let mut files = page.chunk_by(|a, b| a.path == b.path).rev();
    let in_last_file = files.next().map_or(0, <[_]>::len);
    if let Some([finished, ..]) = files.next() {
        (options.after, options.offset) = (Some(finished.path.clone()), 0);
    }
    options.offset += in_last_file;
}

/// Prints matches as ripgrep does: each line once, `-` for context, `--` between groups.
struct Lines<'a> {
    out: &'a Stdout,
    separate_groups: bool,
    path: String,
    /// The number of the last line printed from `path`.
    last: u64,
    /// The context after the last match. It waits, because the next match may lie in it.
    trailing: VecDeque<String>,
}

impl<'a> Lines<'a> {
    fn new(out: &'a Stdout, separate_groups: bool) -> Self {
        Self { out, separate_groups, path: String::new(), last: 0, trailing: VecDeque::new() }
    }

    fn print_match(&mut self, found: GrepMatch) -> Result<()> {
        let same_file = found.path == self.path;
        self.print_trailing(if same_file { found.line } else { u64::MAX })?;
        let first = found.line.saturating_sub(found.before.len() as u64);
        if self.separate_groups && self.last > 0 && (!same_file || first > self.last + 1) {
            self.out.line("--")?;
        }
        if !same_file {
            (self.path, self.last) = (found.path, 0);
        }
        for (number, text) in (first..).zip(&found.before) {
            if number > self.last {
                self.print(number, '-', text)?;
            }
        }
        self.trailing = found.after.into();
        self.print(found.line, ':', &(in_brackets(found.location.as_deref()) + &found.text))
    }

    fn print_trailing(&mut self, before_line: u64) -> Result<()> {
        while self.last + 1 < before_line
            && let Some(text) = self.trailing.pop_front()
        {
            self.print(self.last + 1, '-', &text)?;
        }
        Ok(())
    }

    fn print(&mut self, number: u64, mark: char, text: &str) -> Result<()> {
        self.last = number;
        let out = self.out;
        if !out.is_terminal() {
            return out.line(format_args!("{}{mark}{number}{mark}{text}", self.path));
        }
        let path = out.paint(AnsiColor::Magenta, &self.path);
        let number = out.paint(AnsiColor::Green, number);
        out.line(format_args!("{path}{mark}{number}{mark}{}", out.safe(text)))
    }
}
