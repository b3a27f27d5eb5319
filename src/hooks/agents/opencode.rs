//! opencode. It has no command hooks, so a plugin sends its events in the other agents' shape.

use crate::hooks::spec::{Layout, Moment, Spec};

pub(super) const SPEC: Spec = Spec {
    project_file: ".opencode/plugins/cairn.js",
    user_file: (".config", "opencode/plugins/cairn.js"),
    user_directory_variable: Some("XDG_CONFIG_HOME"),
    layout: Layout::Plugin(include_str!("opencode.js")),
    events: &[
        ("chat.message", Moment::Prompt),
        ("tool.execute.before", Moment::BeforeCall),
        ("tool.execute.after", Moment::AfterCall),
        ("session.idle", Moment::Stop),
    ],
    edit_tools: &["write", "edit", "multiedit", "patch", "apply_patch"],
    reading_tools: &[
        "read",
        "glob",
        "grep",
        "list",
        "lsp",
        "webfetch",
        "websearch",
        "todowrite",
        "question",
        "skill",
        "task",
        "subagent",
    ],
    next_step: "start opencode again, if it is running",
};
