//! Dawn's workspace tools.
//!
//! Start at [`TOOLS`], which declares each tool and names the function that runs it.

mod read;

use serde_json::{Value, json};

use crate::model::{Error, ErrorKind, Result, quoted};
use crate::tools::common::arguments::Kind::{Integer, Text, TextOrEmpty};
use crate::tools::common::arguments::Parameter;
use crate::tools::common::output::{MAX_ITEMS, Output, fitting};
use crate::tools::common::reading::ENCODING;
use crate::tools::spec::{Call, Effect, Role, Spec};
use crate::{ListOptions, Listing, WriteOptions};

const PATH: Parameter =
    Parameter::required("path", Text, "The file's path, relative to the workspace root.");
const CURSOR: Parameter = Parameter::optional(
    "cursor",
    Text,
    "Only to go on after a list that was cut: the cursor that it gave.",
);

pub(in crate::tools) const TOOLS: &[Spec] = &[
    Spec {
        key: "list",
        name: ("list", "Dir"),
        description: "List the names in a directory, as a JSON array.",
        parameters: &[
            Parameter::optional("path", Text, "The directory. Default: the workspace root."),
            CURSOR,
        ],
        role: Role::List,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(list(call)),
    },
    Spec {
        key: "readFile",
        name: ("read", "File"),
        description: "Read a text file of up to 256 KiB whole. For a larger one, or a saved tool \
                      output, read a page with offset and limit, or search it with grep. A binary \
                      file gives its size and type.",
        parameters: &[
            PATH,
            Parameter::optional("offset", Integer(0), "The byte to start a page at. Default: 0."),
            Parameter::optional("limit", Integer(1), "The most bytes in a page. Default: 64000."),
            Parameter::optional("grep", Text, "A regex: give only its matches, by line."),
            CURSOR,
            ENCODING,
        ],
        role: Role::Read,
        effect: Effect::Reads,
        opt_in: None,
        run: |call| Box::pin(read::read(call)),
    },
    Spec {
        key: "writeFile",
        name: ("write", "File"),
        description: "Create a file and its parents, or replace all of its content.",
        parameters: &[
            PATH,
            Parameter::required("content", TextOrEmpty, "The whole content, stored as given."),
        ],
        role: Role::Other,
        effect: Effect::Sets,
        opt_in: None,
        run: |call| Box::pin(write(call)),
    },
];

async fn list(call: Call) -> Result<Output> {
    let path = call.context.resolve(call.arguments.optional_text("path").unwrap_or("."))?;
    match call.files.stat(&path, &call.context).await {
        // The workspace root lists as empty until its first file is written.
        Err(error)
            if error.kind() == ErrorKind::NotFound && path == call.context.resolve(".")? =>
        {
            return Ok(Output::new("[]", json!({"entries": []})));
        }
        Err(error) => return Err(error),
        Ok(info) if !info.is_dir() => return Err(Error::not_a_directory(quoted(&path))),
        Ok(_) => {}
    }
    let after = call.arguments.optional_text("cursor").map(str::to_owned);
    let options = ListOptions { after, ..ListOptions::new().limit(MAX_ITEMS) };
    let Listing { entries, cursor } = call.files.list(&path, options, &call.context).await?;
    let mut names: Vec<Value> = entries.iter().map(|entry| entry.name().into()).collect();
    names.truncate(fitting(&names, call.large_page_bytes()));
    let cursor = if names.len() < entries.len() {
        entries[..names.len()].last().map(Listing::sort_key)
    } else {
        cursor
    };
    let result = json!({"entries": names});
    Ok(read::with_cursor(result["entries"].to_string(), result, cursor))
}

async fn write(call: Call) -> Result<Output> {
    let (path, content) = (call.path("path")?, call.arguments.text("content")?.to_owned());
    let text = format!("wrote {} bytes to {}", content.len(), call.arguments.text("path")?);
    let info = call.files.write(&path, content.into(), WriteOptions::new(), &call.context).await?;
    Ok(Output::new(text, json!({"path": info.path, "size": info.size, "version": info.version})))
}
