//! Claude Code's settings files, hook events and tools. [`Spec`] explains each field.

use crate::hooks::spec::{Layout, Moment, Spec};

pub(super) const SPEC: Spec = Spec {
    project_file: ".claude/settings.json",
    user_file: (".claude", "settings.json"),
    user_directory_variable: Some("CLAUDE_CONFIG_DIR"),
    layout: Layout::Groups,
    events: &[
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::BeforeCall),
        ("PostToolUse", Moment::AfterCall),
        ("PostToolUseFailure", Moment::AfterCall),
        // A denied call gets no `PostToolUse` or `PostToolUseFailure`, so this event closes it.
        ("PostToolBatch", Moment::CallsOver),
        ("Stop", Moment::Stop),
        ("StopFailure", Moment::Stop),
        ("Interrupt", Moment::Stop),
        ("SessionEnd", Moment::CallsOver),
    ],
    edit_tools: &["Write", "Edit", "MultiEdit", "NotebookEdit"],
    reading_tools: &[
        "Read",
        "Glob",
        "Grep",
        "LSP",
        "WebFetch",
        "WebSearch",
        "ToolSearch",
        "Agent",
        "Task",
        "Workflow",
        "TodoWrite",
        "TaskCreate",
        "TaskGet",
        "TaskList",
        "TaskUpdate",
        "AskUserQuestion",
        "EnterPlanMode",
        "ExitPlanMode",
    ],
    next_step: "start Claude Code again, if it is running",
};
