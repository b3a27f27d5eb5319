//! OpenAI's Codex.

use crate::hooks::spec::{Layout, Moment, Spec};

pub(super) const SPEC: Spec = Spec {
    project_file: ".codex/hooks.json",
    user_file: (".codex", "hooks.json"),
    user_directory_variable: Some("CODEX_HOME"),
    layout: Layout::Groups,
    events: &[
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::BeforeCall),
        ("PostToolUse", Moment::AfterCall),
        ("Stop", Moment::Stop),
        ("Interrupt", Moment::Stop),
        ("SessionEnd", Moment::CallsOver),
    ],
    edit_tools: &["apply_patch"],
    reading_tools: &[
        "update_plan",
        "view_image",
        "web_search",
        "request_user_input",
        "spawn_agent",
        "wait_agent",
    ],
    next_step: "Codex skips new hooks until you trust them: start it, and approve them in /hooks",
};
