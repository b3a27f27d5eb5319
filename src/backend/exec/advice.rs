//! Says how to keep dependencies and build output out of history, when a command has put them there.

use std::collections::BTreeMap;
use std::path::Path;

use crate::folder::rules::{PathKind, Rules, is_cache_directory};
use crate::model::{Record, Result, quoted};
use crate::workspace::{IgnoreRules, Workspace};

/// Fewer files than this are not worth a remark.
pub(super) const MANY: usize = 50;

/// The advice for `step`, whose files lie in `directory`, if it needs any. It blocks.
pub(super) fn on_ignored_files(
    files: &Workspace,
    directory: &Path,
    step: &Record,
) -> Result<Option<String>> {
    let added =
        step.changes.iter().filter(|change| change.before.is_none() && change.moved_from.is_none());
    let added = added
        .filter_map(|change| change.after.as_ref())
        .filter(|file| !file.is_dir() && !file.ignored);
    let added: Vec<_> = added.map(|file| file.path.trim_start_matches('/')).collect();
    if added.len() < MANY {
        return Ok(None);
    }
    let (rules, mut caches) = (Rules::of_workdir(directory), BTreeMap::new());
    // By the cache or the top directory that holds them: how many, and whether git's rules miss any.
    let mut groups = BTreeMap::<&str, (usize, bool)>::new();
    for path in added {
        let mut parents = path.match_indices('/').map(|(end, _)| &path[..end]);
        let cache = parents.find(|parent| {
            let name = parent.rsplit('/').next().unwrap_or_default();
            *caches
                .entry(*parent)
                .or_insert_with(|| is_cache_directory(name, &directory.join(parent)))
        });
        let is_source = rules.kind_of(path, false) == PathKind::Source;
        if cache.is_some() || !is_source {
            let name =
                cache.map_or_else(|| path.split('/').next(), |cache| cache.rsplit('/').next());
            let (count, needs_rule) = groups.entry(name.unwrap_or(path)).or_default();
            (*count, *needs_rule) = (*count + 1, *needs_rule || is_source);
        }
    }
    let total: usize = groups.values().map(|(count, _)| count).sum();
    let largest = groups.iter().max_by_key(|(_, (count, _))| *count).filter(|_| total >= MANY);
    let Some((name, (_, needs_rule))) = largest else { return Ok(None) };
    let has_rules = files.settings_blocking()?.ignore() == IgnoreRules::Git;
    let namespace = shlex::try_quote(files.namespace()).unwrap_or_default();
    let setting =
        format!("run `cairn --namespace {namespace} settings set ignore git` outside the sandbox");
    let cure = match (has_rules, needs_rule) {
        (true, _) => "list them in .gitignore".to_owned(),
        (false, true) => format!("list them in .gitignore, and {setting}"),
        (false, false) => setting,
    };
    Ok(Some(format!(
        "{total} ignored or rebuildable files, such as those in {}, went into history; to stop that, {cure}",
        quoted(name)
    )))
}
