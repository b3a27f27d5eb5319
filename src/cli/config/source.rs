//! A mount's source, which may be derived from the namespace that the tools work in.

use regex::Regex;

use crate::model::{Namespace, Scope, quoted};
use crate::{Error, Result};

/// A name such as `user/{user}/memory`, and the pattern that gives its placeholders their values.
#[derive(Clone)]
pub(super) struct Source {
    name: String,
    /// `None` for a name without placeholders.
    pattern: Option<Pattern>,
}

#[derive(Clone)]
struct Pattern {
    text: String,
    regex: Regex,
}

/// A piece of literal text, and the placeholder that follows it, if any.
type Part<'a> = (&'a str, Option<&'a str>);

fn parts(text: &str) -> Result<Vec<Part<'_>>> {
    let malformed = || {
        Error::invalid(format!("{} has a malformed placeholder", quoted(text)))
            .with_hint("write one as in 'user/{user}/memory'")
    };
    let mut parts = Vec::new();
    for piece in text.split_inclusive('}') {
        let part = match piece.strip_suffix('}') {
            Some(piece) => piece.split_once('{').map(|(literal, name)| (literal, Some(name))),
            None => (!piece.contains('{')).then_some((piece, None)),
        };
        let is_word = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        parts.push(part.filter(|(_, name)| name.is_none_or(is_word)).ok_or_else(malformed)?);
    }
    Ok(parts)
}

impl Pattern {
    /// A placeholder matches up to the separator that follows it, and never a `/`.
    fn parse(text: &str) -> Result<Self> {
        let wrong = |why: &str| Error::invalid(format!("the pattern {} {why}", quoted(text)));
        let (start, end) = text.strip_suffix('*').map_or((text, "$"), |start| (start, ""));
        let (parts, mut regex) = (parts(start)?, String::from("^"));
        for (index, (literal, name)) in parts.iter().enumerate() {
            if literal.contains('*') {
                return Err(wrong("may have `*` only at its end"));
            }
            regex += &regex::escape(literal);
            let Some(name) = name else { continue };
            let separator = match parts.get(index + 1).map(|(next, _)| next.chars().next()) {
                None if end == "$" => '/',
                Some(Some(next)) if !next.is_alphanumeric() => next,
                _ => return Err(wrong("needs a separator, such as `/`, after each placeholder")),
            };
            regex += &format!("(?<{name}>[^/{}]+)", regex::escape(&separator.to_string()));
        }
        let regex = Regex::new(&(regex + end)).map_err(|_| wrong("uses a placeholder twice"))?;
        Ok(Self { text: text.to_owned(), regex })
    }
}

impl Source {
    /// Without a `pattern`, the name's own start is one: `user/{user}/*` for `user/{user}/memory`.
    pub fn new(name: &str, pattern: Option<&str>) -> Result<Self> {
        Namespace::parse(name)?;
        let placeholders: Vec<_> = parts(name)?.into_iter().filter_map(|(_, name)| name).collect();
        let (Some(end), Some(first)) = (name.rfind('}'), placeholders.first()) else {
            return match pattern {
                Some(_) => Err(Error::invalid("`for` needs a `source` with a placeholder")),
                None => Ok(Self { name: name.to_owned(), pattern: None }),
            };
        };
        let own_start =
            name[end + 1..].chars().next().map(|next| format!("{}{next}*", &name[..=end]));
        let pattern = pattern.or(own_start.as_deref()).ok_or_else(|| {
            Error::invalid(format!("nothing says where {{{first}}} comes from"))
                .with_hint(format!("add a pattern such as for = \"user/{{{first}}}/*\""))
        })?;
        let pattern = Pattern::parse(pattern)?;
        let is_unknown =
            |name: &&&str| !pattern.regex.capture_names().any(|known| known == Some(**name));
        if let Some(unknown) = placeholders.iter().find(is_unknown) {
            return Err(Error::invalid(format!("`for` has no placeholder {{{unknown}}}")));
        }
        Ok(Self { name: name.to_owned(), pattern: Some(pattern) })
    }

    pub fn is_derived(&self) -> bool {
        self.pattern.is_some()
    }

    /// The source for the tools of `own`; `None` if the pattern does not match that.
    pub fn resolve(&self, own: &str) -> Option<String> {
        let Some(pattern) = &self.pattern else { return Some(self.name.clone()) };
        let (values, mut resolved) = (pattern.regex.captures(own)?, String::new());
        for (literal, name) in parts(&self.name).ok()? {
            resolved += literal;
            resolved += name.and_then(|name| values.name(name)).map_or("", |value| value.as_str());
        }
        Some(resolved)
    }

    /// Whether every namespace of `scope` has the same source, so that a token cannot choose another.
    pub fn is_fixed_in(&self, scope: &Scope, own: &str) -> bool {
        let Some(values) = self.pattern.as_ref().and_then(|it| it.regex.captures(own)) else {
            return false;
        };
        let mut used =
            parts(&self.name).into_iter().flatten().filter_map(|(_, name)| values.name(name?));
        scope.is_one_namespace() || used.all(|value| value.end() < scope.prefix().len())
    }

    /// A namespace that the pattern matches.
    pub fn example(&self) -> Option<String> {
        Some(self.pattern.as_ref()?.text.replace('*', "example").replace(['{', '}'], ""))
    }

    pub fn not_for(&self, own: &str) -> Error {
        let pattern = quoted(self.pattern.as_ref().map_or("", |pattern| &pattern.text));
        let message =
            format!("{} cannot be derived from the namespace {}", quoted(&self.name), quoted(own));
        Error::invalid(message)
            .with_hint(format!("use a namespace like {pattern}, or change `for`"))
    }
}
