use anstyle::{AnsiColor, Style};
use serde_json::json;

use super::diff::DiffArgs;
use crate::cli::Session;
use crate::cli::ui::diffs;
use crate::cli::ui::output::{Stdout, count};
use crate::cli::ui::records::{self, RecordJson};
use crate::text::one_line;
use crate::{Changeset, Error, Operation, Record, Result, Selection};

/// Of more steps than this, only the newest are listed.
const MAX_STEPS_LISTED: usize = 50;

/// Print who made a step, a turn or an actor's steps, when and why, and what they changed
///
/// The patch leaves out what others did in between. --turn and --actor are short for --of-turn and
/// --of-actor here.
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A record number or checkpoint [default: the last step that changed files]
    #[arg(value_name = "REV")]
    revision: Option<String>,
    /// Every step of this turn; `last` is the newest turn
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    of_turn: Option<String>,
    /// Every step by this actor
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    of_actor: Option<String>,
    #[command(flatten)]
    view: DiffArgs,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let turn = either("turn", args.of_turn, session.turn())?;
    let actor = either("actor", args.of_actor, session.actor())?;
    let options = args.view.options(session);
    let options = match (Selection::of(turn, actor), args.revision) {
        (Some(selection), None) => options.select(selection),
        (None, Some(revision)) => options.to(revision.as_str()),
        (None, None) => options,
        (Some(_), Some(_)) => return Err(Error::invalid("give REV or a turn or actor, not both")),
    };
    let Changeset { steps, files, overlaps, left_alone } =
        session.workspace().show(options).await?;
    let (out, style) = (&session.out, args.view.style());
    if session.json {
        let steps: Vec<_> = steps.iter().map(RecordJson::of).collect();
        let files: Vec<_> = files.iter().map(|file| style.json(file)).collect();
        let mut fields = json!({"steps": steps, "files": files, "overlaps": overlaps});
        if !left_alone.is_empty() {
            fields["left_alone"] = json!(left_alone);
        }
        return out.json(&fields);
    }
    match &steps[..] {
        [] => return out.line("no step changed these files"),
        [step] => print_step(step, out)?,
        [first, .., last] => print_steps(&steps, first, last, out)?,
    }
    for overlap in &overlaps {
        out.line(out.paint(AnsiColor::Red, format!("Note: {}", diffs::describe(overlap))))?;
    }
    diffs::print_hidden(&steps, &files, out)?;
    for line in records::left_alone(&left_alone) {
        out.line(out.paint(AnsiColor::Red, one_line(&format!("Note: {line}"))))?;
    }
    if files.is_empty() {
        return Ok(());
    }
    out.line("")?;
    style.print(&files, out)
}

fn either(name: &str, own: Option<String>, global: Option<&str>) -> Result<Option<String>> {
    if own.as_deref().zip(global).is_some_and(|(own, global)| own != global) {
        return Err(Error::invalid(format!("--of-{name} and --{name} differ; give one of them")));
    }
    Ok(own.or(global.map(str::to_owned)))
}

fn print_step(step: &Record, out: &Stdout) -> Result<()> {
    let title = format!("step {}: {}", step.seq, records::kind(step));
    out.line(out.paint(AnsiColor::Yellow, one_line(&title)))?;
    print_field("Actor", step.actor.as_deref(), out)?;
    let shared = (!step.shared_by.is_empty()).then(|| records::contributors(&step.shared_by));
    print_field("Shared", shared, out)?;
    print_field("Turn", step.turn.as_deref(), out)?;
    print_field("Date", Some(step.time.to_string()), out)?;
    print_field("Command", records::command(step), out)?;
    if let Some(git) = &step.git {
        let commit = git.commit.as_deref().map(|commit| commit.chars().take(12).collect());
        let operation = records::git_operation(git).map(|what| format!("[{what}]"));
        let parts: Vec<_> = [git.branch.clone(), commit, operation].into_iter().flatten().collect();
        print_field("Git", Some(parts.join(" ")), out)?;
    }
    for moved in &step.moves {
        print_field("Moved", Some(format!("{}/ -> {}/", moved.from, moved.to)), out)?;
    }
    print_field("Status", step.taken_back_by.map(records::status), out)?;
    print_message(step.message.as_deref(), out)
}

fn print_steps(steps: &[Record], first: &Record, last: &Record, out: &Stdout) -> Result<()> {
    let (mut actors, mut turns) = (Vec::new(), Vec::new());
    for step in steps {
        actors.extend(step.actor.as_deref());
        turns.extend(step.turn.as_deref());
    }
    let is_one_turn = steps.iter().all(|step| step.turn == first.turn);
    let mut title = count(steps.len(), "step");
    if let Some(turn) = first.turn.as_ref().filter(|_| is_one_turn) {
        title = format!("turn {turn}: {title}");
    }
    out.line(out.paint(AnsiColor::Yellow, one_line(&title)))?;
    print_field("Actor", distinct(actors), out)?;
    print_field("Turns", distinct(turns).filter(|_| !is_one_turn), out)?;
    print_field("Date", Some(format!("{} to {}", first.time, last.time)), out)?;
    if is_one_turn {
        let begun = steps.iter().filter(|step| step.op == Operation::BeginTurn);
        print_message(begun.chain(steps).find_map(|step| step.message.as_deref()), out)?;
    }
    out.line("")?;
    let (earlier, listed) = steps.split_at(steps.len().saturating_sub(MAX_STEPS_LISTED));
    if !earlier.is_empty() {
        out.line(format_args!("({} not listed)", count(earlier.len(), "earlier step")))?;
    }
    // No text of a user's may start a line, where `git apply` would take it for part of the patch.
    listed.iter().try_for_each(|step| {
        let seq = out.paint(AnsiColor::Yellow, step.seq);
        out.line(format_args!("{seq}  {}  {}", step.time, one_line(&records::describe(step))))
    })
}

fn distinct(mut labels: Vec<&str>) -> Option<String> {
    labels.sort_unstable();
    labels.dedup();
    (!labels.is_empty()).then(|| labels.join(", "))
}

fn print_field(name: &str, value: Option<impl AsRef<str>>, out: &Stdout) -> Result<()> {
    let Some(value) = value else { return Ok(()) };
    let name = out.styled(Style::new().bold(), format!("{:8}", format!("{name}:")));
    out.line(format_args!("{name} {}", one_line(value.as_ref())))
}

fn print_message(message: Option<&str>, out: &Stdout) -> Result<()> {
    let Some(message) = message else { return Ok(()) };
    out.line("")?;
    message.lines().try_for_each(|line| out.line(format_args!("    {}", one_line(line))))
}
