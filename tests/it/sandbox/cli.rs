//! `cairn exec`.

use std::io::Read;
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
    let binary = json!({ "content": "/w==", "encoding": "base64", "truncated": false });
    assert_eq!(document["stderr"], binary);
    assert_eq!(exec("cat out")["stdout"]["content"], "kept\n");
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
