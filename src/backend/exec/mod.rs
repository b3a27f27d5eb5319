//! Running commands.
//!
//! Start with `shell.rs`, which runs a command in a checkout, and `recorder.rs`, which moves
//! changes between that and the namespace. A [`Launcher`] starts the process, on the host or in a
//! sandbox, and `process.rs` watches it to its end. For background processes, start with `spawn.rs`.

mod advice;
mod background;
mod capture;
mod command;
mod descriptors;
mod host;
mod live;
mod process;
mod process_tree;
mod real_folder;
mod recorder;
mod registry;
mod shell;
mod site;
mod spawn;
mod system;
mod traits;
mod view;

pub use background::{Process, ProcessInfo, ProcessOutput};
pub use command::{Command, CommandOutput, Input};
pub(super) use descriptors::START_SIGNAL_FD;
pub use host::{Host, LocalExec};
pub use live::{OutputPiece, OutputPosition};
pub(super) use process::{
    Containment, DEFAULT_MAX_OUTPUT_BYTES, Launch, SYSTEM_PATH, check_env, last_words, run,
};
pub use registry::end_processes;
pub use shell::Shell;
pub(super) use site::Site;
pub use traits::{ExecBackend, Launcher};
