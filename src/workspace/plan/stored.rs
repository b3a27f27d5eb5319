//! The files of the reserved namespace `settings`, and the plan that they give a namespace.
//!
//! Each file is named by the hash of its scope, so a namespace's are found without a listing, and
//! the mark of an erased scope does not hold its name.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::settings::{Key, Settings};
use crate::content::Files;
use crate::model::{Error, ErrorKind, Hash, Result, Scope, quoted};

pub(in crate::workspace) const NAMESPACE: &str = "settings";
pub(in crate::workspace) const SCOPES: &str = "/scopes";

pub(in crate::workspace) fn settings_path(scope: &Scope) -> String {
    format!("{SCOPES}/{}", Hash::of(scope.as_str().as_bytes()))
}

pub(in crate::workspace) fn erasure_path(scope: &Scope) -> String {
    format!("/erased/{}", Hash::of(scope.as_str().as_bytes()))
}

/// One of Cairn's own files; `None` if there is none at `path`.
pub(crate) fn read_own_json<T: DeserializeOwned>(files: &Files, path: &str) -> Result<Option<T>> {
    let Some(entry) = files.leaf(path)? else { return Ok(None) };
    parse_own_json(&files.content().read(&entry)?).map(Some)
}

pub(crate) fn parse_own_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|_| {
        let message = "a token, an approval or a setting comes from a newer Cairn";
        Error::new(ErrorKind::Unavailable, message).with_hint("upgrade this one")
    })
}

/// What is set for one scope.
#[derive(Serialize, Deserialize)]
pub(in crate::workspace) struct ScopeFile {
    pub scope: Scope,
    settings: BTreeMap<String, Value>,
}

impl ScopeFile {
    pub fn new(scope: Scope, settings: Settings) -> Self {
        Self { scope, settings: settings.0 }
    }

    pub fn read(files: &Files, path: &str) -> Result<Option<Self>> {
        read_own_json(files, path)
    }

    pub fn into_settings(self) -> Settings {
        Settings(self.settings)
    }
}

/// A limit on all the namespaces of a scope together.
#[derive(Debug, Clone)]
pub(in crate::workspace) struct ScopeQuota {
    pub scope: Scope,
    pub bytes: u64,
    pub counts_history: bool,
}

/// All that is set for one namespace.
#[derive(Debug, Default)]
pub(in crate::workspace) struct Plan {
    /// For each key, the value of the narrowest scope that sets it.
    pub settings: Settings,
    /// Widest first. All of them apply.
    pub totals: Vec<ScopeQuota>,
    /// The widest erased scope that covers it.
    pub erased: Option<Scope>,
}

impl Plan {
    /// `name` is a namespace or a scope.
    pub fn read(files: &Files, name: &str) -> Result<Self> {
        let mut plan = Self::default();
        for scope in Scope::all_covering(name) {
            if plan.erased.is_none() && files.leaf(&erasure_path(&scope))?.is_some() {
                plan.erased = Some(scope.clone());
            }
            let Some(file) = ScopeFile::read(files, &settings_path(&scope))? else { continue };
            let own = file.into_settings();
            let total = own.number(Key::TOTAL_BYTES, None);
            plan.settings.0.extend(own.0);
            let counts_history = plan.settings.flag(Key::COUNT_HISTORY);
            plan.totals.extend(total.map(|bytes| ScopeQuota { scope, bytes, counts_history }));
        }
        Ok(plan)
    }

    pub fn check_not_erased(&self) -> Result<()> {
        let Some(scope) = &self.erased else { return Ok(()) };
        let message = format!("{scope} was erased, and takes nothing new");
        let command = format!("cairn erase {} --reopen", quoted(scope.as_str()));
        Err(Error::new(ErrorKind::PermissionDenied, message)
            .with_hint(format!("to use the name again, run `{command}`")))
    }
}
