//! Dawn's tools, its permission gate, and offloading.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cairnfs::backend::async_trait;
use cairnfs::tools::Permission::{ListDir, ReadFile, Tool, WriteFile};
use cairnfs::tools::{
    ApprovalRequest, Approver, Consent, Context, Guardrail, Mount, Offload, OptIn, PermissionMode,
    Permissions, Profile, Toolkit, Toolset,
};
use cairnfs::{ErrorKind, Operation, Result};
use serde_json::{Value, json};

use super::{Agent, EDIT, GREP, READ, RENAME, assert_says};

async fn dawn(files: &[(&str, &[u8])], set: impl FnOnce(Toolset) -> Toolset) -> Agent {
    let workspace = Agent::with(files).await.workspace;
    let toolset = set(Toolset::new(workspace.clone()).profile(Profile::Dawn));
    Agent { workspace, toolkit: Toolkit::new(toolset).unwrap() }
}

/// The text or the error of a call whose root is `/app`.
async fn in_app(toolkit: &Toolkit, tool: &str, arguments: Value) -> String {
    let context = Context::new().with_workspace_root("/app").with_value("call_id", "a/1");
    toolkit.call(tool, arguments, &context).await.map_or_else(|e| e.to_string(), |out| out.text)
}

fn at(path: &str) -> Value {
    json!({"path": path})
}

fn put(path: &str) -> Value {
    json!({"path": path, "content": "é"})
}

#[tokio::test]
async fn the_tools_answer_in_dawns_words() {
    let agent = dawn(&[("/bin", b"\0\x01\x02")], |tools| tools.enable(OptIn::Undo)).await;
    let kit = &agent.toolkit;
    assert_eq!(kit.names().collect::<Vec<_>>(), ["listDir", "readFile", "writeFile", "undoFile"]);
    assert_eq!(in_app(kit, "listDir", json!({})).await, "[]");
    assert_eq!(in_app(kit, "writeFile", put("d/a")).await, "wrote 2 bytes to d/a");
    assert_eq!(in_app(kit, "readFile", at("/app/d/a")).await, "é");
    assert_eq!(in_app(kit, "listDir", json!({})).await, r#"["d"]"#);
    assert!(in_app(kit, "readFile", at("/bin")).await.contains("binary file: 3 bytes"));
    assert_eq!(agent.refused("listDir", at("bin")).await.kind(), ErrorKind::NotADirectory);
    assert_eq!(agent.refused("listDir", at("no")).await.kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_file_over_the_cap_is_paged_or_searched() {
    let full = "1234567\n".repeat(32_768);
    let over = full.clone() + "z";
    let files = [("/full", &full), ("/over", &over), ("/tool-outputs/o", &over)];
    let agent = dawn(&files.map(|(path, text)| (path, text.as_bytes())), |tools| tools).await;
    assert!(agent.call("readFile", at("full")).await.text == full);
    let error = agent.refused("readFile", at("over")).await;
    assert_says(&error, "File too large: 262145 bytes (max 262144) at /over");
    assert_eq!(agent.call("readFile", at("tool-outputs/o")).await.structured["nextOffset"], 64_000);
    let page = agent.call("readFile", json!({"path": "over", "offset": 262_136})).await;
    assert_eq!(page.text, "1234567\nz");
    assert_eq!(agent.call("readFile", json!({"path": "over", "grep": "z"})).await.text, "32769: z");
    let first = agent.call("readFile", json!({"path": "over", "grep": "7"})).await.structured;
    let next = json!({"path": "over", "grep": "7", "cursor": first["cursor"]});
    assert!(agent.call("readFile", next).await.text.starts_with("41: 1234567\n"));
}

#[tokio::test]
async fn a_long_listing_comes_in_pages() {
    let names: Vec<_> = (100..370).map(|n| format!("{n}{}", "x".repeat(245))).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), &b""[..])).collect();
    let agent = dawn(&files, |tools| tools).await;
    let first = agent.call("listDir", json!({})).await.structured;
    let second = agent.call("listDir", json!({"cursor": first["cursor"]})).await.structured;
    assert_eq!(
        [first, second].map(|page| page["entries"].as_array().unwrap().clone()).concat(),
        names
    );
}

#[tokio::test]
async fn rules_match_whole_segments_and_deny_comes_first() {
    let files = ["/data/a", "/data2/a", "/data/keys/a", "/app/.env"].map(|path| (path, &b"x"[..]));
    let same = |path| json!({"path": path, "content": "x"});
    let rules = |mode| {
        (Permissions::new(mode).allow(ReadFile, "/data").allow(WriteFile, "/data/"))
            .deny(ReadFile, "/data/keys")
            .deny(WriteFile, ".env")
            .deny(ListDir, "private")
    };
    let agent = dawn(&files, |tools| tools.permissions(rules(PermissionMode::Interactive))).await;
    for (tool, arguments, answer) in [
        ("readFile", at("../data/a"), "x"),
        ("readFile", at(".env"), "x"),
        ("writeFile", put("/data/b/c"), "wrote 2 bytes to /data/b/c"),
        ("readFile", at("/data2/a"), "Permission denied (fail-closed): /data2/a"),
        ("readFile", at("/missing"), "Permission denied (fail-closed): /missing"),
        ("writeFile", put("/data2/a"), "Permission denied (fail-closed): /data2/a"),
        ("listDir", at("/data"), "Permission denied (fail-closed): /data"),
        ("readFile", at("/data/keys/a"), "Permission denied by user: /data/keys/a"),
        ("writeFile", put(".env"), "Permission denied by user: /app/.env"),
        ("writeFile", same(".env"), "Permission denied by user: /app/.env"),
        ("writeFile", same("/data2/a"), "Permission denied (fail-closed): /data2/a"),
        ("listDir", at("private"), "Permission denied by user: /app/private"),
    ] {
        assert_eq!(in_app(&agent.toolkit, tool, arguments).await, answer);
    }
    assert_eq!(agent.bytes("/app/.env").await, b"x");
    let open = dawn(&files, |tools| tools.permissions(rules(PermissionMode::Bypass))).await;
    assert_eq!(in_app(&open.toolkit, "readFile", at("/data/keys/a")).await, "x");
}

#[tokio::test]
async fn the_gate_holds_for_every_tool_of_another_profile() {
    let rules = Permissions::default().deny(ReadFile, "/d/key").deny(Tool, "writeWorkspaceFile");
    let files = [("/d/key", &b"secret"[..]), ("/e/a", b"plain")];
    let agent = dawn(&files, |tools| tools.profile(Profile::Crux).permissions(rules)).await;
    for (tool, arguments) in [
        (READ, at("/d/key")),
        (GREP, json!({"query": "secret"})),
        (RENAME, json!({"from": "/d", "to": "/f"})),
        (EDIT, json!({"path": "/d/key", "find": "secrets", "replace": ""})),
        (super::WRITE, put("/e/b")),
    ] {
        assert_says(&agent.refused(tool, arguments).await, "Permission denied by user: ");
    }
    assert!(agent.call(GREP, json!({"query": "pl", "path": "/e"})).await.text.contains("plain"));
}

/// Gives one answer, and notes the patterns that were suggested.
struct Person(Consent, Mutex<Vec<String>>);

#[async_trait]
impl Approver for Person {
    async fn approve(&self, request: &ApprovalRequest, _: &Context) -> Result<Consent> {
        self.1.lock().unwrap().push(request.permission.clone().unwrap().suggested_pattern);
        Ok(self.0)
    }
}

#[tokio::test]
async fn a_person_answers_once_always_or_deny() {
    use PermissionMode::{Interactive, NonInteractive};
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join(".dawn/permissions.json");
    for (mode, consent, questions, answer) in [
        (Interactive, Consent::Deny, 4, "Permission denied by user: /data/a"),
        (Interactive, Consent::Once, 4, "é"),
        (Interactive, Consent::Always, 2, "é"),
        (Interactive, Consent::Deny, 0, "é"),
        (NonInteractive, Consent::Once, 0, "Permission denied (fail-closed): /data/a"),
    ] {
        let rules = Permissions::new(mode).saved_in(&file).unwrap();
        let person = Arc::new(Person(consent, Mutex::default()));
        let kit =
            dawn(&[], |tools| tools.permissions(rules)).await.toolkit.approver(person.clone());
        // A write that changes nothing asks nothing, so each goes to a file of its own.
        for path in ["/data/a", "/data/b"] {
            in_app(&kit, "writeFile", put(path)).await;
            assert_eq!(in_app(&kit, "readFile", at("/data/a")).await, answer);
        }
        assert_eq!(*person.1.lock().unwrap(), vec!["/data/"; questions]);
    }
    let saved: Value = std::fs::read_to_string(&file).unwrap().parse().unwrap();
    let allow = json!({"readFile": ["/data/"], "writeFile": ["/data/"]});
    assert_eq!(saved, json!({"version": 1, "allow": allow, "deny": {}}));
    std::fs::write(&file, "{").unwrap();
    assert_says(&Permissions::default().saved_in(&file).unwrap_err(), "not saved permissions");
}

#[tokio::test]
async fn a_long_output_is_offloaded_past_guardrails_and_undo() {
    let line = "x".repeat(41_000);
    let agent = dawn(&[("/app/a.md", line.as_bytes())], |tools| {
        tools.enable(OptIn::Diff).guardrail(Guardrail::file_names(["*.md"]).unwrap())
    })
    .await;
    let stub = in_app(&agent.toolkit, "diffFile", at("a.md")).await;
    assert!(stub.starts_with("[Tool output offloaded: 41,") && stub.contains("40,000"), "{stub}");
    assert!(stub.contains("\nFull output saved to: tool-outputs/diffFile-a_1.txt\n"));
    assert!(stub.len() < 2400);
    let saved = in_app(&agent.toolkit, "readFile", at("tool-outputs/diffFile-a_1.txt")).await;
    assert!(saved.contains(&line));
    let records = agent.workspace.history("/app/tool-outputs/diffFile-a_1.txt").await.unwrap();
    assert_eq!(records[0].op, Operation::Offload);

    in_app(&agent.toolkit, "diffFile", at("a.md")).await;
    agent.workspace.undo().await.unwrap();
    assert!(agent.workspace.read("/app/a.md").await.is_err());
    assert_eq!(agent.workspace.list("/app/tool-outputs").await.unwrap().len(), 2);
}

#[tokio::test]
async fn an_output_stays_if_it_is_short_exempt_or_cannot_be_stored() {
    let text = "wrote 2 bytes to a";
    let over = Offload::new().threshold_chars(text.len() - 1);
    for (offload, writable, stays) in [
        (over.clone(), true, false),
        (over.clone(), false, true),
        (over.clone().threshold_chars(text.len()), true, true),
        (over.clone().exempt("writeFile"), true, true),
        (over.enabled(false), true, true),
    ] {
        let outputs = if writable { Mount::read_write } else { Mount::read }("/app/tool-outputs");
        let app = Mount::read_write("/app").unwrap();
        let agent =
            dawn(&[], |tools| tools.offload(offload).mount(app).mount(outputs.unwrap())).await;
        assert_eq!(in_app(&agent.toolkit, "writeFile", put("a")).await == text, stays);
    }
}

#[tokio::test]
async fn collection_spares_the_newest_and_the_users_files() {
    let all = Offload::new().threshold_chars(0);
    for offload in [all.clone().max_bytes(1), all.time_to_live(Duration::ZERO)] {
        let agent = dawn(&[("/tool-outputs/mine", b"x")], |tools| tools.offload(offload)).await;
        let mut saved = Vec::new();
        for name in ["a", "b", "c"] {
            let result = agent.call("writeFile", put(name)).await.structured;
            saved.push(result["offloadedTo"].as_str().unwrap().to_owned());
            agent.workspace.write(&saved[0], format!("edited at {name}")).await.unwrap();
        }
        assert_eq!(agent.workspace.list("/tool-outputs").await.unwrap().len(), 3);
        assert_eq!(agent.bytes(&saved[2]).await, b"wrote 2 bytes to c");
        assert_eq!(agent.workspace.history(&saved[0]).await.unwrap().len(), 4);
        assert_eq!(agent.workspace.history(&saved[1]).await.unwrap()[0].op, Operation::Offload);
    }
}

#[tokio::test]
async fn rules_and_offloading_see_through_symlinks() {
    let directory = crate::support::directory_with(&[("app/a", "x"), ("data/key", "x")]);
    for link in ["app/link", "app/tool-outputs"] {
        std::os::unix::fs::symlink("../data", directory.path().join(link)).unwrap();
    }
    let rules = Permissions::default().deny(ReadFile, "/data/key");
    let offload = Offload::new().threshold_chars(0);
    let agent = dawn(&[], |tools| tools.permissions(rules).offload(offload)).await;
    agent.workspace.import(directory.path(), "/").await.unwrap();
    for (tool, arguments, answer) in [
        ("readFile", at("link/key"), "Permission denied by user: /data/key"),
        ("writeFile", put("link/b"), "Permission denied (fail-closed): /data/b"),
        ("writeFile", put("b"), "wrote 2 bytes to b"),
    ] {
        assert_eq!(in_app(&agent.toolkit, tool, arguments).await, answer);
    }
}
