//! A set of namespaces, named by a pattern.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Error, Namespace, Result, quoted};

/// One namespace, or with a final `*` all that start with what comes before it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Scope(String);

impl Scope {
    pub fn everything() -> Self {
        Self("*".to_owned())
    }

    /// The scope of that namespace alone.
    pub fn only(namespace: &Namespace) -> Result<Self> {
        let scope = Self(namespace.as_str().to_owned());
        if scope.is_one_namespace() {
            return Ok(scope);
        }
        let message = format!("the namespace {namespace} ends in `*`, so it reads as a scope");
        Err(Error::invalid(message).with_hint("give it as a scope, or choose another name"))
    }

    /// Every scope that covers `name`, widest first. `name` may be a scope itself.
    pub fn all_covering(name: &str) -> impl Iterator<Item = Self> {
        let (start, exact) =
            name.strip_suffix('*').map_or((name, Some(name)), |start| (start, None));
        let separators = start.match_indices(|c: char| !c.is_alphanumeric());
        let ends = std::iter::once(0).chain(separators.map(|(at, found)| at + found.len()));
        ends.map(move |end| format!("{}*", &start[..end])).chain(exact.map(str::to_owned)).map(Self)
    }

    pub fn covers(&self, namespace: &str) -> bool {
        self.0.strip_suffix('*').map_or(self.0 == namespace, |start| namespace.starts_with(start))
    }

    /// Whether it covers every namespace that `other` does.
    pub fn includes(&self, other: &Self) -> bool {
        self == other || (!self.is_one_namespace() && self.covers(other.prefix()))
    }

    /// What every name in scope starts with.
    pub fn prefix(&self) -> &str {
        self.0.strip_suffix('*').unwrap_or(&self.0)
    }

    pub fn is_one_namespace(&self) -> bool {
        !self.0.ends_with('*')
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Scope {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let scope = Self(Namespace::parse(text)?.as_str().to_owned());
        let prefix = scope.prefix();
        // `user/4*` would reach `user/42`.
        let splits_a_word = !scope.is_one_namespace() && prefix.ends_with(char::is_alphanumeric);
        if splits_a_word || prefix.contains('*') {
            return Err(Error::invalid(format!(
                "{} is not a scope; `*` stands alone, or last after a separator, as in 'user/42/*'",
                quoted(text)
            )));
        }
        Ok(scope)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted(&self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(text: &str) -> Scope {
        text.parse().unwrap()
    }

    #[test]
    fn a_scope_never_ends_inside_a_word() {
        assert!(["user/4*", "*/a", ""].iter().all(|text| text.parse::<Scope>().is_err()));
        let (one, many) = (scope("user/4"), scope("user/4/*"));
        assert!(one.covers("user/4") && !one.covers("user/42") && !one.covers("user/4/a"));
        assert!(many.covers("user/4/a") && !many.covers("user/42/a") && !many.covers("user/4"));
    }

    #[test]
    fn the_scopes_that_cover_a_name_come_widest_first() {
        let all = |name| Scope::all_covering(name).collect::<Vec<_>>();
        assert_eq!(all("é/4:x"), ["*", "é/*", "é/4:*", "é/4:x"].map(scope));
        assert_eq!(all("a/b/*"), ["*", "a/*", "a/b/*"].map(scope));
        assert!(scope("a/*").includes(&scope("a/b/*")) && !scope("a/").includes(&scope("a/*")));
    }
}
