//! The tools for coding: plain, compact text, with numbered lines.
//!
//! Start at [`TOOLS`], which declares each tool and names the function that runs it.

mod change;
mod find;
mod history;
mod read;
mod text;

pub(super) use read::numbered;
pub(super) use text::{changed_lines, changed_paths};

use crate::tools::common::arguments::Kind::{Flag, Integer, Objects, Text, TextOrEmpty, Verbatim};
use crate::tools::common::arguments::Parameter;
use crate::tools::common::reading::ENCODING;
use crate::tools::spec::{Effect, Role, Spec};

const PATH: Parameter = Parameter::required("path", Text, "The file's path, such as src/a.py.");
const DIRECTORY: Parameter = Parameter::optional("path", Text, "A directory. Default: the root.");
const ONLY_PATH: Parameter = Parameter::optional("path", Text, "Only this file or directory.");
const OFFSET: Parameter =
    Parameter::optional("offset", Integer(0), "Where to go on, from the last result's note.");
const ALL: Parameter = Parameter::optional("all", Flag, "Replace every occurrence.");
pub(super) const PART: Parameter =
    Parameter::optional("part", Integer(0), "The part of a long line to start at: 2 for 7.2.");

pub(in crate::tools) const TOOLS: &[Spec] = &[
    Spec {
        key: "read",
        name: ("", "read"),
        description: "Read a file as lines, each after its number and a tab. A last line in \
                      brackets says how to go on. An image comes as an image.",
        parameters: &[
            PATH,
            Parameter::optional("line", Integer(0), "The first line, from 1."),
            Parameter::optional("limit", Integer(1), "The most lines."),
            PART,
            ENCODING,
        ],
        role: Role::Read,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(read::read(call)),
    },
    Spec {
        key: "write",
        name: ("", "write"),
        description: "Create a file and its parents, or replace all of its content.",
        parameters: &[PATH, Parameter::required("content", TextOrEmpty, "The whole content.")],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| Box::pin(change::write(call)),
    },
    Spec {
        key: "edit",
        name: ("", "edit"),
        description: "Replace exact text in a file, and get the changed lines. Give old and new, \
                      or several edits, which apply in order: all of them or none.",
        parameters: &[
            PATH,
            Parameter::optional("old", Text, "Text that occurs once, without line numbers."),
            Parameter::optional("new", Verbatim, "Its replacement."),
            ALL,
            Parameter::optional(
                "edits",
                Objects(&[
                    Parameter::required("old", Text, "The text to replace."),
                    Parameter::required("new", TextOrEmpty, "Its replacement."),
                    ALL,
                ]),
                "Several replacements, each with old, new and perhaps all.",
            ),
            ENCODING,
        ],
        role: Role::Other,
        effect: Effect::Changes,
        opt_in: None,
        run: |call| Box::pin(change::edit(call)),
    },
    Spec {
        key: "list",
        name: ("", "list"),
        description: "List a directory. A subdirectory ends in /.",
        parameters: &[DIRECTORY, OFFSET],
        role: Role::List,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(find::list(call)),
    },
    Spec {
        key: "glob",
        name: ("", "glob"),
        description: "Find files by name. A pattern without a / matches at any depth.",
        parameters: &[
            Parameter::required("pattern", Text, "Such as *.py or src/**/*.{ts,tsx}."),
            DIRECTORY,
            OFFSET,
        ],
        role: Role::FindPaths,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(find::glob(call)),
    },
    Spec {
        key: "grep",
        name: ("", "grep"),
        description: "Search text files, as ripgrep does. Gives path:line:text, 100 matches at a time.",
        parameters: &[
            Parameter::required("pattern", Text, "A regex that matches within one line."),
            ONLY_PATH,
            Parameter::optional("glob", Text, "Only the files that match, such as *.py."),
            Parameter::optional(
                "context",
                Integer(0),
                "Lines to show around each match, up to 20.",
            ),
            Parameter::optional("ignore_case", Flag, "Match either case."),
            Parameter::optional("literal", Flag, "The pattern is plain text."),
            Parameter::optional("files_only", Flag, "Give only the paths."),
            OFFSET,
        ],
        role: Role::Other,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(find::grep(call)),
    },
    Spec {
        key: "move",
        name: ("", "move"),
        description: "Move or rename a file or a directory.",
        parameters: &[
            Parameter::required("from", Text, "The present path."),
            Parameter::required("to", Text, "The whole new path."),
            Parameter::optional("overwrite", Flag, "Replace a file at that path."),
        ],
        role: Role::Other,
        effect: Effect::Changes,
        opt_in: None,
        run: |call| Box::pin(change::rename(call)),
    },
    Spec {
        key: "delete",
        name: ("", "delete"),
        description: "Delete a file or a directory.",
        parameters: &[
            PATH,
            Parameter::optional("recursive", Flag, "Delete a directory with all that it holds."),
        ],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| Box::pin(change::delete(call)),
    },
    Spec {
        key: "undo",
        name: ("", "undo"),
        description: "Take back your newest step, or the one named, and keep all later work. \
                      Call again to go further back.",
        parameters: &[Parameter::optional("step", Integer(1), "The step's number."), ONLY_PATH],
        role: Role::Undo,
        effect: Effect::Changes,
        opt_in: None,
        run: |call| Box::pin(history::undo(call)),
    },
    Spec {
        key: "redo",
        name: ("", "redo"),
        description: "Bring back what your newest undo took back.",
        parameters: &[ONLY_PATH],
        role: Role::Undo,
        effect: Effect::Changes,
        opt_in: None,
        run: |call| Box::pin(history::redo(call)),
    },
    Spec {
        key: "changes",
        name: ("", "changes"),
        description: "Show the diff of a step or a turn. By default, that of this turn or else of \
                      your newest step, after a list of your latest steps.",
        parameters: &[
            Parameter::optional("step", Integer(1), "A step's number."),
            Parameter::optional("turn", Text, "A turn's name, or last."),
            ONLY_PATH,
            OFFSET,
        ],
        role: Role::ReadHistory,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(history::changes(call)),
    },
];
