use indicatif::HumanBytes;

use crate::cli::Session;
use crate::{FreeOptions, Result, WorkdirUsage};

/// Measure and free the working directories in which commands run
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the space that each namespace's working directories take
    List,
    /// Remove this namespace's working copies of files; the next command writes them again
    Free {
        /// Do it for every namespace
        #[arg(long)]
        all: bool,
        /// Also remove, for good, unversioned files and the changes of a command that was cut off
        #[arg(long)]
        force: bool,
    },
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let Action::Free { all, force } = args.action else {
        let found = session.store().workdir_usage().await?;
        let line = |usage: &WorkdirUsage| describe(usage, HumanBytes(usage.bytes).to_string());
        return session.report_lines(&found, found.iter().map(line));
    };
    let options = FreeOptions::new().force(force);
    let freed = if all {
        session.store().free_workdirs(options).await?
    } else {
        vec![session.workspace().free_workdirs(options).await?]
    };
    let line = |usage: &WorkdirUsage| {
        let (freed, kept) = (HumanBytes(usage.bytes_freed), HumanBytes(usage.bytes));
        let can_force = !force && usage.bytes > 0 && usage.used_by.is_none();
        let advice = if can_force { " that --force would remove" } else { "" };
        describe(usage, format!("freed {freed}, kept {kept}{advice}"))
    };
    session.report_lines(&freed, freed.iter().map(line))
}

fn describe(usage: &WorkdirUsage, space: String) -> String {
    let name = usage.namespace.as_deref().unwrap_or("(a namespace with no records)");
    let mut line = format!("{name}: {space}");
    if let Some(holder) = &usage.used_by {
        line += &format!("; in use by {holder}");
    }
    if usage.unrecorded {
        line += "; holds changes that the next command will record";
    }
    line
}
