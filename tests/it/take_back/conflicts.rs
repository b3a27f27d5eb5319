//! What a conflict says, and each way through it.

use cairnfs::OnConflict::{Markers, Ours, Skip, Theirs};
use cairnfs::{ConflictKind, Selection, Workspace};

use super::{TEXT, conflicts_of, contents, described, edit, names, on_conflict, text, with_files};

/// `main` and its fork `trial` both changed line 3 of `/a`. Only the fork changed line 5, and `/b`.
async fn in_conflict() -> (Workspace, Workspace) {
    let files = with_files(&["/a", "/b"]).await;
    let fork = files.fork("trial").await.unwrap();
    edit(&files.with_actor("ann"), "/a", "two", "ours").await;
    edit(&fork, "/a", "two\n-\nthree", "theirs\n-\n3").await;
    fork.write("/b", "clean").await.unwrap();
    (files, fork)
}

#[tokio::test]
async fn a_conflict_names_the_present_lines_and_only_the_steps_that_touched_them() {
    let files = with_files(&["/a"]).await;
    let ann = files.with_actor("ann");
    edit(&ann, "/a", "three", "3").await;
    edit(&ann, "/a", "one", "one\nand\na half").await;
    let bo = files.with_actor("bo").with_turn("t");
    edit(&bo, "/a", "3", "tres").await;
    files.rename("/a", "/b").await.unwrap();
    edit(&files.with_actor("cy"), "/b", "two", "two\n2").await;

    let conflicts = conflicts_of(files.revert(Selection::Actor("ann".into())).await.unwrap_err());
    let expected = serde_json::json!([{
        "path": "/b", "kind": "both_changed", "lines": [{"start": 8, "end": 8}],
        "steps": [{"seq": 4, "actor": "bo", "turn": "t"}], "other_path": null,
    }]);
    assert_eq!(serde_json::json!(conflicts), expected);
}

#[tokio::test]
async fn a_conflict_that_is_marked_or_settled_does_not_come_back() {
    let marked = "<<<<<<< ours\nours\n=======\ntheirs\n>>>>>>> theirs";
    for (how, line) in [(Markers, marked), (Ours, "ours"), (Theirs, "theirs")] {
        let (files, fork) = in_conflict().await;
        let refused = conflicts_of(files.merge("trial").await.unwrap_err());
        let expected = "'/a': changed by both sides; line 3; in the way: record 3 by 'ann'";
        assert_eq!(described(&refused), [expected]);

        assert_eq!(files.merge_with("trial", on_conflict(how)).await.unwrap().conflicts, refused);
        assert_eq!(text(&files, "/a").await, format!("one\n-\n{line}\n-\n3\n"));
        assert_eq!(text(&files, "/b").await, "clean");
        files.undo().await.unwrap();
        assert_eq!(conflicts_of(files.merge("trial").await.unwrap_err()).len(), 1);
        files.redo().await.unwrap();

        edit(&files, "/a", line, "by hand").await;
        assert_eq!(files.merge("trial").await.unwrap(), None);
        fork.merge("main").await.unwrap();
        assert_eq!(contents(&fork).await, contents(&files).await);
    }
}

#[tokio::test]
async fn a_skipped_file_is_offered_again_and_the_others_are_not() {
    let (files, _) = in_conflict().await;
    let outcome = files.merge_with("trial", on_conflict(Skip)).await.unwrap();
    assert_eq!((outcome.conflicts.len(), outcome.record.unwrap().changes.len()), (1, 1));
    assert_eq!(text(&files, "/a").await, TEXT.replace("two", "ours"));
    files.write("/b", "changed since").await.unwrap();
    assert_eq!(files.merge("trial").await.unwrap_err().paths(), ["/a"]);
    assert_eq!(files.merge_with("trial", on_conflict(Skip)).await.unwrap().record, None);
}

#[tokio::test]
async fn a_merge_that_kept_all_our_files_is_what_undo_reverses() {
    let files = with_files(&["/a"]).await;
    files.fork("trial").await.unwrap().write("/a", "theirs").await.unwrap();
    files.write("/a", "ours").await.unwrap();
    files.merge_with("trial", on_conflict(Ours)).await.unwrap();
    files.undo().await.unwrap();
    assert_eq!(text(&files, "/a").await, "ours");
    assert_eq!(files.merge("trial").await.unwrap_err().paths(), ["/a"]);
    files.redo().await.unwrap();
    assert_eq!(files.merge("trial").await.unwrap(), None);
}

#[tokio::test]
async fn a_revert_of_several_steps_writes_one_set_of_markers() {
    let files = with_files(&["/a"]).await;
    for (actor, old, new) in [("ann", "two", "2"), ("ann", "2", "zwei"), ("bo", "zwei", "dos")] {
        edit(&files.with_actor(actor), "/a", old, new).await;
    }
    files.revert_with(Selection::Actor("ann".into()), on_conflict(Markers)).await.unwrap();
    let marked = "<<<<<<< ours\ndos\n=======\ntwo\n>>>>>>> theirs";
    assert_eq!(text(&files, "/a").await, TEXT.replace("two", marked));
}

#[tokio::test]
async fn conflicts_that_are_not_over_lines_have_a_way_through_too() {
    use ConflictKind::*;
    let kinds = [
        ("/added", BothAdded),
        ("/binary", BothChanged),
        ("/gone-here", DeletedByUs),
        ("/gone-there", DeletedByThem),
        ("/mixed", FileAndDirectory),
        ("/moved-ours", BothMoved),
        ("/taken", NameTaken),
    ];
    let ours = "/added=o /binary=o\0 /gone-there=o /mixed=o /moved-ours=b /source=b /taken=o";
    let theirs = "/added=t /binary=t\0 /gone-here=t /mixed/x=t /moved-theirs=b /taken=b";
    let both = "/added=<<<<<<< ours\no\n=======\nt\n>>>>>>> theirs\n /binary=o\0 \
        /binary.theirs-1=t\0 /gone-here=t /gone-there=o /mixed=o /mixed.theirs-1/x=t \
        /moved-ours=b /source=b /taken=o";
    for (how, expected) in [(Ours, ours), (Skip, ours), (Theirs, theirs), (Markers, both)] {
        let files = with_files(&[]).await;
        for path in ["/binary", "/gone-here", "/gone-there", "/moved", "/source"] {
            files.write(path, "b").await.unwrap();
        }
        let fork = files.fork("trial").await.unwrap();
        for (side, content, written, deleted, moved) in [
            (&files, "o", &["/gone-there", "/mixed", "/taken"][..], "/gone-here", "/moved-ours"),
            (&fork, "t", &["/gone-here", "/mixed/x"], "/gone-there", "/moved-theirs"),
        ] {
            for path in written.iter().chain(&["/added"]) {
                side.write(path, content).await.unwrap();
            }
            side.write("/binary", format!("{content}\0")).await.unwrap();
            side.delete(deleted).await.unwrap();
            side.rename("/moved", moved).await.unwrap();
        }
        fork.rename("/source", "/taken").await.unwrap();

        let conflicts = files.merge_with("trial", on_conflict(how)).await.unwrap().conflicts;
        assert_eq!(Vec::from_iter(conflicts.iter().map(|c| (&*c.path, c.kind))), kinds, "{how:?}");
        let in_the_way: Vec<_> = conflicts.iter().flat_map(|c| &c.steps).map(|s| s.seq).collect();
        assert_eq!(in_the_way, [9, 10, 11, 6, 7, 12, 8], "{how:?}");
        let found = contents(&files).await.into_iter().map(|(path, text)| format!("{path}={text}"));
        assert_eq!(found.collect::<Vec<_>>().join(" "), expected, "{how:?}");
        assert_eq!(files.merge("trial").await.is_ok(), how != Skip);
    }
}

#[tokio::test]
async fn a_text_that_is_too_large_for_markers_is_kept_twice() {
    let files = with_files(&["/a"]).await;
    files.fork("trial").await.unwrap().write("/large", "x".repeat(17 << 20)).await.unwrap();
    files.write("/large", "ours").await.unwrap();
    let conflicts = files.merge_with("trial", on_conflict(Markers)).await.unwrap().conflicts;
    assert_eq!(conflicts[0].other_path.as_deref(), Some("/large.theirs-1"));
    assert_eq!(files.stat("/large.theirs-1").await.unwrap().size, 17 << 20);
    assert_eq!(text(&files, "/large").await, "ours");
}

#[tokio::test]
async fn a_merge_that_would_make_two_equal_names_says_so() {
    let (composed, decomposed) = ("/caf\u{e9}", "/cafe\u{301}");
    let files = with_files(&["/a"]).await;
    let fork = files.fork("trial").await.unwrap();
    for (side, name, own) in [(&files, composed, "ours"), (&fork, decomposed, "theirs")] {
        side.write(&format!("{name}.md"), own).await.unwrap();
        side.write(&format!("{name}/{own}"), own).await.unwrap();
    }
    let conflicts = conflicts_of(files.merge("trial").await.unwrap_err());
    assert_eq!(Vec::from_iter(conflicts.iter().map(|c| c.kind)), [ConflictKind::EqualNames; 2]);
    assert_eq!(conflicts[0].other_path, Some(format!("{decomposed}.md")));

    files.merge_with("trial", on_conflict(Theirs)).await.unwrap();
    let expected = ["/a", "/caf\u{e9}.md", "/caf\u{e9}/ours", "/caf\u{e9}/theirs"];
    assert_eq!(names(&files).await, expected);
    assert_eq!(text(&files, expected[1]).await, "theirs");
}

#[tokio::test]
async fn an_undo_that_a_new_file_is_in_the_way_of_names_its_step() {
    let files = with_files(&["/a"]).await;
    files.rename("/a", "/b").await.unwrap();
    files.with_actor("bo").write("/a", "new").await.unwrap();
    let conflicts = conflicts_of(files.undo_path("/b").await.unwrap_err());
    assert_eq!(
        described(&conflicts),
        ["'/a': changed by both sides; in the way: record 3 by 'bo'"]
    );
}
