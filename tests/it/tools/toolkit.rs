use cairnfs::ErrorKind;
use cairnfs::backend::CancellationToken;
use cairnfs::tools::{Format, Profile};
use serde_json::json;

use super::*;

fn toolset() -> Toolset {
    Toolset::new(Store::memory().workspace("test").unwrap())
}

#[tokio::test]
async fn six_tools_by_default_and_three_when_read_only() {
    let default = Toolkit::new(toolset()).unwrap();
    assert!(default.names().eq([LIST, READ, WRITE, EDIT, RENAME, GREP]));
    let read_only = Toolkit::new(toolset().enable(OptIn::Delete).read_only(true)).unwrap();
    assert!(read_only.names().eq([LIST, READ, GREP]));
    let write = json!({"path": "/a", "content": ""});
    assert_says(&read_only.call(WRITE, write, &Context::new()).await.unwrap_err(), "is read-only");
}

#[test]
fn prefixes_give_valid_names_that_do_not_collide() {
    let names = Profile::Crux.tool_names(Some("my-notes")).unwrap();
    assert_eq!((names.len(), names["list"].as_str()), (13, "listMyNotesWorkspace"));
    let first = Toolkit::new(toolset().prefix("my-notes")).unwrap();
    assert_eq!(first.clone().with(toolset()).unwrap().names().count(), 12);
    assert_says(&first.with(toolset().prefix("my_notes")).unwrap_err(), "listMyNotesWorkspace");
    assert!(Toolkit::new(toolset().prefix("x".repeat(45))).is_ok());
    for prefix in ["", "--", "日本", &"x".repeat(46)] {
        assert_says(&Toolkit::new(toolset().prefix(prefix)).unwrap_err(), "prefix");
    }
}

#[tokio::test]
async fn every_format_carries_the_same_plain_schema() {
    let toolkit = Agent::with(&[]).await.toolkit;
    let [mcp, openai, anthropic] =
        [Format::Mcp, Format::OpenAi, Format::Anthropic].map(|format| toolkit.definitions(format));
    assert_eq!(mcp.len(), 8);
    for (n, tool) in mcp.iter().enumerate() {
        let schema = &tool["inputSchema"];
        assert_eq!(schema, &openai[n]["function"]["parameters"]);
        assert_eq!(schema, &anthropic[n]["input_schema"]);
        for property in schema["properties"].as_object().unwrap().values() {
            assert!(["string", "integer", "boolean"].contains(&property["type"].as_str().unwrap()));
            let mut keys = property.as_object().unwrap().keys();
            assert!(keys.all(|key| ["type", "description", "minimum"].contains(&key.as_str())));
        }
        let reads = [LIST, READ, GREP].contains(&tool["name"].as_str().unwrap());
        assert_eq!(tool["annotations"]["readOnlyHint"], reads);
    }
}

#[tokio::test]
async fn arguments_are_read_leniently_but_never_guessed() {
    let agent = Agent::with(&[("/a", b""), ("/b", b"")]).await;
    for arguments in [
        json!({"limit": "1", "path": null}),
        json!({"limit": 1.0, "cursor": ""}),
        json!(r#"{"limit": 1}"#),
    ] {
        let page = agent.call(LIST, arguments).await.structured;
        assert_eq!(paths(page["entries"].as_array().unwrap()), ["/a"]);
    }
    for (arguments, words) in [
        (json!({"limit": 0}), "'limit'"),
        (json!({"limit": -1}), "'limit'"),
        (json!({"limit": 1.5}), "'limit'"),
        (json!({"path": 7}), "'path'"),
        (json!({"namespace": "other"}), "path, limit, cursor"),
        (json!([]), "object"),
        (json!("{"), "JSON"),
    ] {
        assert_says(&agent.refused(LIST, arguments).await, words);
    }
    let huge = json!({"path": "/a", "content": "x".repeat(64 << 20)});
    assert_says(&agent.refused(WRITE, huge).await, "64 MiB");
}

#[tokio::test]
async fn the_namespace_comes_from_the_context_or_an_override() {
    let store = Store::memory();
    let by_user = Toolset::per_call(store.clone(), |call| Ok(call.value("user")?.to_owned()));
    let toolkit = Toolkit::new(by_user).unwrap();
    let user = |name: &str| Context::new().with_value("user", name);
    let write = |content| json!({"path": "/f", "content": content});
    toolkit.call(WRITE, write("user1"), &user("user1")).await.unwrap();
    toolkit.call(WRITE, write("user10"), &user("user10")).await.unwrap();
    toolkit.call_in("user1:x", WRITE, write("user1:x"), &user("user1")).await.unwrap();
    for name in ["user1", "user10", "user1:x"] {
        assert_eq!(store.workspace(name).unwrap().read("/f").await.unwrap(), name);
    }
    assert_says(&toolkit.call(WRITE, write(""), &Context::new()).await.unwrap_err(), "'user'");

    let fixed = Toolkit::new(toolset()).unwrap();
    let error = fixed.call_in("user1", LIST, json!({}), &Context::new()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::PermissionDenied);
}

#[tokio::test]
async fn the_context_gives_the_root_actor_turn_and_cancellation() {
    let Agent { workspace, toolkit } = Agent::with(&[]).await;
    let token = CancellationToken::new();
    let context = Context::new().with_workspace_root("/w").with_actor("ada").with_turn("t");
    let context = context.with_cancellation(token.clone());
    toolkit.call(WRITE, json!({"path": "a", "content": ""}), &context).await.unwrap();
    let record = workspace.record(1).await.unwrap();
    assert_eq!((record.actor.as_deref(), record.turn.as_deref()), (Some("ada"), Some("t")));
    assert_eq!(record.changes[0].path, "/w/a");
    token.cancel();
    let error = toolkit.call(WRITE, json!({"path": "b", "content": ""}), &context).await;
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(workspace.head().await.unwrap(), 1);
}
