use std::path::PathBuf;

use crate::cli::Session;
use crate::cli::ui::output::note;
use crate::cli::ui::{archive, transfer};
use crate::model::quoted;
use crate::{Error, ImportOptions, Result, UnpackOptions};

/// Copy a real directory, or a zip or tar.gz file, into the workspace, as one step
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The directory or archive to read
    dir: PathBuf,
    /// Where its files go
    #[arg(default_value = "/")]
    path: String,
    /// Also import what .gitignore covers
    #[arg(long)]
    no_ignore: bool,
    /// Delete files under PATH that DIR lacks; ignored and unreadable paths are spared
    #[arg(long)]
    delete: bool,
    /// Also read files that have not changed since the last import; this heals damaged content
    #[arg(long)]
    reread: bool,
    /// Name what would be written and deleted, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let bar = transfer::Bar::new();
    let options = ImportOptions::new().no_ignore(args.no_ignore).delete(args.delete);
    let options = options.reread(args.reread).dry_run(args.dry_run).on_progress(bar.callback());
    let path = session.path(&args.path);
    let report = if archive::format_of(&args.dir).is_none() {
        session.workspace().import_with(&args.dir, &path, options).await?
    } else if args.no_ignore || args.reread {
        return Err(Error::invalid(
            "an archive is always read whole; leave out --no-ignore and --reread",
        ));
    } else {
        let (file, options) = (archive::open(&args.dir)?, UnpackOptions::new().delete(args.delete));
        session.writer(args.dry_run).import_archive(file, &path, options).await?
    };
    drop(bar);
    session.report_transfer(&report, args.dry_run)?;
    if report.deleted_most {
        let (dir, path) = (quoted(&args.dir.to_string_lossy()), quoted(&args.path));
        let (did, remedy) = if args.dry_run {
            ("would delete", "give it a PATH or a --namespace of its own")
        } else {
            ("deleted", "`cairn undo` brings the files back")
        };
        // After the list of deletions, which may be long.
        session.out.flush()?;
        note(format_args!(
            "warning: this {did} most of the files under {path}; if {dir} is a subdirectory or \
             another project, {remedy}"
        ));
    }
    Ok(())
}
