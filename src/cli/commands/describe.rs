use crate::cli::Session;
use crate::cli::ui::output::note;
use crate::cli::ui::records;
use crate::{Description, Error, LogOptions, Record, Result};

/// Replace a step's message with the one given by --message, or clear its texts, for good
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The step's number
    seq: u64,
    /// Replace the command line that it shows
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    command: Option<String>,
    /// Clear its message and command line, except one that is given here
    #[arg(long)]
    clear: bool,
    /// Check that it would work, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let mut description = Description::new();
    if args.clear {
        description = description.message("").command("");
    } else if session.message().is_none() && args.command.is_none() {
        return Err(Error::invalid("give --message TEXT, --command TEXT or --clear"));
    }
    if let Some(message) = session.message() {
        description = description.message(message);
    }
    if let Some(command) = args.command {
        description = description.command(command);
    }
    let record = session.writer(args.dry_run).describe(args.seq, description).await?;
    let summary = if args.dry_run {
        format!("would describe step {} anew", args.seq)
    } else {
        format!("described step {} anew; `cairn gc` takes any old text off the disk", args.seq)
    };
    session.report_run(&records::RecordJson::of(&record), args.dry_run, summary)?;
    if args.clear {
        name_remaining_prompt(&record, session).await?;
    }
    Ok(())
}

/// Someone who clears a step of a turn may believe that the turn's prompt went with it.
async fn name_remaining_prompt(record: &Record, session: &Session) -> Result<()> {
    let Some(turn) = &record.turn else { return Ok(()) };
    let turns = session.workspace().turns(LogOptions::new().turn(turn)).await?;
    let own = turns.iter().filter(|turn| turn.actor == record.actor);
    for seq in own.filter_map(|turn| turn.prompt_seq).filter(|seq| *seq != record.seq) {
        note(format_args!("its turn's prompt stays; `cairn describe {seq} --clear` removes that"));
    }
    Ok(())
}
