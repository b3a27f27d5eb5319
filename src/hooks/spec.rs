//! What Cairn must know about an agent.

pub(super) struct Spec {
    /// The settings file, relative to the project.
    pub project_file: &'static str,
    /// The directory of the user's settings, relative to the home directory, and the file in it.
    pub user_file: (&'static str, &'static str),
    /// The environment variable that moves that directory.
    pub user_directory_variable: Option<&'static str>,
    pub layout: Layout,
    pub events: &'static [(&'static str, Moment)],
    /// Tools that change only the files that they name.
    pub edit_tools: &'static [&'static str],
    /// Tools that change no file, or whose subagent reports its own calls. Any tool that is in
    /// neither list may change anything.
    pub reading_tools: &'static [&'static str],
    /// What the user must still do after an install.
    pub next_step: &'static str,
}

/// How a settings file lists hooks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// `{"hooks": {EVENT: [{"hooks": [{"type": "command", "command": LINE}]}]}}`
    Groups,
    /// `{"version": 1, "hooks": {EVENT: [{"command": LINE}]}}`
    Flat,
    /// The file is this program, and all of it is Cairn's.
    Plugin(&'static str),
}

/// What an event means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Moment {
    Prompt,
    BeforeCall,
    /// Also after a call that failed.
    AfterCall,
    /// The agent has just stopped, so what its open calls did is still its own work.
    Stop,
    /// A call that is still open was refused, or ended at some earlier time.
    CallsOver,
}
