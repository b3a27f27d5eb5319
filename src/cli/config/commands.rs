//! How commands run: the file's `[commands]` table, and the flags that add to it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use crate::backend::{Host, SandboxKind, SandboxPolicy};
use crate::server::http::SandboxLimits;
use crate::tools::Commands;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::cli) struct CommandsTable {
    allow: Vec<String>,
    deny: Vec<String>,
    pub unversioned: Vec<String>,
    pub no_sandbox: bool,
    sandbox_kind: Option<SandboxKind>,
    sandbox: Option<SandboxPolicy>,
}

#[derive(Clone, Default, PartialEq, clap::Args)]
pub(in crate::cli) struct SandboxOptions {
    /// Let commands use the network
    #[arg(long)]
    pub network: bool,
    /// Let commands read this path of the host, such as a toolchain; repeatable
    #[arg(long, value_name = "PATH", value_parser = absolute)]
    readable: Vec<PathBuf>,
    /// Set a variable for commands; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    pub env: Vec<(String, String)>,
    /// Let commands in a tracked folder change its git repository, which cannot be undone
    #[arg(long)]
    writable_git: bool,
    /// Which sandbox commands run in [default: bubblewrap]
    #[arg(long, value_name = "KIND")]
    sandbox: Option<SandboxKind>,
}

fn absolute(text: &str) -> std::io::Result<PathBuf> {
    let path = std::path::absolute(text)?;
    // The sandbox could not follow a `..` through a directory that it hides.
    if path.iter().any(|name| name == "..") { path.canonicalize() } else { Ok(path) }
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as in CI=1")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl CommandsTable {
    pub(super) fn add(&mut self, options: &SandboxOptions) {
        self.sandbox_kind = options.sandbox.or(self.sandbox_kind);
        let policy = self.sandbox.get_or_insert_default();
        policy.network |= options.network;
        policy.writable_git |= options.writable_git;
        policy.readable_paths.extend_from_slice(&options.readable);
        policy.env.extend(options.env.iter().cloned());
    }

    /// These settings within a request's `limits`, which can only narrow them.
    pub(super) fn within(mut self, limits: SandboxLimits) -> Result<Self> {
        if self.no_sandbox {
            if limits.network == Some(false) || limits.memory_mb.is_some() {
                let message = "the server runs commands in no sandbox, so it cannot limit them";
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            return Ok(self);
        }
        let policy = self.sandbox.get_or_insert_default();
        if limits.network == Some(true) && !policy.network {
            let message = "the server keeps commands off the network; start it with --network";
            return Err(Error::new(ErrorKind::PermissionDenied, message));
        }
        policy.network = limits.network.unwrap_or(policy.network);
        policy.memory_mb = policy.memory_mb.into_iter().chain(limits.memory_mb).min();
        Ok(self)
    }

    pub(super) fn build(&self) -> Result<Commands> {
        let commands = match (self.no_sandbox, self.sandbox_kind, &self.sandbox) {
            (false, None, None) => Commands::new(),
            (false, kind, policy) => Commands::new()
                .launcher(kind.unwrap_or_default().launcher(policy.clone().unwrap_or_default())?),
            (true, None, None) => Commands::new().launcher(Arc::new(Host::new())),
            (true, ..) => {
                return Err(Error::invalid(
                    "[commands.sandbox] cannot be enforced with `no_sandbox`",
                )
                .with_hint("leave out either that, or the sandbox's settings and flags"));
            }
        };
        let commands = self.allow.iter().fold(commands, Commands::allow);
        let commands = self.deny.iter().fold(commands, Commands::deny);
        Ok(self.unversioned.iter().fold(commands, Commands::unversioned))
    }
}
