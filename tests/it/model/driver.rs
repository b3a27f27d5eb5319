//! Runs operations on a store and on the model. The fuzz target `operations` shares this file.

use std::collections::BTreeMap;
use std::path::Path;

use cairnfs::{Edit, ListOptions, MoveOptions, Store, Workspace};

use super::reference::{Model, Tree};

/// What decides the operations: a `proptest` script, or a fuzzer's bytes.
pub trait Choices {
    /// A number under `count`, which is at least 1.
    fn below(&mut self, count: usize) -> usize;

    /// Moves on to the choices of the next step. False if there is none.
    fn next_step(&mut self) -> bool;

    fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    fn pick<I: ExactSizeIterator>(&mut self, mut items: I) -> Option<I::Item> {
        items.nth(self.below(items.len().max(1)))
    }
}

fn chosen_path(choices: &mut impl Choices) -> String {
    // "a.b" sorts between "a" and "a/", which is where ordering mistakes show.
    (0..=choices.below(3)).map(|_| ["/a", "/a.b", "/c"][choices.below(3)]).collect()
}

/// One operation on both. Returns its description, and whether each accepted it.
async fn chosen_step(
    choices: &mut impl Choices,
    model: &mut Model,
    files: &Workspace,
) -> (String, bool, cairnfs::Result<()>) {
    let held = choices.pick(model.tree.keys()).filter(|_| choices.below(4) > 0).cloned();
    let (path, other) = (held.unwrap_or_else(|| chosen_path(choices)), chosen_path(choices));
    let (flag, word) = (choices.flag(), format!("w{}\n", choices.below(6)));
    let options = MoveOptions::new().overwrite(flag);
    let (name, expected, actual) = match choices.below(24) {
        0..=3 => {
            // Long enough, some of the time, for later versions to be stored as deltas.
            let content =
                format!("{}{word}", "a line that never changes\n".repeat(choices.below(2) * 60));
            (
                "write",
                model.write(&other, content.clone()),
                files.write(&other, content).await.map(drop),
            )
        }
        4..=5 => {
            let content = model.file(&path).cloned().unwrap_or_default() + &word;
            ("append", model.write(&path, content), files.append(&path, &word).await.map(drop))
        }
        6..=7 => {
            let edited = model
                .file(&path)
                .filter(|old| old.contains(&word))
                .map(|old| old.replace(&word, "w0\n"));
            let actual = files.edit(&path, Edit::new(&word, "w0\n").all()).await.map(drop);
            ("edit", edited.and_then(|edited| model.write(&path, edited)), actual)
        }
        8..=10 => {
            let from = if choices.flag() {
                &path
            } else {
                &path[..path[1..].find('/').map_or(path.len(), |at| at + 1)]
            };
            (
                "rename",
                model.relocate(from, &other, flag, false),
                files.rename_with(from, &other, options).await.map(drop),
            )
        }
        11 => (
            "copy",
            model.relocate(&path, &other, flag, true),
            files.copy_with(&path, &other, options).await.map(drop),
        ),
        12 => ("delete", model.delete(&path, false), files.delete(&path).await.map(drop)),
        13 => ("delete_all", model.delete(&other, true), files.delete_all(&other).await.map(drop)),
        14 => ("mkdir", model.mkdir(&other), files.mkdir(&other).await.map(drop)),
        15..=16 if model.file(&path).is_some() => {
            ("undo_file", model.reverse(true, Some(&path)), files.undo_path(&path).await.map(drop))
        }
        17 if model.file(&path).is_some() => {
            ("redo_file", model.reverse(false, Some(&path)), files.redo_path(&path).await.map(drop))
        }
        15..=20 => ("undo", model.reverse(true, None), files.undo().await.map(drop)),
        _ => ("redo", model.reverse(false, None), files.redo().await.map(drop)),
    };
    (format!("{name} {path} {other} {flag}"), expected.is_some(), actual)
}

async fn assert_holds(files: &Workspace, tree: &Tree, context: &str) {
    let mut expected = BTreeMap::new();
    for (path, (_, content)) in tree {
        let parents =
            path.match_indices('/').skip(1).map(|(end, _)| (format!("{}/", &path[..end]), None));
        expected.extend(parents);
        expected.insert(
            if content.is_some() { path.clone() } else { format!("{path}/") },
            content.clone(),
        );
    }
    let (mut actual, mut options) = (Vec::new(), Some(ListOptions::new()));
    while let Some(next) = options {
        let page = files.list_with("/", next.recursive(true).limit(5)).await.unwrap();
        options = page.cursor.map(|cursor| ListOptions::new().after(cursor));
        for info in page.entries {
            actual.push(match info.is_dir() {
                true => (format!("{}/", info.path), None),
                false => (info.path.clone(), Some(files.read_text(&info.path).await.unwrap())),
            });
        }
    }
    assert_eq!(actual, expected.into_iter().collect::<Vec<_>>(), "{context}");
}

/// Compares a store, in `dir` or in memory, with the model after each operation.
pub async fn run(mut choices: impl Choices, dir: Option<&Path>) {
    let mut store = match dir {
        Some(dir) => Store::open(dir).await.unwrap(),
        None => Store::memory(),
    };
    // One name is a prefix of the other, and nothing may cross.
    let mut models = [("user1", Model::default()), ("user10", Model::default())];
    for step in 0.. {
        if !choices.next_step() {
            break;
        }
        if let Some(dir) = dir.filter(|_| choices.below(40) == 0) {
            store.close().await;
            store = Store::open(dir).await.unwrap();
        }
        if step % 100 == 99 {
            store.gc().await.unwrap();
        }
        let (name, model) = &mut models[usize::from(choices.below(5) == 0)];
        let files = store.workspace(name).unwrap();
        let (what, accepted, actual) = chosen_step(&mut choices, model, &files).await;
        let context = format!("step {step}: {what} gave {actual:?}");
        assert_eq!(actual.is_ok(), accepted, "{context}");
        assert_eq!(files.head().await.unwrap(), model.seq, "{context}");
        assert_holds(&files, &model.tree, &context).await;
        if let Some((at, state)) =
            choices.pick(model.states.iter().enumerate()).filter(|_| step % 10 == 0)
        {
            assert_holds(&files.at(at as u64 + 1).await.unwrap(), state, &context).await;
        }
    }
}
