//! Each namespace's tools. They are kept between requests, since they remember what was read.

use std::sync::Arc;

use quick_cache::sync::Cache;
use schemars::JsonSchema;
use serde::Deserialize;

use super::policy::{Policy, SandboxLimits};
use crate::model::Hash;
use crate::tools::{Commands, Toolkit};
use crate::workspace::blocking;
use crate::{Result, Workspace};

const CACHE_SIZE: usize = 2048;

/// Makes the tools for a workspace; the `bool` asks for read-only ones.
pub(crate) type ToolkitMaker =
    Arc<dyn Fn(&Workspace, &ToolChoice, bool) -> Result<Toolkit> + Send + Sync>;

/// Makes the server's commands within further limits; `None` if it runs none.
pub(crate) type CommandsMaker =
    Arc<dyn Fn(SandboxLimits) -> Result<Option<Commands>> + Send + Sync>;

/// Other tools than the server's own. An agent's token may not choose.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolChoice {
    /// Whose names and shapes to use: `crux`, `code`, `filesystem`, `voltagent`, `astro` or `dawn`.
    pub profile: Option<String>,
    /// Goes into every name.
    pub prefix: Option<String>,
    /// The opt-in tools, separated by commas.
    pub enable: Option<String>,
}

pub(super) struct Toolkits {
    make: ToolkitMaker,
    make_commands: CommandsMaker,
    /// By namespace, choice, whether they are read-only, and the hash of a request's policy.
    cache: Cache<(String, ToolChoice, bool, Option<Hash>), Toolkit>,
}

impl Toolkits {
    pub fn new(make: ToolkitMaker, make_commands: CommandsMaker) -> Self {
        Self { make, make_commands, cache: Cache::new(CACHE_SIZE) }
    }

    /// The tools under the server's rules alone.
    pub async fn get(
        &self,
        files: Workspace,
        choice: ToolChoice,
        read_only: bool,
    ) -> Result<Toolkit> {
        let key = (files.namespace().to_owned(), choice.clone(), read_only, None);
        let make = self.make.clone();
        let made = async { blocking(move || make(&files, &choice, read_only)).await };
        self.cache.get_or_insert_async(&key, made).await
    }

    /// The tools under `policy` too, which was read from a text with the hash `id`.
    pub async fn tightened(
        &self,
        files: Workspace,
        choice: ToolChoice,
        read_only: bool,
        (id, policy): &(Hash, Policy),
    ) -> Result<Toolkit> {
        let key = (files.namespace().to_owned(), choice.clone(), read_only, Some(*id));
        let made = async {
            let loose = self.get(files.clone(), choice, read_only).await?;
            let (policy, make_commands) = (policy.clone(), self.make_commands.clone());
            blocking(move || {
                let has_limits = policy.sandbox != SandboxLimits::default();
                let commands = if has_limits { make_commands(policy.sandbox)? } else { None };
                loose.tightened(&policy.into_rules(&files, commands)?)
            })
            .await
        };
        self.cache.get_or_insert_async(&key, made).await
    }
}
