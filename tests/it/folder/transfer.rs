use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};

use cairnfs::{
    ErrorKind, ExportOptions, ImportOptions, ListOptions, Quota, SkipReason, Skipped, Store,
    TransferProgress, Workspace,
};

use crate::support::{create_files, directory_with, tree};

fn workspace() -> Workspace {
    Store::memory().workspace("test").unwrap()
}

async fn files(workspace: &Workspace) -> Vec<String> {
    let listing = workspace.list_with("/", ListOptions::new().recursive(true)).await.unwrap();
    listing.entries.into_iter().filter(|info| !info.is_dir()).map(|info| info.path).collect()
}

fn reasons(skipped: &[Skipped]) -> Vec<(&str, SkipReason)> {
    skipped.iter().map(|left| (left.path.as_str(), left.reason)).collect()
}

#[tokio::test]
async fn a_tree_comes_back_as_it_went_in_and_is_one_step() {
    let big = "0123456789\n".repeat(300_000);
    let source = directory_with(&[(".hidden", ""), ("bin/run", "#!"), ("d/[é] x", &big)]);
    let at = |path| source.path().join(path);
    fs::set_permissions(at("bin/run"), Permissions::from_mode(0o755)).unwrap();
    fs::create_dir_all(at("empty/inner")).unwrap();
    symlink("bin", at("link")).unwrap();
    symlink("/nowhere", at("dangling")).unwrap();

    let (workspace, last) = (workspace(), Arc::new(Mutex::new(TransferProgress::default())));
    let seen = last.clone();
    let options = ImportOptions::new().on_progress(move |now| *seen.lock().unwrap() = now);
    let report = workspace.import_with(&source, "/", options).await.unwrap();
    assert_eq!((report.seq, report.written), (Some(1), 5));
    let last = *last.lock().unwrap();
    assert_eq!((last.files, last.total_files), (5, 5));
    assert_eq!((last.bytes, last.total_bytes), (report.bytes, report.bytes));

    let out = directory_with(&[]);
    workspace.export(out.path().join("a/b")).await.unwrap();
    assert!(tree(&out.path().join("a/b")) == tree(source.path()));

    let again = workspace.import_with(&source, "/", ImportOptions::new().delete(true)).await;
    assert_eq!(again.map(|report| (report.seq, report.unchanged)), Ok((None, 5)));
    workspace.undo().await.unwrap();
    assert_eq!(workspace.list("/").await.unwrap(), []);
}

#[tokio::test]
async fn import_reports_what_it_skips() {
    let source = directory_with(&[
        (".gitignore", "*.log\ntarget/\n"),
        (".git/HEAD", ""),
        ("a.log", ""),
        ("sub/.gitignore", "!kept.log\n"),
        ("sub/kept.log", ""),
        ("target/x", ""),
    ]);
    let _socket = UnixListener::bind(source.path().join("socket")).unwrap();
    fs::write(source.path().join(OsStr::from_bytes(b"bad\xff")), "").unwrap();
    let store = Store::open(source.path().join("store")).await.unwrap();
    let workspace = store.workspace("test").unwrap();
    workspace.mkdir("/in").await.unwrap();

    let report = workspace.import(&source, "/in").await.unwrap();
    assert_eq!(
        reasons(&report.skipped),
        [
            ("/in/.git", SkipReason::Git),
            ("/in/a.log", SkipReason::Ignored),
            ("/in/bad\u{fffd}", SkipReason::NotUnicode),
            ("/in/socket", SkipReason::Special),
            ("/in/store", SkipReason::Store),
            ("/in/target", SkipReason::Ignored),
        ]
    );
    let imported = ["/in/.gitignore", "/in/sub/.gitignore", "/in/sub/kept.log"];
    assert_eq!(files(&workspace).await, imported);
    let all = workspace.import_with(&source, "/in", ImportOptions::new().no_ignore(true)).await;
    assert_eq!(all.map(|report| (report.written, report.skipped.len())), Ok((2, 4)));

    let deepest = workspace.import(source.path().join("target"), &"/d".repeat(256)).await.unwrap();
    assert_eq!(deepest.skipped[0].reason, SkipReason::PathTooLong);
}

#[tokio::test]
async fn ignore_files_above_the_directory_count_only_in_a_repository() {
    let source = directory_with(&[(".gitignore", ".env\n"), ("app/.env", "")]);
    let app = source.path().join("app");
    assert_eq!(workspace().import(&app, "/").await.unwrap().written, 1);
    fs::create_dir(source.path().join(".git")).unwrap();
    assert_eq!(workspace().import(&app, "/").await.unwrap().written, 0);
}

#[tokio::test]
async fn import_deletes_only_when_asked_and_spares_what_it_skips() {
    let workspace = workspace();
    for path in ["/in/build/x", "/in/gone", "/in/only.log", "/in/socket", "/outside"] {
        workspace.write(path, "x").await.unwrap();
    }
    let source = directory_with(&[(".gitignore", "*.log\nbuild/\n")]);
    let _socket = UnixListener::bind(source.path().join("socket")).unwrap();
    assert_eq!(workspace.import(&source, "/in").await.unwrap().deleted, 0);
    workspace.import_with(&source, "/in", ImportOptions::new().delete(true)).await.unwrap();
    let left = ["/in/.gitignore", "/in/build/x", "/in/only.log", "/in/socket", "/outside"];
    assert_eq!(files(&workspace).await, left);
}

#[tokio::test]
async fn a_bad_source_or_destination_changes_nothing() {
    let (workspace, source) = (workspace(), directory_with(&[("a", "")]));
    workspace.write("/file", "x").await.unwrap();
    for (dir, path, kind) in [
        ("missing", "/", ErrorKind::NotFound),
        ("a", "/", ErrorKind::NotADirectory),
        ("", "/file", ErrorKind::NotADirectory),
        ("", "/file/below", ErrorKind::NotADirectory),
    ] {
        let options = ImportOptions::new().delete(true);
        let refused = workspace.import_with(source.path().join(dir), path, options).await;
        assert_eq!(refused.unwrap_err().kind(), kind, "{dir} to {path}");
    }
    assert_eq!(files(&workspace).await, ["/file"]);
}

#[tokio::test]
async fn files_and_directories_replace_each_other_both_ways() {
    let first = directory_with(&[("a", "1"), ("b/c/d", "2")]);
    fs::create_dir(first.path().join("e")).unwrap();
    fs::write(first.path().join("f"), "5").unwrap();
    let second = directory_with(&[("a/x", "3"), ("b", "4"), ("e", "")]);
    fs::create_dir(second.path().join("f")).unwrap();
    let (workspace, out) = (workspace(), directory_with(&[]));
    for source in [&first, &second, &first] {
        workspace.import(source, "/").await.unwrap();
        workspace.export(&out).await.unwrap();
        assert_eq!(tree(out.path()), tree(source.path()));
    }
}

#[tokio::test]
async fn export_refuses_whole_rather_than_lose_unknown_content() {
    let workspace = workspace();
    for path in ["/a", "/b", "/c", "/d/e"] {
        workspace.write(path, "stored").await.unwrap();
    }
    let out = directory_with(&[("b", "mine"), ("c/inner", "mine"), ("d", "mine")]);
    let before = tree(out.path());
    let refused = workspace.export(&out).await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Conflict);
    assert_eq!(refused.paths(), ["/b", "/c/inner", "/d"]);
    assert_eq!(tree(out.path()), before);

    workspace.export_with(&out, ExportOptions::new().force(true)).await.unwrap();
    for path in ["a", "b", "c", "d/e"] {
        assert_eq!(fs::read(out.path().join(path)).unwrap(), b"stored");
    }
}

#[tokio::test]
async fn export_keeps_permissions_and_leaves_identical_files_untouched() {
    let (workspace, dir) = (workspace(), directory_with(&[("same", "1"), ("secret", "2")]));
    let metadata = |name| fs::metadata(dir.path().join(name)).unwrap();
    fs::set_permissions(dir.path().join("secret"), Permissions::from_mode(0o600)).unwrap();
    let inode = metadata("same").ino();
    workspace.import(&dir, "/").await.unwrap();
    workspace.write("/secret", "3").await.unwrap();
    let report = workspace.export(&dir).await.unwrap();
    assert_eq!((report.written, report.unchanged), (1, 1));
    assert_eq!((metadata("same").ino(), metadata("secret").mode() & 0o777), (inode, 0o600));
}

#[tokio::test]
async fn export_deletes_only_what_can_be_brought_back() {
    let (workspace, dir) = (workspace(), directory_with(&[(".gitignore", "*.log"), ("d/a", "a")]));
    workspace.import(&dir, "/").await.unwrap();
    workspace.delete_all("/d").await.unwrap();
    create_files(dir.path(), &[(".git/HEAD", "a"), ("b.log", "a"), ("mine", "unknown")]);
    let names = || tree(dir.path()).into_keys().collect::<Vec<_>>();
    assert_eq!(workspace.export(&dir).await.unwrap().deleted, 0);

    let delete = ExportOptions::new().delete(true);
    let report = workspace.export_with(&dir, delete.clone()).await.unwrap();
    assert!(reasons(&report.skipped).contains(&("/mine", SkipReason::NeverHeld)));
    assert_eq!(names(), [".git", ".git/HEAD", ".gitignore", "b.log", "mine"]);
    workspace.export_with(&dir, delete.force(true)).await.unwrap();
    assert_eq!(names(), [".git", ".git/HEAD", ".gitignore", "b.log"]);
}

#[tokio::test]
async fn export_never_writes_through_a_link() {
    let workspace = workspace();
    for path in ["/dir/a", "/file", "/hard"] {
        workspace.write(path, "stored").await.unwrap();
    }
    let (out, outside) = (directory_with(&[]), directory_with(&[("a", "outside")]));
    let before = tree(outside.path());
    symlink(outside.path(), out.path().join("dir")).unwrap();
    symlink(outside.path().join("a"), out.path().join("file")).unwrap();
    fs::hard_link(outside.path().join("a"), out.path().join("hard")).unwrap();
    assert_eq!(workspace.export(&out).await.unwrap_err().paths(), ["/dir", "/file", "/hard"]);
    workspace.export_with(&out, ExportOptions::new().force(true).delete(true)).await.unwrap();
    assert_eq!(tree(outside.path()), before);
    assert_eq!(fs::read(out.path().join("dir/a")).unwrap(), b"stored");
}

#[tokio::test]
async fn export_deletes_only_the_empty_directories_that_the_namespace_has_held() {
    let (workspace, out) = (workspace(), directory_with(&[]));
    workspace.mkdir("/held/inner").await.unwrap();
    workspace.export(&out).await.unwrap();
    workspace.undo().await.unwrap();
    fs::create_dir_all(out.path().join("own/cache")).unwrap();
    let report = workspace.export_with(&out, ExportOptions::new().delete(true)).await.unwrap();
    assert_eq!((&*report.skipped[0].path, report.skipped.len()), ("/own/cache", 1));
    assert!(out.path().join("own/cache").is_dir() && !out.path().join("held").exists());
}

#[tokio::test]
async fn a_link_in_another_case_does_not_save_a_surplus_file() {
    let workspace = workspace();
    workspace.write("/docs/x", "stored").await.unwrap();
    let out = directory_with(&[("Docs/x", "stored")]);
    symlink("Docs", out.path().join("docs")).unwrap();
    workspace.export_with(&out, ExportOptions::new().force(true).delete(true)).await.unwrap();
    assert!(!out.path().join("Docs").exists());
    assert_eq!(fs::read(out.path().join("docs/x")).unwrap(), b"stored");
}

#[tokio::test]
async fn export_leaves_git_and_the_store_alone_even_when_forced() {
    let out = directory_with(&[("repo/.git/HEAD", "")]);
    let store = Store::open(out.path().join("store")).await.unwrap();
    let workspace = store.workspace("test").unwrap();
    for path in ["/.GIT/config", "/repo/.git/hooks/pre-commit", "/store/x"] {
        workspace.write(path, "x").await.unwrap();
    }
    let force = ExportOptions::new().force(true).delete(true);
    let report = workspace.export_with(&out, force.clone()).await.unwrap();
    assert_eq!((report.written, report.deleted), (0, 0));
    let git = SkipReason::Git;
    let skipped = [("/.GIT", git), ("/repo/.git", git), ("/store", SkipReason::Store)];
    assert_eq!(reasons(&report.skipped), skipped);
    let inside = workspace.export_with(out.path().join("store/sub"), force.clone()).await;
    assert_eq!(inside.unwrap_err().kind(), ErrorKind::InvalidInput);

    workspace.delete_all("/repo").await.unwrap();
    workspace.write("/repo", "a file").await.unwrap();
    assert_eq!(workspace.export_with(&out, force).await.unwrap_err().paths(), ["/repo"]);
}

#[tokio::test]
async fn an_empty_namespace_exports_an_empty_folder() {
    let out = directory_with(&[]);
    workspace().export(out.path().join("new")).await.unwrap();
    assert!(tree(&out.path().join("new")).is_empty());
}

#[tokio::test]
async fn an_import_too_large_to_hold_makes_the_same_step_as_one_that_is_held() {
    let dir = directory_with(&[("a/long", "longer than ten bytes"), ("z/moved", "moved")]);
    create_files(dir.path(), &[("z/was-a-directory", ""), ("z/was-a-file/in", "")]);
    fs::create_dir_all(dir.path().join("m/empty")).unwrap();
    // More than are sent ahead at once.
    (0..4200).for_each(|n| fs::write(dir.path().join(format!("m/{n:04}")), "").unwrap());
    let limited = |bytes| Store::memory().with_quota(Quota::new().file_bytes(bytes));
    let refused = limited(10).workspace("a").unwrap().import(&dir, "/").await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::LimitExceeded);

    // A limit on each file makes the step keep all its changes until the end.
    let mut outcomes = Vec::new();
    for store in [Store::memory(), limited(100)] {
        let workspace = store.workspace("a").unwrap();
        workspace.write("/a/moved", "moved").await.unwrap();
        workspace.mkdir("/z/was-a-directory").await.unwrap();
        for path in ["/z/was-a-file", "/m/0001", "/m/0002"] {
            workspace.write(path, path).await.unwrap();
        }
        workspace.delete("/m/0002").await.unwrap();
        let options = ImportOptions::new().delete(true);
        let report = workspace.import_with(&dir, "/", options).await.unwrap();
        assert_eq!((report.seq, report.written), (Some(7), 4204));
        assert_eq!(store.verify().await.unwrap().damage, []);
        assert_eq!(workspace.history("/m/0002").await.unwrap().len(), 3);
        assert_eq!(workspace.history("/z/moved").await.unwrap().len(), 2);
        let changes = workspace.record(7).await.unwrap().changes.into_iter().map(|change| {
            let sides = [change.before, change.after].map(|side| side.map(|it| (it.kind, it.hash)));
            (change.path, sides, change.moved_from, change.moved_to)
        });
        outcomes.push((report, Vec::from_iter(changes), files(&workspace).await));
    }
    assert!(outcomes[0] == outcomes[1]);
}
