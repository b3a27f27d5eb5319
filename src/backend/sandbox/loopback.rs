//! A private network that a background process shares with the commands beside it.
//!
//! Each sandbox otherwise has a loopback of its own, where `curl localhost:3000` would never find
//! the server that another command started.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::kernel;

/// By the home directory of the commands that share one.
static IN_USE: Mutex<BTreeMap<PathBuf, Weak<Loopback>>> = Mutex::new(BTreeMap::new());

/// A network namespace and the user namespace that owns it. They last while these files are open.
pub(super) struct Loopback {
    user: File,
    network: File,
}

impl Loopback {
    /// The one that the commands with this `home` are using, if any.
    pub fn find(home: &Path) -> Option<Arc<Self>> {
        IN_USE.lock().get(home)?.upgrade()
    }

    pub fn find_or_create(home: &Path, bwrap: &Path) -> io::Result<Arc<Self>> {
        let mut in_use = IN_USE.lock();
        in_use.retain(|_, loopback| loopback.strong_count() > 0);
        if let Some(found) = in_use.get(home).and_then(Weak::upgrade) {
            return Ok(found);
        }
        let created = Arc::new(Self::create(bwrap)?);
        in_use.insert(home.to_owned(), Arc::downgrade(&created));
        Ok(created)
    }

    /// bubblewrap makes the namespaces, since it may be the only program that is allowed to.
    fn create(bwrap: &Path) -> io::Result<Self> {
        let mut maker = Command::new(bwrap);
        maker.args(["--unshare-user", "--unshare-net", "--ro-bind", "/", "/"]);
        maker.args(["/bin/sh", "-c", "echo $$; read _"]).env_clear().current_dir("/");
        let mut maker =
            maker.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut lines = maker.stdout.take().into_iter().flat_map(|out| BufReader::new(out).lines());
        let id = lines.next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()));
        let opened = id.and_then(|id| {
            let open = |kind| File::open(format!("/proc/{id}/ns/{kind}"));
            Ok(Self { user: open("user")?, network: open("net")? })
        });
        // This closes its input, which ends it.
        maker.wait()?;
        opened
    }

    /// Makes `process` start inside.
    pub fn admit(&self, process: &mut Command) -> io::Result<()> {
        kernel::enter_namespaces(process, [self.user.try_clone()?, self.network.try_clone()?]);
        Ok(())
    }
}
