//! Reverting, merging and restoring some files only.

use cairnfs::{ErrorKind, MergeOptions, Selection};

use super::{TEXT, contents, edit, names, text, with_files};

fn only(path: &str) -> MergeOptions {
    MergeOptions::new().path(path)
}

#[tokio::test]
async fn one_file_of_a_turn_is_reverted_by_either_name_and_later_edits_stay() {
    for name in ["/a", "/renamed"] {
        let files = with_files(&["/a", "/ab"]).await;
        for path in ["/a", "/ab"] {
            edit(&files.with_turn("t"), path, "one", "1").await;
        }
        files.rename("/a", "/renamed").await.unwrap();
        edit(&files, "/renamed", "three", "3").await;
        let turn = || Selection::Turn("t".into());

        let record = files.revert_with(turn(), only(name)).await.unwrap().record.unwrap();
        assert_eq!(record.took_back.unwrap().steps, [3..=3]);
        assert_eq!(text(&files, "/renamed").await, TEXT.replace("three", "3"));
        assert_eq!(text(&files, "/ab").await, TEXT.replace("one", "1"));
        let mistyped = files.revert_with(turn(), only("/ab").path("/typo")).await.unwrap_err();
        assert_eq!(mistyped.to_string(), "none of the chosen records changed '/typo'");
    }
}

#[tokio::test]
async fn what_a_merge_by_path_leaves_out_comes_with_the_next_merge_in_either_direction() {
    let files = with_files(&["/d/a", "/b", "/c", "/own"]).await;
    let fork = files.fork("trial").await.unwrap();
    edit(&fork, "/d/a", "one", "1").await;
    fork.rename("/b", "/moved").await.unwrap();
    fork.delete("/c").await.unwrap();
    files.merge_with("trial", only("/d")).await.unwrap();
    assert_eq!(names(&files).await, ["/b", "/c", "/d/a", "/own"]);
    let mistyped = files.merge_with("trial", only("/typo")).await.unwrap_err();
    assert_eq!(mistyped.kind(), ErrorKind::NotFound);

    edit(&files, "/d/a", "1", "uno").await;
    fork.merge("main").await.unwrap();
    assert_eq!(names(&fork).await, ["/d/a", "/moved", "/own"]);
    files.merge_with("trial", only("/moved")).await.unwrap();
    assert_eq!(names(&files).await, ["/c", "/d/a", "/moved", "/own"]);
    files.merge("trial").await.unwrap();
    assert_eq!(contents(&files).await, contents(&fork).await);
    assert_eq!(text(&files, "/d/a").await, TEXT.replace("one", "uno"));
}

#[tokio::test]
async fn restore_follows_a_file_or_a_directory_to_the_name_that_it_had() {
    let files = with_files(&["/a", "/d/kept", "/d/deleted"]).await;
    files.rename("/a", "/b").await.unwrap();
    files.write("/a", "another file").await.unwrap();
    files.rename("/d", "/e").await.unwrap();
    files.delete("/e/deleted").await.unwrap();
    for path in ["/b", "/e/kept", "/e/new"] {
        files.write(path, "later").await.unwrap();
    }
    files.restore_following(3, "/b").await.unwrap().unwrap();
    let by_old_name = files.dry_run().restore_following(3, "/d").await.unwrap().unwrap();
    assert_eq!(files.restore_following(3, "/e").await.unwrap().unwrap().changes.len(), 3);
    assert_eq!(by_old_name.changes.len(), 3);

    let expected = [("/a", "another file"), ("/b", TEXT), ("/e/deleted", TEXT), ("/e/kept", TEXT)];
    assert_eq!(contents(&files).await, expected.map(|(a, b)| (a.into(), b.into())).into());
    assert_eq!(files.restore_following(3, "/b").await.unwrap(), None);
}
