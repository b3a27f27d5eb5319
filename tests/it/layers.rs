//! Each part of the source uses only the parts before it.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use regex::Regex;

const LAYERS: [&str; 13] = [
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
    "server",
    "cli",
];

/// The layer behind each name that may follow `crate::`.
fn homes(src: &Path) -> HashMap<String, usize> {
    let mut homes: HashMap<_, _> = LAYERS.map(str::to_owned).into_iter().zip(0..).collect();
    let root = fs::read_to_string(src.join("lib.rs")).unwrap();
    for export in Regex::new(r"pub use (\w+)::([^;]+);").unwrap().captures_iter(&root) {
        let layer = homes[&export[1]];
        homes.extend(names_in(&export[2]).map(|name| (name.to_owned(), layer)));
    }
    homes
}

fn names_in(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty())
}

#[test]
fn no_layer_uses_a_later_one() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (homes, path) = (homes(&src), Regex::new(r"\bcrate::(\w+|\{[^;]+\})").unwrap());
    let (mut uses, mut wrong) = (0, Vec::new());
    for (layer, name) in LAYERS.iter().enumerate() {
        let files = ignore::Walk::new(src.join(name)).map(|entry| entry.unwrap().into_path());
        for file in files.filter(|file| file.extension().is_some_and(|kind| kind == "rs")) {
            let source = fs::read_to_string(&file).unwrap();
            // A comment may link to anything.
            let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
            let code = code.collect::<Vec<_>>().join("\n");
            for used in path.captures_iter(&code) {
                uses += 1;
                let later = names_in(&used[1]).filter(|used| homes.get(*used) > Some(&layer));
                wrong.extend(later.map(|used| format!("{} uses {used}", file.display())));
            }
        }
    }
    assert!(uses > 500, "only {uses} uses were found");
    assert_eq!(wrong, [""; 0]);
}
