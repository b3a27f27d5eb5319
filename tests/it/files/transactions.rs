//! Transactions, metadata and artifacts.

use cairnfs::{ArtifactOptions, ArtifactStatus, Edit, ErrorKind, Store, Workspace, WriteOptions};
use serde_json::json;

async fn holding(paths: &[&str]) -> Workspace {
    let files = Store::memory().workspace("test").unwrap();
    for path in paths {
        files.write(path, "old").await.unwrap();
    }
    files
}

#[tokio::test]
async fn a_transaction_sees_its_own_writes_and_commits_as_one_step() {
    let files = holding(&["/d/a", "/gone"]).await;
    let tx = files.transaction().await.unwrap();
    tx.write("/d/b", "one").await.unwrap();
    tx.edit("/d/b", Edit::new("one", "two")).await.unwrap();
    tx.write("/big", vec![7; 3 << 20]).await.unwrap();
    tx.rename("/d", "/e").await.unwrap();
    tx.delete("/gone").await.unwrap();
    tx.dry_run().delete("/e/a").await.unwrap();
    assert_eq!(tx.write("/e/a/x", "").await.unwrap_err().kind(), ErrorKind::NotADirectory);
    assert_eq!(tx.undo().await.unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(tx.grep("two").await.unwrap().matches[0].path, "/e/b");
    assert!(!files.exists("/e").await.unwrap());

    let leftover = Workspace::clone(&tx);
    let record = tx.commit().await.unwrap().unwrap();
    let paths: Vec<_> = record.changes.iter().map(|change| &change.path).collect();
    assert_eq!(paths, ["/big", "/d/a", "/e/a", "/e/b", "/gone"]);
    assert_eq!(record.changes[2].moved_from.as_deref(), Some("/d/a"));
    assert_eq!(files.read("/e/b").await.unwrap(), "two");
    assert_eq!(files.stat("/e/b").await.unwrap().edition, 1);
    assert!(leftover.write("/late", "").await.is_err());
    files.undo().await.unwrap();
    assert_eq!(files.glob("**").await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_dropped_or_empty_transaction_adds_no_record() {
    let files = holding(&["/a"]).await;
    files.transaction().await.unwrap().write("/a", "new").await.unwrap();
    let tx = files.transaction().await.unwrap();
    tx.write("/a", "new").await.unwrap();
    tx.write("/a", "old").await.unwrap();
    assert_eq!(tx.commit().await.unwrap(), None);
    assert_eq!(files.head().await.unwrap(), 1);
}

#[tokio::test]
async fn only_changes_to_what_was_read_or_written_conflict() {
    for (changed, conflicts) in [
        ("/read", true),
        ("/absent", true),
        ("/listed/new", true),
        ("/d/written", true),
        ("/d/written/inside", true),
        ("/d/neighbour", false),
        ("/unrelated", false),
    ] {
        let files = holding(&["/read", "/listed/a", "/d/a"]).await;
        let tx = files.transaction().await.unwrap();
        tx.read("/read").await.unwrap();
        tx.exists("/absent").await.unwrap();
        tx.list("/listed").await.unwrap();
        tx.mkdir("/d").await.unwrap();
        tx.write("/d/written", "mine").await.unwrap();
        files.write(changed, "theirs").await.unwrap();
        match tx.commit().await {
            Err(error) => {
                assert!(conflicts && error.kind() == ErrorKind::Conflict, "{changed}: {error}");
                assert!(changed.starts_with(&error.paths()[0]), "{changed}: {error}");
                assert_eq!(files.head().await.unwrap(), 4);
            }
            Ok(_) => {
                assert!(!conflicts, "{changed}");
                assert_eq!(files.stat("/d/written").await.unwrap().version, 5);
            }
        }
        assert_eq!(files.read(changed).await.unwrap(), "theirs");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_transactions_lose_no_update() {
    let files = holding(&[]).await;
    files.write("/n", "0").await.unwrap();
    let mut tasks = tokio::task::JoinSet::new();
    for files in vec![files.clone(); 12] {
        tasks.spawn(async move {
            loop {
                let tx = files.transaction().await.unwrap();
                let n: u32 = tx.read_text("/n").await.unwrap().parse().unwrap();
                tx.write("/n", (n + 1).to_string()).await.unwrap();
                if tx.commit().await.is_ok() {
                    return;
                }
            }
        });
    }
    tasks.join_all().await;
    assert_eq!(files.read("/n").await.unwrap(), "12");
}

#[tokio::test]
async fn attributes_stay_through_edits_and_come_back_with_undo() {
    let files = holding(&[]).await;
    let metadata = json!({"source": ["a", 1]}).as_object().unwrap().clone();
    let options = WriteOptions::new().mime_type("text/x-plan").metadata(metadata.clone());
    files.write_with("/a", "one", options).await.unwrap();
    files.edit("/a", Edit::new("one", "two")).await.unwrap();
    let cleared = WriteOptions::new().metadata(Default::default());
    assert_eq!(files.write_with("/a", "two", cleared).await.unwrap().metadata, None);
    files.undo().await.unwrap();
    let info = files.stat("/a").await.unwrap();
    assert_eq!(
        (info.content_type(), info.metadata.as_ref()),
        (Some("text/x-plan"), Some(&metadata))
    );

    let huge = json!({"k": "v".repeat(70_000)}).as_object().unwrap().clone();
    let refused = files.write_with("/a", "", WriteOptions::new().metadata(huge)).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::LimitExceeded);
}

#[tokio::test]
async fn finalize_pins_a_version_that_later_edits_leave_alone() {
    let files = holding(&["/plain", "/out/r"]).await;
    files.write_with("/outline", "", WriteOptions::new().artifact_kind("notes")).await.unwrap();
    assert_eq!(files.read_final("/out/r").await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(files.finalize("/out/r", Some("report")).await.unwrap().edition, 1);
    files.write("/out/r", "newer").await.unwrap();
    files.rename("/out/r", "/out/s").await.unwrap();
    assert_eq!(files.read_final("/out/s").await.unwrap(), "old");

    let all = ArtifactOptions::new;
    for (options, expected) in [
        (all(), &["/out/s", "/outline"][..]),
        (all().status(ArtifactStatus::Final), &["/out/s"]),
        (all().kind("notes"), &["/outline"]),
        (all().path("/out"), &["/out/s"]),
    ] {
        let found = files.artifacts(options).await.unwrap();
        assert_eq!(found.iter().map(|info| &info.path).collect::<Vec<_>>(), expected);
    }
    let second = files.edition("/out/s", 2).await.unwrap();
    assert_eq!(files.at(second.version).await.unwrap().read(&second.path).await.unwrap(), "newer");
    assert_eq!(files.edition("/out/s", 9).await.unwrap_err().kind(), ErrorKind::NotFound);
    files.finalize("/out/s", None).await.unwrap();
    assert_eq!(files.read_final("/out/s").await.unwrap(), "newer");
}

#[tokio::test]
async fn content_that_is_pinned_and_replaced_in_one_transaction_is_stored() {
    let files = holding(&[]).await;
    let tx = files.transaction().await.unwrap();
    tx.write("/report", "published").await.unwrap();
    tx.finalize("/report", None).await.unwrap();
    tx.write("/report", "next draft").await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(files.read_final("/report").await.unwrap(), "published");
}
