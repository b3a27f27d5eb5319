//! Random pairs of branches with renames, merged by Cairn and by real git.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{Seek, Write as _};
use std::path::Path;
use std::process::{Command, Output};

use cairnfs::{ConflictKind, OnConflict, Store, Workspace};

use super::{contents, on_conflict};

const HISTORIES: u64 = 400;
const DIRECTORIES: [&str; 3] = ["/a", "/b", "/b/c"];

/// Files by a number that they keep through renames: each one's path and lines. No line occurs
/// twice, so git's guess at which file is which, and at how lines match up, is always right.
type Tree = BTreeMap<usize, (String, Vec<String>)>;

fn base_tree() -> Tree {
    let file = |n: usize| {
        let lines = (0..12).map(|line| format!("line {line} of file {n}\n"));
        (n, (format!("{}/f{n}", DIRECTORIES[n / 2]), lines.collect()))
    };
    (0..6).map(file).collect()
}

fn is_inside(path: &str, directory: &str) -> bool {
    path.strip_prefix(directory).is_some_and(|rest| rest.starts_with('/'))
}

fn holds(tree: &Tree, directory: &str) -> bool {
    tree.values().any(|(path, _)| is_inside(path, directory))
}

/// Makes a few random changes in `files`, and returns the tree that they lead to.
async fn change(rng: &mut fastrand::Rng, files: &Workspace, first_new: usize) -> Tree {
    let mut tree = base_tree();
    for new in first_new..first_new + rng.usize(1..6) {
        let file = *rng.choice(Vec::from_iter(tree.keys())).unwrap();
        let (path, mut lines) = tree[&file].clone();
        let (directory, name) = path.rsplit_once('/').unwrap();
        let free = |path: &String| tree.values().all(|(taken, _)| taken != path);
        let elsewhere =
            rng.choice(DIRECTORIES.into_iter().filter(|d| holds(&tree, d)).collect::<Vec<_>>());
        let elsewhere = elsewhere.unwrap_or(directory);
        match rng.u8(..12) {
            0..=4 => {
                let at = rng.usize(..lines.len());
                let added = (0..rng.usize(..3)).map(|n| format!("line {n} of change {new}\n"));
                lines.splice(at..at + rng.usize(..2), added);
                files.write(&path, lines.concat()).await.unwrap();
                tree.insert(file, (path, lines));
            }
            5..=6 => {
                let to = if rng.bool() {
                    format!("{elsewhere}/{name}")
                } else {
                    format!("{directory}/n{}", rng.u8(..4))
                };
                if free(&to) {
                    files.rename(&path, &to).await.unwrap();
                    tree.insert(file, (to, lines));
                }
            }
            7..=8 => {
                let to = format!("/moved{new}");
                files.rename(directory, &to).await.unwrap();
                for (moved, _) in tree.values_mut().filter(|(path, _)| is_inside(path, directory)) {
                    moved.replace_range(..directory.len(), &to);
                }
            }
            9..=10 => {
                let path = format!("{directory}/n{}", rng.u8(..4));
                let lines = Vec::from_iter((0..12).map(|n| format!("{n} in new file {new}\n")));
                if free(&path) {
                    files.write(&path, lines.concat()).await.unwrap();
                    tree.insert(new, (path, lines));
                }
            }
            _ => {
                files.delete(&path).await.unwrap();
                tree.remove(&file);
            }
        }
    }
    tree
}

/// Why Cairn and git may differ when `theirs` is merged into `ours`.
/// docs/guides/undo/conflicts.md has these too.
fn known_difference(ours: &Tree, theirs: &Tree) -> Option<&'static str> {
    let base = base_tree();
    let only_moved = |file: &usize| {
        ours.get(file).is_some_and(|(path, lines)| *path != base[file].0 && *lines == base[file].1)
    };
    if base.keys().any(|file| only_moved(file) && !theirs.contains_key(file)) {
        return Some("a file that we only renamed and they deleted is deleted; git asks");
    }
    for (mover, adder) in [(ours, theirs), (theirs, ours)] {
        for directory in DIRECTORIES.into_iter().filter(|directory| !holds(mover, directory)) {
            let is_new = |(file, (path, _)): (&usize, &(String, _))| {
                is_inside(path, directory) && base.get(file).is_none_or(|(old, _)| old != path)
            };
            let mut destinations = base.iter().filter_map(|(file, (old, _))| {
                let inside = old.strip_prefix(directory)?;
                Some(mover.get(file)?.0.strip_suffix(inside).filter(|to| !holds(&base, to)))
            });
            let first = destinations.next();
            let is_plain =
                first.is_none_or(|to| to.is_some() && destinations.all(|next| next == to));
            if !is_plain && adder.iter().any(is_new) {
                return Some("a directory's files went separate ways; git follows the majority");
            }
        }
    }
    None
}

fn git(dir: &Path, args: &[&str], input: &str) -> Output {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    stdin.rewind().unwrap();
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.current_dir(dir).args(args).stdin(stdin).output().unwrap();
    assert!(output.status.code().is_some_and(|code| code <= 1), "{args:?}: {output:?}");
    output
}

/// A commit in the language of `git fast-import`.
fn commit(script: &mut String, branch: &str, tree: &Tree) {
    writeln!(script, "commit refs/heads/{branch}\ncommitter t <t@example.com> 0 +0000\ndata 0")
        .unwrap();
    if branch != "base" {
        script.push_str("from refs/heads/base\ndeleteall\n");
    }
    for (path, lines) in tree.values() {
        let text = lines.concat();
        writeln!(script, "M 100644 inline {}\ndata {}\n{text}", &path[1..], text.len()).unwrap();
    }
}

/// Whether git merges the two branches cleanly, and the files that it leaves.
fn merge_in_git(dir: &Path, seed: u64) -> (bool, BTreeMap<String, String>) {
    let (ours, theirs) = (format!("ours{seed}"), format!("theirs{seed}"));
    let merge = git(
        dir,
        &["-c", "merge.directoryRenames=true", "merge-tree", "--write-tree", &ours, &theirs],
        "",
    );
    let tree = str::from_utf8(&merge.stdout).unwrap().lines().next().unwrap();
    let mut files = BTreeMap::<_, String>::new();
    for line in str::from_utf8(&git(dir, &["grep", "", tree], "").stdout).unwrap().lines() {
        let (path, mut line) = line[tree.len() + 1..].split_once(':').unwrap();
        // git's markers name the branch, and sometimes a path.
        line = ["<<<<<<< ours", ">>>>>>> theirs"]
            .into_iter()
            .find(|m| line.starts_with(m))
            .unwrap_or(line);
        writeln!(files.entry(format!("/{path}")).or_default(), "{line}").unwrap();
    }
    (merge.status.success(), files)
}

#[tokio::test]
async fn merge_agrees_with_git_or_differs_for_a_known_reason() {
    let (mut script, mut merges) = (String::new(), Vec::new());
    commit(&mut script, "base", &base_tree());
    for seed in 0..HISTORIES {
        let (mut rng, files) =
            (fastrand::Rng::with_seed(seed), Store::memory().workspace("main").unwrap());
        for (path, lines) in base_tree().into_values() {
            files.write(&path, lines.concat()).await.unwrap();
        }
        let theirs = change(&mut rng, &files.fork("trial").await.unwrap(), 100).await;
        let ours = change(&mut rng, &files, 200).await;
        commit(&mut script, &format!("ours{seed}"), &ours);
        commit(&mut script, &format!("theirs{seed}"), &theirs);
        let outcome = files.merge_with("trial", on_conflict(OnConflict::Markers)).await.unwrap();
        merges.push((outcome.conflicts, contents(&files).await, ours, theirs));
    }
    let dir = tempfile::tempdir().unwrap();
    git(dir.path(), &["init", "--quiet", "--bare"], "");
    assert!(git(dir.path(), &["fast-import", "--quiet"], &script).status.success());

    let (mut tally, mut unexplained) = (BTreeMap::<_, u64>::new(), Vec::new());
    for (seed, (conflicts, merged, ours, theirs)) in (0..).zip(merges) {
        let (is_clean, merged_by_git) = merge_in_git(dir.path(), seed);
        // After a conflict over a name, git leaves copies under both names for the user to stage.
        let is_over_names = |kind| {
            use ConflictKind::*;
            !matches!(kind, BothChanged | BothAdded | DeletedByUs | DeletedByThem)
        };
        let outcome = match (conflicts.is_empty(), is_clean) {
            (true, true) if merged == merged_by_git => Some("the same files"),
            (false, false) if merged == merged_by_git => Some("a conflict, and the same markers"),
            (false, false) if conflicts.iter().any(|c| is_over_names(c.kind)) => {
                Some("a conflict over names")
            }
            _ => known_difference(&ours, &theirs),
        };
        if let Some(outcome) = outcome {
            *tally.entry(outcome).or_default() += 1;
        } else {
            let paths = |tree: &Tree| {
                Vec::from_iter(tree.iter().map(|(n, (path, _))| format!("{n}{path}")))
            };
            let sizes = |files: &BTreeMap<String, String>| {
                Vec::from_iter(files.iter().map(|(path, text)| format!("{path}:{}", text.len())))
            };
            unexplained.push(format!(
                "seed {seed}\nours {:?}\ntheirs {:?}\nCairn {:?} {:?}\ngit {:?}, clean: {is_clean}",
                paths(&ours),
                paths(&theirs),
                sizes(&merged),
                super::described(&conflicts),
                sizes(&merged_by_git),
            ));
        }
    }
    println!("{tally:#?}");
    assert!(unexplained.is_empty(), "{}", unexplained.join("\n\n"));
    assert!(tally["the same files"] > HISTORIES / 2, "{tally:#?}");
    assert!(tally["a conflict, and the same markers"] > HISTORIES / 20, "{tally:#?}");
}
