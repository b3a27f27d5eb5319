use crate::Result;
use crate::cli::Session;
use crate::cli::ui::output::count;

const PATHS_ON_ONE_LINE: usize = 8;

/// Erase a file or a directory from the present, history and checkpoints, for good
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The file or directory, which may be deleted already
    path: String,
    /// Confirm that it cannot be undone
    #[arg(long, required_unless_present = "dry_run")]
    yes: bool,
    /// Print what would be erased, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let report = session.writer(args.dry_run).purge(&session.path(&args.path)).await?;
    let verb = if args.dry_run { "would erase" } else { "erased" };
    let is_long = report.paths.len() > PATHS_ON_ONE_LINE;
    let paths =
        if is_long { count(report.paths.len() as u64, "path") } else { report.paths.join(", ") };
    let records = count(report.records, "record");
    session.report_run(&report, args.dry_run, format_args!("{verb} {paths} from {records}"))?;
    if session.json {
        return Ok(());
    }
    let out = &session.out;
    for (what, names) in [
        (verb, if is_long { &report.paths[..] } else { &[] }),
        ("the same content stays at", &report.copies),
        ("another file's history stays at", &report.shared_paths),
        ("it stays in the namespace", &report.namespaces),
    ] {
        names.iter().try_for_each(|name| out.line(out.safe(format_args!("  {what} {name}"))))?;
    }
    if args.dry_run { Ok(()) } else { out.line("run `cairn gc` to take its bytes off the disk") }
}
