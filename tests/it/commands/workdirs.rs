//! Commands beside purges, deletions and suspended processes, and freeing their directories.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use cairnfs::backend::{Command, Context, ExecBackend, Host, Shell};
use cairnfs::{ErrorKind, GcOptions, Store};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use serde_json::json;

use crate::support::Cairn;

/// A `cairn exec` that has run `first`, and runs `then` once it is let go on.
struct Paused(Child);

impl Paused {
    fn after(cairn: &Cairn, first: &str, then: &str) -> Self {
        let script = format!("{first}; echo; read line; {then}");
        let mut command =
            cairn.command(&["--actor=ann", "exec", "--no-sandbox", "--", "sh", "-c", &script]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // A group of its own, as a shell gives a job.
        let mut child = command.process_group(0).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        Self(child)
    }

    fn go_on(mut self) -> Output {
        self.0.stdin.take().unwrap().write_all(b"\n").unwrap();
        self.0.wait_with_output().unwrap()
    }
}

/// Ctrl-Z.
fn suspend(child: &Child) {
    let pid = Pid::from_child(child);
    kill_process(pid, Signal::TSTP).unwrap();
    waitid(WaitId::Pid(pid), WaitIdOptions::STOPPED).unwrap();
}

fn resume(child: &Child) {
    kill_process(Pid::from_child(child), Signal::CONT).unwrap();
}

fn with_a_secret() -> Cairn {
    let cairn = Cairn::new();
    cairn.write("/.env", "secret");
    cairn.write("/kept", "kept");
    cairn
}

/// Starts `args`, and returns once it keeps new commands out or has ended.
fn start_erasing(cairn: &Cairn, args: &[&str]) -> Child {
    let mut eraser = cairn.command(args).stdout(Stdio::null()).spawn().unwrap();
    let probe = ["exec", "--no-sandbox", "--timeout=0.02", "--", "true"];
    let is_kept_out = || String::from_utf8_lossy(&cairn.run(&probe, "").stderr).contains("a purge");
    while eraser.try_wait().unwrap().is_none() && !is_kept_out() {}
    eraser
}

#[test]
fn a_purge_waits_for_a_running_command() {
    let cairn = with_a_secret();
    let command = Paused::after(&cairn, "echo 1 > early; echo more >> .env", "cp kept late");
    let mut purge = start_erasing(&cairn, &["purge", "/.env", "--yes"]);
    assert!(command.go_on().status.success());
    assert!(purge.wait().unwrap().success());
    assert_eq!(cairn.ok(&["ls"]), "/early\n/kept\n/late\n");
    assert_eq!(cairn.json(&["workdirs", "list"]), json!([]));
}

#[test]
fn a_deletion_waits_for_a_running_command() {
    let cairn = with_a_secret();
    let command = Paused::after(&cairn, "true", "cp .env copy");
    let mut deletion = start_erasing(&cairn, &["namespace", "delete", "default", "--yes"]);
    assert!(command.go_on().status.success());
    assert!(deletion.wait().unwrap().success());
    assert_eq!(cairn.ok(&["namespace", "list"]), "");
}

#[test]
fn a_command_that_does_not_finish_is_ended_and_recorded_unless_the_purge_is_mistyped() {
    let (right, mistyped) = (with_a_secret(), with_a_secret());
    let ended = Paused::after(&right, "echo 1 > early", "touch late");
    let spared = Paused::after(&mistyped, "true", "touch late");
    let mut refused = start_erasing(&mistyped, &["purge", "/typo", "--yes"]);

    let purged = right.run(&["purge", "/.env", "--yes"], "");
    let names_holder = String::from_utf8_lossy(&purged.stderr).contains(&ended.0.id().to_string());
    assert!(purged.status.success() && names_holder, "{purged:?}");
    let ended = ended.0.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&ended.stderr).contains("ended to make way"), "{ended:?}");
    assert_eq!(right.ok(&["ls"]), "/early\n/kept\n");

    assert_eq!(refused.wait().unwrap().code(), Some(1));
    assert!(spared.go_on().status.success());
    assert_eq!(mistyped.ok(&["ls"]), "/.env\n/kept\n/late\n");
}

#[tokio::test]
async fn a_suspended_command_gives_up_the_store_and_is_named_to_those_who_wait() {
    let cairn = with_a_secret();
    let command = Paused::after(&cairn, "echo 1 > early", "true");
    for round in ["first", "second"] {
        suspend(&command.0);
        cairn.write("/meanwhile", round);
        resume(&command.0);
    }
    suspend(&command.0);

    let files = Store::open(cairn.store()).await.unwrap().workspace("default").unwrap();
    let shell = Shell::new(files, Arc::new(Host::new()));
    let brief = Command::shell("touch ran").timeout(Duration::from_millis(50));
    let error = shell.run(brief, &Context::new()).await.unwrap_err();
    let holder = format!("process {} (actor 'ann')", command.0.id());
    assert!(error.kind() == ErrorKind::Cancelled && error.to_string().contains(&holder), "{error}");
    let brief = ["exec", "--no-sandbox", "--timeout=0.05", "--", "touch", "ran"];
    assert_eq!(cairn.run(&brief, "").status.code(), Some(124));

    resume(&command.0);
    assert!(command.go_on().status.success());
    assert_eq!(cairn.ok(&["ls"]), "/.env\n/early\n/kept\n/meanwhile\n");
}

#[test]
fn a_suspended_watcher_misses_nothing() {
    let cairn = with_a_secret();
    let mut command = cairn.command(&["watch"]);
    let mut watcher =
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn().unwrap();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    // It says so once it is watching.
    watcher.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    suspend(&watcher);
    cairn.write("/while-stopped", "");
    resume(&watcher);
    assert!(lines.any(|line| line.contains("/while-stopped")));
    cairn.write("/afterwards", "");
    assert!(lines.any(|line| line.contains("/afterwards")));
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
}

#[tokio::test]
async fn a_collection_starts_over_when_the_owner_is_suspended() {
    let cairn = with_a_secret();
    cairn.ok(&["purge", "/.env", "--yes"]);
    let owner = Arc::new(Paused::after(&cairn, "true", "true"));
    let (suspended, once) = (owner.clone(), std::sync::Once::new());
    let options = GcOptions::new().on_progress(move |_| once.call_once(|| suspend(&suspended.0)));
    let report = Store::open(cairn.store()).await.unwrap().gc_with(options).await;
    resume(&owner.0);
    assert!(report.unwrap().blobs_removed > 0);
}

#[test]
fn a_running_command_leaves_the_blocking_threads_to_storage() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.max_blocking_threads(1).enable_all().build().unwrap().block_on(async {
        let (files, signals) =
            (Store::memory().workspace("a").unwrap(), tempfile::tempdir().unwrap());
        let script = r#"touch "$S/started"; until [ -e "$S/written" ]; do sleep 0.01; done"#;
        let command = Command::shell(script).env("S", signals.path().to_str().unwrap());
        let (shell, context) = (Shell::new(files.clone(), Arc::new(Host::new())), Context::new());
        let write = async {
            while !signals.path().join("started").exists() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            files.write("/a", "a").await.unwrap();
            std::fs::write(signals.path().join("written"), "").unwrap();
        };
        let running = shell.run(command.timeout(Duration::from_secs(60)), &context);
        assert!(tokio::join!(running, write).0.unwrap().success());
    });
}

#[test]
fn freeing_keeps_what_the_store_cannot_give_back_unless_forced() {
    let cairn = with_a_secret();
    cairn.write("/d/large", vec![b'x'; 1 << 20]);
    let exec = |script| {
        cairn.ok(&["exec", "--no-sandbox", "--unversioned=cache", "--", "sh", "-c", script])
    };
    exec("echo built > d/cache");
    let listed = &cairn.json(&["workdirs", "list"])[0];
    assert!(listed["namespace"] == "default" && listed["bytes"].as_u64() > Some(1 << 20));

    let freed = &cairn.json(&["workdirs", "free"])[0];
    assert!(freed["bytes_freed"].as_u64() > Some(1 << 20), "{freed}");
    assert!(freed["bytes"].as_u64() < Some(1 << 16), "{freed}");
    assert_eq!(exec("cat d/cache kept"), "built\nkept");

    assert_eq!(cairn.json(&["workdirs", "free", "--all", "--force"])[0]["bytes"], 0);
    assert_eq!(exec("ls d"), "large\n");
    assert_eq!(cairn.json(&["namespace", "usage"])["head"], 3, "nothing counts as deleted");
}

#[test]
fn freeing_spares_a_running_command_and_one_that_was_cut_off() {
    let cairn = with_a_secret();
    let mut command = Paused::after(&cairn, "echo edited > kept", "true");
    let busy = &cairn.json(&["workdirs", "free", "--force"])[0];
    let holder = format!("process {} (actor 'ann')", command.0.id());
    assert_eq!((&busy["used_by"], &busy["bytes_freed"]), (&json!(holder), &json!(0)));

    command.0.kill().and_then(|()| command.0.wait()).unwrap();
    let cut_off = &cairn.json(&["workdirs", "free"])[0];
    assert_eq!((&cut_off["unrecorded"], &cut_off["bytes_freed"]), (&json!(true), &json!(0)));
    cairn.ok(&["exec", "--no-sandbox", "--", "true"]);
    assert_eq!(cairn.ok(&["cat", "/kept"]), "edited\n");
}
