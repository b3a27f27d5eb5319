use super::take_back::{ForceArgs, PreviewArgs};
use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::cli::ui::records::RecordJson;
use crate::{OnConflict, Result, RewindOptions, Rewound};

/// Make the files as they were before a turn began
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("selective").multiple(true)))]
pub(in crate::cli) struct Args {
    /// The first turn to take back
    #[arg(value_name = "TURN")]
    first_turn: String,
    /// Also take these turns back in this namespace, and keep other work there; repeatable
    #[arg(long, value_name = "NAMESPACE", group = "selective")]
    also: Vec<String>,
    /// Keep the later steps that belong to no turn
    #[arg(long, group = "selective")]
    keep_uploads: bool,
    /// Keep this actor's later steps
    #[arg(long, value_name = "NAME", group = "selective")]
    keep_actor: Option<String>,
    /// What to do where kept work overlaps the rest [default: refuse]
    #[arg(long, value_name = "HOW", value_enum, requires = "selective")]
    on_conflict: Option<OnConflict>,
    #[command(flatten)]
    preview: PreviewArgs,
    #[command(flatten)]
    force: ForceArgs,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let files = args.preview.workspace(session).force(args.force.force);
    if args.also.is_empty() && !args.keep_uploads && args.keep_actor.is_none() {
        return args.preview.print(files.rewind(&args.first_turn).await?, session).await;
    }
    let options = RewindOptions::new().keep_uploads(args.keep_uploads);
    let mut options = args.also.iter().fold(options, RewindOptions::also);
    if let Some(actor) = &args.keep_actor {
        options = options.keep_actor(actor);
    }
    let options = options.on_conflict(args.on_conflict.unwrap_or_default());
    let all = files.rewind_with(&args.first_turn, options).await?;
    if session.json {
        let describe = |Rewound { namespace, record, conflicts }: &Rewound| {
            let record = record.as_ref().map(RecordJson::of);
            serde_json::json!({"namespace": namespace, "record": record, "conflicts": conflicts})
        };
        let namespaces: Vec<_> = all.iter().map(describe).collect();
        return session.report_run(
            &serde_json::json!({"namespaces": namespaces}),
            files.is_dry_run(),
            "",
        );
    }
    for Rewound { namespace, record, conflicts } in all {
        session.out.line(session.out.safe(format_args!("in {namespace}:")))?;
        args.preview.print(record, session).await?;
        if !conflicts.is_empty() {
            session.out.line(format_args!("{}:", count(conflicts.len() as u64, "conflict")))?;
        }
        for conflict in conflicts {
            session.out.line(session.out.safe(format_args!("  {conflict}")))?;
        }
    }
    Ok(())
}
