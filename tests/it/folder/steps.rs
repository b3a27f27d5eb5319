//! The recipe of docs/guides/undo/tracked-folders.md, and what a repeated import reads.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::Duration;

use cairnfs::{ImportOptions, Store};
use serde_json::{Value, json};

use crate::support::{Cairn, create_files, directory_with, tree};

struct Folder {
    cairn: Cairn,
    dir: tempfile::TempDir,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        Self { cairn: Cairn::new(), dir: directory_with(files) }
    }

    fn name(&self) -> &str {
        self.dir.path().to_str().unwrap()
    }

    fn at(&self, path: &str) -> PathBuf {
        self.dir.path().join(path)
    }

    fn write(&self, files: &[(&str, &str)]) {
        create_files(self.dir.path(), files);
    }

    fn text(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).unwrap()
    }

    fn save(&self) -> Value {
        self.cairn.json(&["import", "--delete", self.name()])
    }

    /// How many files an import read, and how many it wrote.
    fn counts(&self) -> (u64, u64) {
        let report = self.save();
        (report["read"].as_u64().unwrap(), report["written"].as_u64().unwrap())
    }

    fn export_after(&self, command: &[&str]) -> Value {
        self.cairn.ok(command);
        self.cairn.json(&["export", "--delete", self.name()])
    }

    /// The one list of what was imported.
    fn list(&self) -> PathBuf {
        let only = |dir: PathBuf| fs::read_dir(dir).unwrap().next().unwrap().unwrap().path();
        only(only(self.cairn.store().join("workdirs")).join("imports"))
    }
}

/// A file that changed a moment before an import is read again by the next.
fn settle() {
    std::thread::sleep(Duration::from_millis(120));
}

#[test]
fn steps_are_taken_back_one_by_one() {
    let folder = Folder::with(&[
        (".gitignore", "target/\n"),
        (".git/HEAD", "main"),
        ("target/out", "built"),
        ("src/a", "one"),
        ("docs/deep/b", "two"),
        ("run", "#!"),
    ]);
    let now = || tree(folder.dir.path());
    folder.save();
    let first = now();

    folder.write(&[("src/a", "edited"), ("new/c", "three")]);
    fs::set_permissions(folder.at("run"), Permissions::from_mode(0o755)).unwrap();
    symlink("src/a", folder.at("link")).unwrap();
    folder.save();
    let second = now();

    fs::rename(folder.at("src"), folder.at("lib")).unwrap();
    fs::remove_dir_all(folder.at("docs")).unwrap();
    folder.save();

    for expected in [&second, &first] {
        folder.export_after(&["undo"]);
        assert_eq!(&now(), expected);
        assert_eq!(folder.save()["seq"], Value::Null, "the hook must not add a step");
    }
    folder.export_after(&["redo"]);
    assert_eq!(now(), second);
}

#[test]
fn unsaved_files_outlive_a_step_back() {
    let folder = Folder::with(&[("a", "one")]);
    folder.save();
    folder.write(&[("a", "two"), ("saved", "saved"), ("edited", "saved too")]);
    folder.save();
    folder.write(&[("new/file", "unsaved"), ("edited", "unsaved too")]);

    let kept = |path| json!({"path": path, "reason": "never_held"});
    let report = folder.export_after(&["undo"]);
    assert_eq!(report["skipped"], json!([kept("/edited"), kept("/new/file")]));
    let expected = [("a", "one"), ("new/file", "unsaved"), ("edited", "unsaved too")];
    assert_eq!(tree(folder.dir.path()), tree(directory_with(&expected).path()));
    assert_eq!(folder.save()["written"], 2);
}

#[test]
fn a_step_back_keeps_what_the_restored_rules_ignore_and_names_what_it_deletes() {
    let rules = [(".gitignore", ".env\ncache/\n*.key\n"), (".git/info/exclude", "notes\n")];
    let folder = Folder::with(&rules);
    folder.write(&[(".env", "secret"), ("cache/a/b", "b"), ("d/id.key", "key"), ("d/notes", "n")]);
    folder.write(&[("d/.gitignore", "# none"), ("d/old", "")]);
    folder.save();
    let first = tree(folder.dir.path());
    folder.write(&[(".gitignore", ""), ("d/.gitignore", "!notes"), ("made/by-step", "1")]);
    assert_eq!(folder.save()["written"], 7);
    folder.cairn.ok(&["undo"]);
    folder.write(&[("__init__.py", "")]);

    let before = tree(folder.dir.path());
    let planned = folder.cairn.json(&["export", "--delete", "--dry-run", folder.name()]);
    assert_eq!(tree(folder.dir.path()), before);
    assert_eq!(planned["written_paths"], json!(["/.gitignore", "/d/.gitignore"]));
    assert_eq!(planned["deleted_paths"], json!(["/made/", "/made/by-step"]));

    let printed = folder.cairn.ok(&["export", "--delete", folder.name()]);
    assert!(printed.starts_with("deleted /made/\ndeleted /made/by-step\nexported"), "{printed}");
    fs::remove_file(folder.at("__init__.py")).expect("a new file stays, though d/old is empty too");
    assert_eq!(tree(folder.dir.path()), first);
}

#[test]
fn a_dry_import_names_each_change_and_stores_nothing() {
    let folder = Folder::with(&[("a", "one"), ("b", "two"), ("c", "three")]);
    let dry_run = || folder.cairn.json(&["import", "--delete", "--dry-run", folder.name()]);
    assert_eq!(dry_run()["written"], 3);
    assert!(!folder.cairn.store().exists());
    folder.save();
    folder.write(&[("a", "edited"), ("new", "new")]);
    fs::remove_file(folder.at("b")).unwrap();
    let planned = dry_run();
    assert_eq!(planned["written_paths"], json!(["/a", "/new"]));
    assert_eq!(folder.cairn.json(&["gc"])["blobs_removed"], 0);
    assert_eq!([&planned["deleted_paths"], &folder.save()["deleted_paths"]], [&json!(["/b"]); 2]);
}

#[test]
fn an_unsaved_edit_stops_the_export_and_can_be_kept() {
    let folder = Folder::with(&[("a", "one"), ("b", "mine")]);
    folder.save();
    folder.write(&[("a", "two")]);
    let step = folder.save()["seq"].to_string();
    folder.write(&[("b", "unsaved")]);

    folder.cairn.ok(&["undo"]);
    assert_eq!(folder.cairn.failure(&["export", "--delete", folder.name()]).1, "conflict");
    assert_eq!([folder.text("a"), folder.text("b")], ["two", "unsaved"]);

    folder.cairn.ok(&["redo"]);
    folder.save();
    folder.export_after(&["revert", &step]);
    assert_eq!([folder.text("a"), folder.text("b")], ["one", "unsaved"]);
}

#[test]
fn a_repeated_import_reads_only_what_changed() {
    let folder = Folder::with(&[("a", "one"), ("d/b", "two"), ("d/c", "three")]);
    settle();
    assert_eq!(folder.counts(), (3, 3));
    assert_eq!(folder.counts(), (0, 0));

    let modified = fs::metadata(folder.at("a")).unwrap().modified().unwrap();
    folder.write(&[("a", "ONE")]);
    File::open(folder.at("a")).unwrap().set_modified(modified).unwrap();
    settle();
    assert_eq!(folder.counts(), (1, 1));
    assert_eq!(folder.cairn.ok(&["cat", "/a"]), "ONE");

    folder.cairn.write("/d/b", "changed in the namespace");
    folder.cairn.ok(&["rm", "/d/c"]);
    assert_eq!(folder.counts(), (2, 2));
    assert_eq!(folder.cairn.ok(&["cat", "/d/b"]), "two");
    assert_eq!(folder.counts(), (0, 0));
}

#[test]
fn the_list_is_disposable() {
    let folder = Folder::with(&[("a", "one"), ("b", "two")]);
    settle();
    folder.save();
    let list = folder.list();
    let mut bytes = fs::read(&list).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&list, bytes).unwrap();
    assert_eq!(folder.counts(), (2, 0));
    assert_eq!(folder.counts(), (0, 0));

    // With a directory in its place, it can be neither loaded nor saved.
    fs::remove_file(&list).unwrap();
    fs::create_dir(&list).unwrap();
    assert_eq!(folder.counts(), (2, 0));
}

#[test]
fn rereading_heals_damaged_content() {
    let mut random = fastrand::Rng::with_seed(1);
    let content: Vec<u8> = (0..5000).map(|_| random.u8(..)).collect();
    let folder = Folder::with(&[]);
    fs::write(folder.at("a"), &content).unwrap();
    settle();
    folder.save();
    assert!(crate::damage::spoil(&folder.cairn.store(), &content[20..60]) > 0);
    assert_eq!(folder.cairn.run(&["verify"], "").status.code(), Some(3));

    assert_eq!(folder.cairn.json(&["import", "--reread", folder.name()])["read"], 1);
    folder.cairn.ok(&["verify"]);
    assert!(folder.cairn.run(&["cat", "/a"], "").stdout == content);
}

#[tokio::test]
async fn a_file_that_leaves_the_namespace_during_an_import_is_read_after_all() {
    let folder = Folder::with(&[("a", "one")]);
    settle();
    let store = Store::open(folder.cairn.store()).await.unwrap();
    let workspace = store.workspace("a").unwrap();
    workspace.import(&folder.dir, "/").await.unwrap();
    folder.write(&[("b", "two")]);

    let (dir, once, cairn) = (folder.dir, std::sync::Once::new(), folder.cairn);
    let options = ImportOptions::new().on_progress(move |_| {
        once.call_once(|| drop(cairn.ok(&["--namespace", "a", "rm", "/a"])));
    });
    // The callback owns the store's directory, so a copy has to outlive the import.
    let report = workspace.import_with(&dir, "/", options.clone()).await.unwrap();
    assert_eq!((report.read, report.written), (2, 2));
}

#[tokio::test]
async fn dry_runs_and_memory_stores_keep_no_list() {
    let (source, dir) = (directory_with(&[("a", "one")]), directory_with(&[]));
    settle();
    let on_disk = Store::open(dir.path()).await.unwrap().workspace("a").unwrap();
    on_disk.write("/a", "one").await.unwrap();
    for workspace in [on_disk.dry_run(), Store::memory().workspace("a").unwrap()] {
        for _ in 0..2 {
            assert_eq!(workspace.import(&source, "/").await.unwrap().read, 1);
        }
    }
    assert!(!dir.path().join("workdirs").exists());
}
