//! Random operations, compared after each step with a model that keeps whole lists and no links.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use cairnfs::{Edit, ListOptions, MoveOptions, Store, Workspace};

/// A file's identity and content; an explicit directory has no content.
type Node = (u64, Option<String>);
type Tree = BTreeMap<String, Node>;

/// What one step did to paths that renames tie together.
#[derive(Clone, Debug)]
struct Part {
    changes: BTreeMap<String, (Option<Node>, Option<Node>)>,
}

/// Parts with the number of the step that made them, oldest first.
type Stack = Vec<(u64, Part)>;

#[derive(Clone, Default)]
struct Model {
    tree: Tree,
    seq: u64,
    ids: u64,
    undo: Stack,
    redo: Stack,
    /// The state after each record.
    states: Vec<Tree>,
}

fn inside(path: &str, dir: &str) -> bool {
    path.strip_prefix(dir).is_some_and(|rest| rest.starts_with('/'))
}

fn within(path: &str, dir: &str) -> bool {
    path == dir || inside(path, dir)
}

fn is_sound(tree: &Tree) -> bool {
    let mut files = tree.iter().filter(|(_, (_, content))| content.is_some());
    files.all(|(file, _)| !tree.keys().any(|path| inside(path, file)))
}

impl Part {
    fn overlaps(&self, other: &Self) -> bool {
        self.changes.keys().any(|path| other.changes.contains_key(path))
    }

    fn ids(&self) -> BTreeSet<u64> {
        let nodes = self.changes.values().flat_map(|(old, new)| old.iter().chain(new));
        nodes.map(|(id, _)| *id).collect()
    }

    fn inverse(&self) -> Self {
        let changes = self.changes.clone().into_iter();
        Self { changes: changes.map(|(path, (old, new))| (path, (new, old))).collect() }
    }
}

impl Model {
    fn file(&self, path: &str) -> Option<&String> {
        self.tree.get(path)?.1.as_ref()
    }

    fn is_dir(&self, path: &str) -> bool {
        self.file(path).is_none() && self.tree.keys().any(|held| within(held, path))
    }

    fn new_id(&mut self) -> u64 {
        self.ids += 1;
        self.ids
    }

    fn record(&mut self, tree: Tree) {
        self.seq += 1;
        self.states.push(tree.clone());
        self.tree = tree;
    }

    /// Makes `tree` the state as one step. `None` means refused, here and below.
    fn step(&mut self, mut tree: Tree) -> Option<()> {
        is_sound(&tree).then_some(())?;
        let paths: BTreeSet<_> = self.tree.keys().chain(tree.keys()).cloned().collect();
        let mut parts: Vec<Part> = Vec::new();
        for path in paths {
            let change = (self.tree.get(&path).cloned(), tree.get(&path).cloned());
            if change.0 != change.1 {
                let mut part = Part { changes: [(path, change)].into() };
                let ids = part.ids();
                for tied in parts.extract_if(.., |other| !other.ids().is_disjoint(&ids)) {
                    part.changes.extend(tied.changes);
                }
                parts.push(part);
            }
        }
        if !parts.is_empty() {
            self.record(std::mem::take(&mut tree));
        }
        for part in parts {
            // The other end of an ended rename stays on the stack, where it blocks what lies below.
            for (_, undone) in &mut self.redo {
                if undone.overlaps(&part) {
                    undone.changes.retain(|path, _| !part.changes.contains_key(path));
                    undone.changes.insert(String::new(), (None, None));
                }
            }
            self.undo.push((self.seq, part));
        }
        Some(())
    }

    fn write(&mut self, path: &str, content: String) -> Option<()> {
        (!self.is_dir(path)).then_some(())?;
        let (mut tree, id) = (self.tree.clone(), self.new_id());
        tree.entry(path.to_owned()).or_insert((id, None)).1 = Some(content);
        self.step(tree)
    }

    fn relocate(&mut self, from: &str, to: &str, overwrite: bool, copy: bool) -> Option<()> {
        let (from_dir, to_dir) = (self.is_dir(from), self.is_dir(to));
        (from_dir || self.file(from).is_some()).then_some(())?;
        if from == to {
            return Some(());
        }
        let taken = to_dir || self.file(to).is_some();
        let refused =
            inside(to, from) || inside(from, to) || (taken && (!overwrite || from_dir != to_dir));
        (!refused).then_some(())?;
        let mut tree = self.tree.clone();
        tree.retain(|path, _| !within(path, to) && (copy || !within(path, from)));
        for (path, (id, content)) in
            self.tree.clone().into_iter().filter(|(path, _)| within(path, from))
        {
            let path = format!("{to}{}", &path[from.len()..]);
            let id = match self.tree.get(&path) {
                Some((same, old)) if copy && *old == content => *same,
                _ if copy => self.new_id(),
                _ => id,
            };
            tree.insert(path, (id, content));
        }
        self.step(tree)
    }

    fn delete(&mut self, path: &str, recursive: bool) -> Option<()> {
        let mut tree = self.tree.clone();
        tree.retain(|held, _| !within(held, path));
        let allowed = recursive || !self.tree.keys().any(|held| inside(held, path));
        (allowed && tree.len() < self.tree.len()).then_some(())?;
        self.step(tree)
    }

    fn mkdir(&mut self, path: &str) -> Option<()> {
        self.file(path).is_none().then_some(())?;
        let mut tree = self.tree.clone();
        if !self.is_dir(path) {
            tree.insert(path.to_owned(), (self.new_id(), None));
        }
        self.step(tree)
    }

    /// Undoes or redoes the newest step on the stack, or its part within `path`.
    fn reverse(&mut self, undo: bool, path: Option<&str>) -> Option<()> {
        let mut stack = if undo { self.undo.clone() } else { self.redo.clone() };
        let on_top = |stack: &Stack, at: usize| {
            let part = &stack[at].1;
            !part.changes.contains_key("")
                && !stack[at + 1..].iter().any(|(_, later)| later.overlaps(part))
        };
        let wanted: Vec<_> = (0..stack.len())
            .filter(|at| match path {
                Some(path) => stack[*at].1.changes.keys().any(|changed| within(changed, path)),
                None => on_top(&stack, *at),
            })
            .collect();
        let seq = stack[*wanted.last()?].0;
        let wanted: Vec<_> = wanted.into_iter().filter(|at| stack[*at].0 == seq).collect();
        wanted.iter().all(|at| on_top(&stack, *at)).then_some(())?;
        let parts: Vec<_> = wanted.iter().rev().map(|at| stack.remove(*at).1.inverse()).collect();
        let mut tree = self.tree.clone();
        for (path, (_, new)) in parts.iter().flat_map(|part| part.changes.clone()) {
            tree.remove(&path);
            tree.extend(new.map(|node| (path, node)));
        }
        is_sound(&tree).then_some(())?;
        self.record(tree);
        let (from, to) =
            if undo { (&mut self.undo, &mut self.redo) } else { (&mut self.redo, &mut self.undo) };
        *from = stack;
        to.extend(parts.into_iter().map(|part| (self.seq, part)));
        Some(())
    }
}

fn random_path(rng: &mut fastrand::Rng) -> String {
    // "a.b" sorts between "a" and "a/", which is where ordering mistakes show.
    (0..rng.usize(1..=3)).map(|_| ["/a", "/a.b", "/c"][rng.usize(..3)]).collect()
}

/// One random operation on both. Returns its description, and whether each accepted it.
async fn random_step(
    rng: &mut fastrand::Rng,
    model: &mut Model,
    files: &Workspace,
) -> (String, bool, cairnfs::Result<()>) {
    let held = rng.choice(model.tree.keys()).filter(|_| rng.u8(..4) > 0).cloned();
    let (path, other) = (held.unwrap_or_else(|| random_path(rng)), random_path(rng));
    let (flag, word) = (rng.bool(), format!("w{}\n", rng.u8(..6)));
    let options = MoveOptions::new().overwrite(flag);
    let (name, expected, actual) = match rng.u8(..24) {
        0..=3 => {
            // Long enough, some of the time, for later versions to be stored as deltas.
            let content =
                format!("{}{word}", "a line that never changes\n".repeat(rng.usize(..2) * 60));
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
            let from = if rng.bool() {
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
            ("undo_file", model.reverse(true, Some(&path)), files.undo_file(&path).await.map(drop))
        }
        17 if model.file(&path).is_some() => {
            ("redo_file", model.reverse(false, Some(&path)), files.redo_file(&path).await.map(drop))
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

async fn run(seed: u64, steps: usize, dir: Option<&Path>) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut store = match dir {
        Some(dir) => Store::open(dir).await.unwrap(),
        None => Store::memory(),
    };
    // One name is a prefix of the other, and nothing may cross.
    let mut models = [("user1", Model::default()), ("user10", Model::default())];
    for step in 0..steps {
        if let Some(dir) = dir.filter(|_| rng.u8(..40) == 0) {
            store.close().await;
            store = Store::open(dir).await.unwrap();
        }
        let (name, model) = &mut models[usize::from(rng.u8(..5) == 0)];
        let files = store.workspace(name).unwrap();
        let (what, accepted, actual) = random_step(&mut rng, model, &files).await;
        let context = format!("seed {seed}, step {step}: {what} gave {actual:?}");
        assert_eq!(actual.is_ok(), accepted, "{context}");
        assert_eq!(files.version().await.unwrap(), model.seq, "{context}");
        assert_holds(&files, &model.tree, &context).await;
        if let Some((at, state)) =
            rng.choice(model.states.iter().enumerate()).filter(|_| step % 10 == 0)
        {
            assert_holds(&files.at(at as u64 + 1).await.unwrap(), state, &context).await;
        }
    }
}

#[tokio::test]
async fn memory_agrees_with_the_model() {
    for seed in 0..12 {
        run(seed, 500, None).await;
    }
}

#[tokio::test]
async fn disk_agrees_with_the_model_across_reopening() {
    for seed in 100..103 {
        run(seed, 500, Some(tempfile::tempdir().unwrap().path())).await;
    }
}
