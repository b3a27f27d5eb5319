//! VoltAgent's workspace tools.
//!
//! Start at [`TOOLS`], which declares each tool and names the function that runs it.

mod change;
mod find;
mod list;
mod read;
pub(super) mod search;
mod wording;

use crate::tools::common::arguments::Kind::{Flag, Integer, Text, TextOrEmpty};
use crate::tools::common::arguments::Parameter;
use crate::tools::common::reading::ENCODING;
use crate::tools::spec::{Effect, Role, Spec};
use wording::answer;

const FILE_PATH: Parameter =
    Parameter::required("file_path", Text, "The file's absolute path, such as /notes/a.md.");
const DIRECTORY: Parameter = Parameter::required("path", Text, "The directory's absolute path.");
const START: Parameter =
    Parameter::optional("path", Text, "The directory to start from. Default: /.");
const RECURSIVE: Parameter = Parameter::optional(
    "recursive",
    Flag,
    "Remove a directory with all that it holds. Default: false.",
);
const NEXT_PAGE: &str = "Only to go on after a result that was cut: the cursor that it gave.";
const CURSOR: Parameter = Parameter::optional("cursor", Text, NEXT_PAGE);
const TREE: &[Parameter] =
    &[START, Parameter::optional("max_depth", Integer(1), "How many levels to show. Default: 3.")];

pub(in crate::tools) const TOOLS: &[Spec] = &[
    Spec {
        key: "ls",
        name: ("", "ls"),
        description: "List a directory's files, with their sizes, and its subdirectories.",
        parameters: &[START, CURSOR],
        role: Role::List,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| answer(list::ls(call)),
    },
    Spec {
        key: "read_file",
        name: ("", "read_file"),
        description: "Read a file. Each line follows its number and a tab, which are not part of \
                      the file; a very long line goes on in rows 5.1, 5.2 and so on. A long text \
                      comes in pages, each ending with a bracketed note. A binary file gives its \
                      size, type and hash.",
        parameters: &[
            FILE_PATH,
            Parameter::optional("offset", Integer(0), "How many lines to skip. Default: 0."),
            Parameter::optional("limit", Integer(1), "The most lines to read. Default: 2000."),
            Parameter::optional(
                "part",
                Integer(0),
                "Only to go on inside a very long line: 2 starts at its row .2. Default: 0.",
            ),
            ENCODING,
        ],
        role: Role::Read,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| answer(read::read(call)),
    },
    Spec {
        key: "write_file",
        name: ("", "write_file"),
        description: "Create a file, or with overwrite replace all of its content. To change part \
                      of a file, edit it instead.",
        parameters: &[
            FILE_PATH,
            Parameter::required("content", TextOrEmpty, "The whole content, stored as given."),
            Parameter::optional("overwrite", Flag, "Replace a file that exists. Default: false."),
            Parameter::optional(
                "create_parent_dirs",
                Flag,
                "Create missing directories. Default: true.",
            ),
        ],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| answer(change::write(call)),
    },
    Spec {
        key: "edit_file",
        name: ("", "edit_file"),
        description: "Replace exact text in a file and leave the rest as it is. The text must \
                      occur once, unless replace_all is set.",
        parameters: &[
            FILE_PATH,
            Parameter::required(
                "old_string",
                Text,
                "The exact text to replace, with its indentation and without line numbers.",
            ),
            Parameter::required("new_string", TextOrEmpty, "The new text. Empty removes the old."),
            Parameter::optional("replace_all", Flag, "Replace every match. Default: false."),
            ENCODING,
        ],
        role: Role::Other,
        effect: Effect::Changes,
        opt_in: None,
        run: |call| answer(change::edit(call)),
    },
    Spec {
        key: "delete_file",
        name: ("", "delete_file"),
        description: "Delete a file, or with recursive a directory.",
        parameters: &[FILE_PATH, RECURSIVE],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| answer(change::delete(call)),
    },
    Spec {
        key: "stat",
        name: ("", "stat"),
        description: "Give the type, size and times of a file or directory.",
        parameters: &[Parameter::required("path", Text, "The absolute path.")],
        role: Role::Other,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| answer(list::stat(call)),
    },
    Spec {
        key: "mkdir",
        name: ("", "mkdir"),
        description: "Create a directory. One that exists is left as it is.",
        parameters: &[
            DIRECTORY,
            Parameter::optional("recursive", Flag, "Create missing parents. Default: true."),
        ],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| answer(change::mkdir(call)),
    },
    Spec {
        key: "rmdir",
        name: ("", "rmdir"),
        description: "Remove an empty directory, or with recursive any directory.",
        parameters: &[DIRECTORY, RECURSIVE],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| answer(change::rmdir(call)),
    },
    Spec {
        key: "list_tree",
        name: ("", "list_tree"),
        description: "Show a directory as an indented tree.",
        parameters: TREE,
        role: Role::FindPaths,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| answer(list::tree(call)),
    },
    Spec {
        key: "list_files",
        name: ("", "list_files"),
        description: "Show the files under a directory, as an indented tree.",
        parameters: TREE,
        role: Role::FindPaths,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| answer(list::tree(call)),
    },
    Spec {
        key: "glob",
        name: ("", "glob"),
        description: "List the files that match a glob.",
        parameters: &[
            Parameter::required(
                "pattern",
                Text,
                "Relative to path: *.ts matches at its top level, **/*.{ts,js} at any depth.",
            ),
            START,
            CURSOR,
        ],
        role: Role::FindPaths,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| answer(list::glob(call)),
    },
    Spec {
        key: "grep",
        name: ("", "grep"),
        description: "Search text files with a regex. Gives each file's matching lines with their \
                      numbers. A long line is cut around the match and marked.",
        parameters: &[
            Parameter::required(
                "pattern",
                Text,
                "A regex that matches within one line. Start it with (?i) to ignore case.",
            ),
            Parameter::optional("path", Text, "A directory or a file. Default: /."),
            Parameter::optional(
                "glob",
                Text,
                "Search only these files, relative to path: *.ts at its top level, **/*.ts at \
                 any depth.",
            ),
            Parameter::optional("cursor", Integer(0), NEXT_PAGE),
        ],
        role: Role::Other,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| answer(find::grep(call)),
    },
];
