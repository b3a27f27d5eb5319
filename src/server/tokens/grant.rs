//! What a token allows.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Error, ErrorKind, Result, Scope, Timestamp, limits};

/// One kind of thing that a token may do.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Right {
    /// Read files and their history
    Read,
    /// Change files
    Write,
    /// Undo, redo, revert, restore and rewind
    History,
    /// Prune, purge and delete for good
    Destroy,
    /// Run commands
    Exec,
    /// Decide on calls that wait for approval
    Approve,
}

impl Right {
    pub fn all() -> BTreeSet<Self> {
        <Self as clap::ValueEnum>::value_variants().iter().copied().collect()
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// What a token allows.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
// A field that this version does not know might be a restriction.
#[serde(deny_unknown_fields)]
pub(crate) struct Grant {
    /// Names the token in lists and logs. It is the start of its hash.
    pub id: String,
    /// The default actor.
    pub name: Option<String>,
    pub scope: Scope,
    /// It has no right but `read`.
    pub read_only: bool,
    /// It reaches only the tools.
    pub agent: bool,
    /// When it was made.
    pub created: Timestamp,
    /// When it ends, if it does.
    pub expires: Option<Timestamp>,
    // Cairn 0.1 stored none of the fields below.
    /// What it may do.
    #[serde(default = "Right::all")]
    pub rights: BTreeSet<Right>,
    /// It may also manage the tokens, settings and erasures of its scope.
    #[serde(default)]
    pub admin: bool,
    /// It acts only under its name.
    #[serde(default)]
    pub bound: bool,
    /// The id of the stored token that made it, and with which it ends.
    #[serde(default)]
    pub maker: Option<String>,
}

impl Grant {
    /// Every right in `scope`, for good.
    pub fn new(scope: Scope, created: Timestamp) -> Self {
        Self {
            id: String::new(),
            name: None,
            scope,
            read_only: false,
            agent: false,
            created,
            expires: None,
            rights: Right::all(),
            admin: false,
            bound: false,
            maker: None,
        }
    }

    pub fn has(&self, right: Right) -> bool {
        self.rights.contains(&right)
    }

    /// Keeps only the rights that were asked for, by name or as `read_only`.
    pub fn limit_to(&mut self, rights: Option<Vec<Right>>, read_only: bool) -> Result<()> {
        match rights {
            Some(rights) if read_only && rights.iter().any(|right| *right != Right::Read) => {
                return Err(Error::invalid("a read-only token has no right but `read`")
                    .with_hint("leave out one of the two"));
            }
            Some(rights) => self.rights = rights.into_iter().collect(),
            None if read_only => self.rights = [Right::Read].into(),
            None => {}
        }
        self.read_only = self.rights.iter().all(|right| *right == Right::Read);
        Ok(())
    }

    /// Refuses a grant that contradicts itself.
    pub fn check(&self) -> Result<()> {
        limits::LABEL.check(self.name.as_ref().map_or(0, String::len))?;
        let faults = [
            (self.rights.is_empty(), "a token needs at least one right"),
            (self.bound && self.name.is_none(), "a token that is bound to its name needs a name"),
            (self.admin && self.agent, "an agent's token cannot be an admin's"),
        ];
        faults
            .into_iter()
            .find(|(found, _)| *found)
            .map_or(Ok(()), |(_, why)| Err(Error::invalid(why)))
    }

    /// Refuses `other` if it could do anything that this one cannot.
    pub fn check_includes(&self, other: &Self) -> Result<()> {
        let is_own_actor = other.bound && other.name == self.name;
        let excesses = [
            (!self.scope.includes(&other.scope), "reaches outside this token's scope"),
            (!other.rights.is_subset(&self.rights), "has a right that this token lacks"),
            (self.bound && !is_own_actor, "is not bound to the name that this token is bound to"),
        ];
        excesses.into_iter().find(|(found, _)| *found).map_or(Ok(()), |(_, why)| {
            Err(Error::new(ErrorKind::PermissionDenied, format!("that token {why}")))
        })
    }

    /// The only actor that it may act as, if it has one.
    pub fn fixed_actor(&self) -> Option<&str> {
        self.name.as_deref().filter(|_| self.bound || self.agent)
    }

    pub fn time_left(&self, now: Timestamp) -> Duration {
        self.expires.map_or(Duration::MAX, |end| end.since(now))
    }
}
