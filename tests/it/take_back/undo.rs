//! Undo, redo and the log.

use cairnfs::{ErrorKind, LogOptions, MoveOptions, Store, Workspace};

async fn with_writes(writes: &[(&str, &str)]) -> Workspace {
    let files = Store::memory().workspace("test").unwrap();
    for (path, content) in writes {
        files.write(path, content).await.unwrap();
    }
    files
}

async fn text(files: &Workspace, path: &str) -> Option<String> {
    files.read_text(path).await.ok()
}

async fn history(files: &Workspace, path: &str) -> Vec<u64> {
    files.history(path).await.unwrap().iter().map(|record| record.seq).collect()
}

#[tokio::test]
async fn undo_walks_back_and_a_new_change_ends_redo() {
    for path in ["/", "/a"] {
        let files = with_writes(&[("/a", "v1"), ("/a", "v2"), ("/a", "v3")]).await;
        files.undo_path(path).await.unwrap();
        assert_eq!(text(&files, "/a").await.unwrap(), "v2");
        files.write("/a", "v4").await.unwrap();
        for expected in ["v2", "v1"] {
            files.undo_path(path).await.unwrap();
            assert_eq!(text(&files, "/a").await.unwrap(), expected);
        }
        for expected in ["v2", "v4"] {
            files.redo_path(path).await.unwrap();
            assert_eq!(text(&files, "/a").await.unwrap(), expected);
        }
        assert_eq!(files.redo_path(path).await.unwrap_err().kind(), ErrorKind::NothingToUndo);
    }
}

#[tokio::test]
async fn undoing_an_overwriting_rename_brings_both_files_back() {
    let files = with_writes(&[("/a", "a"), ("/b", "b")]).await;
    assert_eq!(files.rename("/a", "/b").await.unwrap_err().kind(), ErrorKind::AlreadyExists);
    files.rename_with("/a", "/b", MoveOptions::new().overwrite(true)).await.unwrap();
    assert_eq!(history(&files, "/b").await, [3, 1]);
    files.undo_path("/b").await.unwrap();
    assert_eq!(
        (text(&files, "/a").await.unwrap(), text(&files, "/b").await.unwrap()),
        ("a".into(), "b".into())
    );
    assert_eq!(history(&files, "/b").await, [4, 3, 2]);
}

#[tokio::test]
async fn undo_and_history_follow_a_file_through_renames() {
    let files = with_writes(&[("/a", "v1"), ("/a", "v2")]).await;
    files.rename("/a", "/b").await.unwrap();
    files.write("/other", "kept").await.unwrap();
    files.delete("/b").await.unwrap();
    assert_eq!(history(&files, "/b").await, [5, 3, 2, 1]);
    assert_eq!(history(&files, "/a").await, [5, 3, 2, 1]);
    for (path, expected) in [("/b", "v2"), ("/a", "v2"), ("/a", "v1")] {
        files.undo_path("/b").await.unwrap();
        assert_eq!(text(&files, path).await.unwrap(), expected);
    }
    assert_eq!(text(&files, "/other").await.unwrap(), "kept");
    assert_eq!(files.undo_path("/typo").await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_file_s_part_of_a_large_step_is_undone_alone() {
    let files = with_writes(&[]).await;
    for n in 0..200 {
        files.write(&format!("/d/{n}"), n.to_string()).await.unwrap();
    }
    files.delete_all("/d").await.unwrap();
    assert_eq!(files.undo_path("/d/7").await.unwrap().changes.len(), 1);
    assert_eq!(files.list("/d").await.unwrap().len(), 1);
    assert_eq!(files.undo().await.unwrap().changes.len(), 199);
    files.rename("/d", "/e").await.unwrap();
    assert_eq!(files.undo_path("/e").await.unwrap().changes.len(), 400);
    assert_eq!(text(&files, "/d/199").await.unwrap(), "199");
}

#[tokio::test]
async fn an_undo_that_later_work_blocks_changes_nothing_and_names_the_file() {
    let files = with_writes(&[("/a", "first"), ("/d/x", "x")]).await;
    files.rename("/a", "/b").await.unwrap();
    files.write("/a", "second").await.unwrap();
    files.delete("/d/x").await.unwrap();
    files.write("/d", "now a file").await.unwrap();
    for (path, blocker) in [("/b", "/a"), ("/d/x", "/d")] {
        let error = files.undo_path(path).await.unwrap_err();
        assert_eq!((error.kind(), error.paths()), (ErrorKind::Conflict, &[blocker.to_owned()][..]));
    }
    assert_eq!(files.head().await.unwrap(), 6);
}

#[tokio::test]
async fn a_dry_run_reports_and_an_old_version_is_read_only() {
    let files = with_writes(&[("/a", "v1"), ("/a", "v2")]).await;
    assert_eq!(files.dry_run().undo().await.unwrap().changes[0].path, "/a");
    assert_eq!(files.head().await.unwrap(), 2);
    let old = files.at(1).await.unwrap();
    assert_eq!(text(&old, "/a").await.unwrap(), "v1");
    assert_eq!(old.write("/a", "").await.unwrap_err().kind(), ErrorKind::PermissionDenied);
    assert_eq!(files.at(3).await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn the_log_pages_and_names_its_authors() {
    let files = with_writes(&[("/d/a", ""), ("/b", ""), ("/d/c", "")]).await;
    files.with_actor("agent").with_turn("t1").delete("/d/a").await.unwrap();
    let newest = files.log(LogOptions::new().limit(1)).await.unwrap().remove(0);
    assert_eq!(
        (newest.op.to_string(), newest.actor.unwrap(), newest.turn.unwrap()),
        ("delete".into(), "agent".into(), "t1".into())
    );
    assert_eq!(files.log(LogOptions::new().before(4).limit(2)).await.unwrap()[1].seq, 2);
    assert_eq!(history(&files, "/d").await, [4, 3, 1]);
}
