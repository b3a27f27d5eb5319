//! Google's Gemini CLI.

use crate::hooks::spec::{Layout, Moment, Spec};

pub(super) const SPEC: Spec = Spec {
    project_file: ".gemini/settings.json",
    user_file: ("", ".gemini/settings.json"),
    user_directory_variable: Some("GEMINI_CLI_HOME"),
    layout: Layout::Groups,
    events: &[
        ("BeforeAgent", Moment::Prompt),
        ("BeforeTool", Moment::BeforeCall),
        ("AfterTool", Moment::AfterCall),
        ("AfterAgent", Moment::Stop),
        ("SessionEnd", Moment::CallsOver),
    ],
    edit_tools: &["write_file", "replace"],
    reading_tools: &[
        "read_file",
        "read_many_files",
        "list_directory",
        "glob",
        "grep_search",
        "search_file_content",
        "web_fetch",
        "google_web_search",
        "write_todos",
        "ask_user",
        "enter_plan_mode",
        "exit_plan_mode",
    ],
    next_step: "start Gemini CLI again; it runs a project's hooks only in a folder that you trust",
};
