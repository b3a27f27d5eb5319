//! Allow and deny rules for paths, commands and tools, and those that a person has saved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::model::{Error, Result, limits, quoted};
use crate::storage::replace_file;
use crate::workspace::blocking;

/// What happens where no rule decides.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PermissionMode {
    /// Saved rules count too, and then the [`Approver`](super::Approver) is asked.
    #[default]
    Interactive,
    /// The call is refused.
    NonInteractive,
    /// Everything is allowed, whatever the rules say. Mounts, guardrails and approvals still hold.
    Bypass,
}

/// What a rule is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Permission {
    /// Reading or searching content at or under a path.
    ReadFile,
    /// Any change at or under a path.
    WriteFile,
    /// Listing names at or under a path.
    ListDir,
    /// Running a command that starts with some words.
    Bash,
    /// Calling the tool of exactly this name.
    Tool,
}

type Rules = BTreeMap<Permission, Vec<String>>;

/// A gate on what tools may read, change and run.
///
/// A deny rule refuses. Otherwise a path inside the context's workspace root passes, and one
/// outside it needs an allow rule or a person's consent. Clones share their saved rules.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Permissions {
    pub(super) mode: PermissionMode,
    /// Whether a command that no rule denies needs no rule that allows it.
    pub(super) runs_any_command: bool,
    allow: Rules,
    deny: Rules,
    saved: Arc<Mutex<SavedRules>>,
    file: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SavedRules {
    version: u32,
    allow: Rules,
    deny: Rules,
}

impl Permissions {
    /// A gate with no rules.
    pub fn new(mode: PermissionMode) -> Self {
        Self { mode, ..Self::default() }
    }

    /// A gate that stops only what its deny rules name.
    #[cfg(feature = "cli")]
    pub(in crate::tools) fn open() -> Self {
        Self { runs_any_command: true, ..Self::default() }
    }

    /// Allows what `pattern` covers. A relative path starts from the workspace root.
    pub fn allow(mut self, permission: Permission, pattern: impl Into<String>) -> Self {
        self.allow.entry(permission).or_default().push(pattern.into());
        self
    }

    /// Refuses what `pattern` covers, whatever allows it.
    pub fn deny(mut self, permission: Permission, pattern: impl Into<String>) -> Self {
        self.deny.entry(permission).or_default().push(pattern.into());
        self
    }

    /// Keeps the rules that a person saves in this file of the host, and reads those that it has.
    /// Without a file they last as long as the toolset.
    pub fn saved_in(self, file: impl Into<PathBuf>) -> Result<Self> {
        let file = file.into();
        Ok(Self { saved: Arc::new(Mutex::new(SavedRules::read(&file)?)), file: Some(file), ..self })
    }

    pub(in crate::tools) fn is_bypassed(&self) -> bool {
        self.mode == PermissionMode::Bypass
    }

    pub(in crate::tools) fn check(&self) -> Result<()> {
        let rules = self
            .allow
            .iter()
            .chain(&self.deny)
            .filter(|(permission, _)| **permission != Permission::Bash);
        rules.flat_map(|(_, rules)| rules).try_for_each(|rule| super::guardrail::refuse_glob(rule))
    }

    /// The rules in force, saved ones included: those that allow, and those that deny.
    pub(in crate::tools) fn rules(&self, permission: Permission) -> (Vec<String>, Vec<String>) {
        let (allow, deny) = (of(&self.allow, permission), of(&self.deny, permission));
        if self.mode != PermissionMode::Interactive {
            return (allow.to_vec(), deny.to_vec());
        }
        let saved = self.saved.lock();
        (
            [allow, of(&saved.allow, permission)].concat(),
            [deny, of(&saved.deny, permission)].concat(),
        )
    }

    pub(super) async fn save(&self, permission: Permission, pattern: String) -> Result<()> {
        /// Toolsets may share a file.
        static WRITING: Mutex<()> = Mutex::new(());
        let (shared, file) = (self.saved.clone(), self.file.clone());
        blocking(move || {
            let _writing = WRITING.lock();
            let mut saved = match &file {
                Some(file) => SavedRules::read(file)?,
                None => shared.lock().clone(),
            };
            let patterns = saved.allow.entry(permission).or_default();
            if !patterns.contains(&pattern) {
                patterns.push(pattern);
            }
            if let Some(file) = &file {
                saved.write(file)?;
            }
            *shared.lock() = saved;
            Ok(())
        })
        .await
    }
}

fn of(rules: &Rules, permission: Permission) -> &[String] {
    rules.get(&permission).map_or(&[], Vec::as_slice)
}

impl SavedRules {
    fn read(file: &Path) -> Result<Self> {
        let name = file.to_string_lossy();
        let failed = |error| Error::io(format_args!("read {}", quoted(&name)), &error);
        match fs::metadata(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { version: 1, ..Self::default() });
            }
            found => {
                limits::CONFIG.check(found.map_err(failed)?.len()).map_err(|e| e.in_file(&name))?
            }
        }
        let fault = match serde_json::from_slice::<Self>(&fs::read(file).map_err(failed)?) {
            Ok(saved) if saved.version == 1 => return Ok(saved),
            Ok(_) => "its version is not 1".to_owned(),
            Err(error) => error.to_string(),
        };
        Err(Error::invalid(format!("these are not saved permissions: {fault}")).in_file(&name))
    }

    fn write(&self, file: &Path) -> Result<()> {
        let replace = || {
            file.parent().into_iter().try_for_each(fs::create_dir_all)?;
            replace_file(file, 0o666, |out| {
                io::Write::write_all(out, &serde_json::to_vec_pretty(self)?)?;
                out.sync_all()
            })
        };
        replace().map_err(|error| {
            Error::io(format_args!("save {}", quoted(&file.to_string_lossy())), &error)
        })
    }
}
