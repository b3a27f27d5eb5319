//! A model of a workspace that keeps whole lists and no links.

use std::collections::{BTreeMap, BTreeSet};

/// A file's identity and content; an explicit directory has no content.
type Node = (u64, Option<String>);
pub type Tree = BTreeMap<String, Node>;

/// What one step did to paths that renames tie together.
#[derive(Clone, Debug)]
struct Part {
    changes: BTreeMap<String, (Option<Node>, Option<Node>)>,
}

/// Parts with the number of the step that made them, oldest first.
type Stack = Vec<(u64, Part)>;

#[derive(Clone, Default)]
pub struct Model {
    pub tree: Tree,
    pub seq: u64,
    ids: u64,
    undo: Stack,
    redo: Stack,
    /// The state after each record.
    pub states: Vec<Tree>,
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
    pub fn file(&self, path: &str) -> Option<&String> {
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

    pub fn write(&mut self, path: &str, content: String) -> Option<()> {
        (!self.is_dir(path)).then_some(())?;
        let (mut tree, id) = (self.tree.clone(), self.new_id());
        tree.entry(path.to_owned()).or_insert((id, None)).1 = Some(content);
        self.step(tree)
    }

    pub fn relocate(&mut self, from: &str, to: &str, overwrite: bool, copy: bool) -> Option<()> {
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

    pub fn delete(&mut self, path: &str, recursive: bool) -> Option<()> {
        let mut tree = self.tree.clone();
        tree.retain(|held, _| !within(held, path));
        let allowed = recursive || !self.tree.keys().any(|held| inside(held, path));
        (allowed && tree.len() < self.tree.len()).then_some(())?;
        self.step(tree)
    }

    pub fn mkdir(&mut self, path: &str) -> Option<()> {
        self.file(path).is_none().then_some(())?;
        let mut tree = self.tree.clone();
        if !self.is_dir(path) {
            tree.insert(path.to_owned(), (self.new_id(), None));
        }
        self.step(tree)
    }

    /// Undoes or redoes the newest step on the stack, or its part within `path`.
    pub fn reverse(&mut self, undo: bool, path: Option<&str>) -> Option<()> {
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
