//! The tools that models are trained on, under their makers' names. Any profile can offer them.
//!
//! Start at [`TOOLS`]. `editor` and `memory` are Anthropic's tools, and `patch` is OpenAI's.

mod editor;
mod memory;
mod patch;

use super::code::PART;
use crate::tools::common::arguments::Kind::{Choice, Integer, Range, Text, Verbatim};
use crate::tools::common::arguments::Parameter;
use crate::tools::spec::{Effect, OptIn, Role, Spec};

const VIEW_RANGE: Parameter =
    Parameter::optional("view_range", Range, "For view: the first and last line. -1 is the end.");
const FILE_TEXT: Parameter = Parameter::optional("file_text", Verbatim, "For create: the content.");
const OLD_STR: Parameter =
    Parameter::optional("old_str", Text, "For str_replace: text that occurs exactly once.");
const NEW_STR: Parameter =
    Parameter::optional("new_str", Verbatim, "For str_replace: its replacement.");
const INSERT_LINE: Parameter =
    Parameter::optional("insert_line", Integer(0), "For insert: the line before. 0 is the top.");
const INSERT_TEXT: Parameter =
    Parameter::optional("insert_text", Verbatim, "For insert: the lines to add.");

pub(super) const TOOLS: &[Spec] = &[
    Spec {
        key: "apply_patch",
        name: ("", "apply_patch"),
        description: "Add, update, move and delete files with one patch, which applies whole or \
                      not at all. Between the lines '*** Begin Patch' and '*** End Patch', each \
                      file has '*** Add File: PATH' and lines that start with + (a last lone + \
                      gives a final newline); or '*** Delete File: PATH'; or \
                      '*** Update File: PATH', perhaps '*** Move to: PATH', and hunks. A hunk is \
                      '@@', perhaps followed by a line that comes before it, and then lines that \
                      start with a space, - or +.",
        parameters: &[Parameter::required("input", Text, "The whole patch.")],
        role: Role::Other,
        effect: Effect::Changes,
        opt_in: Some(OptIn::ApplyPatch),
        run: |call| Box::pin(patch::apply_patch(call)),
    },
    Spec {
        key: "str_replace_based_edit_tool",
        name: ("", "str_replace_based_edit_tool"),
        description: "View a file with line numbers or a directory, create a new file, replace \
                      one exact piece of text, or insert lines.",
        parameters: &[
            Parameter::required(
                "command",
                Choice(&["view", "create", "str_replace", "insert"]),
                "view, create, str_replace or insert.",
            ),
            Parameter::required("path", Text, "The file or directory."),
            VIEW_RANGE,
            PART,
            FILE_TEXT,
            OLD_STR,
            NEW_STR,
            INSERT_LINE,
            INSERT_TEXT,
        ],
        role: Role::Other,
        effect: Effect::Changes,
        opt_in: Some(OptIn::TextEditor),
        run: |call| Box::pin(editor::run(call)),
    },
    Spec {
        key: "memory",
        name: ("", "memory"),
        description: "Keep notes under /memories, which last from one conversation to the next. \
                      View that directory before starting a task.",
        parameters: &[
            Parameter::required(
                "command",
                Choice(&["view", "create", "str_replace", "insert", "delete", "rename"]),
                "view, create, str_replace, insert, delete or rename.",
            ),
            Parameter::optional("path", Text, "A path that starts with /memories."),
            VIEW_RANGE,
            PART,
            FILE_TEXT,
            OLD_STR,
            NEW_STR,
            INSERT_LINE,
            INSERT_TEXT,
            Parameter::optional("old_path", Text, "For rename: the present path."),
            Parameter::optional("new_path", Text, "For rename: the new path."),
        ],
        role: Role::Other,
        effect: Effect::Changes,
        opt_in: Some(OptIn::Memory),
        run: |call| Box::pin(memory::run(call)),
    },
];
