use anstyle::AnsiColor;

use crate::cli::Session;
use crate::text::one_line;
use crate::{BlameLine, Error, Result};

/// Print each line of a file with the step that wrote it
///
/// It follows renames, and a line that was brought back keeps its first author. `^` marks a line
/// that is older than the history, which is a fork's or was pruned.
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The file
    path: String,
    /// As the file was at this record number or checkpoint
    #[arg(long, value_name = "REV")]
    at: Option<String>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    if session.actor().or(session.turn()).is_some() {
        return Err(Error::invalid("blame takes no --actor or --turn; `show` selects by those"));
    }
    let lines =
        session.snapshot(args.at.as_deref()).await?.blame(&session.path(&args.path)).await?;
    let out = &session.out;
    if session.json {
        return out.json(&lines);
    }
    let label = |label: &Option<String>| one_line(label.as_deref().unwrap_or_default());
    let step = |line: &BlameLine| format!("{}{}", if line.boundary { "^" } else { "" }, line.seq);
    let widest = |cell: &dyn Fn(&BlameLine) -> String| {
        lines.iter().map(|line| cell(line).chars().count()).max().unwrap_or(0)
    };
    let (steps, numbers) = (widest(&step), widest(&|line| line.line.to_string()));
    let (actors, turns) = (widest(&|line| label(&line.actor)), widest(&|line| label(&line.turn)));
    for line in &lines {
        let mut cells = vec![out.paint(AnsiColor::Yellow, format!("{:>steps$}", step(line)))];
        if actors > 0 {
            cells.push(out.paint(AnsiColor::Cyan, format!("{:actors$}", label(&line.actor))));
        }
        if turns > 0 {
            cells.push(format!("{:turns$}", label(&line.turn)));
        }
        let (cells, text) = (cells.join("  "), out.safe(&line.text));
        out.line(format_args!("{cells}  {}  {:>numbers$}: {text}", line.time, line.line))?;
    }
    Ok(())
}
