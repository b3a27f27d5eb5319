//! An agent changes a real source tree, the store is reopened, and every change is taken back.
//!
//! `cargo run --release --example quickstart [DIR]`. The directory itself is only read.

use std::error::Error;
use std::path::{Path, PathBuf};

use cairnfs::tools::{Context, Toolkit, Toolset};
use cairnfs::{DiffOptions, GrepOptions, Store, Workspace};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NAMESPACE: &str = "thread:1";

#[tokio::main]
async fn main() -> Result<()> {
    let source = std::env::args_os().nth(1).unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let store_dir = tempfile::tempdir()?;
    let imported = first_session(store_dir.path(), source.into()).await?;
    second_session(store_dir.path(), imported).await
}

/// Imports `source` and lets the agent work. Gives the version from before the agent began.
async fn first_session(store_dir: &Path, source: PathBuf) -> Result<u64> {
    let store = Store::open(store_dir).await?;
    let workspace = store.workspace(NAMESPACE)?;
    workspace.import(&source, "/").await?;
    let imported = workspace.head().await?;
    println!("Imported {} files from {}", workspace.glob("**").await?.len(), source.display());

    println!("\n== An agent works through the tools");
    run_agent(&workspace).await?;
    store.close().await;
    Ok(imported)
}

/// Makes the calls that a model would make, given `toolkit.definitions(..)`.
async fn run_agent(workspace: &Workspace) -> Result<()> {
    let words = workspace.grep_with("^[A-Za-z]{3}", GrepOptions::new().limit(1)).await?;
    let line = words.matches.first().ok_or("the directory has no text to edit")?;
    let word: String = line.text.chars().take_while(char::is_ascii_alphabetic).collect();
    let (path, edited) = (&line.path, format!("{word}_edited"));

    let toolkit = Toolkit::new(Toolset::new(workspace.clone()))?;
    let context = Context::new().with_actor("agent").with_turn("turn-1");
    let calls = [
        (
            "editWorkspaceFile",
            json!({"path": path, "find": word, "replace": edited, "occurrence": 1}),
        ),
        ("renameWorkspaceFile", json!({"from": path, "to": format!("/moved{path}")})),
        ("writeWorkspaceFile", json!({"path": "/agent-notes.md", "content": "Moved one file.\n"})),
        ("grepWorkspace", json!({"query": edited, "maxResults": 3})),
    ];
    for (tool, arguments) in calls {
        println!("> {tool} {arguments}");
        println!("  {}", toolkit.call(tool, arguments, &context).await?.text);
    }
    Ok(())
}

async fn second_session(store_dir: &Path, imported: u64) -> Result<()> {
    let store = Store::open(store_dir).await?;
    let workspace = store.workspace(NAMESPACE)?;
    println!("\n== The store is reopened, and the agent's changes are there");
    print_diff(&workspace, DiffOptions::new().from(imported)).await?;

    for seq in (imported + 1..=workspace.head().await?).rev() {
        println!("\n== Undo the {}", workspace.record(seq).await?.op);
        let undo = workspace.undo().await?;
        print_diff(&workspace, DiffOptions::new().from(undo.seq - 1)).await?;
    }

    let left = workspace.diff(DiffOptions::new().from(imported)).await?.len();
    println!("\nFiles that differ from the import: {left}");
    store.close().await;
    Ok(())
}

async fn print_diff(workspace: &Workspace, options: DiffOptions) -> Result<()> {
    for file in workspace.diff(options).await? {
        print!("{}", String::from_utf8_lossy(&file.patch()));
    }
    Ok(())
}
