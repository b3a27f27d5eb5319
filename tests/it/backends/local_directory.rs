use std::fs;

use cairnfs::backend::{Context, FilesystemBackend, LocalDirectory};
use cairnfs::tools::{OptIn, Toolkit, Toolset};
use cairnfs::{Edit, ErrorKind, WriteOptions};
use serde_json::json;

use crate::support::directory_with;

#[tokio::test]
async fn the_tools_run_on_real_files_and_offer_no_history() {
    let directory = directory_with(&[("a.txt", "one\n")]);
    let toolkit = |toolset: Toolset| {
        let all = [OptIn::Delete, OptIn::Undo, OptIn::History, OptIn::Diff];
        Toolkit::new(all.into_iter().fold(toolset, Toolset::enable)).unwrap()
    };
    let local = toolkit(Toolset::new(LocalDirectory::open(directory.path()).await.unwrap()));
    let full = toolkit(Toolset::new(cairnfs::backend::memory().unwrap()));
    let mut missing: Vec<_> =
        full.names().filter(|name| local.names().all(|own| own != *name)).collect();
    missing.sort_unstable();
    assert_eq!(missing, ["diffWorkspaceFile", "historyWorkspaceFile", "undoWorkspaceFile"]);

    let call = async |tool, arguments| local.call(tool, arguments, &Context::new()).await.unwrap();
    let read = call("readWorkspaceFile", json!({"path": "a.txt"})).await;
    assert_eq!(read.text, "one\n");
    let version = &read.structured["version"];
    let edit = json!({"path": "a.txt", "find": "one", "replace": "two", "ifVersion": version});
    call("editWorkspaceFile", edit).await;
    call("renameWorkspaceFile", json!({"from": "a.txt", "to": "d/b.txt"})).await;
    assert_eq!(fs::read_to_string(directory.path().join("d/b.txt")).unwrap(), "two\n");
    call("writeWorkspaceFile", json!({"path": "c", "content": "two"})).await;
    call("deleteWorkspaceFile", json!({"path": "c"})).await;
    let found = call("grepWorkspace", json!({"query": "two"})).await.structured;
    assert_eq!(found["matches"].as_array().unwrap().len(), 1);
    assert_eq!(found["matches"][0]["path"], "/d/b.txt");
}

#[tokio::test(flavor = "multi_thread")]
async fn edits_through_separate_handles_are_all_kept() {
    let directory = directory_with(&[("f", "0 1 2 3 4 5 6 7")]);
    let mut edits = tokio::task::JoinSet::new();
    for n in 0..8 {
        let files = LocalDirectory::open(directory.path()).await.unwrap();
        edits.spawn(async move {
            let edit = vec![Edit::new(n.to_string(), "x")];
            files.edit("/f", edit, WriteOptions::new(), &Context::new()).await.unwrap();
        });
    }
    edits.join_all().await;
    assert_eq!(fs::read_to_string(directory.path().join("f")).unwrap(), "x x x x x x x x");
}

#[tokio::test]
async fn a_cancelled_write_changes_nothing() {
    let (directory, context) = (directory_with(&[]), Context::new());
    let files = LocalDirectory::open(directory.path()).await.unwrap();
    context.cancellation().cancel();
    let error = files.write("/d/f", "x".into(), WriteOptions::new(), &context).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
}

#[cfg(unix)]
#[tokio::test]
async fn a_write_replaces_the_file_whole_and_keeps_its_mode_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (directory, context) = (directory_with(&[("d/f", "old")]), Context::new());
    let (file, link) = (directory.path().join("d/f"), directory.path().join("d/link"));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
    symlink("../d/./f", &link).unwrap();
    let reader = fs::File::open(&file).unwrap();

    let files = LocalDirectory::open(directory.path()).await.unwrap();
    let info = files.write("/d/link", "new".into(), WriteOptions::new(), &context).await.unwrap();
    assert_eq!((info.path.as_str(), info.executable), ("/d/f", true));
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert_eq!(fs::read_to_string(&file).unwrap(), "new");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(link.is_symlink());
    assert_eq!(fs::read_dir(directory.path().join("d")).unwrap().count(), 2);
}

#[cfg(unix)]
#[tokio::test]
async fn no_path_leaves_the_root_and_no_error_shows_where_it_is() {
    use std::os::unix::fs::symlink;
    let directory = directory_with(&[("root/f", "x"), ("beside/f", "private")]);
    let (root, beside) = (directory.path().join("root"), directory.path().join("beside"));
    symlink("../beside", root.join("up")).unwrap();
    symlink(&beside, root.join("absolute")).unwrap();
    symlink(beside.join("new"), root.join("dangling")).unwrap();
    symlink("loop", root.join("loop")).unwrap();
    let (files, context) = (LocalDirectory::open(&root).await.unwrap(), &Context::new());
    let overwrite = || cairnfs::MoveOptions::new().overwrite(true);
    let before = crate::support::tree(directory.path());
    for (path, kind) in [
        ("/up/f", ErrorKind::PermissionDenied),
        ("/absolute/f", ErrorKind::PermissionDenied),
        ("/dangling/f", ErrorKind::PermissionDenied),
        ("/../beside/f", ErrorKind::InvalidInput),
        ("/loop/f", ErrorKind::LimitExceeded),
    ] {
        for outcome in [
            files.stat(path, context).await.map(drop),
            files.list_dir(path, context).await.map(drop),
            files.read_range(path, 0..9, context).await.map(drop),
            files.write(path, "y".into(), WriteOptions::new(), context).await.map(drop),
            files.rename("/f", path, overwrite(), context).await.map(drop),
            files.rename(path, "/g", overwrite(), context).await.map(drop),
            files.copy(path, "/g", overwrite(), context).await.map(drop),
            files.mkdir(path, context).await.map(drop),
            files.touch(path, context).await.map(drop),
            files.delete(path, true, context).await,
        ] {
            let error = outcome.unwrap_err();
            assert_eq!(error.kind(), kind, "{error}");
            assert!(!error.to_string().contains(directory.path().to_str().unwrap()), "{error}");
        }
    }
    assert_eq!(crate::support::tree(directory.path()), before);
    let found = files.grep("private", cairnfs::GrepOptions::new(), context).await.unwrap();
    assert!(found.matches.is_empty());
    files.delete("/up", true, context).await.unwrap();
    assert!(!root.join("up").is_symlink() && beside.join("f").exists());
}
