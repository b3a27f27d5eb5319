use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::{NamespaceInfo, Result, Usage};

/// List, measure and delete namespaces
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print every namespace's name
    List {
        /// Also print its size, its age and, for a fork, its source and whether it is merged
        #[arg(short, long)]
        long: bool,
    },
    /// Print how many files, bytes and records a namespace holds
    Usage {
        /// The namespace [default: the one you work in]
        name: Option<String>,
    },
    /// Delete a namespace with its history and checkpoints, for good
    Delete {
        /// The namespace
        name: String,
        /// Confirm that it cannot be undone
        #[arg(long, required_unless_present = "dry_run")]
        yes: bool,
        /// Print what would be deleted, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let out = &session.out;
    match args.action {
        Action::List { long: true } => {
            let all = session.store().describe_namespaces().await?;
            if session.json {
                return out.json(&all);
            }
            all.iter().try_for_each(|info| out.line(out.safe(long_line(info))))
        }
        Action::List { long: false } => {
            let names = session.store().namespaces().await?;
            if session.json {
                return out.json(&names);
            }
            names.iter().try_for_each(|name| out.line(out.safe(name)))
        }
        Action::Usage { name } => {
            let workspace = match name {
                Some(name) => session.workspace_in(&name)?,
                None => session.workspace(),
            };
            let now = workspace.snapshot().await?;
            let usage = now.usage().await?;
            let mut fields = serde_json::json!(usage);
            fields["head"] = now.head().await?.into();
            session.report(&fields, describe(usage))
        }
        Action::Delete { name, dry_run, .. } => {
            let workspace = session.workspace_in(&name)?;
            let (workspace, verb) = if dry_run {
                (workspace.dry_run(), "would delete")
            } else {
                (workspace, "deleted")
            };
            let usage = workspace.delete_namespace().await?;
            session.report_run(&usage, dry_run, format!("{verb} {name}: {}", describe(usage)))
        }
    }
}

fn describe(Usage { files, bytes, records }: Usage) -> String {
    [count(files, "file"), count(bytes, "byte"), count(records, "record")].join(", ")
}

fn long_line(info: &NamespaceInfo) -> String {
    let mut parts = vec![info.name.clone(), describe(info.usage)];
    parts.extend(info.created.map(|time| format!("created {time}")));
    parts.push(format!("changed {}", info.modified));
    if let Some(source) = &info.source {
        let state = match info.merged {
            Some(true) => "merged",
            Some(false) => "not merged",
            None => "which is gone",
        };
        parts.push(format!("fork of {source}, {state}"));
    }
    parts.join("  ")
}
