//! The tools, as a model meets them.

mod astro;
mod backends;
mod changing;
mod commands;
mod dawn;
mod deny_rules;
mod finding;
mod manifest;
mod mounts;
mod policy;
mod reading;
mod reference;
mod toolkit;
mod voltagent;

use cairnfs::tools::{Context, OptIn, Output, Toolkit, Toolset};
use cairnfs::{Error, Store, Workspace};
use serde_json::Value;

const LIST: &str = "listWorkspace";
const READ: &str = "readWorkspaceFile";
const WRITE: &str = "writeWorkspaceFile";
const EDIT: &str = "editWorkspaceFile";
const RENAME: &str = "renameWorkspaceFile";
const GREP: &str = "grepWorkspace";
const DELETE: &str = "deleteWorkspaceFile";
const UNDO: &str = "undoWorkspaceFile";

/// All eight tools over one workspace.
struct Agent {
    workspace: Workspace,
    toolkit: Toolkit,
}

impl Agent {
    async fn with(files: &[(&str, &[u8])]) -> Self {
        let workspace = Store::memory().workspace("test").unwrap();
        for (path, content) in files {
            workspace.write(path, content).await.unwrap();
        }
        let toolset = Toolset::new(workspace.clone()).enable(OptIn::Delete).enable(OptIn::Undo);
        Self { workspace, toolkit: Toolkit::new(toolset).unwrap() }
    }

    async fn call(&self, tool: &str, arguments: Value) -> Output {
        self.toolkit.call(tool, arguments, &Context::new()).await.unwrap()
    }

    /// The error of a call that must fail and change nothing.
    async fn refused(&self, tool: &str, arguments: Value) -> Error {
        let version = self.workspace.head().await.unwrap();
        let error = self.toolkit.call(tool, arguments, &Context::new()).await.unwrap_err();
        assert_eq!(self.workspace.head().await.unwrap(), version);
        error
    }

    async fn bytes(&self, path: &str) -> Vec<u8> {
        self.workspace.read(path).await.unwrap().into()
    }

    /// The items under `field` of every page, following the cursors.
    async fn all(&self, tool: &str, mut arguments: Value, field: &str) -> Vec<Value> {
        let mut items = Vec::new();
        loop {
            let Output { text, structured, .. } = self.call(tool, arguments.clone()).await;
            assert!(text.len() < 65_000, "a page of {} bytes", text.len());
            items.extend(structured[field].as_array().unwrap().iter().cloned());
            let Some(cursor) = structured.get("cursor") else { return items };
            assert!(text.contains(r#""truncated":true"#));
            arguments["cursor"] = cursor.clone();
        }
    }
}

fn paths(items: &[Value]) -> Vec<&str> {
    items.iter().map(|item| item["path"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_says(error: &Error, words: &str) {
    assert!(error.to_string().contains(words), "{words:?} is not in: {error}");
}
