//! `cairn exec`.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::Cairn;

#[test]
#[ignore = "needs bubblewrap, which CI installs"]
fn streams_and_the_exit_code_pass_through_and_one_undo_takes_it_back() {
    let cairn = Cairn::new();
    cairn.write("/a", "old\n");
    let script = "sed -i s/old/new/ a; mv a b; cat b -; echo bad >&2; exit 7";
    let output = cairn.run(&["exec", "--", "sh", "-c", script], "in");
    assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"new\nin"[..], &b"bad\n"[..]));
    assert_eq!(output.status.code(), Some(7));
    assert_eq!(cairn.ok(&["ls"]), "/b\n");
    assert_eq!(cairn.ok(&["exec", "--", "printenv", "PWD"]), "/workspace\n");
    cairn.ok(&["undo"]);
    assert_eq!(cairn.ok(&["exec", "--", "grep", "-r", ""]), "a:old\n");
}

#[test]
fn json_is_one_document_and_unversioned_paths_stay_out_of_history() {
    let cairn = Cairn::new();
    let exec = |script| {
        cairn.json(&["exec", "--no-sandbox", "--unversioned", "out", "--", "sh", "-c", script])
    };
    let document = exec(r"echo kept > out; touch a; printf '\377' >&2");
    assert_eq!(document["record"]["paths"], json!(["/a"]));
    let stderr = ["stderr", "stderr_encoding", "stderr_truncated"].map(|name| &document[name]);
    assert_eq!(json!(stderr), json!(["/w==", "base64", false]));
    assert_eq!(exec("cat out")["stdout"], "kept\n");
}

#[test]
fn a_timeout_exits_with_124() {
    let output =
        Cairn::new().run(&["exec", "--no-sandbox", "--timeout=0.05", "--", "sleep", "600"], "");
    assert_eq!(output.status.code(), Some(124));
}

#[test]
fn an_interrupt_ends_the_command_and_records_its_changes() {
    let cairn = Cairn::new();
    let args = ["exec", "--no-sandbox", "--", "sh", "-c", "echo half > a; echo; sleep 600"];
    let mut child = cairn.command(&args).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(cairn.ok(&["cat", "/a"]), "half\n");
}

#[test]
fn without_bubblewrap_nothing_runs_and_the_error_says_how_to_install_it() {
    let cairn = Cairn::new();
    let mut command = cairn.command(&["exec", "--", "/bin/echo"]);
    let output = command.env("PATH", cairn.home.path()).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert!(String::from_utf8_lossy(&output.stderr).contains("apt install bubblewrap"));
}

#[test]
fn a_sandbox_that_cannot_start_is_not_taken_for_a_command_that_failed() {
    let cairn = Cairn::new();
    let bwrap = cairn.home.path().join("bwrap");
    std::fs::write(&bwrap, "#!/bin/sh\necho no user namespaces >&2; exit 1").unwrap();
    std::fs::set_permissions(&bwrap, PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = cairn.command(&["--json", "exec", "--", "true"]);
    let output = command.env("PATH", cairn.home.path()).output().unwrap();
    let error = &serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["error"];
    assert_eq!(error["kind"], "unsupported");
    assert!(error["message"].as_str().unwrap().contains("no user namespaces"), "{error}");
}

#[test]
#[ignore = "needs bubblewrap, which CI installs"]
fn a_command_has_a_user_and_none_of_the_files_that_cairn_inherited() {
    let cairn = Cairn::new();
    assert_eq!(cairn.ok(&["exec", "--", "sh", "-c", "whoami; id -gn"]), "sandbox\nsandbox\n");
    std::fs::write(cairn.home.path().join("own"), "private").unwrap();
    let script = r#""$0" --store store exec -- sh -c 'cat <&3 || cat <&7 || echo no' 3<own 7<own"#;
    let mut shell = std::process::Command::new("sh");
    shell.current_dir(cairn.home.path()).args(["-c", script, env!("CARGO_BIN_EXE_cairn")]);
    assert_eq!(shell.output().unwrap().stdout, b"no\n");
}

#[test]
#[ignore = "needs bubblewrap, which CI installs"]
fn a_command_that_ran_out_of_time_does_not_go_on_to_its_next_statement() {
    let cairn = Cairn::new();
    for _ in 0..30 {
        cairn.run(&["exec", "--timeout=0.1", "--", "bash", "-c", "sleep 600; echo > late"], "");
    }
    assert_eq!(cairn.ok(&["ls"]), "");
}

#[test]
fn a_path_too_long_for_the_host_is_left_alone_and_stops_no_command() {
    let cairn = Cairn::new();
    let name = "n".repeat(100);
    let long = format!("{}/f", format!("/{name}").repeat(40) + "/" + &"m".repeat(50));
    cairn.write(&long, "kept");
    assert_eq!(cairn.ok(&["exec", "--no-sandbox", "--", "ls"]), format!("{name}\n"));
    let nest = format!("for i in $(seq 45); do mkdir d{name}; cd -P d{name} || break; done");
    let script = format!("echo one > a; {nest}");
    let document = cairn.json(&["exec", "--no-sandbox", "--", "bash", "-c", &script]);
    assert_eq!(document["skipped"][0]["reason"], "path_too_long");
    assert_eq!(cairn.ok(&["exec", "--no-sandbox", "--", "cat", "a"]), "one\n");
    assert_eq!(cairn.ok(&["cat", &long]), "kept");
}

#[test]
#[ignore = "needs bubblewrap, which CI installs"]
fn an_mcp_server_that_is_told_to_end_records_its_running_command() {
    let cairn = Cairn::new();
    let mut server = cairn.command(&["mcp", "--enable", "exec"]);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (client, script) = (json!({"name": "agent", "version": "1"}), "touch half; sleep 600");
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let arguments = json!({"command": "sh", "args": ["-c", script]});
    let call = json!({"name": "executeWorkspaceCommand", "arguments": arguments});
    let mut input = server.stdin.take().unwrap();
    for message in [
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let find = || {
        std::process::Command::new("find").arg(cairn.home.path()).args(["-name", "half"]).output()
    };
    let has_begun = (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        !find().unwrap().stdout.is_empty()
    });
    kill_process(Pid::from_child(&server), Signal::TERM).unwrap();
    assert!(server.wait_with_output().unwrap().status.success() && has_begun);
    let record = &cairn.json(&["log"])[0];
    assert_eq!((&record["actor"], &record["paths"]), (&json!("agent"), &json!(["/half"])));
}
