//! Guardrails, approvals, read-before-write, middleware and the opt-in tools.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use cairnfs::backend::{FilesystemBackend, async_trait};
use cairnfs::tools::*;
use cairnfs::{ErrorKind, FileInfo, Result, Store, Workspace, WriteOptions};
use serde_json::{Value, json};

use super::{Agent, DELETE, EDIT, READ, RENAME, UNDO, WRITE};

const COPY: &str = "copyWorkspaceFile";
const APPEND: &str = "appendWorkspaceFile";

fn everything(toolset: Toolset) -> Toolset {
    use OptIn::*;
    [Delete, Undo, Rename, Copy, Append, History, Diff].into_iter().fold(toolset, Toolset::enable)
}

/// `/link` leads to `/outputs/report.md`.
async fn agent(configure: impl FnOnce(Toolset) -> Toolset) -> Agent {
    let dir = crate::support::directory_with(&[
        ("a.md", "one\n"),
        ("outputs/report.md", "one\n"),
        ("bin.md", "\0"),
    ]);
    std::os::unix::fs::symlink("outputs/report.md", dir.path().join("link")).unwrap();
    let workspace = Store::memory().workspace("test").unwrap();
    workspace.import(dir.path(), "/").await.unwrap();
    Agent {
        toolkit: Toolkit::new(configure(everything(Toolset::new(workspace.clone())))).unwrap(),
        workspace,
    }
}

fn write(path: &str, content: &str) -> Value {
    json!({"path": path, "content": content})
}

fn edit(path: &str) -> Value {
    json!({"path": path, "find": "one", "replace": "two"})
}

fn for_all(policy: ToolPolicy) -> ToolPolicies {
    ToolPolicies::new().defaults(policy)
}

/// Answers the same each time, after making the next of `meanwhile` the content of `/a.md`.
pub(super) struct Person {
    approves: bool,
    asked: Mutex<Vec<ApprovalRequest>>,
    meanwhile: Mutex<Vec<(Workspace, &'static str)>>,
}

#[async_trait]
impl Approver for Person {
    async fn approve(&self, request: &ApprovalRequest, _: &Context) -> Result<Consent> {
        self.asked.lock().unwrap().push(request.clone());
        let next = self.meanwhile.lock().unwrap().pop();
        if let Some((files, content)) = next {
            files.write("/a.md", content).await?;
        }
        Ok(self.approves.into())
    }
}

pub(super) fn asking(agent: &mut Agent, approves: bool) -> Arc<Person> {
    let person =
        Arc::new(Person { approves, asked: Mutex::default(), meanwhile: Mutex::default() });
    agent.toolkit = agent.toolkit.clone().approver(person.clone());
    person
}

fn ways_into_outputs() -> Vec<(&'static str, Value)> {
    vec![
        (WRITE, write("//outputs/new.md", "x")),
        (WRITE, write("/x/../outputs/new.md", "x")),
        (WRITE, write("/link", "x")),
        (EDIT, edit("/link")),
        (APPEND, write("/link", "x")),
        (RENAME, json!({"from": "/a.md", "to": "/outputs/a.md"})),
        (RENAME, json!({"from": "/outputs", "to": "/elsewhere"})),
        (COPY, json!({"from": "/a.md", "to": "/outputs/a.md"})),
        (DELETE, json!({"path": "/outputs", "recursive": true})),
        (UNDO, json!({"path": "/outputs/report.md"})),
    ]
}

#[tokio::test]
async fn no_tool_or_spelling_gets_round_a_rule_on_a_path() {
    for (tool, arguments) in ways_into_outputs() {
        let mounted = agent(|tools| {
            tools.mount(Mount::read_write("/").unwrap()).mount(Mount::read("/outputs").unwrap())
        })
        .await;
        assert!(
            mounted.refused(tool, arguments.clone()).await.to_string().contains("read-only"),
            "{arguments}"
        );

        let mut agent =
            agent(|tools| tools.guardrail(Guardrail::approval_under("/outputs").unwrap())).await;
        assert!(agent.refused(tool, arguments.clone()).await.to_string().contains("nobody to ask"));
        asking(&mut agent, false);
        assert!(agent.refused(tool, arguments.clone()).await.to_string().contains("not approved"));
        let person = asking(&mut agent, true);
        agent.call(WRITE, write("/outputs2/free.md", "x")).await;
        agent.call(tool, arguments).await;
        assert_eq!(agent.workspace.head().await.unwrap(), 3);
        assert_eq!(person.asked.lock().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn what_was_approved_is_what_is_committed() {
    let mut agent = agent(|tools| tools).await;
    agent.toolkit = agent.toolkit.require_approval("edit*").unwrap();
    assert!(agent.toolkit.clone().require_approval("typo*").is_err());
    let person = asking(&mut agent, true);
    person.meanwhile.lock().unwrap().push((agent.workspace.clone(), "zero\none\n"));
    agent.call(EDIT, edit("/a.md")).await;
    let asked = person.asked.lock().unwrap().clone();
    assert_eq!(asked.len(), 2, "the first approval was for other content");
    assert!(String::from_utf8(asked[1].diff[0].patch()).unwrap().ends_with(" zero\n-one\n+two\n"));
    assert_eq!(
        asked[1].changes[0].after.as_ref().unwrap().hash,
        agent.workspace.stat("/a.md").await.unwrap().hash
    );

    agent.workspace.write("/a.md", "one").await.unwrap();
    person
        .meanwhile
        .lock()
        .unwrap()
        .extend(["one 1", "one 2", "one 3"].map(|text| (agent.workspace.clone(), text)));
    let error = agent.toolkit.call(EDIT, edit("/a.md"), &Context::new()).await.unwrap_err();
    assert_eq!(
        (error.kind(), agent.bytes("/a.md").await),
        (ErrorKind::Conflict, b"one 1".to_vec())
    );
}

#[tokio::test]
async fn guardrails_judge_the_files_that_a_change_leaves() {
    let secretive = Guardrail::custom("no keys", |proposal| {
        let mut files = proposal.changes().iter().filter_map(|change| change.after.as_ref());
        let leaks = files.any(|file| proposal.content(file).unwrap().starts_with(b"sk-"));
        Ok(if leaks { Verdict::Refuse("it holds a key".into()) } else { Verdict::Allow })
    });
    let rename = |from, to| json!({"from": from, "to": to});
    for (guardrail, tool, arguments) in [
        (Guardrail::no_binary(), WRITE, write("/b.md", "a\0b")),
        (Guardrail::no_binary(), COPY, rename("/bin.md", "/c.md")),
        (Guardrail::file_names(["*.md", "*.ts"]).unwrap(), RENAME, rename("/a.md", "/a.sh")),
        (Guardrail::mime_types(["text/*"]).unwrap(), WRITE, write("/a.pdf", "x")),
        (
            Guardrail::mime_types(["text/*"]).unwrap(),
            WRITE,
            json!({"path": "/a", "content": "", "mimeType": "image/png"}),
        ),
        (Guardrail::artifact_kinds(["report"]).unwrap(), EDIT, edit("/outputs/report.md")),
        (secretive, WRITE, write("/b.md", "sk-123")),
    ] {
        let name = guardrail.name().to_owned();
        let agent = agent(|tools| tools.guardrail(guardrail)).await;
        agent.workspace.finalize("/outputs/report.md", Some("invoice")).await.unwrap();
        assert!(agent.refused(tool, arguments).await.to_string().contains(&name));
        agent.call(WRITE, write("/fine.ts", "text")).await;
    }
}

#[tokio::test]
async fn read_before_write_goes_by_content() {
    let agent =
        agent(|tools| tools.policies(for_all(ToolPolicy::new().require_read_before_write(true))))
            .await;
    let unread = "Please read '/a.md' with readWorkspaceFile before modifying it.";
    assert_eq!(agent.refused(EDIT, edit("/a.md")).await.to_string(), unread);
    agent.refused(READ, json!({"path": "/a.md", "offset": "x"})).await;
    agent.refused(WRITE, write("/a.md", "x")).await;
    agent.refused(DELETE, json!({"path": "/outputs", "recursive": true})).await;

    agent.call(READ, json!({"path": "/a.md"})).await;
    agent.workspace.write("/a.md", "other").await.unwrap();
    assert_eq!(agent.refused(WRITE, write("/a.md", "x")).await.kind(), ErrorKind::Conflict);
    agent.workspace.write("/a.md", "one\n").await.unwrap();
    let stranger = Context::new().with_actor("another agent");
    assert!(agent.toolkit.call(EDIT, edit("/a.md"), &stranger).await.is_err());
    agent.call(EDIT, edit("/a.md")).await;
    agent.call(WRITE, write("/a.md", "one's own write counts as a read")).await;
    agent.call(WRITE, write("/new.md", "one")).await;
    agent.call(EDIT, edit("/new.md")).await;
    agent.call(READ, json!({"path": "/link"})).await;
    agent.call(EDIT, edit("/outputs/report.md")).await;
}

#[tokio::test]
async fn layers_of_policy_combine_in_voltagents_order() {
    let (on, off) =
        (ToolPolicy::new().needs_approval(true), ToolPolicy::new().needs_approval(false));
    let workspace = for_all(ToolPolicy::new().require_read_before_write(true))
        .tool(WRITE, off)
        .tool(EDIT, off.enabled(false));
    let agent = agent(|tools| tools.policies(workspace)).await;
    let toolkit = agent
        .toolkit
        .clone()
        .policies(for_all(on).tool(EDIT, ToolPolicy::new()).tool(DELETE, on.enabled(false)))
        .unwrap();
    let policy = |name| toolkit.effective_policies().find(|(tool, _)| *tool == name).unwrap().1;
    assert!(!policy(WRITE).needs_approval, "a workspace's entry beats the toolkit's defaults");
    assert!(
        policy(EDIT).enabled && policy(EDIT).needs_approval,
        "the toolkit's entry replaces it whole"
    );
    assert!(
        policy(RENAME).needs_approval && policy(RENAME).require_read_before_write,
        "defaults merge"
    );
    assert!(!toolkit.names().any(|name| name == DELETE));
    assert!(toolkit.call(DELETE, json!({"path": "/a.md"}), &Context::new()).await.is_err());
    assert!(
        toolkit.call(READ, json!({"path": "/a.md"}), &Context::new()).await.is_err(),
        "reads can need approval too"
    );
    assert!(agent.toolkit.policies(ToolPolicies::new().tool("typo", on)).is_err());
}

struct Redirect(&'static str);

#[async_trait]
impl Middleware for Redirect {
    async fn call(&self, mut call: ToolCall, next: Next<'_>) -> Result<Output> {
        call.arguments["path"] =
            format!("{}{}", self.0, call.arguments["path"].as_str().unwrap()).into();
        next.run(call).await
    }
}

#[tokio::test]
async fn the_first_middleware_is_outermost_and_policy_is_inside_all() {
    let mut agent =
        agent(|tools| tools.guardrail(Guardrail::approval_under("/b/a/kept").unwrap())).await;
    agent.toolkit = agent.toolkit.middleware(Redirect("/a")).middleware(Redirect("/b"));
    assert_eq!(agent.call(WRITE, write("/x", "")).await.structured["path"], "/b/a/x");
    agent.refused(WRITE, write("/kept", "")).await;
}

/// A backend that tells a guard nothing.
struct Foreign(Workspace);

#[async_trait]
impl FilesystemBackend for Foreign {
    async fn stat(&self, path: &str, _: &Context) -> Result<FileInfo> {
        self.0.stat(path).await
    }

    async fn list_dir(&self, path: &str, _: &Context) -> Result<Vec<FileInfo>> {
        self.0.list(path).await
    }

    async fn read_range(&self, path: &str, range: Range<u64>, _: &Context) -> Result<Bytes> {
        self.0.read_range(path, range).await
    }

    async fn write(
        &self,
        path: &str,
        content: Bytes,
        options: WriteOptions,
        _: &Context,
    ) -> Result<FileInfo> {
        self.0.write_with(path, content, options).await
    }

    async fn real_path(&self, path: &str, _: &Context) -> Result<String> {
        self.0.real_path(path).await
    }
}

#[tokio::test]
async fn policy_holds_over_any_backend() {
    let mut agent = agent(|tools| tools).await;
    let toolset = everything(Toolset::new(Foreign(agent.workspace.clone())));
    agent.toolkit =
        Toolkit::new(toolset.guardrail(Guardrail::approval_under("/outputs").unwrap())).unwrap();
    for (tool, arguments) in ways_into_outputs().into_iter().filter(|(tool, _)| *tool != UNDO) {
        assert_eq!(agent.refused(tool, arguments).await.kind(), ErrorKind::PermissionDenied);
    }
    let person = asking(&mut agent, true);
    agent.call(EDIT, edit("/link")).await;
    assert_eq!(person.asked.lock().unwrap()[0].diff[0].change.path, "/outputs/report.md");
    assert_eq!(agent.bytes("/link").await, b"two\n");
}

#[tokio::test]
async fn every_profile_can_opt_in_to_what_it_lacks() {
    let snake =
        ["append_file", "copy_file", "rename_file", "file_history", "diff_file", "undo_file"];
    let crux = [APPEND, COPY, RENAME, "historyWorkspaceFile", "diffWorkspaceFile", UNDO];
    for (profile, names) in
        [(Profile::Crux, crux), (Profile::VoltAgent, snake), (Profile::Astro, snake)]
    {
        let [append, copy, rename, history, diff, undo] = names;
        let agent = agent(|tools| tools.profile(profile)).await;
        let plain = Toolkit::new(Toolset::new(agent.workspace.clone()).profile(profile)).unwrap();
        assert!(!plain.names().any(|name| [append, copy, history, diff, undo].contains(&name)));

        agent.workspace.write("/wide", b"\xff\xfeh\0\n\0").await.unwrap();
        agent.call(append, write("/wide", "i\n")).await;
        assert_eq!(agent.bytes("/wide").await, b"\xff\xfeh\0\n\0i\0\n\0");
        assert!(
            agent
                .call(diff, json!({"path": "/wide"}))
                .await
                .text
                .ends_with("@@ -1,1 +1,2 @@\n h\n+i\n")
        );
        agent.call(copy, json!({"from": "/wide", "to": "/copy"})).await;
        agent.call(rename, json!({"from": "/wide", "to": "/moved"})).await;
        let versions =
            agent.call(history, json!({"path": "/moved"})).await.structured["versions"].clone();
        assert_eq!(
            [0, 1, 2].map(|n| versions[n]["operation"].clone()),
            ["rename", "append", "write"]
        );
        agent.call(undo, json!({"path": "/moved"})).await;
        assert_eq!(agent.bytes("/wide").await, agent.bytes("/copy").await);
    }
}

#[tokio::test]
async fn a_rule_on_a_symlink_or_another_spelling_holds_for_what_it_leads_to() {
    for (rule, path) in [("/link", "/link"), ("/caf\u{e9}", "/caf\u{e9}/a")] {
        let read_only = |tools: Toolset| {
            tools.mount(Mount::read_write("/").unwrap()).mount(Mount::read(rule).unwrap())
        };
        let guarded = |tools: Toolset| tools.guardrail(Guardrail::approval_under(rule).unwrap());
        for agent in [agent(read_only).await, agent(guarded).await] {
            agent.workspace.write("/cafe\u{301}/a", "one").await.unwrap();
            assert_eq!(
                agent.refused(WRITE, write(path, "x")).await.kind(),
                ErrorKind::PermissionDenied
            );
            agent.call(WRITE, write("/a.md", "x")).await;
        }
    }
}

#[test]
fn a_glob_in_a_rule_that_takes_none_is_refused() {
    assert!(Guardrail::approval_under("/out/**").is_err());
    for (permission, rule) in [(Permission::ReadFile, "*.env"), (Permission::Tool, "write*")] {
        let gate = Permissions::new(PermissionMode::NonInteractive).deny(permission, rule);
        let toolset = Toolset::new(Store::memory().workspace("n").unwrap()).permissions(gate);
        assert!(Toolkit::new(toolset).unwrap_err().to_string().contains("is a glob"));
    }
}

#[tokio::test]
async fn tools_that_name_no_real_path_follow_the_rules_too() {
    let astro =
        agent(|tools| tools.profile(Profile::Astro).mount(Mount::read_write("/outputs").unwrap()))
            .await;
    astro.call("create_file", json!({"name": "r.md", "content": "x"})).await;
    assert_eq!(astro.bytes("/outputs/r.md").await, b"x");

    let volt =
        agent(|tools| tools.profile(Profile::VoltAgent).guardrail(Guardrail::no_binary())).await;
    volt.refused("workspace_index_content", write("/a.md", "other")).await;
    volt.call("workspace_index_content", write("/virtual", "other")).await;
}
