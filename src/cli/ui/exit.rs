//! How every command ends: its message and its exit code.

use std::process::ExitCode;

use serde_json::json;

use super::output::{Stdout, note};
use crate::{Error, ErrorDetail, ErrorKind, Result};

pub(in crate::cli) const DONE: u8 = 0;
pub(in crate::cli) const REFUSED: u8 = 1;
const USAGE: u8 = 2;
pub(in crate::cli) const STORAGE: u8 = 3;

pub(in crate::cli) const HELP: &str = "Exit codes: 0 done; 1 refused or nothing found; 2 wrong usage; \
                               3 damaged or unreachable storage.";

/// sled panics on a damaged index. The panic is caught and the index rebuilt, so it is not printed.
pub(in crate::cli) fn hide_index_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_sled = |name: &str| name.starts_with("sled-");
        if !panic.location().is_some_and(|at| at.file().split('/').rev().take(4).any(is_sled)) {
            report(panic);
        }
    }));
}

/// Ends a run whose arguments were wrong, or asked for help or the version.
pub(in crate::cli) fn after_parsing(error: &clap::Error) -> ExitCode {
    // A misplaced URL may hold a password.
    let words = std::env::args_os().map(|arg| arg.to_string_lossy().into_owned());
    let urls = words.filter_map(|word| Some(format!("://{}", word.split_once("://")?.1)));
    let text = urls.fold(error.to_string(), |text, url| text.replace(&url, "://…"));
    if error.use_stderr() && text != error.to_string() {
        note(text.trim_end());
    } else {
        // Nowhere is left to report a failure to print.
        let _ = error.print();
    }
    if !error.use_stderr() {
        return DONE.into();
    }
    if std::env::args_os().take_while(|arg| arg != "--").any(|arg| arg == "--json") {
        print_json(&Error::invalid(text.trim_start_matches("error: ").trim_end()), &Stdout::new());
    }
    USAGE.into()
}

pub(in crate::cli) fn after_command(outcome: Result<u8>, out: &Stdout, json: bool) -> ExitCode {
    let flushed = out.flush();
    let error = match outcome.and_then(|code| flushed.map(|()| code)) {
        Ok(code) => return code.into(),
        Err(error) if error.kind() == ErrorKind::Cancelled && out.is_closed() => {
            return DONE.into();
        }
        Err(error) => error,
    };
    note(format_args!("cairn: {error}"));
    if let Some(ErrorDetail::Conflicts { files }) = error.detail() {
        files.iter().for_each(|conflict| note(format_args!("  {conflict}")));
    }
    // After part of a document, a second one would only hide that the first is incomplete.
    if json && !out.is_started() {
        print_json(&error, out);
    }
    ExitCode::from(match error.kind() {
        ErrorKind::InvalidInput => USAGE,
        _ if error.is_storage_failure() => STORAGE,
        _ => REFUSED,
    })
}

fn print_json(error: &Error, out: &Stdout) {
    // The message is on stderr too, and the exit code tells the rest.
    let _ = out.json(&json!({ "error": error })).and_then(|()| out.flush());
}

/// Names the flags that would let a call go ahead which failed with `kind`.
pub(in crate::cli) fn advise(kind: ErrorKind, flags: &str) -> impl FnOnce(Error) -> Error {
    move |error| match error.kind() == kind {
        true => error.suffixed(&format!(" ({flags})")),
        false => error,
    }
}
