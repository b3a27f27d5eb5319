//! Ends a process with all that it started.

use std::collections::HashSet;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::system::live_processes;

/// A process that is stuck in the kernel, or is another user's, is not waited for any longer.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

/// Kills `leader`, an unreaped child that leads a session, once all that it started is dead.
///
/// The first process of a sandbox is one of those, and dies only after all the others in it.
pub(super) fn end(leader: Pid) {
    // Signals fail only for a process that has gone, or that is out of reach.
    let _ = kill_process_group(leader, Signal::STOP);
    let started = Instant::now();
    loop {
        let descendants = descendants(leader.as_raw_pid());
        if descendants.is_empty() || started.elapsed() > KILL_TIMEOUT {
            break;
        }
        // All stop before any dies, or a shell would see its child end and run its next statement.
        for signal in [Signal::STOP, Signal::KILL] {
            for pid in descendants.iter().copied().filter_map(Pid::from_raw) {
                let _ = kill_process(pid, signal);
            }
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    let _ = kill_process_group(leader, Signal::KILL);
}

/// A process that kills a process group if this one dies, even by `kill -9`. Dropping it ends it.
pub(super) struct Watchdog(Child);

impl Watchdog {
    pub fn start(leader: Pid) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        // Nothing is written to its input, so the read returns when the kernel closes our end.
        shell.args(["-c", r#"read _; kill -s KILL -- "-$0""#, &leader.as_raw_pid().to_string()]);
        shell.env_clear().current_dir("/").process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The live processes in `leader`'s session, and their descendants. If the system lists none, only
/// the process group is ended.
fn descendants(leader: i32) -> HashSet<i32> {
    let live = live_processes();
    let mut found = HashSet::from([leader]);
    loop {
        let before = found.len();
        for process in &live {
            if process.session == leader || found.contains(&process.parent) {
                found.insert(process.id);
            }
        }
        if found.len() == before {
            found.remove(&leader);
            return found;
        }
    }
}
