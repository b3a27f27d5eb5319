use crate::Result;
use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::cli::ui::sweep;
use crate::model::quoted;

/// Make a damaged store usable again, and say what is lost; nothing readable is discarded
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Give up what still cannot be read: delete damaged files, and stop reporting damaged versions
    #[arg(long)]
    accept_loss: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let report = if args.accept_loss {
        session.store().accept_loss_with(sweep::with_bar()).await?
    } else {
        session.store().repair_with(sweep::with_bar()).await?
    };
    let mended = report.mended.iter().map(|flaw| match flaw.loss {
        true => format!("lost: {}; any namespace may lack its newest changes", sweep::place(flaw)),
        false => format!("mended: {}", sweep::place(flaw)),
    });
    let rebuilt = report.rebuilt.iter().map(|record| {
        let which = format!("namespace {}: record {}", quoted(&record.namespace), record.seq);
        let recovered = count(record.recovered.len(), "change");
        match record.complete {
            true => format!("mended: {which}"),
            false => format!("lost: {which}, in whole or part; {recovered} recovered"),
        }
    });
    let accepted = report.accepted.iter().map(|damage| format!("given up: {damage}"));
    let lines = mended.chain(rebuilt).chain(accepted).chain(sweep::damage_lines(&report.damage));
    let ending = report.damage.is_empty().then(|| "repair is complete".to_owned());
    session.report_lines(&report, lines.chain(ending))?;
    sweep::verdict(&[], &report.damage)
}
