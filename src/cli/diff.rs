use anstyle::AnsiColor;
use serde_json::{Value, json};

use super::Session;
use super::output::{Stdout, count};
use crate::{DiffOptions, FileDiff, Result};

/// Print changes as a unified diff that `git apply` accepts
#[derive(clap::Args)]
pub(super) struct Args {
    /// Compare from this revision [default: the last step]
    #[arg(value_name = "REV")]
    from: Option<String>,
    /// Compare with this revision [default: the present]
    #[arg(value_name = "REV")]
    to: Option<String>,
    /// Only this file or directory
    #[arg(long)]
    path: Option<String>,
    /// Print only how many lines each file gains and loses
    #[arg(long)]
    stat: bool,
}

pub(super) async fn run(args: Args, session: &Session) -> Result<()> {
    let mut options = DiffOptions::new();
    if let Some(from) = args.from.as_deref() {
        options = options.from(from);
    }
    if let Some(to) = args.to.as_deref() {
        options = options.to(to);
    }
    if let Some(path) = args.path.as_deref() {
        options = options.path(path);
    }
    let out = &session.out;
    let mut array = out.json_array();
    let (mut files, mut added, mut removed) = (0_u64, 0, 0);
    for diff in session.workspace().diff(options).await? {
        (files, added, removed) = (files + 1, added + diff.added(), removed + diff.removed());
        if session.json {
            array.push(&fields(&diff, args.stat))?;
        } else if args.stat {
            print_stat(&diff, out)?;
        } else {
            print_patch(&diff.patch(), out)?;
        }
    }
    if session.json {
        array.finish()?;
    } else if args.stat {
        out.line(format_args!("{} changed, +{added} -{removed}", count(files, "file")))?;
    }
    Ok(())
}

fn fields(diff: &FileDiff, stat_only: bool) -> Value {
    let mut fields = json!(diff.change);
    fields["binary"] = json!(diff.binary);
    fields["added"] = json!(diff.added());
    fields["removed"] = json!(diff.removed());
    if !stat_only {
        fields["hunks"] = json!(diff.hunks);
    }
    fields
}

fn print_stat(diff: &FileDiff, out: &Stdout) -> Result<()> {
    let path = match &diff.change.moved_from {
        Some(from) => out.safe(format_args!("{from} -> {}", diff.change.path)),
        None => out.safe(&diff.change.path),
    };
    if diff.binary {
        return out.line(format_args!("{path} | binary"));
    }
    let added = out.paint(AnsiColor::Green, format_args!("+{}", diff.added()));
    let removed = out.paint(AnsiColor::Red, format_args!("-{}", diff.removed()));
    out.line(format_args!("{path} | {added} {removed}"))
}

fn print_patch(patch: &[u8], out: &Stdout) -> Result<()> {
    if !out.is_terminal() {
        return out.bytes(patch);
    }
    String::from_utf8_lossy(patch).lines().try_for_each(|line| {
        out.line(match line.chars().next() {
            Some('+') => out.paint(AnsiColor::Green, line),
            Some('-') => out.paint(AnsiColor::Red, line),
            Some('@') => out.paint(AnsiColor::Cyan, line),
            _ => out.safe(line),
        })
    })
}
