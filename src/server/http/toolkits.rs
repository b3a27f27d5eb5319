//! Each namespace's tools. They are kept between requests, since they remember what was read.

use std::sync::Arc;

use quick_cache::sync::Cache;
use schemars::JsonSchema;
use serde::Deserialize;

use super::call::Call;
use super::failure::{Answer, Failure};
use crate::tools::Toolkit;
use crate::workspace::blocking;
use crate::{Result, Workspace};

const CACHE_SIZE: usize = 2048;

/// Makes the tools for a workspace; the flag says that they must be read-only.
pub(crate) type ToolkitMaker =
    Arc<dyn Fn(&Workspace, &ToolChoice, bool) -> Result<Toolkit> + Send + Sync>;

/// Other tools than the server's own. An agent's token may not choose.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolChoice {
    /// Whose names and shapes to use: `crux`, `voltagent`, `astro` or `dawn`.
    pub profile: Option<String>,
    /// Goes into every name.
    pub prefix: Option<String>,
    /// The opt-in tools, separated by commas.
    pub enable: Option<String>,
}

pub(super) struct Toolkits(Cache<(String, ToolChoice, bool), Toolkit>);

impl Toolkits {
    pub fn new() -> Self {
        Self(Cache::new(CACHE_SIZE))
    }
}

impl Call {
    pub async fn toolkit(&self, choice: ToolChoice) -> Answer<Toolkit> {
        if self.grant.agent && choice != ToolChoice::default() {
            return Err(Failure::forbidden("an agent's token may not choose its tools"));
        }
        self.app.settings.tool_namespaces.iter().try_for_each(|other| self.reach(other))?;
        let key = (self.namespace().to_owned(), choice.clone(), self.grant.read_only);
        let (files, make) = (self.live()?, self.app.settings.toolkit.clone());
        let (read_only, approver) = (key.2, self.app.approvals.approver(self.namespace()));
        let made = async {
            blocking(move || Ok(make(&files, &choice, read_only)?.approver(approver))).await
        };
        Ok(self.app.toolkits.0.get_or_insert_async(&key, made).await?)
    }
}
