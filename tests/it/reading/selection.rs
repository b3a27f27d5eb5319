use cairnfs::{ErrorKind, Selection, Store, Workspace};

fn of(turn: &str, actor: &str) -> Selection {
    Selection::TurnOfActor { turn: turn.into(), actor: actor.into() }
}

/// The paths that reverting `selection` would change.
async fn reached(files: &Workspace, selection: Selection) -> Result<String, ErrorKind> {
    let record = files.dry_run().revert(selection).await.map_err(|error| error.kind())?;
    Ok(record.unwrap().changes.into_iter().map(|change| change.path).collect())
}

#[tokio::test]
async fn a_turn_can_be_narrowed_to_one_actor_and_last_is_the_newest() {
    let files = Store::memory().workspace("n").unwrap();
    let last = || Selection::Turn("last".into());
    assert_eq!(reached(&files, last()).await, Err(ErrorKind::NotFound));
    for (actor, turn, path) in [("ann", "1", "/a"), ("ann", "2", "/b"), ("bob", "1", "/c")] {
        files.with_actor(actor).with_turn(turn).write(path, "").await.unwrap();
    }
    files.with_actor("ann").write("/d", "").await.unwrap();
    for (selection, expected) in [
        (Selection::Turn("1".into()), Ok("/a/c")),
        (Selection::Actor("ann".into()), Ok("/a/b/d")),
        (of("1", "ann"), Ok("/a")),
        (of("2", "bob"), Err(ErrorKind::NotFound)),
        (last(), Ok("/c")),
        (of("last", "ann"), Ok("/b")),
    ] {
        let found = reached(&files, selection.clone()).await;
        assert_eq!(found, expected.map(str::to_owned), "{selection:?}");
    }
    files.with_turn("last").write("/e", "").await.unwrap();
    files.with_turn("3").write("/f", "").await.unwrap();
    assert_eq!(reached(&files, last()).await.unwrap(), "/e");
}
