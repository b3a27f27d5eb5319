//! Crux's workspace tools.
//!
//! Start at [`TOOLS`], which declares each tool and names the function that runs it.

mod change;
mod find;
mod read;
pub(in crate::tools) mod results;
mod scope;

pub(crate) use results::text_type;

use crate::tools::common::arguments::Kind::{Content, Flag, Integer, Text, TextOrEmpty};
use crate::tools::common::arguments::Parameter;
use crate::tools::common::reading::ENCODING;
use crate::tools::spec::OptIn;
use crate::tools::spec::{Effect, Role, Spec};

const PATH: Parameter = Parameter::required("path", Text, "The file's path, such as /notes/a.md.");
const CURSOR: Parameter = Parameter::optional(
    "cursor",
    Text,
    "To get the next page: the cursor of the last result, with the same other arguments.",
);
const IF_VERSION: Parameter = Parameter::optional(
    "ifVersion",
    Integer(0),
    "Refuse unless the file is still at this version, from an earlier result. 0: it must not exist.",
);

pub(in crate::tools) const TOOLS: &[Spec] = &[
    Spec {
        key: "list",
        name: ("list", "Workspace"),
        description: "List a directory's files and subdirectories, or the files that match a glob.",
        parameters: &[
            Parameter::optional(
                "path",
                Text,
                "A directory, or a glob such as /src/**/*.ts: * matches within one name and ** \
                 across directories. Default: /.",
            ),
            Parameter::optional("limit", Integer(1), "The most entries to return."),
            CURSOR,
        ],
        role: Role::List,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(find::list(call)),
    },
    Spec {
        key: "readFile",
        name: ("read", "WorkspaceFile"),
        description: "Read a file. A long text comes in pages, each ending with a bracketed note \
                      that is not part of the file. A binary file gives its size, type and hash.",
        parameters: &[
            PATH,
            Parameter::optional(
                "maxInlineBytes",
                Integer(1),
                "The most bytes to read. Default: 64000. At most 1048576.",
            ),
            Parameter::optional("offset", Integer(0), "The byte to start at. Default: 0."),
            ENCODING,
        ],
        role: Role::Read,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(read::read(call)),
    },
    Spec {
        key: "writeFile",
        name: ("write", "WorkspaceFile"),
        description: "Create a file, or replace all of its content. Missing directories are \
                      created. To change part of a file, edit it instead.",
        parameters: &[
            PATH,
            Parameter::required("content", Content, "The whole content, stored exactly as given."),
            Parameter::optional("mimeType", Text, "The content's type. Default: text/plain."),
            IF_VERSION,
        ],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| Box::pin(change::write(call)),
    },
    Spec {
        key: "editFile",
        name: ("edit", "WorkspaceFile"),
        description: "Replace exact text in a file and leave the rest as it is. The text must \
                      occur once, unless occurrence or replaceAll is given.",
        parameters: &[
            PATH,
            Parameter::required("find", Text, "The exact text to replace, with its indentation."),
            Parameter::required("replace", TextOrEmpty, "The new text. Empty removes the old."),
            Parameter::optional("occurrence", Integer(1), "Which match to replace, from 1."),
            Parameter::optional("replaceAll", Flag, "Replace every match. Default: false."),
            IF_VERSION,
            ENCODING,
        ],
        role: Role::Other,
        effect: Effect::Changes,
        opt_in: None,
        run: |call| Box::pin(change::edit(call)),
    },
    RENAME,
    Spec {
        key: "grep",
        name: ("grep", "Workspace"),
        description: "Search text files. Gives the path, line, column and text of each \
                      occurrence. A long line is cut around the match and marked lineClipped.",
        parameters: &[
            Parameter::required("query", Text, "The text to find, on one line."),
            Parameter::optional(
                "path",
                Text,
                "A file, a directory, or a glob such as /src/**/*.ts. Default: every file.",
            ),
            Parameter::optional("ignoreCase", Flag, "Match either case. Default: false."),
            Parameter::optional("regex", Flag, "The query is a regex. Default: false."),
            Parameter::optional("maxResults", Integer(1), "The most matches. Default: 100."),
            CURSOR,
        ],
        role: Role::Other,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(find::grep(call)),
    },
    DELETE,
    UNDO,
];

pub(in crate::tools) const RENAME: Spec = Spec {
    key: "renameFile",
    name: ("rename", "WorkspaceFile"),
    description: "Rename or move a file or a directory.",
    parameters: &[
        Parameter::required("from", Text, "The present path."),
        Parameter::required("to", Text, "The whole new path, with the name."),
        Parameter::optional("overwrite", Flag, "Replace a file at that path. Default: false."),
    ],
    role: Role::Other,
    effect: Effect::Changes,
    opt_in: None,
    run: |call| Box::pin(change::rename(call)),
};

pub(in crate::tools) const DELETE: Spec = Spec {
    key: "deleteFile",
    name: ("delete", "WorkspaceFile"),
    description: "Delete a file or a directory.",
    parameters: &[
        PATH,
        Parameter::optional(
            "recursive",
            Flag,
            "Delete a directory with all that it holds. Default: false.",
        ),
    ],
    role: Role::Other,
    effect: Effect::Sets,
    opt_in: Some(OptIn::Delete),
    run: |call| Box::pin(change::delete(call)),
};

pub(in crate::tools) const UNDO: Spec = Spec {
    key: "undoFile",
    name: ("undo", "WorkspaceFile"),
    description: "Undo a file's last change: a write, edit, rename or deletion, or its \
                      creation. Call again to go further back.",
    parameters: &[PATH],
    role: Role::Undo,
    effect: Effect::Changes,
    opt_in: Some(OptIn::Undo),
    run: |call| Box::pin(change::undo(call)),
};
