//! What mounts hide, and where they route.

use cairnfs::tools::{Guardrail, Mount, OptIn, Profile, Toolkit, Toolset};
use cairnfs::{ErrorKind, Store, Workspace};
use serde_json::json;

use super::*;
use crate::support::directory_with;

/// `/home/w` and the empty `/out`, with the returned workspace at `/kb` and again inside `/home/w`.
async fn mounted(profile: Profile) -> (Agent, Workspace) {
    let dir = directory_with(&[
        ("a-secret/key.txt", "needle hidden"),
        ("Out/note.txt", "needle hidden"),
        ("home/secret.txt", "needle hidden"),
        ("home/w/a.txt", "needle 1\nneedle 2"),
        ("home/w/lib/secret.txt", "needle hidden"),
        ("home/w2/secret.txt", "needle hidden"),
        ("kb/secret.txt", "needle hidden"),
    ]);
    for (link, target) in [
        ("dir", "../../a-secret"),
        ("file", "../secret.txt"),
        ("through", "../secret.txt/x"),
        ("under", "../../kb/secret.txt"),
        ("near", "a.txt"),
    ] {
        std::os::unix::fs::symlink(target, dir.path().join("home/w").join(link)).unwrap();
    }
    let store = Store::memory();
    let (workspace, source) = (store.workspace("own").unwrap(), store.workspace("kb").unwrap());
    workspace.import(dir.path(), "/").await.unwrap();
    source.write("/d/b.md", "needle 3").await.unwrap();
    let shared = std::sync::Arc::new(source.clone());
    let toolset = Toolset::new(workspace.clone())
        .profile(profile)
        .enable(OptIn::Delete)
        .enable(OptIn::Undo)
        .guardrail(Guardrail::file_names(["*.md", "*.txt"]).unwrap())
        .mount(Mount::read_write("/home/w").unwrap())
        .mount(Mount::read_write("/out").unwrap())
        .mount(Mount::read("/home/w/lib").unwrap().source(shared.clone()))
        .mount(Mount::read_write("/kb").unwrap().source(shared));
    (Agent { workspace, toolkit: Toolkit::new(toolset).unwrap() }, source)
}

#[tokio::test]
async fn directories_above_mounts_list_only_the_way() {
    let (agent, _) = mounted(Profile::Crux).await;
    for (path, expected) in [
        ("/", &["/home", "/kb", "/out"][..]),
        ("/home", &["/home/w"]),
        ("/out", &[]),
        ("/kb", &["/kb/d"]),
        ("/home/w/lib/d", &["/home/w/lib/d/b.md"]),
        ("/**/*.*", &["/home/w/a.txt", "/home/w/lib/d/b.md", "/kb/d/b.md"]),
        ("/kb/*/*.md", &["/kb/d/b.md"]),
    ] {
        let entries = agent.all(LIST, json!({"path": path, "limit": 1}), "entries").await;
        assert_eq!(paths(&entries), expected, "{path}");
    }
}

#[tokio::test]
async fn grep_pages_count_only_what_is_mounted() {
    let (agent, _) = mounted(Profile::Crux).await;
    for path in ["/", "/**/*"] {
        let arguments = json!({"query": "needle", "path": path, "maxResults": 1});
        let expected = ["/home/w/a.txt", "/home/w/a.txt", "/home/w/lib/d/b.md", "/kb/d/b.md"];
        assert_eq!(paths(&agent.all(GREP, arguments, "matches").await), expected);
    }
}

#[tokio::test]
async fn nothing_outside_is_reached_or_named_through_a_symlink() {
    let (agent, _) = mounted(Profile::Crux).await;
    assert!(agent.call(READ, json!({"path": "/home/w/near"})).await.text.contains("needle 1"));
    for path in ["dir", "dir/key.txt", "dir/key.txt/x", "dir/none", "file", "under", "../w2"] {
        let path = format!("/home/w/{path}");
        for (tool, arguments) in [
            (READ, json!({"path": path})),
            (LIST, json!({"path": path})),
            (GREP, json!({"path": path, "query": "needle"})),
            (WRITE, json!({"path": path, "content": ""})),
            (EDIT, json!({"path": path, "find": "needle hiden", "replace": ""})),
        ] {
            let error = agent.refused(tool, arguments).await;
            assert_eq!(error.kind(), ErrorKind::PermissionDenied, "{tool} {path}: {error}");
            assert!(!error.to_string().contains("secret"), "{error}");
        }
    }
    for path in ["/home/w/through", "/out/note.txt"] {
        let message = agent.refused(READ, json!({"path": path})).await.to_string();
        assert!(!message.contains("secret") && !message.contains("Out"), "{message}");
    }
    let beyond = agent.all(LIST, json!({"path": "/home/w/d*/*"}), "entries").await;
    assert_eq!(paths(&beyond), [""; 0]);
    agent.call(DELETE, json!({"path": "/home/w/dir"})).await;
    assert_eq!(agent.bytes("/a-secret/key.txt").await, b"needle hidden");
}

#[tokio::test]
async fn a_source_takes_its_changes_under_the_same_policy() {
    let (agent, source) = mounted(Profile::Crux).await;
    let version = agent.workspace.head().await.unwrap();
    let written = agent.call(WRITE, json!({"path": "/kb/n.md", "content": "one"})).await;
    assert_eq!(written.structured["path"], "/kb/n.md");
    agent.call(EDIT, json!({"path": "/kb/n.md", "find": "one", "replace": "two"})).await;
    agent.call(RENAME, json!({"from": "/kb/n.md", "to": "/kb/d/n.md"})).await;
    assert_eq!(source.read("/d/n.md").await.unwrap(), "two");
    assert_eq!(agent.workspace.head().await.unwrap(), version);

    let version = source.head().await.unwrap();
    for (tool, arguments, words) in [
        (WRITE, json!({"path": "/kb/a.exe", "content": ""}), "'/kb/a.exe' needs a name"),
        (WRITE, json!({"path": "/home/w/lib/a.md", "content": ""}), "read-only"),
        (WRITE, json!({"path": "/out", "content": ""}), "is a directory"),
        (READ, json!({"path": "/kb/secret.txt"}), "'/kb/secret.txt' not found"),
        (RENAME, json!({"from": "/kb/d/n.md", "to": "/out/n.md"}), "stored apart"),
        (UNDO, json!({"path": "/kb/d/n.md"}), "undo"),
    ] {
        assert_says(&agent.refused(tool, arguments).await, words);
    }
    assert_eq!(source.head().await.unwrap(), version);
}

#[tokio::test]
async fn undo_neither_reaches_nor_names_where_a_file_came_from() {
    let (agent, _) = mounted(Profile::Crux).await;
    agent.workspace.rename("/home/secret.txt", "/out/b.txt").await.unwrap();
    agent.call(WRITE, json!({"path": "/out/b.txt", "content": "new"})).await;
    agent.call(UNDO, json!({"path": "/out/b.txt"})).await;
    let error = agent.refused(UNDO, json!({"path": "/out/b.txt"})).await;
    assert_says(&error, "outside the mounts");
    assert!(!error.to_string().contains("secret"), "{error}");
}

#[tokio::test]
async fn ranked_search_finds_only_what_is_mounted() {
    let (agent, _) = mounted(Profile::VoltAgent).await;
    for (arguments, expected) in [
        (json!({"query": "hidden"}), &[][..]),
        (
            json!({"query": "needle", "top_k": 3}),
            &["/home/w/a.txt", "/home/w/lib/d/b.md", "/kb/d/b.md"],
        ),
        (json!({"query": "needle", "glob": "kb/**"}), &["/kb/d/b.md"]),
        (json!({"query": "needle", "path": "/kb/d", "glob": "*.md"}), &["/kb/d/b.md"]),
    ] {
        let found = agent.call("workspace_search", arguments).await.structured;
        let mut found = paths(found["results"].as_array().unwrap());
        found.sort_unstable();
        assert_eq!(found, expected);
    }
    for path in ["/home/x.md", "/home/w/lib/x.md"] {
        let error = agent.refused("workspace_index_content", json!({"path": path, "content": "x"}));
        assert_eq!(error.await.kind(), ErrorKind::PermissionDenied);
    }
}

#[tokio::test]
async fn an_error_from_a_mounted_source_keeps_a_path_that_holds_a_quote() {
    let (agent, source) = mounted(Profile::Crux).await;
    source.write("/james'/Notes.md", "x").await.unwrap();
    let error = agent.refused(READ, json!({"path": "/kb/james'/notes.md"})).await;
    assert_eq!(
        error.to_string(),
        "'/kb/james'/notes.md' not found; did you mean '/kb/james'/Notes.md'?"
    );
}

#[tokio::test]
async fn a_conflict_does_not_name_a_path_outside_the_mounts() {
    use cairnfs::tools::{Context, OptIn, ToolPolicies, ToolPolicy};
    let workspace = Agent::with(&[("/w/a", b"x")]).await.workspace;
    workspace.with_actor("bot").rename("/w/a", "/w/b").await.unwrap();
    workspace.with_actor("ann").rename("/w/b", "/hidden/c").await.unwrap();
    let policies = ToolPolicies::new().defaults(ToolPolicy::new().undo_own_steps_only(true));
    let toolset = Toolset::new(workspace).enable(OptIn::Undo).policies(policies);
    let toolkit = Toolkit::new(toolset.mount(Mount::read_write("/w").unwrap())).unwrap();
    for path in ["/w/a", "/w/b"] {
        let bot = Context::new().with_actor("bot");
        let error = toolkit.call(super::UNDO, json!({"path": path}), &bot).await.unwrap_err();
        assert!(!json!(error).to_string().contains("hidden"), "{error:?}");
    }
}

#[tokio::test]
async fn a_refused_move_between_backends_leaves_no_copy() {
    let (agent, source) = mounted(Profile::Filesystem).await;
    let arguments = json!({"source": "/home/w/lib/d/b.md", "destination": "/kb/c.md"});
    assert_says(&agent.refused("move_file", arguments).await, "read-only");
    assert_eq!(source.read("/d/b.md").await.unwrap(), "needle 3");
    assert_eq!(source.read("/c.md").await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn an_approved_move_between_backends_is_completed() {
    let (mut agent, source) = mounted(Profile::Filesystem).await;
    agent.toolkit = agent.toolkit.clone().require_approval("move_file").unwrap();
    super::policy::asking(&mut agent, true);
    agent.call("move_file", json!({"source": "/kb/d/b.md", "destination": "/out/b.md"})).await;
    assert_eq!(agent.bytes("/out/b.md").await, b"needle 3");
    assert_eq!(source.read("/d/b.md").await.unwrap_err().kind(), ErrorKind::NotFound);
}
