use serde::Serialize;
use serde_json::json;

use crate::Result;
use crate::cli::Session;
use crate::cli::toolkit::ToolOptions;
use crate::tools::EffectivePolicy;

const UNGUARDED: &str = "workspace.write_without_guardrail";

/// Check a configuration file, and print each tool's effective policy
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    tools: ToolOptions,
    /// Exit with 1 if there is a warning
    #[arg(long)]
    strict: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    #[serde(flatten)]
    policy: EffectivePolicy,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let toolkit = args.tools.toolkit_to_describe(session)?;
    let rows: Vec<_> =
        toolkit.effective_policies().map(|(name, policy)| Row { name, policy }).collect();
    let unguarded: Vec<_> = (rows.iter())
        .filter(|Row { policy, .. }| policy.enabled && policy.writes && !policy.guarded)
        .map(|row| row.name)
        .collect();
    let warning = (!unguarded.is_empty()).then(|| {
        let tools = unguarded.join(", ");
        format!("no guardrail or approval covers {tools}; add one, or set read_only")
    });
    if args.strict && warning.is_some() {
        session.mark_nothing_found();
    }
    if session.json {
        let describe = |message| json!({"code": UNGUARDED, "message": message, "tools": unguarded});
        let warnings: Vec<_> = warning.iter().map(describe).collect();
        return session.out.json(&json!({"tools": rows, "warnings": warnings}));
    }
    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    for Row { name, policy } in &rows {
        session.out.line(format_args!("{name:width$}  {}", summary(policy)))?;
    }
    warning.map_or(Ok(()), |text| session.out.line(format_args!("warning: {UNGUARDED}: {text}")))
}

fn summary(policy: &EffectivePolicy) -> String {
    if !policy.enabled {
        return "off".to_owned();
    }
    let traits = [
        (!policy.writes, "reads"),
        (policy.writes, "writes"),
        (policy.writes && policy.guarded, "guarded"),
        (policy.needs_approval, "needs approval"),
        (policy.require_read_before_write, "read before write"),
        (policy.undo_own_steps_only, "own steps only"),
    ];
    traits.iter().filter(|(holds, _)| *holds).map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
}
