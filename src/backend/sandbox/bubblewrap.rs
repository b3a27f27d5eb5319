//! The sandbox: Linux namespaces, set up by `bwrap`.

use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use super::SandboxPolicy;
use super::system::{self, HOME, SYSTEM};
use crate::backend::exec::{
    DEFAULT_MAX_OUTPUT_BYTES, Descriptors, Launch, START_SIGNAL_FD, SYSTEM_PATH, check_env, run,
};
use crate::backend::{CancellationToken, Command, CommandOutput, Context, Launcher, async_trait};
use crate::model::{Error, ErrorKind, Result, quoted};

const WORKSPACE: &str = "/workspace";
const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-ipc --unshare-uts \
    --unshare-cgroup-try --disable-userns --uid 1000 --gid 1000 --hostname localhost \
    --cap-drop ALL --new-session --die-with-parent --as-pid-1";
/// The sandbox's first process. The kernel ends all the others before it reports this one's exit;
/// bubblewrap's own would report first. The command cannot be the first, which ignores signals.
///
/// `--die-with-parent` holds only from here on, so the start signal checks that Cairn is still there.
const INIT: &str = r#"printf . >&3 || exit 1; exec 3>&-; (exec "$@"); exit $?"#;
const _: () = assert!(START_SIGNAL_FD == 3);

/// Starts each command in a sandbox of its own, with the workspace's files at `/workspace`.
///
/// A command sees the system's programs, read-only, and an empty `/tmp` and home directory. One
/// that a signal ends exits with 128 plus its number. It needs Linux and bubblewrap 0.8 or later.
#[derive(Debug, Clone)]
pub struct Bubblewrap {
    program: PathBuf,
    policy: SandboxPolicy,
}

impl Bubblewrap {
    /// A sandbox under `policy`; [`ErrorKind::Unsupported`] if bubblewrap is missing or the policy
    /// cannot be enforced. It blocks while it tries out a memory or process limit.
    pub fn new(policy: SandboxPolicy) -> Result<Self> {
        check(&policy)?;
        let path = std::env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into());
        let mut programs = std::env::split_paths(&path).map(|dir| dir.join("bwrap"));
        let program =
            programs.find(|file| file.is_absolute() && file.is_file()).ok_or_else(|| {
                unsupported(
                    "the sandbox needs Linux and bubblewrap, and `bwrap` is not on the PATH; \
                 install it with `apt install bubblewrap` or `dnf install bubblewrap`",
                )
            })?;
        let sandbox = Self { program, policy };
        if sandbox.policy.memory_mb.is_some() || sandbox.policy.max_processes.is_some() {
            sandbox.preflight()?;
        }
        Ok(sandbox)
    }

    /// Fails unless a command can start here, and the kernel applies the process limit.
    pub(super) fn preflight(&self) -> Result<()> {
        let output = self.try_out("true")?;
        if !output.success() {
            return Err(cannot_start(&output));
        }
        if self.policy.max_processes.is_some() {
            let single = Self { policy: self.policy.clone().max_processes(1), ..self.clone() };
            if single.try_out("true & wait $!")?.success() {
                return Err(unsupported(
                    "the sandbox cannot enforce max_processes: the kernel does not apply it to \
                     root; run as another user, or leave it out",
                ));
            }
        }
        Ok(())
    }

    fn try_out(&self, script: &str) -> Result<CommandOutput> {
        let command = Command::new(["/bin/sh", "-c", script]);
        let timeout = Some(Duration::from_secs(30));
        Launch { timeout, ..self.prepare(&command, None)? }.run(&command, &CancellationToken::new())
    }

    /// `files` is the workspace's directory, and the place in it to start.
    fn prepare(&self, command: &Command, files: Option<(&Path, &Path)>) -> Result<Launch> {
        let failed = |e| Error::io("prepare the sandbox", &e);
        let mut descriptors = Descriptors::default();
        let policy = &self.policy;
        let memory = policy.memory_mb.map(|mb| mb.saturating_mul(1 << 20).min(1 << 62));
        let mut bwrap = process::Command::new(&self.program);
        bwrap.env_clear().env("PATH", SYSTEM_PATH).current_dir("/");
        bwrap.args(ISOLATION.split_whitespace());
        if policy.network {
            bwrap.args(["--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"]);
        } else {
            bwrap.arg("--unshare-net");
        }
        system::show(&mut bwrap, &mut descriptors).map_err(failed)?;
        self.mount(&mut bwrap, memory);
        if let Some((root, start)) = files {
            bwrap.arg("--bind").arg(root).arg(WORKSPACE);
            // It becomes $PWD as it is spelled.
            let start: PathBuf = Path::new(WORKSPACE).join(start).components().collect();
            bwrap.arg("--chdir").arg(start);
        }
        // Under root the kernel's settings in /proc belong to the sandbox's user.
        bwrap.args(["/proc", "/dev", "/"].into_iter().flat_map(|path| ["--remount-ro", path]));
        bwrap.arg("--");
        // Set inside the user namespace, the process limit counts this sandbox alone: INIT and more.
        let processes = policy.max_processes.map(|n| format!("--nproc={}", u64::from(n) + 1));
        let limits: Vec<_> =
            memory.map(|n| format!("--as={n}")).into_iter().chain(processes).collect();
        if !limits.is_empty() {
            bwrap.arg("prlimit").args(limits).arg("--");
        }
        // Variables such as LD_PRELOAD must take effect only inside the sandbox and its limits.
        bwrap.args(["/usr/bin/env", "LANG=C.UTF-8", "USER=sandbox", &format!("HOME={HOME}")]);
        bwrap.args(policy.env.iter().chain(&command.env).map(|(k, v)| format!("{k}={v}")));
        bwrap.args(["/bin/sh", "-c", INIT, "sh"]).args(&command.words);
        Ok(Launch {
            process: bwrap,
            timeout: self.time_limit(),
            max_output_bytes: policy.max_output_bytes.unwrap_or(DEFAULT_MAX_OUTPUT_BYTES),
            contained: true,
            start: Some((descriptors.expect_start_signal().map_err(failed)?, cannot_start)),
            descriptors,
        })
    }

    fn mount(&self, bwrap: &mut process::Command, memory: Option<u64>) {
        bwrap.args(["--proc", "/proc", "--dev", "/dev"]);
        for path in ["/tmp", "/dev/shm", HOME] {
            if let Some(bytes) = memory {
                bwrap.args(["--size", &bytes.to_string()]);
            }
            bwrap.args(["--tmpfs", path]);
        }
        for path in &self.policy.readable_paths {
            bwrap.arg("--ro-bind").arg(path).arg(path);
        }
    }

    /// Fails if commands could read the store, which holds every namespace's working directory.
    fn check_hidden(&self, root: &Path) -> Result<()> {
        let shown =
            SYSTEM.iter().map(Path::new).chain(self.policy.readable_paths.iter().map(|p| &**p));
        match shown.filter_map(|path| path.canonicalize().ok()).find(|at| root.starts_with(at)) {
            Some(path) => Err(unsupported(format!(
                "the sandbox cannot hide the store: it lies in {}, which commands may read",
                quoted(&path.to_string_lossy())
            ))),
            None => Ok(()),
        }
    }
}

fn check(policy: &SandboxPolicy) -> Result<()> {
    let unenforceable = [
        ("network_allowlist", !policy.network_allowlist.is_empty()),
        ("network_denylist", !policy.network_denylist.is_empty()),
        ("cpus", policy.cpus.is_some()),
        ("disk_gb", policy.disk_gb.is_some()),
    ];
    if let Some((key, _)) = unenforceable.iter().find(|(_, is_set)| *is_set) {
        return Err(unsupported(format!("bubblewrap cannot enforce {key}; leave it out")));
    }
    if [policy.timeout_ms, policy.memory_mb, policy.max_processes.map(u64::from)].contains(&Some(0))
    {
        return Err(Error::invalid("timeout_ms, memory_mb and max_processes must be at least 1"));
    }
    if let Some(path) =
        policy.readable_paths.iter().find(|path| path.is_relative() || !path.exists())
    {
        let path = quoted(&path.to_string_lossy());
        return Err(Error::invalid(format!(
            "readable_paths needs an absolute path that exists: {path}"
        )));
    }
    check_env(&policy.env)
}

fn cannot_start(output: &CommandOutput) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let said = if said.is_empty() { String::new() } else { format!(": {}", quoted(said.trim())) };
    unsupported(format!(
        "the sandbox did not start{said}; it needs bubblewrap 0.8 or later, user namespaces, and \
         for limits `prlimit` and room for a shell"
    ))
}

fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

#[async_trait]
impl Launcher for Bubblewrap {
    async fn launch(
        &self,
        directory: &Path,
        mut command: Command,
        context: &Context,
    ) -> Result<CommandOutput> {
        // What `pwd` printed may come back as the place to start.
        if let Some(inside) =
            command.cwd.as_ref().and_then(|cwd| Path::new(cwd).strip_prefix(WORKSPACE).ok())
            && !directory.join(&WORKSPACE[1..]).exists()
        {
            command.cwd = Some(format!("/{}", inside.display()));
        }
        let sandbox = self.clone();
        run(directory, command, context, move |command, root, start| {
            sandbox.check_hidden(root)?;
            sandbox.prepare(command, Some((root, start)))
        })
        .await
    }

    fn time_limit(&self) -> Option<Duration> {
        self.policy.timeout_ms.map(Duration::from_millis)
    }
}
