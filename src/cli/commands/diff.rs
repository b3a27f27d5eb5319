use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};

use crate::cli::Session;
use crate::cli::ui::output::{Stdout, count};
use crate::{DiffOptions, FileDiff, FileKind, Hunk, LineKind, Result};

/// Print changes: highlighted on a terminal, otherwise as a patch that `git apply` accepts
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Compare from this record number or checkpoint [default: the last step]
    #[arg(value_name = "REV")]
    from: Option<String>,
    /// Compare with this record number or checkpoint [default: the present]
    #[arg(value_name = "REV")]
    to: Option<String>,
    /// Only this file or directory
    #[arg(long)]
    path: Option<String>,
    /// Print only how many lines each file gains and loses
    #[arg(long)]
    stat: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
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
        } else if out.is_terminal() {
            print_readable(&diff, out)?;
        } else {
            out.bytes(&diff.patch())?;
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
    fields["too_large"] = json!(diff.too_large);
    fields["added"] = json!(diff.added());
    fields["removed"] = json!(diff.removed());
    if !stat_only {
        fields["hunks"] = json!(diff.hunks);
    }
    fields
}

fn print_stat(diff: &FileDiff, out: &Stdout) -> Result<()> {
    let path = out.safe(name(diff));
    if diff.binary {
        return out.line(format_args!("{path} | binary"));
    }
    let added = out.paint(AnsiColor::Green, format_args!("+{}", diff.added()));
    let removed = out.paint(AnsiColor::Red, format_args!("-{}", diff.removed()));
    out.line(format_args!("{path} | {added} {removed}"))
}

/// The diff for a person: decoded text, in colour, with the changed words marked.
fn print_readable(diff: &FileDiff, out: &Stdout) -> Result<()> {
    let change = &diff.change;
    let remarks = match (&change.before, &change.after) {
        (None, _) => vec![(true, "created")],
        (_, None) => vec![(true, "deleted")],
        (Some(old), Some(new)) => vec![
            (old.kind != new.kind && new.kind == FileKind::Symlink, "became a symlink"),
            (old.kind != new.kind && new.kind == FileKind::File, "became a file"),
            (!old.executable && new.executable, "became executable"),
            (old.executable && !new.executable, "no longer executable"),
            (old.hash != new.hash && !diff.binary && diff.hunks.is_empty(), "encoding changed"),
        ],
    };
    let unshown = (diff.binary, if diff.too_large { "too large to show" } else { "binary" });
    let mut title = out.styled(Style::new().bold(), name(diff));
    for (_, remark) in remarks.into_iter().chain([unshown]).filter(|(applies, _)| *applies) {
        title += &format!(" ({remark})");
    }
    out.line(title)?;
    diff.hunks.iter().try_for_each(|hunk| print_hunk(hunk, out))
}

fn print_hunk(hunk: &Hunk, out: &Stdout) -> Result<()> {
    let Hunk { from_start, from_lines, to_start, to_lines, lines } = hunk;
    let span = format_args!("@@ -{from_start},{from_lines} +{to_start},{to_lines} @@");
    out.line(out.paint(AnsiColor::Cyan, span))?;
    let endings_differ = lines.iter().any(|line| line.ending == "\n");
    for (line, words) in lines.iter().zip(hunk.changed_words()) {
        let style = match line.kind {
            LineKind::Context => Style::new(),
            LineKind::Add => AnsiColor::Green.on_default(),
            LineKind::Remove => AnsiColor::Red.on_default(),
        };
        let (mut shown, mut at) = (out.styled(style, line.kind.sign()), 0);
        for word in words {
            shown += &out.styled(style, &line.text[at..word.start]);
            at = word.end;
            shown += &out.styled(style.invert(), &line.text[word]);
        }
        shown += &out.styled(style, &line.text[at..]);
        match line.ending {
            "\r\n" if endings_differ => shown += &out.styled(style.dimmed(), '\r'),
            "" => shown += "\n\\ No newline at end of file",
            _ => {}
        }
        out.line(shown)?;
    }
    Ok(())
}

fn name(diff: &FileDiff) -> String {
    match &diff.change.moved_from {
        Some(from) => format!("{from} -> {}", diff.change.path),
        None => diff.change.path.clone(),
    }
}
