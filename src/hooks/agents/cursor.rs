//! Cursor.

use crate::hooks::spec::{Layout, Moment, Spec};

pub(super) const SPEC: Spec = Spec {
    project_file: ".cursor/hooks.json",
    user_file: (".cursor", "hooks.json"),
    user_directory_variable: None,
    layout: Layout::Flat,
    events: &[
        ("beforeSubmitPrompt", Moment::Prompt),
        ("preToolUse", Moment::BeforeCall),
        ("postToolUse", Moment::AfterCall),
        ("postToolUseFailure", Moment::AfterCall),
        ("stop", Moment::Stop),
        ("sessionEnd", Moment::CallsOver),
    ],
    edit_tools: &["Write", "Delete"],
    reading_tools: &["Read", "Grep", "Glob", "Task", "WebSearch", "WebFetch"],
    next_step: "start Cursor again, if it is running",
};
