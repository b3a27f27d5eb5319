//! Whether a command can start in a sandbox. Only `exec` and the shell tools need one.

use super::finding::Finding;
use crate::backend::{SandboxKind, SandboxPolicy};

const SANDBOX: &str = "sandbox";

pub(super) async fn check() -> Finding {
    let Err(error) = SandboxKind::Bubblewrap.check(SandboxPolicy::default()).await else {
        return Finding::ok(SANDBOX, "bubblewrap runs commands");
    };
    let effect = match SandboxKind::Landlock.check(SandboxPolicy::default()).await {
        Ok(()) => "`cairn exec` and the shell tools work here with `--sandbox landlock`",
        Err(_) => "only `cairn exec` and the shell tools need one",
    };
    let cure = error.hint().unwrap_or("run `cairn exec -- true` to see what goes wrong");
    Finding::warning(SANDBOX, format!("{}; {effect}", error.statement()), cure)
}
