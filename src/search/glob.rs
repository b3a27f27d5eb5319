//! Matches paths by the rules of ripgrep's `-g`.

use globset::{GlobBuilder, GlobSet};

use crate::model::{Error, Result, limits, quoted};

/// Where a glob looks, and which page of its results to return.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct GlobOptions {
    pub(crate) path: Option<String>,
    pub(crate) anchored: bool,
    pub(crate) limit: Option<usize>,
    pub(crate) after: Option<String>,
    pub(crate) ignored: bool,
}

impl GlobOptions {
    /// Every match in the whole workspace.
    pub fn new() -> Self {
        Self::default()
    }

    /// The directory that the pattern is relative to.
    pub fn path(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Makes a pattern without a `/` match at the top level only, as in a shell.
    pub fn anchored(self, anchored: bool) -> Self {
        Self { anchored, ..self }
    }

    /// Also matches the files that a folder's ignore rules cover. Without it they count only
    /// where a path names one, or names a directory that holds nothing else.
    pub fn ignored(self, ignored: bool) -> Self {
        Self { ignored, ..self }
    }

    /// Returns at most this many files.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Continues from the cursor of an earlier page.
    pub fn after(self, cursor: impl Into<String>) -> Self {
        Self { after: Some(cursor.into()), ..self }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct PathGlob {
    set: GlobSet,
    negated: bool,
    directories_only: bool,
    prefix: String,
}

impl PathGlob {
    pub fn new(pattern: &str, anchored: bool) -> Result<Self> {
        limits::PATTERN.check(pattern.len())?;
        limits::GLOB_NESTING.check(brace_depth(pattern))?;
        let (negated, rest) = pattern.strip_prefix('!').map_or((false, pattern), |r| (true, r));
        let (directories_only, rest) = rest.strip_suffix('/').map_or((false, rest), |r| (true, r));
        let anchored = anchored || rest.contains('/');
        let rest = rest.trim_start_matches("./").trim_start_matches('/');
        if rest.is_empty() {
            return Err(Error::invalid("the glob is empty; write one like '**/*.md'"));
        }
        let full = if anchored { rest.to_owned() } else { format!("**/{rest}") };
        let glob = GlobBuilder::new(&full).literal_separator(true).backslash_escape(true).build();
        let set = glob.and_then(|glob| GlobSet::builder().add(glob).build()).map_err(|error| {
            Error::invalid(format!(
                "{} is not a valid glob: {}; put '\\' before a character to match it as it is",
                quoted(pattern),
                error.kind()
            ))
        })?;
        let is_fixed = |name: &&str| {
            !negated
                && !matches!(*name, "" | "." | "..")
                && !name.contains(['*', '?', '[', '{', '\\'])
        };
        let prefix = full.split('/').take_while(is_fixed).collect::<Vec<_>>().join("/");
        Ok(Self { set, negated, directories_only, prefix })
    }

    /// The relative path at or under which every match lies. It may be empty.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Whether it selects the file at `relative`, a path with no leading `/`.
    pub fn matches(&self, relative: &str) -> bool {
        let names_file = !self.directories_only && self.set.is_match(relative);
        if !self.negated {
            return names_file;
        }
        let mut parents = relative.match_indices('/').map(|(end, _)| &relative[..end]);
        !names_file && !parents.any(|parent| self.set.is_match(parent))
    }
}

/// The glob compiler recurses once for each level of braces.
fn brace_depth(pattern: &str) -> usize {
    let (mut depth, mut deepest) = (0usize, 0);
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => _ = chars.next(),
            // A class holds at least one character, and a brace in it is plain.
            '[' => {
                if matches!(chars.next(), Some('!' | '^')) {
                    chars.next();
                }
                chars.find(|&c| c == ']');
            }
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_fixed_prefix_needs_walking() {
        for (pattern, prefix) in [
            ("src/x/**/*.rs", "src/x"),
            ("/src/a.rs", "src/a.rs"),
            ("./src/{a,b/c}/d", "src"),
            ("a.rs", ""),
            ("!src/*.rs", ""),
            ("../a", ""),
        ] {
            assert_eq!(PathGlob::new(pattern, false).unwrap().prefix(), prefix, "{pattern}");
        }
    }
}
