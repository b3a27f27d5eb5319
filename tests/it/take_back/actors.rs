//! Undo, redo and revert for one actor, and what their records say.

use cairnfs::{ErrorKind, Record, Selection, UndoOptions};

use super::{TEXT, conflicts_of, described, edit, names, text, with_files};

fn of(actor: &str) -> UndoOptions {
    UndoOptions::new().of_actor(actor)
}

/// Such as `undo of [2..=2]`.
fn summary(record: &Record) -> String {
    format!("{} of {:?}", record.op, record.took_back.as_ref().unwrap().steps)
}

#[tokio::test]
async fn an_actors_undo_walks_back_through_its_own_steps_and_keeps_the_rest() {
    let files = with_files(&["/a"]).await;
    let (ann, bo) = (files.with_actor("ann"), files.with_actor("bo"));
    edit(&ann, "/a", "one", "1").await;
    edit(&ann, "/a", "1", "uno").await;
    ann.write("/own", "ann's").await.unwrap();
    bo.rename("/a", "/b").await.unwrap();
    edit(&bo, "/b", "three", "3").await;

    for expected in ["undo of [4..=4]", "revert of [3..=3]", "revert of [2..=2]"] {
        assert_eq!(summary(&ann.undo_with(of("ann")).await.unwrap()), expected);
    }
    assert_eq!(names(&files).await, ["/b"]);
    assert_eq!(text(&files, "/b").await, TEXT.replace("three", "3"));
    let error = ann.undo_with(of("ann")).await.unwrap_err();
    assert_eq!(error.to_string(), "there is nothing to undo by 'ann'");

    for expected in ["revert of [9..=9]", "revert of [8..=8]", "redo of [7..=7]"] {
        assert_eq!(summary(&ann.redo_with(of("ann")).await.unwrap()), expected);
    }
    assert_eq!(text(&files, "/b").await, "uno\n-\ntwo\n-\n3\n");
    assert_eq!(ann.redo_with(of("ann")).await.unwrap_err().kind(), ErrorKind::NothingToUndo);
}

#[tokio::test]
async fn an_actors_undo_passes_over_what_others_took_back() {
    let files = with_files(&["/a", "/b"]).await;
    let ann = files.with_actor("ann");
    let both = ann.transaction().await.unwrap();
    both.write("/a", "first\n").await.unwrap();
    both.write("/b", "first\n").await.unwrap();
    both.commit().await.unwrap();
    edit(&ann.with_turn("t"), "/a", "first", "second").await;
    files.revert(Selection::Turn("t".into())).await.unwrap();

    let undone = files.undo_with(of("ann").path("/b")).await.unwrap();
    assert_eq!((summary(&undone), undone.changes.len()), ("undo of [3..=3]".into(), 1));
    assert_eq!(files.undo_with(of("ann")).await.unwrap().changes[0].path, "/a");
    assert_eq!([text(&files, "/a").await, text(&files, "/b").await], [TEXT; 2]);
    assert_eq!(files.undo_with(of("ann")).await.unwrap_err().kind(), ErrorKind::NothingToUndo);
}

#[tokio::test]
async fn a_rename_can_still_be_undone_after_a_restore_that_followed_it() {
    let files = with_files(&["/a"]).await;
    files.with_actor("ann").rename("/a", "/b").await.unwrap();
    edit(&files.with_actor("ann"), "/b", "one", "1").await;
    files.restore_following(1, "/b").await.unwrap();
    assert_eq!(summary(&files.undo_with(of("ann")).await.unwrap()), "revert of [2..=2]");
    assert_eq!(text(&files, "/a").await, TEXT);
}

#[tokio::test]
async fn an_actors_undo_never_overwrites_anothers_work() {
    let files = with_files(&["/a"]).await;
    edit(&files.with_actor("ann"), "/a", "two", "2").await;
    edit(&files.with_actor("bo"), "/a", "2", "dos").await;
    let error = files.undo_with(of("ann")).await.unwrap_err();
    assert!(error.hint().unwrap().contains("cairn revert 2 --on-conflict markers"), "{error}");
    let expected = "'/a': changed by both sides; line 3; in the way: record 3 by 'bo'";
    assert_eq!(described(&conflicts_of(error)), [expected]);
    assert_eq!(files.head().await.unwrap(), 3);
}

#[tokio::test]
async fn a_turn_is_reverted_for_one_of_the_actors_who_use_its_name() {
    let files = with_files(&["/a"]).await;
    for (actor, word) in [("ann", "one"), ("bo", "two"), ("ann", "three")] {
        edit(&files.with_actor(actor).with_turn("1"), "/a", word, actor).await;
    }
    let selection = Selection::TurnOfActor { turn: "1".into(), actor: "ann".into() };
    let record = files.revert(selection).await.unwrap().unwrap();
    assert_eq!(text(&files, "/a").await, TEXT.replace("two", "bo"));
    assert_eq!(summary(&record), "revert of [2..=2, 4..=4]");
    assert_eq!(files.record(5).await.unwrap().took_back.unwrap().turn.as_deref(), Some("1"));
}

#[tokio::test]
async fn records_name_the_directories_that_they_moved_and_the_namespace_that_they_merged() {
    let files = with_files(&["/d/a", "/d/b"]).await;
    files.rename("/d", "/e").await.unwrap();
    files.undo().await.unwrap();
    files.redo().await.unwrap();
    files.revert(Selection::Records(vec![5])).await.unwrap();
    files.rename("/d/a", "/d/c").await.unwrap();
    let mut moves = Vec::new();
    for seq in 3..=7 {
        let moved = files.record(seq).await.unwrap().moves.into_iter();
        moves.push(moved.map(|moved| format!("{} {}", moved.from, moved.to)).collect::<String>());
    }
    assert_eq!(moves, ["/d /e", "/e /d", "/d /e", "/e /d", ""]);

    let fork = files.fork("trial").await.unwrap();
    assert_eq!(fork.record(8).await.unwrap().merged.as_deref(), Some("main"));
    fork.write("/new", "").await.unwrap();
    files.merge("trial").await.unwrap();
    assert_eq!(files.record(8).await.unwrap().merged.as_deref(), Some("trial"));
}
