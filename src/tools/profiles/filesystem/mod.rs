//! The tools of the MCP filesystem server, with real absolute paths in tracked folders.
//!
//! Start at [`TOOLS`], which declares each tool. `place` maps a real path to its namespace's file.

mod change;
mod list;
mod place;
mod read;

use serde_json::{Value, json};

use crate::tools::common::arguments::Kind::{
    Choice, Flag, Integer, Objects, Text, TextOrEmpty, Texts,
};
use crate::tools::common::arguments::Parameter;
use crate::tools::common::output::Output;
use crate::tools::spec::{Effect, Role, Spec};

const PATH: Parameter = Parameter::required("path", Text, "A path in an allowed directory.");
const EXCLUDED: Parameter =
    Parameter::optional("excludePatterns", Texts, "Globs for what to leave out, relative to path.");
const MEDIA: &str = "read_media_file";

const READ_TEXT: Spec = Spec {
    key: "read_text_file",
    name: ("", "read_text_file"),
    description: "Read a text file, or its first or last lines. A long one comes in pages, each \
                  ending with a bracketed note that is not part of the file.",
    parameters: &[
        PATH,
        Parameter::optional("head", Integer(0), "Only this many lines from the start."),
        Parameter::optional("tail", Integer(0), "Only this many lines from the end."),
        Parameter::optional("offset", Integer(0), "The byte to go on from, as a note gives it."),
    ],
    role: Role::Read,
    effect: Effect::Reads,
    opt_in: None,
    run: |call| Box::pin(read::text(call)),
};

pub(super) const TOOLS: &[Spec] = &[
    READ_TEXT,
    Spec {
        key: "read_file",
        name: ("", "read_file"),
        description: "Deprecated: the same as read_text_file.",
        ..READ_TEXT
    },
    Spec {
        key: MEDIA,
        name: ("", MEDIA),
        description: "Read an image, audio or other binary file of up to 3.75 MB, in base64.",
        parameters: &[PATH],
        run: |call| Box::pin(read::media(call)),
        ..READ_TEXT
    },
    Spec {
        key: "read_multiple_files",
        name: ("", "read_multiple_files"),
        description: "Read several text files at once. One that fails does not stop the others.",
        parameters: &[Parameter::required("paths", Texts, "The files' paths; at least one.")],
        run: |call| Box::pin(read::several(call)),
        ..READ_TEXT
    },
    Spec {
        key: "write_file",
        name: ("", "write_file"),
        description: "Create a file in an existing directory, or replace all of its content.",
        parameters: &[PATH, Parameter::required("content", TextOrEmpty, "The whole content.")],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| Box::pin(change::write(call)),
    },
    Spec {
        key: "edit_file",
        name: ("", "edit_file"),
        description: "Replace pieces of a text file, all or none, and get the diff.",
        parameters: &[
            PATH,
            Parameter::required(
                "edits",
                Objects(&[
                    Parameter::required("oldText", Text, "Text that occurs exactly once."),
                    Parameter::required("newText", TextOrEmpty, "Its replacement."),
                ]),
                "The replacements, in order, each with oldText and newText.",
            ),
            Parameter::optional("dryRun", Flag, "Only show the diff. Default: false."),
        ],
        role: Role::Other,
        effect: Effect::Changes,
        opt_in: None,
        run: |call| Box::pin(change::edit(call)),
    },
    Spec {
        key: "create_directory",
        name: ("", "create_directory"),
        description: "Create a directory and its parents. It may exist already.",
        parameters: &[PATH],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| Box::pin(change::create_directory(call)),
    },
    Spec {
        key: "list_directory",
        name: ("", "list_directory"),
        description: "List a directory, with [DIR] or [FILE] before each name.",
        parameters: &[PATH],
        role: Role::List,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(list::names(call)),
    },
    Spec {
        key: "list_directory_with_sizes",
        name: ("", "list_directory_with_sizes"),
        description: "List a directory with the size of each file, and their total.",
        parameters: &[
            PATH,
            Parameter::optional("sortBy", Choice(&["name", "size"]), "name (the default) or size."),
        ],
        role: Role::List,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(list::sizes(call)),
    },
    Spec {
        key: "directory_tree",
        name: ("", "directory_tree"),
        description: "Give all that is in a directory as JSON: name, type and a directory's children.",
        parameters: &[PATH, EXCLUDED],
        role: Role::FindPaths,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(list::tree(call)),
    },
    Spec {
        key: "move_file",
        name: ("", "move_file"),
        description: "Move or rename a file or a directory. The destination must not exist.",
        parameters: &[
            Parameter::required("source", Text, "The present path."),
            Parameter::required("destination", Text, "The whole new path."),
        ],
        role: Role::Other,
        effect: Effect::Changes,
        opt_in: None,
        run: |call| Box::pin(change::rename(call)),
    },
    Spec {
        key: "search_files",
        name: ("", "search_files"),
        description: "Find files and directories by their paths, not by their content.",
        parameters: &[
            PATH,
            Parameter::required(
                "pattern",
                Text,
                "A glob: *.md in path itself, **/*.md at any depth.",
            ),
            EXCLUDED,
        ],
        role: Role::FindPaths,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(list::search(call)),
    },
    Spec {
        key: "get_file_info",
        name: ("", "get_file_info"),
        description: "Give the size, times, kind and permissions of a file or a directory.",
        parameters: &[PATH],
        role: Role::Other,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(read::info(call)),
    },
    Spec {
        key: "list_allowed_directories",
        name: ("", "list_allowed_directories"),
        description: "List the directories that these tools can reach, with all that is in them.",
        parameters: &[],
        role: Role::Other,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(list::allowed(call)),
    },
];

/// Adds to the MCP `definition` of one of these tools what the original server's has.
pub(super) fn complete(definition: &mut Value, spec: &Spec) {
    let words = spec.key.split('_').map(|word| word[..1].to_ascii_uppercase() + &word[1..]);
    definition["title"] = words.collect::<Vec<_>>().join(" ").into();
    let content = match spec.key {
        MEDIA => json!({"type": "array", "items": {"type": "object"}}),
        _ => json!({"type": "string"}),
    };
    definition["outputSchema"] =
        json!({"type": "object", "properties": {"content": content}, "required": ["content"]});
    if spec.key == "create_directory" {
        definition["annotations"]["destructiveHint"] = false.into();
    }
}

fn answer(text: String) -> Output {
    let result = json!({"content": text});
    Output::new(text, result)
}
