//! Astro's file tools.
//!
//! Start at [`TOOLS`], which declares each tool and names the function that runs it.

mod create;
mod file;
mod note;
mod read;

pub use note::{Attachment, attachment_note};

use crate::tools::common::arguments::Kind::{Integer, Text, TextOrEmpty};
use crate::tools::common::arguments::Parameter;
use crate::tools::common::reading::ENCODING;
use crate::tools::spec::{Effect, Role, Spec};

const PATH: Parameter =
    Parameter::required("path", Text, "The path of an attached file, or a created file's name.");

pub(in crate::tools) const TOOLS: &[Spec] = &[
    Spec {
        key: "inspect_file",
        name: ("", "inspect_file"),
        description: "Find out what a file holds before reading it: its kind and size, the length \
                      of its text, and the columns and number of rows of each table.",
        parameters: &[PATH, ENCODING],
        role: Role::Other,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(read::inspect(call)),
    },
    Spec {
        key: "read_file",
        name: ("", "read_file"),
        description: "Read the text of a text, PDF or Office file, 20,000 characters at a time. \
                      Lines such as [Page 3] mark its parts. Go on from nextOffset until it is null.",
        parameters: &[
            PATH,
            Parameter::optional("offset", Integer(0), "The character to start at. Default: 0."),
            ENCODING,
        ],
        role: Role::Read,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(read::text(call)),
    },
    Spec {
        key: "read_table",
        name: ("", "read_table"),
        description: "Read the rows of a CSV file or a workbook. A page may hold fewer rows than asked \
                      for: go on from nextOffset until it is null. Titles above the header come \
                      as preamble, and cells that look different from their value as shown.",
        parameters: &[
            PATH,
            Parameter::optional(
                "sheet",
                Text,
                "A workbook's sheet. Default: the first visible one.",
            ),
            Parameter::optional(
                "separator",
                Text,
                "A text's separator, such as ; or tab. Default: detected.",
            ),
            Parameter::optional(
                "headerRow",
                Integer(0),
                "The header's line or row, from 1, or 0 for none. Default: detected.",
            ),
            Parameter::optional("offset", Integer(0), "The data rows to skip. Default: 0."),
            Parameter::optional("limit", Integer(1), "The most rows, up to 500. Default: 100."),
            ENCODING,
        ],
        role: Role::ReadTable,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(read::table(call)),
    },
    Spec {
        key: "create_file",
        name: ("", "create_file"),
        description: "Create a file to attach to the reply. It never replaces a file. \
                      Its name is the path for reading it back.",
        parameters: &[
            Parameter::required("name", Text, "A name without directories, such as report.md."),
            Parameter::required("content", TextOrEmpty, "The file's text."),
            Parameter::optional("mimeType", Text, "Its MIME type. Default: by its name."),
        ],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| Box::pin(create::create(call)),
    },
];
