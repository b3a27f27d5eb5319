//! The ignore rules that a directory will have once the export has written its `.gitignore` files.

use std::collections::HashMap;
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::content::{Content, unless_damaged};
use crate::folder::host::relative;
use crate::model::{Entry, FileKind, FilePath, Result, limits};

const GITIGNORE: &str = ".gitignore";

pub(super) struct IncomingRules {
    dir: PathBuf,
    /// The namespace's rules, by the directory that holds them.
    inside: HashMap<FilePath, Gitignore>,
    /// Those of the repository around `dir`, nearest first.
    outside: Vec<Gitignore>,
}

impl IncomingRules {
    pub fn new(dir: &Path, wanted: &[(FilePath, Arc<Entry>)], content: &Content) -> Result<Self> {
        let mut inside = HashMap::new();
        for (path, entry) in wanted {
            if path.name() == GITIGNORE
                && entry.kind == FileKind::File
                && let Some(parent) = path.parent()
            {
                let rules = parse(&dir.join(relative(&parent)), &text_of(entry, content)?);
                inside.insert(parent, rules);
            }
        }
        let mut outside = Vec::new();
        if let Some(top) = dir.ancestors().find(|above| above.join(".git").exists()) {
            let above = dir.ancestors().skip(1).take_while(|above| above.starts_with(top));
            let files = above.map(|above| (above, GITIGNORE)).chain([(top, ".git/info/exclude")]);
            for (root, file) in files {
                let bytes = std::fs::read(root.join(file)).unwrap_or_default();
                outside.push(parse(root, &String::from_utf8_lossy(&bytes)));
            }
        }
        Ok(Self { dir: dir.to_owned(), inside, outside })
    }

    /// Whether the rules cover `path` or a directory above it.
    pub fn cover(&self, path: &FilePath, is_dir: bool) -> bool {
        let mut above =
            successors(path.parent(), FilePath::parent).filter(|above| !above.is_root());
        self.name(path, is_dir) || above.any(|above| self.name(&above, true))
    }

    /// The nearest file with a rule for `path` itself decides.
    fn name(&self, path: &FilePath, is_dir: bool) -> bool {
        let real = self.dir.join(relative(path));
        let inside =
            successors(path.parent(), FilePath::parent).filter_map(|at| self.inside.get(&at));
        let mut verdicts = inside.chain(&self.outside).map(|rules| rules.matched(&real, is_dir));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

/// Rules that cannot be read may cover anything.
fn text_of(entry: &Entry, content: &Content) -> Result<String> {
    const EVERYTHING: &str = "*";
    if entry.size > limits::TEXT.most {
        return Ok(EVERYTHING.into());
    }
    let bytes = unless_damaged(content.read(entry))?;
    Ok(bytes.map_or(EVERYTHING.into(), |bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

fn parse(root: &Path, text: &str) -> Gitignore {
    let mut rules = GitignoreBuilder::new(root);
    for line in text.trim_start_matches('\u{feff}').lines() {
        // Git passes over a line that is no pattern.
        let _ = rules.add_line(None, line);
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}
