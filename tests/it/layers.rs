//! The shape of the source: layers in order, no import circles, and folders of a readable size.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

/// Each may use only those before it.
const LAYERS: [&str; 14] = [
    "model",
    "text",
    "documents",
    "format",
    "storage",
    "content",
    "search",
    "workspace",
    "folder",
    "backend",
    "tools",
    "hooks",
    "server",
    "cli",
];
const MAX_FILES_IN_FOLDER: usize = 22;

/// A module or an item, as the names that follow `crate::`.
type ItemPath = Vec<String>;

/// The paths that each module's code mentions, and those that it imports by name.
#[derive(Default)]
struct Source {
    mentions: BTreeMap<ItemPath, Vec<ItemPath>>,
    imports: BTreeMap<(ItemPath, String), ItemPath>,
}

impl Source {
    fn read() -> Self {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let used = Regex::new(r"\buse ([^;]+);|\b((?:crate|super)(?:::\w+)+)").unwrap();
        // A comment may link to anything, and a file's tests may use anything.
        let skipped = Regex::new(r"(?m)^\s*//.*|^#\[cfg\(test\)\]\nmod \w+ \{(?s:.*)").unwrap();
        let for_tests =
            Regex::new(r"#\[cfg\((?:test|fuzzing)\)\]\s+(?:pub\S* )?mod (\w+);").unwrap();
        let (mut source, mut test_modules) = (Self::default(), Vec::new());
        let files = ignore::Walk::new(&src).map(|entry| entry.unwrap().into_path());
        for file in files.filter(|file| file.extension().is_some_and(|kind| kind == "rs")) {
            let name = file.strip_prefix(&src).unwrap().with_extension("");
            let names = name.iter().map(|name| name.to_str().unwrap().to_owned());
            let module: ItemPath = names.filter(|name| name != "mod" && name != "lib").collect();
            let code = fs::read_to_string(&file).unwrap();
            let declared = for_tests.captures_iter(&code);
            test_modules.extend(declared.map(|found| absolute(&module, &[found[1].to_owned()])));
            let mut mentions = Vec::new();
            for found in used.captures_iter(&skipped.replace_all(&code, "")) {
                for (path, name) in expand(found.get(1).or(found.get(2)).unwrap().as_str()) {
                    let path = absolute(&module, &path);
                    if found.get(1).is_some() {
                        source.imports.insert((module.clone(), name), path.clone());
                    }
                    mentions.push(path);
                }
            }
            source.mentions.insert(module, mentions);
        }
        source
            .mentions
            .retain(|module, _| !test_modules.iter().any(|test| module.starts_with(test)));
        source
    }

    /// The module that defines what `path` names, following re-exports.
    fn home(&self, path: &[String]) -> ItemPath {
        let depth = (0..=path.len()).rfind(|n| self.mentions.contains_key(&path[..*n])).unwrap();
        let (module, rest) = (path[..depth].to_vec(), &path[depth..]);
        match rest.first().and_then(|name| self.imports.get(&(module.clone(), name.clone()))) {
            Some(original) if !original.starts_with(&path[..=depth]) => {
                self.home(&[original, &rest[1..]].concat())
            }
            _ => module,
        }
    }

    /// Each use of one part of a folder by another part, as the two parts and an example. A part
    /// is a file or a subfolder. What a folder's `mod.rs` defines belongs to all its parts.
    fn uses(&self) -> BTreeMap<(ItemPath, ItemPath), String> {
        let mut uses = BTreeMap::new();
        for (user, mentions) in &self.mentions {
            for path in mentions {
                let home = self.home(path);
                if let Some(depth) = user.iter().zip(&home).position(|(a, b)| a != b) {
                    let example = format!("{} uses {}", user.join("/"), path.join("::"));
                    uses.insert((user[..=depth].to_vec(), home[..=depth].to_vec()), example);
                }
            }
        }
        assert!(uses.len() > 500, "only {} uses were found", uses.len());
        uses
    }
}

/// The paths in a `use` tree such as `a::{b, c::{self, d as e}}`, each with the name that it gets.
fn expand(tree: &str) -> Vec<(ItemPath, String)> {
    let (mut paths, mut path, mut group_starts) = (Vec::new(), ItemPath::new(), vec![0]);
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let text = piece.trim_end_matches(['{', '}', ',']).trim();
        let (text, alias) = text.split_once(" as ").unwrap_or((text, ""));
        path.extend(text.split("::").filter(|s| !["", "self"].contains(s)).map(str::to_owned));
        if piece.ends_with('{') {
            group_starts.push(path.len());
            continue;
        }
        if let Some(last) = path.last().filter(|_| !text.is_empty()) {
            paths.push((path.clone(), if alias.is_empty() { last } else { alias }.to_owned()));
        }
        if piece.ends_with('}') {
            group_starts.pop();
        }
        path.truncate(group_starts.last().copied().unwrap_or(0));
    }
    paths
}

/// Another crate's path lands inside `module`, where it names no other module.
fn absolute(module: &[String], path: &[String]) -> ItemPath {
    match path.split_first() {
        Some((first, rest)) if first == "crate" => rest.to_vec(),
        Some((first, rest)) if first == "super" => absolute(&module[..module.len() - 1], rest),
        _ => [module, path].concat(),
    }
}

#[test]
fn no_layer_uses_a_later_one() {
    let rank = |part: &ItemPath| LAYERS.iter().position(|layer| *part == [*layer]);
    let mut wrong = Source::read().uses();
    wrong.retain(|(user, used), _| rank(user).zip(rank(used)).is_some_and(|(a, b)| a < b));
    assert!(wrong.is_empty(), "{:#?}", wrong.values());
}

#[test]
fn imports_inside_a_folder_run_one_way() {
    let uses = Source::read().uses();
    let reaches = |from: &ItemPath, to: &ItemPath| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
        while let Some(part) = next.pop() {
            let used = uses.keys().filter(|(user, _)| user == part).map(|(_, used)| used);
            next.extend(used.filter(|used| seen.insert(*used)));
        }
        seen.contains(to)
    };
    let circular = uses.iter().filter(|((user, used), _)| reaches(used, user));
    let circular: Vec<_> = circular.map(|(_, example)| example).collect();
    assert!(circular.is_empty(), "these imports form circles: {circular:#?}");
}

#[test]
fn no_folder_but_that_of_the_commands_is_crowded() {
    let mut sizes = BTreeMap::<_, usize>::new();
    for module in Source::read().mentions.keys() {
        *sizes.entry(module[..module.len().saturating_sub(1)].join("/")).or_default() += 1;
    }
    sizes.retain(|folder, size| *size > MAX_FILES_IN_FOLDER && folder != "cli/commands");
    assert_eq!(sizes, BTreeMap::new());
}
