//! A sandbox for machines that forbid namespaces: Landlock for files, and a filter for the rest.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use super::kernel::{self, Confinement};
use super::limits::Limits;
use super::policy::{SandboxPolicy, unsupported};
use super::repository::Repository;
use super::{explain, system};
use crate::backend::exec::{Containment, DEFAULT_MAX_OUTPUT_BYTES, Launch, run};
use crate::backend::{CancellationToken, Command, CommandOutput, Context, Launcher, async_trait};
use crate::model::{Error, Result, quoted};

/// What programs read to learn about themselves and the machine. Bubblewrap makes its own of these.
const ABOUT_THE_MACHINE: [&str; 5] =
    ["/etc/group", "/etc/passwd", "/proc", "/sys/devices/system/cpu", "/sys/fs/cgroup"];
const DEVICES: [&str; 5] = ["/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];

/// Starts commands where [`Bubblewrap`](super::Bubblewrap) is blocked, as in most containers.
///
/// A command can read and write the same files, at their real paths, and has no network unless the
/// policy opens it. **It hides less**: a command can see other processes, learn which paths exist,
/// and change the permissions and times of the user's files. It needs Linux 6.2 or later.
#[derive(Debug, Clone)]
pub struct Landlock {
    policy: SandboxPolicy,
}

impl Landlock {
    /// A sandbox under `policy`; [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if the
    /// kernel has no Landlock or the policy cannot be enforced.
    pub fn new(policy: SandboxPolicy) -> Result<Self> {
        let beyond_it = [
            ("max_processes", policy.max_processes.is_some()),
            ("tmp_mb", policy.tmp_mb.is_some()),
            ("all_system_calls", policy.all_system_calls),
        ];
        policy.check("the Landlock sandbox", &beyond_it)?;
        kernel::check_landlock().map_err(|cause| {
            unsupported(format!("the Landlock sandbox cannot start: {cause}")).with_hint(
                kernel::cure(
                    "use Linux 6.2 or later with `landlock` in its `lsm=` list, or bubblewrap",
                ),
            )
        })?;
        Ok(Self { policy })
    }

    /// Fails unless a command can start here.
    pub(super) fn preflight(&self) -> Result<()> {
        let root = tempfile::tempdir().map_err(|e| Error::io("try out the sandbox", &e))?;
        let command = Command::new(["true"]).timeout(Duration::from_secs(30));
        let launch = self.prepare(&command, root.path(), Path::new("."))?;
        let output = launch.run(&command, &CancellationToken::new())?;
        if output.success() {
            return Ok(());
        }
        let said = quoted(String::from_utf8_lossy(&output.stderr).trim());
        Err(unsupported(format!("the Landlock sandbox cannot run `true`: {said}"))
            .with_hint("check that the limits leave room for a shell"))
    }

    fn prepare(&self, command: &Command, root: &Path, start: &Path) -> Result<Launch> {
        system::check_store_is_hidden(&self.policy, root, &command.site)?;
        let repository = Repository::of(root, &command.site);
        if repository.is_some() && !self.policy.writable_git {
            let message = "the Landlock sandbox cannot keep this folder's git repository read-only";
            return Err(unsupported(message).with_hint(
                "allow changes to it with --writable-git, or `writable_git` in [commands.sandbox]",
            ));
        }
        let writable = [root.to_owned()].into_iter().chain(repository.map(|it| it.common_dir));
        let launch = self.confined(command, &root.join(start), writable.collect());
        launch.map_err(|e| Error::io("prepare the sandbox", &e))
    }

    fn confined(
        &self,
        command: &Command,
        start: &Path,
        mut writable: Vec<PathBuf>,
    ) -> io::Result<Launch> {
        let (policy, scratch) =
            (&self.policy, tempfile::Builder::new().prefix("cairn-").tempdir()?);
        fs::set_permissions(scratch.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let [tmp, home, git_settings] =
            ["tmp", "home", "gitconfig"].map(|it| scratch.path().join(it));
        let home = command.site.home.clone().unwrap_or(home);
        [&tmp, &home].into_iter().try_for_each(fs::create_dir_all)?;
        fs::write(&git_settings, system::GIT_SETTINGS)?;

        let mut launch = Launch::through_shell(&command.words);
        let process = launch.process.current_dir(start);
        process.env("PATH", system::search_path(policy)).env("LANG", "C.UTF-8");
        process.envs([("HOME", &home), ("TMPDIR", &tmp), ("GIT_CONFIG_SYSTEM", &git_settings)]);
        process.envs(&policy.env).envs(&command.env);

        let resolver = policy.network.then_some("/etc/resolv.conf");
        let readable = ABOUT_THE_MACHINE.into_iter().chain(resolver).map(PathBuf::from);
        let readable = readable.chain(system::shown(policy)).chain(system::settings());
        let readable = readable.chain([git_settings]).collect();
        writable.extend(DEVICES.map(PathBuf::from).into_iter().chain([home, tmp]));
        let limits = Limits::of(policy, command.site.default_limits);
        kernel::confine(
            process,
            Confinement { readable, writable, network: policy.network, limits },
        )?;

        launch.timeout = self.time_limit();
        launch.max_output_bytes = policy.max_output_bytes.unwrap_or(DEFAULT_MAX_OUTPUT_BYTES);
        launch.containment = Containment::Watchdog;
        launch.held = Some(Box::new(scratch));
        Ok(launch)
    }
}

#[async_trait]
impl Launcher for Landlock {
    async fn launch(
        &self,
        directory: &Path,
        command: Command,
        context: &Context,
    ) -> Result<CommandOutput> {
        let sandbox = self.clone();
        let prepare =
            move |it: &Command, root: &Path, start: &Path| sandbox.prepare(it, root, start);
        let mut output = run(directory, command.clone(), context, prepare).await?;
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
