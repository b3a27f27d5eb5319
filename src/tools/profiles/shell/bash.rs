//! Runs a script to its end.

use serde_json::json;

use super::transcript::{self, DEFAULT_TIMEOUT_SECONDS, exit_status, timeout_of};
use crate::backend::Command;
use crate::model::Result;
use crate::tools::common::output::Output;
use crate::tools::profiles::code::changed_paths;
use crate::tools::spec::Call;

/// Of a longer output, the first and the last half of this are kept.
const KEPT_BYTES: u64 = 4 << 20;

pub(super) async fn run(call: Call) -> Result<Output> {
    let timeout = timeout_of(&call, DEFAULT_TIMEOUT_SECONDS)?;
    let mut command =
        Command::shell(call.arguments.text("command")?).timeout(timeout).interleaved();
    command.max_output_bytes = Some(KEPT_BYTES);
    let ended = call.execute(command).await?;

    let status = if ended.timed_out {
        let seconds = ended.duration.as_secs_f64();
        format!(
            "timed out after {seconds:.0} s; give a longer timeout, or start it in the background"
        )
    } else if ended.aborted {
        "cancelled".to_owned()
    } else {
        exit_status(ended.exit_code, ended.signal)
    };
    let mut ending = match &ended.record {
        Some(step) => {
            vec![format!("[{status}; step {}]", step.seq), changed_paths(&call, &step.changes)]
        }
        None => vec![format!("[{status}]")],
    };
    ending.retain(|lines| !lines.is_empty());
    ending.extend(ended.remarks().iter().map(|remark| format!("[{remark}]")));
    // A backend from another crate keeps the two streams apart.
    let printed = [&ended.stdout[..], &ended.stderr[..]].concat();
    let text = transcript::page(&call, "bash", &printed, &ending).await;
    let step = ended.record.as_ref().map(|step| step.seq);
    Ok(Output::new(
        text,
        json!({"exit_code": ended.exit_code, "timed_out": ended.timed_out, "step": step}),
    ))
}
