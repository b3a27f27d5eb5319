//! Running commands.
//!
//! Start with `shell.rs`, which runs a command in a checkout, and `recorder.rs`, which moves
//! changes between that and the namespace. A [`Launcher`] starts the process, on the host or in a
//! sandbox, and `process.rs` watches it to its end.

mod command;
mod descriptors;
mod host;
mod process;
mod process_tree;
mod recorder;
mod shell;
mod traits;

pub use command::{Command, CommandOutput, Input};
pub(super) use descriptors::{Descriptors, START_SIGNAL_FD};
pub use host::{Host, LocalExec};
pub(super) use process::{DEFAULT_MAX_OUTPUT_BYTES, Launch, SYSTEM_PATH, check_env, run};
pub use shell::Shell;
pub use traits::{ExecBackend, Launcher};
