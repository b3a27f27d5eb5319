//! The MCP server, driven line by line.

use cairnfs::server::mcp;
use cairnfs::tools::{Context, Toolkit, Toolset};
use cairnfs::{Store, Workspace};
use serde_json::{Value, json};

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"editor","version":"1"}}}"#;

fn workspace() -> Workspace {
    Store::memory().workspace("test").unwrap()
}

fn call(id: usize, tool: &str, arguments: Value) -> String {
    let meta = json!({"cairn/turn": "t1", "cairn/message": "the prompt"});
    let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string()
}

/// Sends `lines` and closes the input at once. Gives the answers, by id.
async fn exchange(workspace: &Workspace, lines: &[String]) -> Vec<Value> {
    let toolkit = Toolkit::new(Toolset::new(workspace.clone())).unwrap();
    let input = std::io::Cursor::new(format!("{INITIALIZE}\r\n{}", lines.join("\n")));
    let mut output = Vec::new();
    mcp::serve(toolkit, Context::new(), input, &mut output).await.unwrap();
    let lines = str::from_utf8(&output).unwrap().lines();
    let mut answers: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    answers.sort_by_key(|answer| answer["id"].as_u64());
    answers
}

#[tokio::test]
async fn calls_in_flight_are_answered_after_the_input_ends() {
    let workspace = workspace();
    let write = |n| call(n, "writeWorkspaceFile", json!({"path": format!("/{n}"), "content": "x"}));
    let answers = exchange(&workspace, &(1..=50).map(write).collect::<Vec<_>>()).await;
    assert_eq!(answers.len(), 51);
    assert_eq!(answers[7]["result"]["structuredContent"]["path"], "/7");
    assert_eq!(workspace.list("/").await.unwrap().len(), 50);
    let record = workspace.record(1).await.unwrap();
    assert_eq!((record.actor.as_deref(), record.turn.as_deref()), (Some("editor"), Some("t1")));
    assert_eq!(record.message.as_deref(), Some("the prompt"));
}

#[tokio::test]
async fn an_input_that_ends_before_any_message_is_no_failure() {
    let toolkit = Toolkit::new(Toolset::new(workspace())).unwrap();
    let mut output = Vec::new();
    mcp::serve(toolkit, Context::new(), tokio::io::empty(), &mut output).await.unwrap();
    assert_eq!(output, b"");
}

#[tokio::test]
async fn a_cancelled_call_does_not_keep_the_server_waiting() {
    let cancel = r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#;
    let list = |id| call(id, "listWorkspace", json!({}));
    let answers = exchange(&workspace(), &[list(1), cancel.into(), list(2)]).await;
    assert_eq!(answers.last().unwrap()["id"], 2);
}

#[tokio::test]
async fn malformed_lines_are_survived_and_answered_where_they_have_an_id() {
    let half_an_emoji = call(1, "writeWorkspaceFile", json!({"path": "/a", "content": "HALF"}))
        .replace("HALF", r"\ud83d");
    let lines = [
        "not json".into(),
        "".into(),
        "[]".into(),
        half_an_emoji,
        call(2, "listWorkspace", json!({})),
    ];
    let answers = exchange(&workspace(), &lines).await;
    assert_eq!(answers.len(), 4);
    let answer_to =
        |id: serde_json::Value| answers.iter().find(|answer| answer["id"] == id).unwrap();
    assert!(answer_to(json!(null))["error"]["message"].as_str().unwrap().contains("batch"));
    assert_eq!(answer_to(json!(1))["error"]["code"], -32600);
    assert_eq!(answer_to(json!(2))["result"]["structuredContent"], json!({"entries": []}));
}

#[tokio::test]
async fn a_request_past_the_limit_is_refused_by_its_id() {
    let content = "x".repeat(64 << 20);
    let id_last = format!(
        r#"{{"method":"tools/call","params":{{"name":"writeWorkspaceFile","arguments":{{"path":"/a","content":"{content}"}}}},"jsonrpc":"2.0","id":1}}"#
    );
    let answers = exchange(&workspace(), &[id_last, call(2, "listWorkspace", json!({}))]).await;
    assert!(answers[1]["error"]["message"].as_str().unwrap().contains("64 MiB"));
    assert_eq!(answers[2]["result"]["structuredContent"], json!({"entries": []}));
}

#[tokio::test]
async fn a_failed_call_is_a_result_that_the_model_sees() {
    let lines = [
        call(1, "readWorkspaceFile", json!({"path": "/missing"})),
        call(2, "deleteWorkspaceFile", json!({"path": "/a"})),
    ];
    let answers = exchange(&workspace(), &lines).await;
    for (answer, mention) in answers[1..].iter().zip(["/missing", "listWorkspace"]) {
        assert_eq!(answer["result"]["isError"], true);
        assert!(answer["result"]["content"][0]["text"].as_str().unwrap().contains(mention));
    }
    assert_eq!(answers[1]["result"]["structuredContent"]["error"]["kind"], "not_found");
}

#[tokio::test]
async fn a_cancelled_server_ends_though_its_client_does_not_read() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let ((mut client, input), (mut unread, output)) =
        (tokio::io::duplex(4096), tokio::io::duplex(1));
    client.write_all(b"[]\n").await.unwrap();
    let (toolkit, context) = (Toolkit::new(Toolset::new(workspace())).unwrap(), Context::new());
    let cancel = async {
        unread.read_u8().await.unwrap();
        context.cancellation().cancel();
    };
    let serving = mcp::serve(toolkit, context.clone(), input, output);
    let ended = tokio::time::timeout(std::time::Duration::from_secs(600), serving);
    tokio::join!(ended, cancel).0.unwrap().unwrap();
}
