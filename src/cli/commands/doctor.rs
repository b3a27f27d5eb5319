use anstyle::AnsiColor;
use serde_json::json;

use crate::Result;
use crate::cli::Session;
use crate::cli::doctor::{self, Finding, Status};
use crate::cli::ui::exit;

/// Check the store, its disk, the sandbox, this folder and its hooks, and say what to mend
///
/// It creates no store and saves nothing. It exits with 1 if it finds a problem; a warning is about
/// something that Cairn can work without. `cairn verify` checks the stored data itself.
#[derive(clap::Args)]
pub(in crate::cli) struct Args {}

pub(in crate::cli) async fn run(_: Args, session: &Session) -> Result<()> {
    let findings = doctor::examine(session).await;
    let is_ok = findings.iter().all(|finding| finding.status != Status::Problem);
    if !is_ok {
        session.exit_with(exit::REFUSED);
    }
    let out = &session.out;
    if session.json {
        return out.json(&json!({"ok": is_ok, "checks": findings}));
    }
    for Finding { check, status, message, cure } in &findings {
        let status = match status {
            Status::Ok => out.paint(AnsiColor::Green, "ok     "),
            Status::Skipped => out.safe("skipped"),
            Status::Warning => out.paint(AnsiColor::Yellow, "warning"),
            Status::Problem => out.paint(AnsiColor::Red, "problem"),
        };
        out.line(format_args!("{status}  {check:7}  {}", out.safe(message)))?;
        if let Some(cure) = cure {
            out.line(format_args!("{:18}cure: {}", "", out.safe(cure)))?;
        }
    }
    Ok(())
}
