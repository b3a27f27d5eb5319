//! What a command printed and how it ended, as a model should read it.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use crate::model::{Error, Result};
use crate::tools::spec::Call;

pub(super) const DEFAULT_TIMEOUT_SECONDS: u64 = 120;
const MAX_TIMEOUT_SECONDS: u64 = 3600;

pub(super) fn timeout_of(call: &Call, default_seconds: u64) -> Result<Duration> {
    match call.arguments.integer("timeout").unwrap_or(default_seconds) {
        seconds @ ..=MAX_TIMEOUT_SECONDS => Ok(Duration::from_secs(seconds)),
        _ => Err(Error::invalid("the timeout is in seconds, and at most 3600")
            .with_hint("start a longer command in the background")),
    }
}

/// `printed` as a terminal would leave it: without colours, and with a progress bar's last state.
fn as_seen(printed: &[u8]) -> String {
    static ESCAPES: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]").ok());
    let mut text = String::from_utf8_lossy(printed).into_owned();
    if text.contains('\x1b')
        && let Some(escapes) = &*ESCAPES
    {
        text = escapes.replace_all(&text, "").into_owned();
    }
    let last_states = text.split_inclusive('\n').map(|line| {
        let redrawn = line.trim_end_matches(['\r', '\n']).rfind('\r');
        &line[redrawn.map_or(0, |at| at + 1)..]
    });
    last_states.collect()
}

/// The head and the tail of `printed`, then the lines of `ending`, all within a page.
pub(super) async fn page(call: &Call, label: &str, printed: &[u8], ending: &[String]) -> String {
    let ending = call.head_and_tail(label, &ending.join("\n"), call.page_bytes() / 2).await;
    let (text, room) = (as_seen(printed), call.page_bytes().saturating_sub(ending.len() + 1));
    match text.trim_end_matches('\n') {
        "" => ending,
        text => format!("{}\n{ending}", call.head_and_tail(label, text, room).await),
    }
}

/// How a command that was not stopped by Cairn ended.
pub(super) fn exit_status(exit_code: Option<i32>, signal: Option<i32>) -> String {
    match (exit_code, signal) {
        (Some(code), _) => format!("exit {code}"),
        (None, Some(signal)) => format!("ended by signal {signal}"),
        (None, None) => "ended".to_owned(),
    }
}
