//! The shell of the plain-text profiles: `bash`, and `process` for what runs in the background.
//!
//! Start at [`TOOLS`], which declares them. `transcript` words a command's output for the model.

mod bash;
mod process;
mod transcript;

use crate::tools::common::arguments::Kind::{Choice, Flag, Integer, Text};
use crate::tools::common::arguments::Parameter;
use crate::tools::spec::{Effect, OptIn, Role, Spec};

pub(super) const TOOLS: &[Spec] = &[
    Spec {
        key: "bash",
        name: ("", "bash"),
        description: "Run a bash command in the project's root. Gives its output, its exit status \
                      and the files that it changed, which are one step. Each call has a new shell \
                      and /tmp, and ends all that it started.",
        parameters: &[
            Parameter::required("command", Text, "The command line or script."),
            Parameter::optional("timeout", Integer(1), "In seconds. Default: 120, most: 3600."),
        ],
        role: Role::Shell,
        effect: Effect::Runs,
        opt_in: Some(OptIn::Exec),
        run: |call| Box::pin(bash::run(call)),
    },
    Spec {
        key: "process",
        name: ("", "process"),
        description: "Run a command in the background, such as a dev server, which bash can reach \
                      on localhost. start gives its id; read gives its new output; write sends it \
                      input; wait waits for its end. It sees your edits, and its changes are recorded.",
        parameters: &[
            Parameter::required(
                "action",
                Choice(&["start", "read", "write", "wait", "kill", "list"]),
                "What to do.",
            ),
            Parameter::optional("command", Text, "For start: the bash command."),
            Parameter::optional("id", Text, "For read, write, wait and kill."),
            Parameter::optional("input", Text, "For write: the text, with any line break."),
            Parameter::optional("close", Flag, "For write: close the input afterwards."),
            Parameter::optional(
                "timeout",
                Integer(0),
                "Seconds to wait for output (default: 1) or, in wait, for the end (default: 120).",
            ),
        ],
        role: Role::Shell,
        effect: Effect::Runs,
        opt_in: Some(OptIn::Exec),
        run: |call| Box::pin(process::run(call)),
    },
];
