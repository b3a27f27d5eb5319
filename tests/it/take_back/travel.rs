//! Checkpoints, rewind, revert, fork and merge.

use cairnfs::{Edit, ErrorKind, LogOptions, PruneOptions, Selection, Store, Workspace};

const TEXT: &str = "one\r\n-\r\ntwo\r\n-\r\nthree";

async fn with_text(store: &Store) -> Workspace {
    let files = store.workspace("main").unwrap();
    files.write("/a", TEXT).await.unwrap();
    files
}

async fn edit(files: &Workspace, path: &str, word: &str, new: &str) {
    files.edit(path, Edit::new(word, new)).await.unwrap();
}

#[tokio::test]
async fn restore_lists_what_it_removes_and_can_be_previewed_and_undone() {
    let files = with_text(&Store::memory()).await;
    files.checkpoint("start").await.unwrap();
    assert_eq!(files.checkpoint("start").await.unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert_eq!(files.checkpoint("7").await.unwrap_err().kind(), ErrorKind::InvalidInput);
    files.write("/new.txt", "x").await.unwrap();
    let preview = files.dry_run().restore("start").await.unwrap().unwrap();
    assert!(files.exists("/new.txt").await.unwrap());
    let done = files.restore("start").await.unwrap().unwrap();
    assert_eq!((&done.changes, &*done.changes[0].path), (&preview.changes, "/new.txt"));
    assert_eq!(files.restore("start").await.unwrap(), None);
    files.checkpoint("passed over by undo").await.unwrap();
    files.undo().await.unwrap();
    assert!(files.exists("/new.txt").await.unwrap());
}

#[tokio::test]
async fn a_checkpoint_of_a_directory_restores_only_that_directory() {
    let files = with_text(&Store::memory()).await;
    files.write("/d/x", "1234").await.unwrap();
    let made = files.checkpoint_path("d", "/d").await.unwrap();
    assert_eq!(
        (made.files, made.bytes, files.checkpoints().await.unwrap()),
        (1, 4, vec![made.clone()])
    );
    files.delete_all("/d").await.unwrap();
    files.delete("/a").await.unwrap();
    assert_eq!(files.restore_path("d", "/a").await.unwrap_err().kind(), ErrorKind::InvalidInput);
    files.restore("d").await.unwrap();
    assert!(files.exists("/d/x").await.unwrap() && !files.exists("/a").await.unwrap());
    files.delete_checkpoint("d").await.unwrap();
    assert_eq!(files.restore("d").await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn reverting_an_actor_keeps_later_work_across_a_rename() {
    let files = with_text(&Store::memory()).await;
    let (a, b) = (files.with_actor("A"), files.with_actor("B"));
    edit(&a, "/a", "one", "ONE").await;
    a.write("/made", "by A").await.unwrap();
    b.rename("/a", "/moved").await.unwrap();
    edit(&b, "/moved", "three", "THREE").await;
    let untouched = b.write("/b", "by B").await.unwrap();
    files.revert(Selection::Actor("A".into())).await.unwrap();
    assert_eq!(files.read("/moved").await.unwrap(), TEXT.replace("three", "THREE"));
    assert!(!files.exists("/made").await.unwrap());
    assert_eq!(files.stat("/b").await.unwrap(), untouched);
    assert_eq!(files.revert(Selection::Actor("A".into())).await.unwrap(), None);
    assert_eq!(
        files.revert(Selection::Actor("C".into())).await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[tokio::test]
async fn a_conflict_changes_nothing_and_names_every_file() {
    let files = with_text(&Store::memory()).await;
    let fork = files.fork("attempt").await.unwrap();
    for (side, word) in [(&files, "ours"), (&fork, "theirs")] {
        edit(side, "/a", "two", word).await;
        side.write("/both", word).await.unwrap();
        side.write(word, word).await.unwrap();
    }
    let version = files.head().await.unwrap();
    assert_eq!(files.merge("attempt").await.unwrap_err().paths(), ["/a", "/both"]);
    assert_eq!(files.revert(Selection::Records(vec![1, 3])).await.unwrap_err().paths(), ["/a"]);
    assert_eq!(files.head().await.unwrap(), version);
}

#[tokio::test]
async fn a_fork_merges_back_repeatedly_and_again_after_an_undo() {
    let store = Store::memory();
    let files = with_text(&store).await;
    let fork = files.fork("attempt").await.unwrap();
    assert_eq!(files.fork("attempt").await.unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert_eq!(fork.undo().await.unwrap_err().kind(), ErrorKind::NothingToUndo);
    assert_eq!(fork.log(LogOptions::new()).await.unwrap().len(), 1);
    files.rename("/a", "/b").await.unwrap();
    edit(&files, "/b", "three", "3").await;
    for (old, new) in [("one", "1"), ("1", "uno")] {
        edit(&fork, "/a", old, new).await;
        files.merge("attempt").await.unwrap().unwrap();
        files.undo().await.unwrap();
        let merged = files.merge("attempt").await.unwrap().unwrap();
        files.revert(Selection::Records(vec![merged.seq])).await.unwrap();
        files.merge("attempt").await.unwrap().unwrap();
        assert_eq!(files.read("/b").await.unwrap(), format!("{new}\r\n-\r\ntwo\r\n-\r\n3"));
        assert_eq!(files.merge("attempt").await.unwrap(), None);
    }
    store.workspace("stranger").unwrap().write("/x", "").await.unwrap();
    assert_eq!(files.merge("stranger").await.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(
        files.purge("/b").await.map(|report| format!("{report:?}").contains("attempt")),
        Ok(true)
    );
}

#[tokio::test]
async fn forks_checkpoints_and_final_versions_outlive_discarded_history() {
    let store = Store::memory();
    let files = with_text(&store).await;
    files.write("/report", "published").await.unwrap();
    files.finalize("/report", None).await.unwrap();
    files.write("/report", "draft").await.unwrap();
    files.checkpoint("kept").await.unwrap();
    files.write("/a", "later").await.unwrap();
    files.dry_run().at(1).await.unwrap().fork("early").await.unwrap();
    let early = files.at(1).await.unwrap().fork("early").await.unwrap();
    files.prune(PruneOptions::new().keep_last(0)).await.unwrap();
    store.gc().await.unwrap();
    assert_eq!(files.at("kept").await.unwrap().read("/a").await.unwrap(), TEXT);
    assert_eq!(files.read_final("/report").await.unwrap(), "published");
    store.delete_namespace("main").await.unwrap();
    store.gc().await.unwrap();
    assert!(store.verify().await.unwrap().is_sound());
    assert_eq!(early.read("/a").await.unwrap(), TEXT);
    assert_eq!(early.write("/a", "own").await.unwrap().version, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chain_of_forks_survives_racing_collection() {
    let store = Store::memory();
    let mut files = with_text(&store).await;
    let forking = tokio::spawn({
        let store = store.clone();
        async move {
            for n in 0..60 {
                files.write(&format!("/{n}"), n.to_string()).await.unwrap();
                let fork = files.fork(&format!("fork{n}")).await.unwrap();
                store
                    .delete_namespace(std::mem::replace(&mut files, fork).namespace())
                    .await
                    .unwrap();
            }
        }
    });
    while !forking.is_finished() {
        store.gc().await.unwrap();
    }
    forking.await.unwrap();
    assert!(store.verify().await.unwrap().is_sound());
}

#[tokio::test]
async fn checkpoints_share_one_copy_and_deleting_returns_the_space() {
    let (dir, mut content) = (tempfile::tempdir().unwrap(), vec![0; 5_000_000]);
    fastrand::Rng::with_seed(1).fill(&mut content);
    let packed = || -> u64 {
        std::fs::read_dir(dir.path().join("packs"))
            .unwrap()
            .map(|pack| pack.unwrap().metadata().unwrap().len())
            .sum()
    };
    let store = Store::open(dir.path()).await.unwrap();
    let files = store.workspace("main").unwrap();
    files.write("/big", content).await.unwrap();
    for n in 0..200 {
        files.checkpoint(&format!("c{n}")).await.unwrap();
    }
    assert!((5_000_000..6_000_000).contains(&packed()), "{}", packed());
    store.delete_namespace("main").await.unwrap();
    store.gc().await.unwrap();
    assert!(packed() < 100_000, "{}", packed());
}

#[cfg(feature = "cli")]
#[test]
fn the_commands_travel_in_time() {
    let cairn = crate::support::Cairn::new();
    cairn.write("/a", TEXT);
    cairn.ok(&["checkpoint", "start"]);
    cairn.ok(&["--turn", "t1", "--actor", "A", "edit", "/a", "--find", "one", "--replace", "1"]);
    for command in [
        &["restore", "start"][..],
        &["rewind", "t1"],
        &["revert", "3"],
        &["revert", "--of-actor", "A"],
    ] {
        assert_eq!(cairn.json(&[command, &["--dry-run"]].concat())["paths"][0], "/a");
        assert!(cairn.ok(command).contains("changed  /a"));
        assert_eq!(cairn.ok(&["cat", "/a"]), TEXT);
        cairn.ok(&["undo"]);
    }
    cairn.ok(&["fork", "try", "--at", "start"]);
    cairn.ok(&["--ns", "try", "edit", "/a", "--find", "three", "--replace", "3"]);
    cairn.ok(&["merge", "try"]);
    assert_eq!(cairn.ok(&["cat", "/a"]), "1\r\n-\r\ntwo\r\n-\r\n3");
    assert_eq!(cairn.json(&["checkpoints"])[0]["name"], "start");
    assert_eq!(cairn.failure(&["revert", "--of-turn", "typo"]), (1, "not_found".to_owned()));
}

#[tokio::test]
async fn a_merge_that_is_undone_by_path_can_be_made_again() {
    let files = with_text(&Store::memory()).await;
    files.fork("attempt").await.unwrap().write("/b", "work").await.unwrap();
    files.merge("attempt").await.unwrap();
    files.undo_path("/b").await.unwrap();
    files.merge("attempt").await.unwrap();
    assert_eq!(files.read("/b").await.unwrap(), "work");
}

#[tokio::test]
async fn their_rename_does_not_move_a_new_file_with_the_old_name() {
    let files = with_text(&Store::memory()).await;
    files.fork("attempt").await.unwrap().rename("/a", "/b").await.unwrap();
    files.delete("/a").await.unwrap();
    files.write("/a", "another file").await.unwrap();
    assert_eq!(files.merge("attempt").await.unwrap_err().paths(), ["/a"]);
}
