//! What every [`SandboxProvider`] must do.

use bytes::Bytes;

use crate::WriteOptions;
use crate::backend::{Command, Context, SandboxHandle, SandboxPolicy, SandboxProvider};
use crate::model::{Error, ErrorKind, Result};

const THREADS: [&str; 2] = ["cairn-conformance-a", "cairn-conformance-b"];
const FILE: &str = "conformance.txt";

/// Checks that `provider` reattaches, keeps threads apart, keeps files on release, deletes them on
/// destroy, and runs a command. The error names the first rule that it breaks.
///
/// It uses, and destroys, the threads `cairn-conformance-a` and `cairn-conformance-b`.
pub async fn check_sandbox_provider(provider: &dyn SandboxProvider) -> Result<()> {
    let mut outcome = check(provider).await;
    for thread in THREADS {
        outcome = outcome.and(provider.destroy(thread).await);
    }
    outcome.map_err(|error| error.prefixed(&format!("provider {}: ", provider.name())))
}

async fn check(provider: &dyn SandboxProvider) -> Result<()> {
    let [a, b] = THREADS;
    provider.preflight().await?;
    let first = Sandbox::of(provider, a).await?;
    require(first.handle.thread_id == a, "a handle must name its thread")?;
    first.write(a).await?;
    require(holds(provider, a, Some(a)).await?, "a second acquire must see the first one's file")?;

    require(holds(provider, b, None).await?, "a thread must not see another's file")?;
    Sandbox::of(provider, b).await?.write(b).await?;
    require(holds(provider, a, Some(a)).await?, "a thread must not change another's file")?;

    let output = first.handle.exec.run(Command::new(["true"]), &first.context).await?;
    require(output.exit_code == Some(0), "`true` must exit with 0")?;

    provider.release(a).await?;
    require(holds(provider, a, Some(a)).await?, "release must keep the files")?;

    provider.destroy(a).await?;
    require(holds(provider, a, None).await?, "destroy must delete the files")?;
    require(holds(provider, b, Some(b)).await?, "destroy must keep other threads' files")?;
    let Sandbox { handle, context } = Sandbox::of(provider, a).await?;
    let listed = handle.filesystem.list_dir(&handle.workspace_root, &context).await;
    require(listed.is_ok(), "a sandbox acquired after destroy must have a root to list")
}

fn require(is_kept: bool, rule: &str) -> Result<()> {
    if is_kept { Ok(()) } else { Err(Error::new(ErrorKind::Unsupported, rule)) }
}

/// Whether a fresh handle for `thread` finds `content` in the file.
async fn holds(
    provider: &dyn SandboxProvider,
    thread: &str,
    content: Option<&str>,
) -> Result<bool> {
    let Sandbox { handle, context } = Sandbox::of(provider, thread).await?;
    match handle.filesystem.read(&context.resolve(FILE)?, 1024, &context).await {
        Ok(bytes) => Ok(content.is_some_and(|content| bytes == content)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(content.is_none()),
        Err(error) => Err(error),
    }
}

struct Sandbox {
    handle: SandboxHandle,
    context: Context,
}

impl Sandbox {
    async fn of(provider: &dyn SandboxProvider, thread: &str) -> Result<Self> {
        let handle = provider.acquire(thread, &SandboxPolicy::new(), &Context::new()).await?;
        Ok(Self { context: Context::new().with_workspace_root(&handle.workspace_root), handle })
    }

    async fn write(&self, content: &'static str) -> Result<()> {
        let (path, options) = (self.context.resolve(FILE)?, WriteOptions::default());
        let files = &self.handle.filesystem;
        files.write(&path, Bytes::from(content), options, &self.context).await.map(drop)
    }
}
