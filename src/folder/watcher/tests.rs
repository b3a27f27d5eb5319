use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::server::Server;
use super::{WatchToken, Watcher};
use crate::model::FilePath;

struct Watched {
    _dir: tempfile::TempDir,
    root: PathBuf,
    watcher: Watcher,
    token: Option<WatchToken>,
}

impl Watched {
    fn new(files: &[&str]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let (root, watcher) = (dir.path().join("folder"), Watcher::at(dir.path()));
        let mut watched = Self { _dir: dir, root, watcher, token: None };
        fs::create_dir(&watched.root).unwrap();
        files.iter().for_each(|file| watched.write(file, "first"));
        watched.start();
        assert_eq!(watched.changes(), None, "a first answer knows nothing");
        watched
    }

    fn start(&self) {
        let unwatched = vec!["node_modules".to_owned()];
        let server = Server::open(&self.watcher.dir, &self.root, unwatched).unwrap().unwrap();
        std::thread::spawn(|| server.run());
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn changes(&mut self) -> Option<Vec<String>> {
        let changes = self.watcher.changes(self.token)?;
        self.token = Some(changes.token);
        Some(changes.paths?.iter().map(|path| path.as_str().to_owned()).collect())
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.watcher.stop();
    }
}

#[test]
fn lists_each_change_until_its_token_is_used() {
    let mut folder = Watched::new(&["a", "src/b", ".git/index"]);
    let before = folder.token;
    folder.write("src/b", "second");
    folder.write(".git/index", "second");
    assert_eq!(folder.changes().unwrap(), ["/src/b"]);
    assert_eq!(folder.changes().unwrap(), [""; 0]);
    folder.token = before;
    assert_eq!(folder.changes().unwrap(), ["/src/b"]);
}

#[test]
fn always_lists_what_it_cannot_observe() {
    let mut folder = Watched::new(&["a", "node_modules/x/y"]);
    assert_eq!(folder.changes().unwrap(), ["/node_modules"]);
    fs::hard_link(folder.root.join("a"), folder.root.join("b")).unwrap();
    assert_eq!(folder.changes(), None);
    assert_eq!(folder.changes().unwrap(), ["/a", "/b", "/node_modules"]);
}

#[test]
fn a_new_watcher_does_not_trust_an_old_token() {
    let mut folder = Watched::new(&["a"]);
    assert!(Server::open(&folder.watcher.dir, &folder.root, vec![]).unwrap().is_none());
    folder.watcher.stop();
    assert!(!folder.watcher.is_running());
    folder.write("a", "second");
    folder.start();
    assert_eq!(folder.changes(), None);
    assert_eq!(folder.changes().unwrap(), [""; 0]);
}

#[test]
fn does_not_answer_for_a_folder_that_was_replaced() {
    let folder = Watched::new(&["a"]);
    fs::rename(&folder.root, folder.root.with_extension("old")).unwrap();
    folder.write("a", "other");
    assert!(folder.watcher.changes(folder.token).is_none());
}

fn contents(root: &Path) -> BTreeMap<FilePath, Option<Vec<u8>>> {
    let entries = ignore::WalkBuilder::new(root).standard_filters(false).build().skip(1);
    let content = |real: PathBuf| {
        let path = FilePath::parse(real.strip_prefix(root).unwrap().to_str().unwrap()).unwrap();
        (path, fs::read(real).ok())
    };
    entries.map(|entry| content(entry.unwrap().into_path())).collect()
}

#[test]
fn never_misses_a_change_in_a_random_run() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut folder = Watched::new(&["a/a/a"]);
    let (mut before, mut listed) = (contents(&folder.root), 0);
    for round in 0..300 {
        for _ in 0..random.usize(1..8) {
            let [path, other] = [(); 2].map(|()| {
                let depth = random.usize(1..4);
                let names = (0..depth).map(|_| ["a", "b", "node_modules"][random.usize(..3)]);
                folder.root.join(names.collect::<PathBuf>())
            });
            // Many of these do not fit the tree, and fail without a change.
            let _ = match random.u8(..12) {
                0..=3 => fs::write(path, round.to_string()),
                4..=6 => fs::create_dir_all(path),
                7 => fs::remove_file(path),
                8 | 9 => fs::remove_dir_all(path),
                10 => fs::rename(path, other),
                _ => fs::hard_link(path, other),
            };
        }
        let (changes, after) = (folder.changes(), contents(&folder.root));
        if let Some(changes) = changes {
            listed += 1;
            let paths = before.keys().chain(after.keys());
            for path in paths.filter(|path| before.get(path) != after.get(path)) {
                let covers = |listed: &String| path.is_within(&FilePath::from_key(listed));
                assert!(changes.iter().any(covers), "round {round} missed {path}: {changes:?}");
            }
        }
        before = after;
    }
    assert!(listed > 150, "only {listed} answers were lists");
}
