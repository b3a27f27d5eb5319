use cairnfs::{LogOptions, PruneOptions, Selection, Store, TakenBackBy, Workspace};

fn describe(name: impl std::fmt::Display, mark: Option<TakenBackBy>) -> Option<String> {
    mark.map(|mark| format!("{name}{}{}", if mark.partly { "~" } else { "<" }, mark.seq))
}

/// `3<5` if step 5 took step 3 back, and `3~5` if it did so in part.
async fn marks(files: &Workspace, options: LogOptions) -> String {
    let records = files.log(options.mark_taken_back()).await.unwrap().into_iter().rev();
    Vec::from_iter(records.filter_map(|step| describe(step.seq, step.taken_back_by))).join(" ")
}

async fn turn_marks(files: &Workspace) -> String {
    let turns = files.turns(LogOptions::new()).await.unwrap().into_iter().rev();
    Vec::from_iter(turns.filter_map(|turn| describe(turn.turn, turn.taken_back_by))).join(" ")
}

#[tokio::test]
async fn undo_and_redo_mark_what_stands_taken_back() {
    let (files, all) = (Store::memory().workspace("n").unwrap(), LogOptions::new);
    let both = files.with_actor("ann").transaction().await.unwrap();
    both.write("/a", "").await.unwrap();
    both.write("/b", "").await.unwrap();
    both.commit().await.unwrap();
    files.undo().await.unwrap();
    for options in [all(), all().actor("ann"), all().before(2), all().path("/a").max_changes(0)] {
        assert_eq!(marks(&files, options).await, "1<2");
    }
    files.redo_path("/a").await.unwrap();
    assert_eq!(marks(&files, all().max_changes(0)).await, "1~2 2~3");
    assert_eq!(marks(&files, all().path("/a")).await, "2<3");
    assert_eq!(marks(&files, all().path("/b")).await, "1<2");
    files.redo().await.unwrap();
    assert_eq!(marks(&files, all()).await, "2<4");
}

#[tokio::test]
async fn a_revert_rewind_or_restore_marks_only_what_it_reached() {
    let files = Store::memory().workspace("n").unwrap();
    let (one, two) = (files.with_turn("one"), files.with_turn("two"));
    one.write("/scratch", "").await.unwrap();
    one.write("/a", "").await.unwrap();
    one.delete("/scratch").await.unwrap();
    two.write("/b", "").await.unwrap();
    two.write("/c", "").await.unwrap();
    files.revert(Selection::Turn("one".into())).await.unwrap();
    assert_eq!(marks(&files, LogOptions::new()).await, "1<6 2<6 3<6");
    assert_eq!(turn_marks(&files).await, "one<6");
    files.rewind("two").await.unwrap();
    assert_eq!(marks(&files, LogOptions::new()).await, "4<7 5<7 6<7");
    files.undo().await.unwrap();
    files.restore_path(0, "/c").await.unwrap();
    assert_eq!(turn_marks(&files).await, "one<6 two~9");
}

#[tokio::test]
async fn turns_are_listed_by_actor_with_their_totals_and_come_in_pages() {
    let files = Store::memory().workspace("n").unwrap();
    files.write("/old", "").await.unwrap();
    let ann = files.begin_turn("1").await.unwrap().with_actor("ann");
    ann.write("/a", "1\n2\n").await.unwrap();
    files.with_actor("bob").with_turn("1").write("/b", "1\n").await.unwrap();
    ann.with_turn("2").write("/b", "x\n").await.unwrap();
    ann.write("/a", "1\n3\n4\n").await.unwrap();
    ann.write("/mistake", "").await.unwrap();
    ann.undo().await.unwrap();
    let listed = async |options| {
        let turns = files.turns(options).await.unwrap().into_iter().map(|turn| {
            assert_eq!(turn.taken_back_by, None);
            let totals =
                format!("{:?} {} +{} -{}", turn.steps, turn.files, turn.added, turn.removed);
            format!("{}/{}@{} {totals}", turn.actor.unwrap(), turn.turn, turn.seq)
        });
        Vec::from_iter(turns)
    };
    let all = ["ann/1@8 [3, 6, 7, 8] 1 +3 -0", "ann/2@5 [5] 1 +1 -1", "bob/1@4 [4] 1 +1 -0"];
    assert_eq!(listed(LogOptions::new()).await, all);
    assert_eq!(listed(LogOptions::new().before(8).limit(1)).await, all[1..2]);
    assert_eq!(listed(LogOptions::new().before(5)).await, all[2..]);
    assert_eq!(listed(LogOptions::new().path("/b")).await, all[1..]);
    assert_eq!(listed(LogOptions::new().actor("ann")).await, all[..2]);
    files.prune(PruneOptions::new().keep_last(4)).await.unwrap();
    assert_eq!(listed(LogOptions::new()).await, ["ann/1@8 [6, 7, 8] 1 +2 -1", all[1]]);
}

#[tokio::test]
async fn a_restore_that_keeps_the_name_leaves_the_rename_standing() {
    let files = Store::memory().workspace("n").unwrap();
    files.write("/a", "1").await.unwrap();
    files.write("/a", "2").await.unwrap();
    files.rename("/a", "/b").await.unwrap();
    files.restore_following(1, "/b").await.unwrap();
    assert_eq!(marks(&files, LogOptions::new()).await, "2<4");
}
