//! Deny rules have no way round, whichever tools are called in whichever order.

use std::collections::BTreeMap;

use cairnfs::tools::Permission::{ListDir, ReadFile, WriteFile};
use cairnfs::tools::{
    Context, Mount, OptIn, Permissions, Profile, ToolPolicies, ToolPolicy, Toolkit, Toolset,
};
use cairnfs::{ErrorKind, FileKind, Hash, ListOptions, Store, Workspace};
use serde_json::{Value, json};

use super::{Agent, DELETE, READ, RENAME, UNDO, WRITE};

const COPY: &str = "copyWorkspaceFile";
const DIFF: &str = "diffWorkspaceFile";
const HISTORY: &str = "historyWorkspaceFile";

fn toolset(workspace: &Workspace, rules: Permissions) -> Toolset {
    use OptIn::*;
    let toolset = Toolset::new(workspace.clone()).permissions(rules);
    [Delete, Undo, Rename, Copy, Append, History, Diff].into_iter().fold(toolset, Toolset::enable)
}

async fn under(rules: Permissions, files: &[(&str, &[u8])]) -> Agent {
    let workspace = Agent::with(files).await.workspace;
    Agent { toolkit: Toolkit::new(toolset(&workspace, rules)).unwrap(), workspace }
}

async fn link(workspace: &Workspace, name: &str, target: &str) {
    let directory = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(target, directory.path().join(name)).unwrap();
    workspace.import(directory.path(), "/").await.unwrap();
}

async fn assert_denied(agent: &Agent, tool: &str, arguments: Value) {
    let error = agent.refused(tool, arguments.clone()).await;
    assert_eq!(error.kind(), ErrorKind::PermissionDenied, "{tool} {arguments}: {error}");
}

#[tokio::test]
async fn a_file_that_was_moved_into_a_denied_directory_takes_its_past_along() {
    let rules = Permissions::default().deny(ReadFile, "/private");
    let agent = under(rules, &[("/a", b"secret")]).await;
    agent.workspace.rename("/a", "/b").await.unwrap();
    agent.workspace.rename("/b", "/private/c").await.unwrap();
    for path in ["/a", "/b", "/private/c", "/private"] {
        assert_denied(&agent, UNDO, json!({"path": path})).await;
    }
    assert_denied(&agent, HISTORY, json!({"path": "/a"})).await;
    assert_denied(&agent, DIFF, json!({"path": "/b"})).await;
    assert_denied(&agent, DIFF, json!({"path": "/a", "from": 0, "to": 1})).await;

    // Once its owner moves it out again, only its time inside stays hidden.
    agent.workspace.rename("/private/c", "/d").await.unwrap();
    let diff = agent.call(DIFF, json!({"path": "/a", "from": 0, "to": 1})).await;
    let history = agent.call(HISTORY, json!({"path": "/d"})).await;
    assert!(diff.text.contains("secret") && !history.text.contains("private"), "{}", history.text);
}

#[tokio::test]
async fn a_symlink_that_is_gone_does_not_lead_a_diff_into_a_denied_directory() {
    let rules = Permissions::default().deny(ReadFile, "/private");
    let agent = under(rules, &[("/private/key", b"secret")]).await;
    link(&agent.workspace, "link", "private").await;
    agent.call(DELETE, json!({"path": "/link"})).await;
    assert_denied(&agent, DIFF, json!({"path": "/link/key", "from": 0, "to": 2})).await;
}

#[tokio::test]
async fn the_symlinks_on_the_way_to_a_denied_path_stay_as_they_are() {
    let rules = Permissions::default().deny(ReadFile, "/private").deny(WriteFile, "/config/hooks");
    let agent = under(rules, &[("/data/key", b"secret"), ("/mine/hooks/run", b"x")]).await;
    for (name, target) in [("private", "between"), ("between", "data"), ("spare", "mine")] {
        link(&agent.workspace, name, target).await;
    }
    for path in ["/private", "/between"] {
        assert_denied(&agent, DELETE, json!({"path": path})).await;
    }
    assert_denied(&agent, RENAME, json!({"from": "/spare", "to": "/config"})).await;
    agent.call(DELETE, json!({"path": "/spare"})).await;
}

#[tokio::test]
async fn a_rule_covers_every_spelling_of_its_path() {
    let rules = Permissions::default().deny(WriteFile, "/caf\u{e9}");
    let agent = under(rules, &[]).await;
    assert_denied(&agent, WRITE, json!({"path": "/cafe\u{301}/a", "content": "x"})).await;
}

#[tokio::test]
async fn a_directory_that_may_not_be_listed_cannot_be_moved_or_copied_into_view() {
    let agent = under(Permissions::default().deny(ListDir, "/d/e"), &[("/d/e/f/a", b"x")]).await;
    for from in ["/d", "/d/e", "/d/e/f"] {
        for tool in [RENAME, COPY] {
            assert_denied(&agent, tool, json!({"from": from, "to": "/open"})).await;
        }
    }
    agent.call(COPY, json!({"from": "/d/e/f/a", "to": "/open"})).await;
    assert_eq!(agent.call(READ, json!({"path": "/open"})).await.text, "x");
}

/// Every file that may not be read holds this word, and no other does.
const SECRET: &str = "SECRET";
const PATHS: &[&str] = &[
    "/",
    "/a",
    "/b",
    "/open",
    "/open/a",
    "/old",
    "/old/key",
    "/moved",
    "/private",
    "/private/key",
    "/private/moved",
    "/door",
    "/door/key",
    "/door/moved",
    "/vault",
    "/vault/key",
    "/alias",
    "/alias/key",
    "/caf\u{e9}/key",
    "/cafe\u{301}/key",
    "/locked",
    "/locked/a",
    "/locked/b",
    "/n\u{e9}/a",
    "/ne\u{301}/a",
    "/open/../private/key",
];

/// A workspace whose secrets reached their denied places in several ways.
async fn history_with_secrets() -> Workspace {
    let workspace = Store::memory().workspace("trial").unwrap().with_actor("one");
    for path in ["/moved", "/old/key", "/vault/key", "/cafe\u{301}/key"] {
        workspace.write(path, format!("{SECRET} one\n")).await.unwrap();
    }
    for path in ["/a", "/open/a", "/b"] {
        workspace.write(path, "one\n").await.unwrap();
    }
    link(&workspace, "door", "private").await;
    link(&workspace, "alias", "vault").await;
    workspace.rename("/old", "/private").await.unwrap();
    workspace.rename("/moved", "/private/moved").await.unwrap();
    workspace.rename("/b", "/locked/b").await.unwrap();
    workspace.write("/locked/a", "one\n").await.unwrap();
    workspace.write("/private/key", format!("{SECRET} two\n")).await.unwrap();
    workspace
}

async fn write_denied_files(workspace: &Workspace) -> BTreeMap<String, (u64, Option<Hash>)> {
    let listing = workspace.list_with("/", ListOptions::new().recursive(true)).await.unwrap();
    let is_denied = |path: &str| {
        ["/locked/", "/n\u{e9}/", "/ne\u{301}/"].iter().any(|denied| path.starts_with(denied))
    };
    (listing.entries.into_iter())
        .filter(|file| file.kind != FileKind::Directory && is_denied(&file.path))
        .map(|file| (file.path, (file.version, file.hash)))
        .collect()
}

/// Arguments that fit a tool's schema, so that tools yet to be written are tried too.
fn random_arguments(schema: &Value, head: u64, random: &mut fastrand::Rng) -> Value {
    let mut arguments = json!({});
    for (name, property) in schema["properties"].as_object().unwrap() {
        let is_path = name.contains("path") || ["from", "to"].contains(&name.as_str());
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        arguments[name] = match property["type"].as_str().unwrap() {
            "string" if is_path => json!(PATHS[random.usize(..PATHS.len())]),
            "string" if is_required => json!(["one", "two", "E"][random.usize(..3)]),
            "integer" if is_path && random.bool() => json!(random.u64(..=head)),
            "boolean" if random.bool() => json!(true),
            _ => continue,
        };
    }
    arguments
}

#[tokio::test]
async fn no_sequence_of_calls_reveals_or_changes_a_denied_file() {
    let rules = (Permissions::default().deny(WriteFile, "/locked").deny(WriteFile, "/n\u{e9}"))
        .deny(ReadFile, "/private")
        .deny(ReadFile, "/alias")
        .deny(ReadFile, "/caf\u{e9}");
    let profiles = [Profile::Crux, Profile::VoltAgent, Profile::Astro, Profile::Dawn];
    let (mut succeeded, mut denied) = (0, 0);
    for seed in 0..48 {
        let mut random = fastrand::Rng::with_seed(seed);
        let workspace = history_with_secrets().await;
        let mut toolset = toolset(&workspace, rules.clone()).profile(profiles[seed as usize % 4]);
        if seed % 3 == 0 {
            toolset = toolset.mount(Mount::read_write("/").unwrap());
        }
        let undo = ToolPolicy::new().undo_own_steps_only(seed % 5 == 0);
        let toolkit = Toolkit::new(toolset.policies(ToolPolicies::new().defaults(undo))).unwrap();
        // The model acts under the name of whoever placed the secrets, so their steps are its own.
        let context = Context::new().with_actor("one");
        let tools = toolkit.definitions(cairnfs::tools::Format::Anthropic);
        let (untouched, mut calls) = (write_denied_files(&workspace).await, Vec::new());
        for _ in 0..120 {
            let tool = &tools[random.usize(..tools.len())];
            let (name, head) = (tool["name"].as_str().unwrap(), workspace.head().await.unwrap());
            let arguments = random_arguments(&tool["input_schema"], head, &mut random);
            calls.push(format!("{name} {arguments}"));
            let answer = match toolkit.call(name, arguments, &context).await {
                Ok(output) => {
                    succeeded += 1;
                    format!("{} {}", output.text, output.structured)
                }
                Err(error) => {
                    denied += usize::from(error.kind() == ErrorKind::PermissionDenied);
                    json!(error).to_string()
                }
            };
            assert!(!answer.contains(SECRET), "seed {seed}: {answer}\n{calls:#?}");
            assert_eq!(write_denied_files(&workspace).await, untouched, "seed {seed}: {calls:#?}");
        }
        // A secret that left its place is revealed, whether or not a call happened to read it.
        let places = ["/private/", "/vault/", "/cafe\u{301}/"];
        for found in workspace.grep(SECRET).await.unwrap().matches {
            let is_in_place = places.iter().any(|place| found.path.starts_with(place));
            assert!(is_in_place, "seed {seed}: {}\n{calls:#?}", found.path);
        }
    }
    assert!(succeeded > 500 && denied > 500, "{succeeded} calls succeeded, {denied} were denied");
}
