//! Each namespace's tools. They are kept between requests, since they remember what was read.

use std::sync::Arc;

use quick_cache::sync::Cache;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tools::Toolkit;
use crate::workspace::blocking;
use crate::{Result, Workspace};

const CACHE_SIZE: usize = 2048;

/// Makes the tools for a workspace; the `bool` asks for read-only ones.
pub(crate) type ToolkitMaker =
    Arc<dyn Fn(&Workspace, &ToolChoice, bool) -> Result<Toolkit> + Send + Sync>;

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
    cache: Cache<(String, ToolChoice, bool), Toolkit>,
}

impl Toolkits {
    pub fn new(make: ToolkitMaker) -> Self {
        Self { make, cache: Cache::new(CACHE_SIZE) }
    }

    pub async fn get(
        &self,
        files: Workspace,
        choice: ToolChoice,
        read_only: bool,
    ) -> Result<Toolkit> {
        let key = (files.namespace().to_owned(), choice.clone(), read_only);
        let make = self.make.clone();
        let made = async { blocking(move || make(&files, &choice, read_only)).await };
        self.cache.get_or_insert_async(&key, made).await
    }
}
