//! The usual sandbox: Linux namespaces, set up by `bwrap`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{io, process};

use super::limits::Limits;
use super::loopback::Loopback;
use super::policy::{SandboxPolicy, unsupported};
use super::repository::Repository;
use super::{blocked, explain, kernel, system};
use crate::backend::exec::{
    Containment, DEFAULT_MAX_OUTPUT_BYTES, Launch, START_SIGNAL_FD, SYSTEM_PATH, Site, last_words,
    run,
};
use crate::backend::{CancellationToken, Command, CommandOutput, Context, Launcher, async_trait};
use crate::model::{Error, Result};

const WORKSPACE: &str = "/workspace";
const HOME: &str = "/home/sandbox";
const GIT_SETTINGS_FILE: &str = "/etc/gitconfig";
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
/// A command sees the system's programs, read-only, an empty `/tmp`, and a home directory that a
/// [`Shell`](crate::backend::Shell) keeps between commands. A tracked folder is at its real path.
/// A command that a signal ends exits with 128 plus its number. It needs Linux and bubblewrap 0.8 or
/// later.
#[derive(Debug, Clone)]
pub struct Bubblewrap {
    program: PathBuf,
    policy: SandboxPolicy,
}

impl Bubblewrap {
    /// A sandbox under `policy`; [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if
    /// bubblewrap is missing or the policy cannot be enforced. It blocks while it tries out a memory
    /// or process limit.
    pub fn new(policy: SandboxPolicy) -> Result<Self> {
        policy.check("bubblewrap", &[])?;
        let mut programs = system::host_path().into_iter().map(|dir| dir.join("bwrap"));
        let program = programs.find(|file| file.is_file()).ok_or_else(|| {
            unsupported("the sandbox needs Linux and bubblewrap, and `bwrap` is not on the PATH")
                .with_hint(kernel::cure(
                    "install it with `apt install bubblewrap` or `dnf install bubblewrap`",
                ))
        })?;
        let has_limits =
            policy.memory_mb.or(policy.heap_mb).is_some() || policy.max_processes.is_some();
        let sandbox = Self { program, policy };
        if has_limits {
            sandbox.preflight()?;
        }
        Ok(sandbox)
    }

    /// Fails unless a command can start here, and the kernel applies the process limit.
    pub(super) fn preflight(&self) -> Result<()> {
        let command = Command::new(["true"]);
        let output = self.try_out(&command)?;
        if !output.success() {
            return Err(blocked::diagnose(&self.program, &last_words(&command, &output)));
        }
        if self.policy.max_processes.is_some() {
            let single = Self { policy: self.policy.clone().max_processes(1), ..self.clone() };
            if single.try_out(&Command::new(["/bin/sh", "-c", "true & wait $!"]))?.success() {
                return Err(unsupported(
                    "the sandbox cannot enforce max_processes: the kernel does not apply it to \
                     root; run as another user, or leave it out",
                ));
            }
        }
        Ok(())
    }

    fn try_out(&self, command: &Command) -> Result<CommandOutput> {
        let launch = self.prepare(command, None).map_err(not_prepared)?;
        let timeout = Some(Duration::from_secs(30));
        Launch { timeout, ..launch }.run(command, &CancellationToken::new())
    }

    /// `files` is the workspace's directory, and the place in it to start.
    fn prepare(&self, command: &Command, files: Option<(&Path, &Path)>) -> io::Result<Launch> {
        let (policy, site) = (&self.policy, &command.site);
        let limits = Limits::of(policy, site.default_limits);
        let mut launch = Launch::new(&self.program);
        launch.process.env("PATH", SYSTEM_PATH).current_dir("/").args(ISOLATION.split_whitespace());
        self.connect(&mut launch, site)?;
        show_system(&mut launch)?;
        if !policy.all_system_calls
            && let Some(filter) = kernel::filter_for_bubblewrap()?
        {
            launch.process.args(["--seccomp", &launch.descriptors.pass_text(filter)?.to_string()]);
        }
        let bwrap = &mut launch.process;
        self.mount(bwrap, site, limits);
        if let Some((root, start)) = files {
            self.mount_files(bwrap, site, root, start);
        }
        // Under root the kernel's settings in /proc belong to the sandbox's user.
        bwrap.args(["/proc", "/dev", "/"].into_iter().flat_map(|path| ["--remount-ro", path]));
        bwrap.arg("--");
        // Set inside the user namespace, the process limit counts this sandbox alone.
        let limits =
            [("as", limits.address_space), ("data", limits.heap), ("nproc", limits.processes)];
        let limits: Vec<_> = limits
            .iter()
            .filter_map(|(name, most)| Some(format!("--{name}={}", (*most)?)))
            .collect();
        if !limits.is_empty() {
            bwrap.arg("prlimit").args(limits).arg("--");
        }
        // Variables such as LD_PRELOAD must take effect only inside the sandbox and its limits.
        bwrap.args(["/usr/bin/env", "LANG=C.UTF-8", "USER=sandbox", &format!("HOME={HOME}")]);
        bwrap.arg(OsString::from_iter(["PATH=".into(), system::search_path(policy)]));
        bwrap.args(policy.env.iter().chain(&command.env).map(|(k, v)| format!("{k}={v}")));
        bwrap.args(["/bin/sh", "-c", INIT, "sh"]).args(&command.words);

        let program = self.program.clone();
        let diagnose = Box::new(move |said: &str| blocked::diagnose(&program, said));
        launch.start = Some((launch.descriptors.expect_start_signal()?, diagnose));
        launch.timeout = self.time_limit();
        launch.max_output_bytes = policy.max_output_bytes.unwrap_or(DEFAULT_MAX_OUTPUT_BYTES);
        launch.containment = Containment::Kernel;
        Ok(launch)
    }

    /// Gives the command the host's network, that of the background processes beside it, or its own.
    fn connect(&self, launch: &mut Launch, site: &Site) -> io::Result<()> {
        if self.policy.network {
            launch.process.args(["--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"]);
        } else if let Some(loopback) = self.shared_loopback(site) {
            loopback.admit(&mut launch.process)?;
            launch.held = Some(Box::new(loopback));
        } else {
            launch.process.arg("--unshare-net");
        }
        Ok(())
    }

    /// Where none can be made, the sandbox will not start either, and its error names the cause.
    fn shared_loopback(&self, site: &Site) -> Option<Arc<Loopback>> {
        let home = site.home.as_ref().filter(|_| kernel::SHARES_NAMESPACES)?;
        match site.live {
            Some(_) => Loopback::find_or_create(home, &self.program).ok(),
            None => Loopback::find(home),
        }
    }

    fn mount(&self, bwrap: &mut process::Command, site: &Site, limits: Limits) {
        bwrap.args(["--proc", "/proc", "--dev", "/dev"]);
        for path in ["/tmp", "/dev/shm"].into_iter().chain(site.home.is_none().then_some(HOME)) {
            if let Some(bytes) = limits.tmp {
                bwrap.args(["--size", &bytes.to_string()]);
            }
            bwrap.args(["--tmpfs", path]);
        }
        if let Some(home) = &site.home {
            bwrap.arg("--bind").arg(home).arg(HOME);
        }
        for path in &self.policy.readable_paths {
            bwrap.arg("--ro-bind").arg(path).arg(path);
        }
    }

    fn mount_files(&self, bwrap: &mut process::Command, site: &Site, root: &Path, start: &Path) {
        // A real folder's virtual environment and build caches hold its real path.
        let place = if site.is_real_folder { root } else { Path::new(WORKSPACE) };
        bwrap.arg("--bind").arg(root).arg(place);
        let mut taken = self.policy.readable_paths.iter().map(|path| &**path).chain([place]);
        if !taken.any(|path| path.starts_with(WORKSPACE)) {
            bwrap.arg("--symlink").arg(place).arg(WORKSPACE);
        }
        let repository = Repository::of(root, site);
        for (path, is_writable) in
            repository.iter().flat_map(|it| it.paths(self.policy.writable_git))
        {
            bwrap.arg(if is_writable { "--bind" } else { "--ro-bind" }).args([&path, &path]);
        }
        // It becomes $PWD as it is spelled.
        bwrap.arg("--chdir").arg(place.join(start).components().collect::<PathBuf>());
    }
}

fn show_system(Launch { process: bwrap, descriptors, .. }: &mut Launch) -> io::Result<()> {
    for path in system::SYSTEM {
        match std::fs::read_link(path) {
            Ok(target) => bwrap.arg("--symlink").arg(target).arg(path),
            Err(_) => bwrap.args(["--ro-bind-try", path, path]),
        };
    }
    for path in system::settings() {
        bwrap.arg("--ro-bind").args([&path, &path]);
    }
    let user = format!("sandbox:x:1000:1000::{HOME}:/bin/sh\n");
    for (path, text) in [
        ("/etc/passwd", &*user),
        ("/etc/group", "sandbox:x:1000:\n"),
        (GIT_SETTINGS_FILE, system::GIT_SETTINGS),
    ] {
        bwrap.args(["--file", &descriptors.pass_text(text)?.to_string(), path]);
    }
    // A git that was built from source looks in another place.
    bwrap.env("GIT_CONFIG_SYSTEM", GIT_SETTINGS_FILE);
    Ok(())
}

fn not_prepared(cause: io::Error) -> Error {
    Error::io("prepare the sandbox", &cause)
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
        let mut output = run(directory, command.clone(), context, move |command, root, start| {
            system::check_store_is_hidden(&sandbox.policy, root, &command.site)?;
            sandbox.prepare(command, Some((root, start))).map_err(not_prepared)
        })
        .await?;
        explain::add_notes(&self.policy, directory, &command, &mut output);
        Ok(output)
    }

    fn time_limit(&self) -> Option<Duration> {
        self.policy.timeout_ms.map(Duration::from_millis)
    }

    fn has_network(&self) -> Option<bool> {
        Some(self.policy.network)
    }
}
