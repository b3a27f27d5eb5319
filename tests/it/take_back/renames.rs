//! One side moves a directory, and the other adds a file to it.

use cairnfs::{ConflictKind, OnConflict, Selection};

use super::{conflicts_of, edit, names, on_conflict, text, with_files};

#[tokio::test]
async fn a_new_file_follows_its_directory_whichever_side_moved_it() {
    for we_move in [true, false] {
        let files = with_files(&["/src/a", "/src/deep/b"]).await;
        let fork = files.fork("trial").await.unwrap();
        let (mover, adder) = if we_move { (&files, &fork) } else { (&fork, &files) };
        mover.rename("/src", "/lib/core").await.unwrap();
        adder.write("/src/new/c", "first").await.unwrap();
        adder.write("/src/deep/d", "").await.unwrap();
        files.merge("trial").await.unwrap();
        let expected = ["a", "deep/b", "deep/d", "new/c"].map(|name| format!("/lib/core/{name}"));
        assert_eq!(names(&files).await, expected);

        if we_move {
            edit(&fork, "/src/new/c", "first", "second").await;
            files.merge("trial").await.unwrap();
            assert_eq!(text(&files, "/lib/core/new/c").await, "second");
        }
        fork.merge("main").await.unwrap();
        assert_eq!(names(&fork).await, expected);
    }
}

#[tokio::test]
async fn a_new_file_in_a_directory_that_was_split_is_a_conflict() {
    for we_move in [true, false] {
        let files = with_files(&["/d/a", "/d/b"]).await;
        let fork = files.fork("trial").await.unwrap();
        let (mover, adder) = if we_move { (&files, &fork) } else { (&fork, &files) };
        mover.rename("/d/a", "/x/a").await.unwrap();
        mover.rename("/d/b", "/y/b").await.unwrap();
        adder.write("/d/new", "").await.unwrap();
        let conflicts = conflicts_of(files.merge("trial").await.unwrap_err());
        assert_eq!(
            (&*conflicts[0].path, conflicts[0].kind),
            ("/d/new", ConflictKind::DirectoryMoved)
        );
        assert_eq!(conflicts[0].steps[0].seq, if we_move { 4 } else { 3 });
        files.merge_with("trial", on_conflict(OnConflict::Ours)).await.unwrap();
        assert_eq!(names(&files).await, ["/d/new", "/x/a", "/y/b"]);
    }
}

#[tokio::test]
async fn a_revert_takes_files_along_with_their_directory() {
    let files = with_files(&["/d/a", "/d/b"]).await;
    files.delete("/d/b").await.unwrap();
    files.rename("/d", "/e").await.unwrap();
    files.revert(Selection::Records(vec![3])).await.unwrap();
    assert_eq!(names(&files).await, ["/e/a", "/e/b"]);
    files.revert(Selection::Records(vec![4])).await.unwrap();
    assert_eq!(names(&files).await, ["/d/a", "/d/b"]);
}
