//! Values that are checked as the file is read, so that a mistake is reported with its line.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use super::source::Source;
use crate::model::{FilePath, Namespace};
use crate::tools::{Guardrail, Mount, OptIn, Permission, PermissionMode, Permissions, Profile};
use crate::{Result, Workspace};

/// A value that is made from what the file says, which may fail.
pub(in crate::cli) trait Setting: Sized {
    type Written: DeserializeOwned;

    fn from_written(written: Self::Written) -> Result<Self>;
}

#[derive(Default)]
pub(in crate::cli) struct Checked<T>(pub T);

impl<'de, T: Setting> Deserialize<'de> for Checked<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::from_written(T::Written::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

macro_rules! settings {
    ($($name:ty: $written:ty => $make:expr;)*) => {$(
        impl Setting for $name {
            type Written = $written;

            fn from_written(written: $written) -> Result<Self> {
                ($make)(written)
            }
        }
    )*};
}

struct ApprovalUnder(Guardrail);
struct FileNames(Guardrail);
struct MimeTypes(Guardrail);
struct ArtifactKinds(Guardrail);

settings! {
    Profile: String => |name: String| name.parse();
    OptIn: String => |name: String| name.parse();
    Namespace: String => |name: String| Namespace::parse(&name);
    FilePath: String => |path: String| FilePath::parse(&path);
    ApprovalUnder: String => |path: String| Guardrail::approval_under(&path).map(Self);
    FileNames: Vec<String> => |names| Guardrail::file_names(names).map(Self);
    MimeTypes: Vec<String> => |types| Guardrail::mime_types(types).map(Self);
    ArtifactKinds: Vec<String> => |kinds| Guardrail::artifact_kinds(kinds).map(Self);
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Guardrails {
    approval_under: Vec<Checked<ApprovalUnder>>,
    no_binary: bool,
    file_names: Option<Checked<FileNames>>,
    mime_types: Option<Checked<MimeTypes>>,
    artifact_kinds: Option<Checked<ArtifactKinds>>,
}

impl Guardrails {
    pub fn all(&self) -> impl Iterator<Item = Guardrail> {
        (self.approval_under.iter().map(|rule| &rule.0.0))
            .chain(self.file_names.iter().map(|rule| &rule.0.0))
            .chain(self.mime_types.iter().map(|rule| &rule.0.0))
            .chain(self.artifact_kinds.iter().map(|rule| &rule.0.0))
            .cloned()
            .chain(self.no_binary.then(Guardrail::no_binary))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MountEntry {
    path: Checked<FilePath>,
    access: Access,
    description: Option<String>,
    source: Option<Checked<Namespace>>,
    /// The namespaces for which a source with placeholders is meant.
    #[serde(rename = "for")]
    pattern: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Access {
    Read,
    ReadWrite,
}

impl MountEntry {
    /// The other namespace that can be changed through it, if that is the same for all.
    pub fn writable_source(&self) -> Option<&Checked<Namespace>> {
        let is_fixed = self.source().is_ok_and(|source| source.is_some_and(|it| !it.is_derived()));
        self.source.as_ref().filter(|_| is_fixed && matches!(self.access, Access::ReadWrite))
    }

    pub fn source(&self) -> Result<Option<Source>> {
        if self.source.is_none() && self.pattern.is_some() {
            return Err(crate::Error::invalid("`for` needs a `source` with a placeholder"));
        }
        let parse =
            |name: &Checked<Namespace>| Source::new(name.0.as_str(), self.pattern.as_deref());
        self.source.as_ref().map(parse).transpose()
    }

    /// The mount for the tools of `own`; `None` if it is meant for other namespaces.
    pub fn build(
        &self,
        own: &Workspace,
        open: impl Fn(&Checked<Namespace>) -> Workspace,
    ) -> Result<Option<Mount>> {
        let mut mount = match self.access {
            Access::Read => Mount::read(self.path.0.as_str())?,
            Access::ReadWrite => Mount::read_write(self.path.0.as_str())?,
        };
        if let Some(description) = &self.description {
            mount = mount.description(description);
        }
        let Some(source) = self.source()? else { return Ok(Some(mount)) };
        let name = match source.resolve(own.namespace()) {
            Some(name) => Checked(Namespace::parse(&name)?),
            None if self.pattern.is_some() => return Ok(None),
            None => return Err(source.not_for(own.namespace())),
        };
        let files = if source.is_derived() { open(&name).with_origin(own) } else { open(&name) };
        Ok(Some(mount.source(Arc::new(files))))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PermissionsTable {
    mode: PermissionMode,
    allow: BTreeMap<Permission, Vec<String>>,
    deny: BTreeMap<Permission, Vec<String>>,
    file: Option<PathBuf>,
}

impl PermissionsTable {
    pub fn names_tools(&self) -> bool {
        self.deny.contains_key(&Permission::Tool) || self.allow.contains_key(&Permission::Tool)
    }

    pub fn denies_reading(&self) -> bool {
        self.deny.get(&Permission::ReadFile).is_some_and(|paths| !paths.is_empty())
    }

    pub fn build(&self) -> crate::Result<Permissions> {
        let mut gate = Permissions::new(self.mode);
        for (about, patterns) in &self.allow {
            gate = patterns.iter().fold(gate, |gate, pattern| gate.allow(*about, pattern));
        }
        for (about, patterns) in &self.deny {
            gate = patterns.iter().fold(gate, |gate, pattern| gate.deny(*about, pattern));
        }
        self.file.iter().try_fold(gate, Permissions::saved_in)
    }
}
