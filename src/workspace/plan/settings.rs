//! The keys that can be set for a namespace or a scope, and their values.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::model::{Error, Result, parse_age, quoted};

/// The value that lifts a limit which a wider scope sets.
const NONE: &str = "none";

/// Stored settings, by key. In JSON it is an object such as `{"quota.files": 100}`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Settings(pub(super) BTreeMap<String, Value>);

/// The setting `ignore`: which of the files that commands make are left out of history.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IgnoreRules {
    /// Every file is saved.
    #[default]
    None,
    /// git's ignore rules apply.
    Git,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Ignore,
    Size,
    Count,
    Age,
    Flag,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::workspace) struct Key {
    pub name: &'static str,
    kind: Kind,
    about: &'static str,
}

impl Key {
    pub const IGNORE: Self = Self::new("ignore", Kind::Ignore, "Which ignore rules apply.");
    pub const FILE_BYTES: Self = Self::new("quota.file_bytes", Kind::Size, "The size of one file.");
    pub const NAMESPACE_BYTES: Self =
        Self::new("quota.namespace_bytes", Kind::Size, "The size of each namespace's files.");
    pub const FILES: Self = Self::new("quota.files", Kind::Count, "The files in each namespace.");
    pub const TOTAL_BYTES: Self =
        Self::new("quota.total_bytes", Kind::Size, "The size of the whole scope's files.");
    pub const COUNT_HISTORY: Self =
        Self::new("quota.count_history", Kind::Flag, "Whether the total counts old versions too.");
    pub const KEEP_LAST: Self =
        Self::new("retention.keep_last", Kind::Count, "How many steps are kept.");
    pub const OLDER_THAN: Self =
        Self::new("retention.older_than", Kind::Age, "How long steps are kept.");
    pub const TIME_TO_LIVE: Self =
        Self::new("retention.time_to_live", Kind::Age, "How long an unchanged file is kept.");

    const ALL: [Self; 9] = [
        Self::IGNORE,
        Self::FILE_BYTES,
        Self::NAMESPACE_BYTES,
        Self::FILES,
        Self::TOTAL_BYTES,
        Self::COUNT_HISTORY,
        Self::KEEP_LAST,
        Self::OLDER_THAN,
        Self::TIME_TO_LIVE,
    ];

    const fn new(name: &'static str, kind: Kind, about: &'static str) -> Self {
        Self { name, kind, about }
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|key| key.name == name).ok_or_else(|| {
            let names = Self::ALL.map(|key| key.name).join(", ");
            Error::invalid(format!("{} is not a setting", quoted(name)))
                .with_hint(format!("choose from {names}"))
        })
    }

    /// The stored form of what a user typed.
    fn parse(self, typed: &str) -> Result<Value> {
        let text = typed.trim().to_lowercase();
        let (value, wanted) = match self.kind {
            Kind::Flag => (text.parse::<bool>().ok().map(Value::from), "true or false"),
            _ if text == NONE => return Ok(NONE.into()),
            Kind::Ignore => ((text == "git").then(|| text.into()), "git or none"),
            Kind::Size => (parse_size(&text).map(Value::from), "a size such as 50MB, or none"),
            Kind::Count => (text.parse::<u64>().ok().map(Value::from), "a whole number, or none"),
            Kind::Age => {
                (parse_age(&text).ok().map(|_| text.into()), "an age such as 30d, or none")
            }
        };
        value.ok_or_else(|| {
            Error::invalid(format!("{} cannot be {}", self.name, quoted(typed)))
                .with_hint(format!("give {wanted}"))
        })
    }
}

fn parse_size(text: &str) -> Option<u64> {
    text.parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64())
}

/// Reads a number of bytes, or text such as `"50MB"`.
pub(in crate::workspace) fn optional_size<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<u64>, D::Error> {
    let read = |value: Value| {
        let size = value.as_u64().or_else(|| parse_size(value.as_str()?));
        size.ok_or_else(|| {
            serde::de::Error::custom("give a number of bytes, or a size like \"50MB\"")
        })
    };
    Option::<Value>::deserialize(deserializer)?.map(read).transpose()
}

impl Settings {
    /// The value of `key` as text, if it is set. A size is a number of bytes.
    pub fn get(&self, key: &str) -> Option<String> {
        self.0.get(key).map(text_of)
    }

    /// Each key that is set, in order, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.iter().map(|(key, value)| (key.as_str(), text_of(value)))
    }

    /// The setting `ignore`.
    pub fn ignore(&self) -> IgnoreRules {
        let is_git = self.0.get(Key::IGNORE.name).is_some_and(|value| value == "git");
        if is_git { IgnoreRules::Git } else { IgnoreRules::None }
    }

    pub(crate) fn check_key(key: &str) -> Result<()> {
        Key::named(key).map(drop)
    }

    /// Sets `key` to what a user typed, or unsets it.
    pub(crate) fn set(&mut self, key: &str, typed: Option<&str>) -> Result<()> {
        let key = Key::named(key)?;
        match typed {
            Some(typed) => self.0.insert(key.name.to_owned(), key.parse(typed)?),
            None => self.0.remove(key.name),
        };
        Ok(())
    }

    /// The limit that `key` sets, or `otherwise` if it is not set.
    pub(in crate::workspace) fn number(&self, key: Key, otherwise: Option<u64>) -> Option<u64> {
        self.0.get(key.name).map_or(otherwise, Value::as_u64)
    }

    pub(in crate::workspace) fn age(
        &self,
        key: Key,
        otherwise: Option<Duration>,
    ) -> Option<Duration> {
        self.0.get(key.name).map_or(otherwise, |value| parse_age(value.as_str()?).ok())
    }

    pub(in crate::workspace) fn flag(&self, key: Key) -> bool {
        self.0.get(key.name).is_some_and(|value| *value == true)
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(feature = "cli")]
impl Settings {
    /// The schema of stored settings or, with `as_typed`, of those in a request.
    pub(crate) fn schema(as_typed: bool) -> schemars::Schema {
        use serde_json::json;

        let property = |key: Key| {
            let number = json!({"type": "integer", "minimum": 0});
            let mut forms = match key.kind {
                Kind::Ignore => vec![json!({"type": "string", "enum": ["git", NONE]})],
                Kind::Flag => vec![json!({"type": "boolean"})],
                Kind::Age => vec![json!({"type": "string"})],
                Kind::Size if as_typed => vec![number, json!({"type": "string"})],
                Kind::Size | Kind::Count => vec![number, json!({"type": "string", "const": NONE})],
            };
            forms.extend(as_typed.then(|| json!({"type": "null"})));
            (key.name.to_owned(), json!({"description": key.about, "anyOf": forms}))
        };
        let properties: serde_json::Map<_, _> = Key::ALL.into_iter().map(property).collect();
        schemars::json_schema!({
            "description": "Stored settings, by their keys.",
            "type": "object",
            "properties": properties,
            "additionalProperties": !as_typed,
        })
    }
}

#[cfg(feature = "cli")]
impl schemars::JsonSchema for Settings {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Settings".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Self::schema(false)
    }
}
