//! `--config` and `cairn check`.

use serde_json::{Value, json};

use crate::support::Cairn;

fn configured(content: impl AsRef<[u8]>) -> Cairn {
    let cairn = Cairn::new();
    std::fs::write(cairn.home.path().join("c.toml"), content).unwrap();
    cairn
}

fn check(content: impl AsRef<[u8]>) -> Value {
    configured(content).json(&["check", "--config", "c.toml"])
}

/// The tools of a report that are on offer and have `field` set.
fn having<'a>(report: &'a Value, field: &str) -> Vec<&'a str> {
    let tools = report["tools"].as_array().unwrap().iter();
    let tools = tools.filter(|tool| tool["enabled"] == true && tool[field] == true);
    tools.map(|tool| tool["name"].as_str().unwrap()).collect()
}

fn example(index: usize) -> &'static str {
    let page = include_str!("../../docs/reference/config.md");
    let block = page.split("```toml\n").nth(index + 1).unwrap();
    block.split("```").next().unwrap()
}

/// The result of one call to a server of its own.
fn call(cairn: &Cairn, tool: &str, arguments: Value) -> Value {
    let client = json!({"name": "test", "version": "1"});
    let start = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let start = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": start});
    let params = json!({"name": tool, "arguments": arguments});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let output = cairn.run(&["mcp", "--config", "c.toml"], format!("{start}\n{call}\n"));
    let lines = str::from_utf8(&output.stdout).unwrap().lines();
    let mut answers = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    answers.find(|answer| answer["id"] == 1).unwrap()["result"]["structuredContent"].clone()
}

#[test]
fn the_documented_files_mean_what_they_say() {
    let report = check(example(0));
    assert_eq!(having(&report, "needs_approval"), ["deleteWorkspaceFile"]);
    assert_eq!(having(&report, "require_read_before_write"), having(&report, "writes"));
    assert!(!having(&report, "enabled").contains(&"renameWorkspaceFile"));
    assert_eq!(report["warnings"], json!([]));

    let report = check(example(1));
    assert!(having(&report, "enabled").contains(&"readResearchWorkspaceFile"));
    assert!(having(&report, "writes").iter().all(|name| name.contains("Notes")));
    assert!(having(&report, "needs_approval").contains(&"listNotesWorkspace"));
}

#[test]
fn a_read_rule_beside_commands_with_no_sandbox_gets_a_warning() {
    for warns in [true, false] {
        let cairn = Cairn::new();
        let config = format!(
            "enable = ['exec']\npermissions.deny.readFile = ['/.env']\ncommands.no_sandbox = {warns}"
        );
        std::fs::write(cairn.home.path().join("c.toml"), config).unwrap();
        let output = cairn.run(&["check", "--config", "c.toml"], "");
        assert!(output.status.success(), "{output:?}");
        assert_eq!(String::from_utf8_lossy(&output.stderr).contains("deny.readFile"), warns);
    }
}

#[test]
fn the_top_level_policy_lies_over_a_workspaces() {
    let report = check(
        "policy.tools.writeWorkspaceFile.enabled = true\n[[workspace]]\n\
         policy.tools.writeWorkspaceFile.needs_approval = true\n\
         policy.tools.editWorkspaceFile.needs_approval = true",
    );
    assert_eq!(having(&report, "needs_approval"), ["editWorkspaceFile"]);
}

#[test]
fn check_warns_of_unguarded_writes_and_creates_no_store() {
    let cairn = configured("require_approval = ['edit*', 'rename*']");
    let warning = &cairn.json(&["check", "--config", "c.toml"])["warnings"][0];
    assert_eq!(warning["code"], "workspace.write_without_guardrail");
    assert_eq!(warning["tools"], json!(["writeWorkspaceFile"]));
    let output = cairn.run(&["check", "--config", "c.toml", "--strict"], "");
    assert_eq!(output.status.code(), Some(1));
    assert!(str::from_utf8(&output.stdout).unwrap().contains("writes, guarded, needs approval"));
    cairn.ok(&["check", "--config", "c.toml", "--strict", "--read-only"]);
    cairn.ok(&["tools", "--config", "c.toml"]);
    assert!(!cairn.store().exists());
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let windows = format!("\u{feff}{}", example(0).replace('\n', "\r\n"));
    let expected = check(example(0));
    assert_eq!(check(&windows), expected);
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(check(windows.encode_utf16().flat_map(order).collect::<Vec<_>>()), expected);
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (content, words) in [
        ("\nreadonly = true", "line 2: unknown field `readonly`"),
        ("[policy.tools.x]\n\nneeds_aproval = true", "line 3: unknown field `needs_aproval`"),
        ("[[workspace]]\n[workspace.guardrails]\nbinary = false", "line 3: unknown field"),
        ("[quota]\nbytes = 1", "line 2: unknown field"),
        ("\nprofile = 'crax'", "line 2: there is no profile 'crax'"),
        ("[guardrails]\nfile_names = ['[']", "line 2: "),
        ("[[mounts]]\npath = '/a'\naccess = 'write'", "line 3: unknown variant `write`"),
        ("[retention]\nage = 'soon'", "line 2: "),
        ("\n", "it is empty"),
        ("read_only\u{a0}= true", r"in 'read_only\u{a0}= true'"),
        ("mounts = []", "`mounts` is empty"),
        ("policy.tools.writeFil.enabled = false", "no tool 'writeFil'"),
        ("require_approval = ['remove*']", "'remove*'"),
        ("prefix = 'a'\n[[workspace]]", "put `prefix` in each"),
    ] {
        let output = configured(content).run(&["check", "--config", "c.toml"], "");
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(message.contains(words) && message.contains("c.toml"), "{content}: {message}");
        assert_eq!(output.status.code(), Some(2), "{content}");
    }
}

#[test]
fn no_flag_loosens_the_file() {
    let cairn = configured("enable = ['undo']\nprofile = 'crux'\nprefix = 'b'");
    for flag in ["--enable=delete", "--profile=voltagent", "--prefix=a", "--workspace=a=b"] {
        assert_eq!(cairn.failure(&["tools", "--config", "c.toml", flag]).0, 2, "{flag}");
    }
    cairn.ok(&["tools", "--config", "c.toml", "--enable=undo", "--profile=crux"]);
    let (open, flags) =
        (configured("quota.files = 9"), ["tools", "--profile=astro", "--enable=delete"]);
    assert_eq!(open.ok(&[&flags[..], &["--config", "c.toml"]].concat()), open.ok(&flags));
}

#[test]
fn the_server_keeps_to_the_file() {
    let cairn = configured(
        "mounts = [{ path = '/w', access = 'readwrite' }, \
                   { path = '/kb', access = 'read', source = 'kb' }]\n\
         guardrails.file_names = ['*.md']\nquota.file_bytes = 4",
    );
    assert!(cairn.run(&["--ns", "kb", "write", "/a.md"], "fact").status.success());
    assert_eq!(call(&cairn, "readWorkspaceFile", json!({"path": "/kb/a.md"}))["content"], "fact");
    let write = |path, content| {
        call(&cairn, "writeWorkspaceFile", json!({"path": path, "content": content}))
    };
    for path in ["/kb/b.md", "/w/b.txt", "/b.md"] {
        assert_eq!(write(path, "x")["error"]["kind"], "permission_denied", "{path}");
    }
    assert_eq!(write("/w/b.md", "12345")["error"]["kind"], "limit_exceeded");
    assert_eq!(write("/w/b.md", "1234")["size"], 4);
}

#[test]
fn permissions_and_offloading_are_read() {
    let report = check(
        "profile = 'dawn'\n[permissions]\nmode = 'non-interactive'\ndeny.writeFile = ['/.env']\n\
         [offload]\ntime_to_live = '1h'\nexempt = ['writeFile']\n",
    );
    assert_eq!(having(&report, "guarded"), ["writeFile"]);
}
