use crate::Result;
use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::cli::ui::sweep;

/// Check every namespace and its history, and name what is damaged
#[derive(clap::Args)]
pub(in crate::cli) struct Args {}

pub(in crate::cli) async fn run(_: Args, session: &Session) -> Result<()> {
    let report = session.store().verify_with(sweep::with_bar()).await?;
    let flaws = report.flaws.iter().map(|flaw| {
        let effect = if flaw.loss { "which may have held changes" } else { "with nothing lost" };
        format!("damaged: {}, {effect}", sweep::place(flaw))
    });
    let summary = format!(
        "checked {}, {} and {}{}",
        count(report.namespaces, "namespace"),
        count(report.records, "record"),
        count(report.blobs, "blob"),
        if report.is_sound() { ": no damage" } else { "" }
    );
    let lines = flaws.chain(sweep::damage_lines(&report.damage)).chain([summary]);
    session.report_lines(&report, lines)?;
    sweep::verdict(&report.flaws, &report.damage)
}
