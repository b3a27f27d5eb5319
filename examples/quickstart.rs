//! An agent wrecks a tracked copy of a real project, and Cairn takes it back.
//!
//! `cargo run --no-default-features --example quickstart [DIR]`. The project is this repository, or
//! `DIR`. It is only read: the copy and the store lie in a temporary directory.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use cairnfs::tools::{Context, Profile, Toolkit, Toolset};
use cairnfs::{GrepOptions, Selection, Store, Workspace};
use ignore::WalkBuilder;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
/// The mode and the content of everything in a real folder, read without Cairn.
type Contents = BTreeMap<PathBuf, (u32, Vec<u8>)>;

const PROMPT: &str = "Tidy up the project";
const TURN: &str = "turn-1";
const MY_NOTES: &str = "my-own-notes.md";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let source = std::env::args_os().nth(1).unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let scratch = tempfile::tempdir()?;
    let project = scratch.path().join("project");
    copy_project(source.as_ref(), &project)?;
    let before = contents(&project)?;

    println!("1. Cairn tracks a copy of {}  (cairn track)", source.display());
    let store = Store::open(scratch.path().join("store")).await?;
    let files = store.track(&project).await?;
    println!(
        "   It saved {} files, among them a .env that git ignores.",
        files.usage().await?.files
    );

    println!("\n2. An agent gets the prompt \"{PROMPT}\".");
    let agent = files.with_actor("agent").with_message(PROMPT).begin_turn(TURN).await?;
    wreck_with_tools(&agent).await?;
    wreck_with_a_shell(&agent, &project).await?;
    let wrecked = differences(&before, &contents(&project)?);
    println!("   Paths that now differ from the original: {wrecked}");

    println!("\n3. Meanwhile you write {MY_NOTES}.");
    fs::write(project.join(MY_NOTES), "My own work.\n")?;

    println!("\n4. You take the agent's turn back.  (cairn revert --of-turn last)");
    files.revert(Selection::Turn(TURN.into())).await?;
    let mut after = contents(&project)?;
    after.remove(Path::new(MY_NOTES)).ok_or("your own work was lost")?;
    let left = differences(&before, &after);
    println!("   Your {MY_NOTES} is still there.");
    println!("   Other paths that differ from the original, in a byte or a mode: {left}");

    drop((files, agent));
    store.close().await;
    if left == 0 { Ok(()) } else { Err("the project was not restored".into()) }
}

/// Makes the calls that a model would make, given `toolkit.definitions(..)`.
async fn wreck_with_tools(agent: &Workspace) -> Result<()> {
    let found = agent.grep_with(r"\bthe\b", GrepOptions::new().limit(1)).await?;
    let path = &found.matches.first().ok_or("the project has no text to edit")?.path;
    let toolkit = Toolkit::new(Toolset::new(agent.clone()).profile(Profile::Code))?;
    let context = Context::new().with_actor("agent").with_turn(TURN);
    for (tool, arguments) in [
        ("edit", json!({"path": path, "old": "the", "new": "teh", "all": true})),
        ("move", json!({"from": path, "to": "/misplaced.txt"})),
        ("write", json!({"path": "/.gitignore", "content": ""})),
    ] {
        println!("   > {tool} {arguments}");
        toolkit.call(tool, arguments, &context).await?;
    }
    Ok(())
}

/// Deletes `.env` and every directory, with a real `rm` that knows nothing of Cairn.
async fn wreck_with_a_shell(agent: &Workspace, project: &Path) -> Result<()> {
    let mut names = vec![".env".into()];
    for entry in fs::read_dir(project)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            names.push(entry.file_name());
        }
    }
    names.sort();
    println!("   $ rm -rf {}", names.join(" ".as_ref()).display());
    let paths = names.iter().map(|name| project.join(name));
    if !Command::new("rm").arg("-rf").args(paths).status()?.success() {
        return Err("rm failed".into());
    }
    // This is what an agent's hook does after each of its tool calls.
    agent.save().await?;
    Ok(())
}

/// Copies what git would track, and adds a secret that git could never bring back.
fn copy_project(source: &Path, copy: &Path) -> Result<()> {
    if !source.is_dir() {
        return Err(format!("{} is not a directory", source.display()).into());
    }
    let mut walk = WalkBuilder::new(source);
    // These are made afresh below, or are git's own.
    let is_skipped = |name: &std::ffi::OsStr| name == ".git" || name == ".env";
    walk.hidden(false).require_git(false).filter_entry(move |entry| !is_skipped(entry.file_name()));
    for entry in walk.build() {
        let entry = entry?;
        let (from, to) = (entry.path(), copy.join(entry.path().strip_prefix(source)?));
        match entry.file_type() {
            Some(kind) if kind.is_dir() || entry.depth() == 0 => fs::create_dir(to)?,
            Some(kind) if kind.is_symlink() => symlink(fs::read_link(from)?, to)?,
            Some(kind) if kind.is_file() => fs::copy(from, to).map(drop)?,
            _ => {}
        }
    }
    let (rules, secret) = (copy.join(".gitignore"), copy.join(".env"));
    let old_rules = fs::read_to_string(&rules).unwrap_or_default();
    // It may be a symlink, and a write would then change a file outside the copy.
    let _ = fs::remove_file(&rules);
    fs::write(rules, old_rules + "\n.env\n")?;
    fs::write(&secret, "API_KEY=only-copy\n")?;
    Ok(fs::set_permissions(secret, fs::Permissions::from_mode(0o600))?)
}

fn contents(folder: &Path) -> Result<Contents> {
    let mut all = Contents::new();
    for entry in WalkBuilder::new(folder).standard_filters(false).build() {
        let path = entry?.into_path();
        let metadata = fs::symlink_metadata(&path)?;
        let content = match metadata.file_type() {
            kind if kind.is_dir() => Vec::new(),
            kind if kind.is_symlink() => {
                fs::read_link(&path)?.into_os_string().into_encoded_bytes()
            }
            _ => fs::read(&path)?,
        };
        all.insert(path.strip_prefix(folder)?.to_owned(), (metadata.permissions().mode(), content));
    }
    Ok(all)
}

fn differences(a: &Contents, b: &Contents) -> usize {
    let paths: BTreeSet<_> = a.keys().chain(b.keys()).collect();
    paths.into_iter().filter(|path| a.get(*path) != b.get(*path)).count()
}
