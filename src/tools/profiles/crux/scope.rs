//! Crux's `path` for list and grep: `*` and `**` are wildcards, and all else is literal.

use crate::backend::Context;
use crate::model::Result;

pub(super) struct PathPattern {
    /// A file or directory.
    pub path: String,
    /// Narrows a directory, in the backend's glob syntax.
    pub glob: Option<String>,
}

impl PathPattern {
    pub fn parse(text: Option<&str>, context: &Context) -> Result<Self> {
        let text = text.unwrap_or(".");
        let path = context.resolve(text)?;
        let Some((literal, _)) = path.split_once('*') else {
            return Ok(Self { path, glob: None });
        };
        let (directory, pattern) = path.split_at(literal.rfind('/').unwrap_or(0));
        // A bare name such as `*.rs` matches at any depth, as it does for ripgrep.
        let depth = if text.contains('/') { "" } else { "/**" };
        let names: Vec<_> = pattern.split('/').map(translate).collect();
        Ok(Self {
            path: if directory.is_empty() { "/" } else { directory }.to_owned(),
            glob: Some(format!("{depth}{}", names.join("/"))),
        })
    }
}

fn translate(name: &str) -> String {
    if name == "**" {
        return name.to_owned();
    }
    let mut glob = String::new();
    let mut chars = name.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            // In the backend's syntax `**` crosses directories only as a whole name.
            '*' if chars.peek() == Some(&'*') => {
                while chars.next_if_eq(&'*').is_some() {}
                glob.push_str("{*,*/**/*}");
            }
            '?' | '[' | ']' | '{' | '}' | ',' | '\\' | ' ' => glob.extend(['\\', c]),
            _ => glob.push(c),
        }
    }
    glob
}
