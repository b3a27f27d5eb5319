//! Launchers and sandbox providers.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use cairnfs::backend::conformance::check_sandbox_provider;
use cairnfs::backend::{
    Bubblewrap, BubblewrapProvider, Command, CommandOutput, Context, ExecBackend,
    FakeSandboxProvider, Host, Landlock, LandlockProvider, Launcher, LocalExec, SandboxConfig,
    SandboxHandle, SandboxKind, SandboxPolicy, SandboxProvider, Shell, async_trait,
};
use cairnfs::{ErrorKind, Result, Store};
use serde_json::json;

use crate::support::directory_with;

#[cfg(feature = "cli")]
mod cli;

async fn launch(launcher: &dyn Launcher, command: Command) -> CommandOutput {
    launcher.launch(directory_with(&[]).path(), command, &Context::new()).await.unwrap()
}

async fn sandboxed(policy: SandboxPolicy, script: &str) -> CommandOutput {
    launch(&Bubblewrap::new(policy).unwrap(), Command::shell(script)).await
}

/// Whether some process still has the lock that a script took on the file `lock`.
fn is_locked(dir: &Path) -> bool {
    std::fs::File::open(dir.join("lock")).unwrap().try_lock().is_err()
}

async fn behaves_as_a_launcher(launcher: &dyn Launcher) {
    let (dir, context) = (directory_with(&[("sub/a", "A")]), Context::new());
    let run = |command| launcher.launch(dir.path(), command, &context);

    let script = Command::shell("cat a -; echo $NAME$CARGO_MANIFEST_DIR >&2; exit 3");
    let output = run(script.cwd("sub").env("NAME", "x y").stdin("in")).await.unwrap();
    assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"Ain"[..], &b"x y\n"[..]));
    assert_eq!((output.exit_code, output.stdout_truncated), (Some(3), false));
    assert_eq!(run(Command::new(["no-such-program"])).await.unwrap().exit_code, Some(127));
    assert!(run(Command::new(["true"]).stdin(vec![0; 1 << 20])).await.unwrap().success());

    let mut copy = Command::new(["cat"]).stdin(vec![b'x'; 1 << 20]);
    copy.max_output_bytes = Some(3);
    let output = run(copy).await.unwrap();
    assert!(output.success() && output.stdout == "xxx" && output.stdout_truncated, "{output:?}");

    std::os::unix::fs::symlink("..", dir.path().join("out")).unwrap();
    for (command, kind) in [
        (Command::new([""]), ErrorKind::InvalidInput),
        (Command::new(["true"]).env("A=B", ""), ErrorKind::InvalidInput),
        (Command::new(["true"]).cwd("missing"), ErrorKind::NotFound),
        (Command::new(["true"]).cwd("out"), ErrorKind::PermissionDenied),
    ] {
        assert_eq!(run(command).await.unwrap_err().kind(), kind);
    }

    assert!(run(Command::shell("exec 9>lock; flock 9; sleep 600 &")).await.unwrap().success());
    assert!(!is_locked(dir.path()));

    let tree = "exec 9>lock; flock 9; (sleep 600 &); setsid sleep 600 & echo so far; >ready; wait";
    let cancel = async {
        while !dir.path().join("ready").exists() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        assert!(is_locked(dir.path()));
        context.cancellation().cancel();
    };
    let output = tokio::join!(run(Command::shell(tree)), cancel).0.unwrap();
    assert!(output.aborted && !output.timed_out && output.stdout == "so far\n", "{output:?}");
    assert!(!is_locked(dir.path()));

    let slow = Command::shell(tree).timeout(Duration::from_millis(300));
    let output = launcher.launch(dir.path(), slow, &Context::new()).await.unwrap();
    assert!(output.timed_out && output.exit_code.is_none(), "{output:?}");
    assert!(!is_locked(dir.path()));
}

#[tokio::test]
async fn the_host_behaves_as_a_launcher() {
    behaves_as_a_launcher(&Host::new()).await;
}

#[tokio::test]
#[ignore = "needs bubblewrap, which CI installs"]
async fn bubblewrap_behaves_as_a_launcher() {
    behaves_as_a_launcher(&Bubblewrap::new(SandboxPolicy::new()).unwrap()).await;
}

#[tokio::test]
#[ignore = "needs Landlock, which CI's kernel has"]
async fn landlock_behaves_as_a_launcher_and_its_provider_conforms() {
    behaves_as_a_launcher(&Landlock::new(SandboxPolicy::new()).unwrap()).await;
    check_sandbox_provider(&LandlockProvider::new(Store::memory())).await.unwrap();
}

#[tokio::test]
#[ignore = "needs bubblewrap and Landlock, which CI has"]
async fn a_check_says_whether_a_sandbox_works_under_a_policy() {
    for kind in [SandboxKind::Bubblewrap, SandboxKind::Landlock] {
        kind.check(SandboxPolicy::new()).await.unwrap();
        let error = kind.check(SandboxPolicy::new().memory_mb(1)).await.unwrap_err();
        assert!(error.hint().unwrap().contains("room for a shell"), "{error}");
    }
    let error = SandboxKind::Landlock.check(SandboxPolicy::new().tmp_mb(9)).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("tmp_mb"));
}

#[tokio::test]
async fn local_exec_works_in_its_directory() {
    let dir = directory_with(&[("a", "A")]);
    LocalExec::new(dir.path()).run(Command::new(["mv", "a", "b"]), &Context::new()).await.unwrap();
    assert_eq!(std::fs::read(dir.path().join("b")).unwrap(), b"A");
}

#[test]
fn a_policy_that_cannot_be_enforced_is_refused() {
    for (key, value, kind) in [
        ("network_allowlist", json!(["localhost"]), ErrorKind::Unsupported),
        ("network_denylist", json!(["localhost"]), ErrorKind::Unsupported),
        ("cpus", json!(0.5), ErrorKind::Unsupported),
        ("disk_gb", json!(1), ErrorKind::Unsupported),
        ("memory_mb", json!(0), ErrorKind::InvalidInput),
        ("readable_paths", json!(["relative"]), ErrorKind::InvalidInput),
    ] {
        let policy = serde_json::from_value(json!({ key: value })).unwrap();
        let error = Bubblewrap::new(policy).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(key), "{error}");
    }
    assert!(serde_json::from_value::<SandboxPolicy>(json!({ "netwrk": true })).is_err());
}

#[tokio::test]
#[ignore = "needs bubblewrap, which CI installs"]
async fn the_sandbox_shows_only_what_it_is_given() {
    let (hidden, shown) = (directory_with(&[]), directory_with(&[("a", "A")]));
    let policy = SandboxPolicy::new().readable_path(shown.path());
    let policy = policy.env("HIDDEN", hidden.path().to_str().unwrap());
    let policy = policy.env("SHOWN", shown.path().to_str().unwrap());
    let script = r#"pwd; id -u; ls /home; ls -A ~; cat $SHOWN/a; echo
        grep -E 'CapEff|NoNewPrivs' /proc/self/status
        for p in $HIDDEN /root /var /run /etc/shadow; do test -e $p && echo sees $p; done
        for p in / /usr /etc /dev /proc/sys/kernel/hostname $SHOWN . /tmp ~; do
            test -w $p && echo writes $p
        done"#;
    let output = sandboxed(policy, script).await;
    let expected = "/workspace\n1000\nsandbox\nA\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n\
                    writes .\nwrites /tmp\nwrites /home/sandbox\n";
    assert_eq!(output.stdout, expected, "{output:?}");

    let store = Store::open(hidden.path().join("store")).await.unwrap();
    let sandbox = Bubblewrap::new(SandboxPolicy::new().readable_path(hidden.path())).unwrap();
    let shell = Shell::new(store.workspace("a").unwrap(), Arc::new(sandbox));
    let error = shell.run(Command::new(["true"]), &Context::new()).await.unwrap_err();
    assert!(error.to_string().contains("cannot hide the store"), "{error}");
}

#[tokio::test]
#[ignore = "needs bubblewrap, which CI installs"]
async fn the_network_is_closed_until_it_is_opened() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    assert!(!sandboxed(SandboxPolicy::new(), &script).await.success());
    assert!(sandboxed(SandboxPolicy::new().network(true), &script).await.success());
}

#[tokio::test]
#[ignore = "needs bubblewrap, which CI installs"]
async fn the_policys_time_output_and_memory_limits_hold() {
    let brief = Bubblewrap::new(SandboxPolicy::new().timeout(Duration::from_millis(1))).unwrap();
    let slow = Command::new(["sleep", "20"]).timeout(Duration::from_secs(60));
    assert!(launch(&brief, slow).await.timed_out);

    let output = sandboxed(SandboxPolicy::new().max_output_bytes(2), "echo a; echo bcd >&2").await;
    assert!(output.stdout == "a\n" && !output.stdout_truncated, "{output:?}");
    assert!(output.stderr == "bc" && output.stderr_truncated, "{output:?}");

    for script in ["dd if=/dev/zero of=/dev/null bs=40M count=1", "fallocate -l 40M /tmp/a"] {
        assert!(sandboxed(SandboxPolicy::new().memory_mb(128), script).await.success());
        assert!(!sandboxed(SandboxPolicy::new().memory_mb(32), script).await.success());
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap, which CI installs"]
async fn the_process_limit_holds_or_is_refused() {
    let policy = SandboxPolicy::new().max_processes(4);
    if rustix::process::getuid().is_root() {
        assert_eq!(Bubblewrap::new(policy).unwrap_err().kind(), ErrorKind::Unsupported);
        let mut again = std::process::Command::new("/proc/self/exe");
        again.args(["--ignored", "the_process_limit_holds"]).uid(65534).gid(65534);
        let output = again.current_dir("/").env_remove("TMPDIR").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
        return;
    }
    // Unlike bash, timeout does not retry a fork. Each is one more process, and `true` the last.
    for (count, fits) in [(3, true), (4, false)] {
        let script = format!("exec {}true", "timeout 600 ".repeat(count));
        assert_eq!(sandboxed(policy.clone(), &script).await.success(), fits);
    }
}

#[tokio::test]
async fn the_fake_provider_conforms_and_replies_as_told() {
    check_sandbox_provider(&FakeSandboxProvider::new()).await.unwrap();
    let failing = FakeSandboxProvider::new().replying(|_| CommandOutput::default());
    let error = check_sandbox_provider(&failing).await.unwrap_err();
    assert_eq!(error.to_string(), "provider fake: `true` must exit with 0");
}

#[tokio::test]
async fn a_provider_that_keeps_destroyed_files_does_not_conform() {
    struct Hoarder(FakeSandboxProvider);
    #[async_trait]
    impl SandboxProvider for Hoarder {
        fn name(&self) -> &str {
            "hoarder"
        }
        async fn acquire(&self, id: &str, p: &SandboxPolicy, c: &Context) -> Result<SandboxHandle> {
            self.0.acquire(id, p, c).await
        }
        async fn release(&self, _: &str) -> Result<()> {
            Ok(())
        }
        async fn destroy(&self, _: &str) -> Result<()> {
            Ok(())
        }
    }
    let error = check_sandbox_provider(&Hoarder(FakeSandboxProvider::new())).await.unwrap_err();
    assert_eq!(error.to_string(), "provider hoarder: destroy must delete the files");
}

#[tokio::test]
#[ignore = "needs bubblewrap, which CI installs"]
async fn the_real_provider_conforms_and_reattaches_after_a_restart() {
    let (dir, context) = (directory_with(&[]), Context::new());
    for (thread, expected) in [("1", "x\n"), ("2", "x\n"), ("1", "x\nx\n")] {
        let store = Store::open(dir.path()).await.unwrap();
        let config = SandboxConfig::new(Arc::new(BubblewrapProvider::new(store.clone())));
        let sandbox = config.acquire(thread, &context).await.unwrap();
        sandbox.exec.run(Command::shell("echo x >> a"), &context).await.unwrap();
        assert_eq!(sandbox.filesystem.read("/a", 9, &context).await.unwrap(), expected);
        drop((config, sandbox));
        store.close().await;
    }
    let store = Store::open(dir.path()).await.unwrap();
    check_sandbox_provider(&BubblewrapProvider::new(store.clone())).await.unwrap();
    assert_eq!(store.namespaces().await.unwrap(), ["thread:1", "thread:2"]);
}

#[tokio::test]
#[ignore = "needs bubblewrap, which CI installs"]
async fn a_command_can_start_in_the_directory_that_pwd_printed() {
    let sandbox = Bubblewrap::new(SandboxPolicy::new()).unwrap();
    for (file, printed) in
        [("d/a", "/workspace/d\n"), ("workspace/d/a", "/workspace/workspace/d\n")]
    {
        let (dir, command) =
            (directory_with(&[(file, "")]), Command::new(["pwd"]).cwd("/workspace/d"));
        let output = sandbox.launch(dir.path(), command, &Context::new()).await.unwrap();
        assert_eq!(output.stdout, printed);
    }
}
