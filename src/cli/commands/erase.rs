use indicatif::HumanBytes;

use crate::Result;
use crate::cli::Session;
use crate::cli::ui::exit;
use crate::cli::ui::output::count;
use crate::model::Scope;

/// Erase all of a scope for good: namespaces, tokens, settings and the bytes on disk
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A prefix such as 'user/42/*', or one namespace
    scope: Scope,
    /// Confirm that it cannot be undone
    #[arg(long, required_unless_present_any = ["dry_run", "reopen"])]
    yes: bool,
    /// Print what would be erased, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Erase nothing, and let a scope that was erased be used again
    #[arg(long, conflicts_with = "dry_run")]
    reopen: bool,
}

pub(in crate::cli) async fn run(
    Args { scope, dry_run, reopen, .. }: Args,
    session: &Session,
) -> Result<()> {
    if reopen {
        session.store().reopen(scope.as_str()).await?;
        return session
            .report(&serde_json::json!({"reopened": true}), format_args!("reopened {scope}"));
    }
    let report = session.store().erase_scope(scope.clone(), dry_run).await?;
    let summary = format!(
        "{} {scope}: {} with {} ({}), {} and the settings of {}",
        if dry_run { "would erase" } else { "erased" },
        count(report.namespaces, "namespace"),
        count(report.files, "file"),
        HumanBytes(report.bytes),
        count(report.tokens, "token"),
        count(report.settings, "scope"),
    );
    if !report.complete && !dry_run {
        session.exit_with(exit::REFUSED);
    }
    let unreached = report.unreached.iter().map(|left| format!("  not reached: {left}"));
    session.report_lines(&report, [summary].into_iter().chain(unreached))
}
