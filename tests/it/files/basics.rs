//! Reading, writing and moving files through the library.

use cairnfs::{Edit, ErrorKind, Hash, ListOptions, MoveOptions, Store, Workspace, WriteOptions};

fn workspace() -> Workspace {
    Store::memory().workspace("test").unwrap()
}

fn kind<T: std::fmt::Debug>(result: cairnfs::Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}

async fn paths(files: &Workspace, dir: &str) -> Vec<String> {
    files.list(dir).await.unwrap().into_iter().map(|info| info.path).collect()
}

#[tokio::test]
async fn a_store_is_created_by_its_first_write() {
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join("new/store");
    let files = Store::open(&dir).await.unwrap().workspace("n").unwrap();
    assert!(paths(&files, "/").await.is_empty());
    assert_eq!(kind(files.undo().await), ErrorKind::NothingToUndo);
    assert!(!dir.exists());
    files.write("/a", "x").await.unwrap();
    assert!(dir.exists());
}

#[tokio::test]
async fn a_cached_file_is_never_stale() {
    let dir = tempfile::tempdir().unwrap();
    let open = async || Store::open(dir.path()).await.unwrap().workspace("n").unwrap();
    let owner = open().await;
    owner.write("/a", "first").await.unwrap();
    let guest = open().await;
    for (writer, reader, text) in [(&guest, &owner, "second"), (&owner, &guest, "third")] {
        reader.read("/a").await.unwrap();
        writer.write("/a", text).await.unwrap();
        assert_eq!(reader.read("/a").await.unwrap(), text);
    }
    assert_eq!(owner.read_range("/a", 3..99).await.unwrap(), "rd");
    assert_eq!(owner.read_range("/a", 99..).await.unwrap(), "");
    guest.delete_namespace().await.unwrap();
    assert!(!owner.exists("/a").await.unwrap());
}

#[tokio::test]
async fn each_version_of_a_file_has_a_later_time() {
    let (files, mut times) = (workspace(), Vec::new());
    for number in 0..200 {
        times.push(files.write("/a", number.to_string()).await.unwrap().modified);
    }
    files.undo().await.unwrap();
    times.push(files.stat("/a").await.unwrap().modified);
    assert!(times.is_sorted_by(|earlier, later| earlier < later));
}

#[tokio::test]
async fn an_expected_version_guards_a_write() {
    let files = workspace();
    let write = |text: &'static str, version| {
        files.write_with("/a", text, WriteOptions::new().if_version(version))
    };
    assert_eq!(kind(write("one", 7).await), ErrorKind::Conflict);
    let first = write("one", 0).await.unwrap().version;
    assert_eq!(kind(write("two", 0).await), ErrorKind::AlreadyExists);
    write("two", first).await.unwrap();
    files.undo().await.unwrap();
    assert_eq!(kind(write("three", first).await), ErrorKind::Conflict, "versions never repeat");
    assert_eq!(files.read("/a").await.unwrap(), "one");
}

#[tokio::test]
async fn a_write_that_changes_nothing_adds_no_record() {
    let files = workspace();
    let first = files.write("/d/a", "same").await.unwrap();
    assert_eq!(files.write("/d/a", "same").await.unwrap(), first);
    files.append("/d/a", "").await.unwrap();
    files.mkdir("/d").await.unwrap();
    files.rename("/d/a", "d//a").await.unwrap();
    assert_eq!(files.head().await.unwrap(), 1);
}

#[tokio::test]
async fn a_path_is_never_both_file_and_directory() {
    let files = workspace();
    files.write("/a", "").await.unwrap();
    files.write("/d/e", "").await.unwrap();
    assert_eq!(kind(files.write("/a/b", "").await), ErrorKind::NotADirectory);
    assert_eq!(kind(files.mkdir("/a/b").await), ErrorKind::NotADirectory);
    assert_eq!(kind(files.copy("/d", "/a/d").await), ErrorKind::NotADirectory);
    assert_eq!(kind(files.write("/d", "").await), ErrorKind::IsADirectory);
    assert_eq!(kind(files.write("/", "").await), ErrorKind::IsADirectory);
    assert_eq!(
        kind(files.rename_with("/a", "/d", MoveOptions::new().overwrite(true)).await),
        ErrorKind::IsADirectory
    );
    assert_eq!(kind(files.rename("/d", "/d/f").await), ErrorKind::InvalidInput);
    assert_eq!(kind(files.delete("/d").await), ErrorKind::DirectoryNotEmpty);
    assert_eq!(kind(files.delete_all("/").await), ErrorKind::InvalidInput);
    assert_eq!(kind(files.list("/typo").await), ErrorKind::NotFound);
    assert_eq!(files.head().await.unwrap(), 2);
}

#[tokio::test]
async fn windows_paths_are_refused_with_an_example() {
    for path in [r"D:\w\a.txt", r"src\a.txt"] {
        let error = workspace().write(path, "").await.unwrap_err();
        assert!(error.to_string().contains("'/notes/a.txt'"), "{error}");
    }
}

#[tokio::test]
async fn an_equivalent_spelling_reaches_the_stored_name() {
    for (stored, typed) in
        [("e\u{301}", "\u{e9}"), ("\u{e9}", "e\u{301}"), ("\u{e9}e\u{301}", "e\u{301}\u{e9}")]
    {
        let files = workspace();
        files.write(&format!("/{stored}/{stored}.md"), "one").await.unwrap();
        files.write(&format!("/{typed}/{typed}.md"), "two").await.unwrap();
        files.write(&format!("/{typed}/new"), "").await.unwrap();
        assert_eq!(paths(&files, "/").await, [format!("/{stored}")]);
        assert_eq!(paths(&files, typed).await.len(), 2);
        assert_eq!(files.read(&format!("/{stored}/{stored}.md")).await.unwrap(), "two");
        files.delete_all(typed).await.unwrap();
        assert_eq!(files.write(typed, "").await.unwrap().path, format!("/{typed}"));
    }
}

#[tokio::test]
async fn a_look_alike_name_is_suggested_with_the_odd_character_escaped() {
    let files = workspace();
    files.write("/9.00\u{202f}AM.png", "").await.unwrap();
    let error = files.read("/9.00 AM.png").await.unwrap_err();
    assert_eq!(error.to_string(), r"'/9.00 AM.png' not found; did you mean '/9.00\u{202f}AM.png'?");
}

#[tokio::test]
async fn a_cursor_stays_valid_while_the_directory_changes() {
    let files = workspace();
    for path in ["/a/1", "/a/2", "/a.b", "/b/1", "/c"] {
        files.write(path, "").await.unwrap();
    }
    let first = files.list_with("/", ListOptions::new().limit(2)).await.unwrap();
    assert_eq!([&first.entries[0].path, &first.entries[1].path], ["/a.b", "/a"]);
    files.write("/a/3", "").await.unwrap();
    files.delete("/a.b").await.unwrap();
    let rest = files
        .list_with("/", ListOptions::new().limit(2).after(first.cursor.unwrap()))
        .await
        .unwrap();
    assert_eq!([&rest.entries[0].path, &rest.entries[1].path], ["/b", "/c"]);
    assert_eq!(rest.cursor, None);
}

#[tokio::test]
async fn large_content_reads_back_whole_in_ranges_and_as_a_stream() {
    let mut rng = fastrand::Rng::with_seed(1);
    for size in [(1 << 20) - 1, 1 << 20, (1 << 20) + 1, 5_000_000] {
        let (files, mut content) = (workspace(), vec![0; size]);
        rng.fill(&mut content);
        files.write_stream("/big", &content[..], WriteOptions::new()).await.unwrap();
        files.write_stream("/big", &content[..], WriteOptions::new().append(true)).await.unwrap();
        let info = files.append("/big", "end").await.unwrap();
        let content = [&content[..], &content, b"end"].concat();
        assert_eq!((info.size, info.hash), (content.len() as u64, Some(Hash::of(&content))));
        assert!(files.read("/big").await.unwrap() == content);
        for _ in 0..20 {
            let (start, length) = (rng.usize(..content.len() + 9), rng.usize(..1_500_000));
            let read =
                files.read_range("/big", start as u64..(start + length) as u64).await.unwrap();
            assert!(read == content[start.min(content.len())..(start + length).min(content.len())]);
        }
        let (mut reader, mut streamed) = (files.open("/big").await.unwrap().range(7..), Vec::new());
        files.delete("/big").await.unwrap();
        while let Some(piece) = reader.chunk().await.unwrap() {
            assert!(piece.len() <= 1 << 20);
            streamed.extend(piece);
        }
        assert!(streamed == content[7..]);
    }
}

#[tokio::test]
async fn every_version_of_a_much_edited_file_reads_back_after_reopening() {
    let dir = tempfile::tempdir().unwrap();
    let mut versions = vec![(0..400).map(|n| format!("line {n};\n")).collect::<String>()];
    let files = Store::open(dir.path()).await.unwrap().workspace("n").unwrap();
    files.write("/a", &versions[0]).await.unwrap();
    for n in 0..300 {
        let (find, replace) = (format!("line {n};"), format!("LINE {n}!"));
        versions.push(versions[n].replace(&find, &replace));
        files.edit("/a", Edit::new(find, replace)).await.unwrap();
    }
    drop(files);
    let files = Store::open(dir.path()).await.unwrap().workspace("n").unwrap();
    for (at, version) in versions.iter().enumerate().rev() {
        assert_eq!(files.at(at as u64 + 1).await.unwrap().read("/a").await.unwrap(), *version);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn parallel_edits_to_one_file_all_survive() {
    let dir = tempfile::tempdir().unwrap();
    let files = Store::open(dir.path()).await.unwrap().workspace("n").unwrap();
    let lines = |word: &str| (0..20).map(|n| format!("{word} {n};\n")).collect::<String>();
    files.write("/a", lines("todo")).await.unwrap();
    // Each edit is made twice at once, and exactly one of each pair can succeed.
    let mut tasks = tokio::task::JoinSet::new();
    for n in (0..20).chain(0..20) {
        let (files, edit) = (files.clone(), Edit::new(format!("todo {n};"), format!("done {n};")));
        tasks.spawn(async move { files.edit("/a", edit).await.is_ok() });
    }
    assert_eq!(tasks.join_all().await.into_iter().filter(|done| *done).count(), 20);
    assert_eq!(files.read_text("/a").await.unwrap(), lines("done"));
    assert_eq!(files.head().await.unwrap(), 21);
}

#[tokio::test]
async fn namespaces_are_sealed() {
    let store = Store::memory();
    store.workspace("user1").unwrap().write("/secret", "x").await.unwrap();
    for name in ["user10", "user1:x", "user1/", "user"] {
        let other = store.workspace(name).unwrap();
        assert!(paths(&other, "/").await.is_empty());
        assert_eq!(other.read("/secret").await.unwrap_err().to_string(), "'/secret' not found");
        assert_eq!(kind(other.read("../user1/secret").await), ErrorKind::InvalidInput);
        assert_eq!(kind(other.at(1).await), ErrorKind::NotFound);
        assert_eq!(kind(other.undo().await), ErrorKind::NothingToUndo);
    }
    assert_eq!(kind(store.workspace(" ")), ErrorKind::InvalidInput);
    assert_eq!(kind(store.workspace(&"n".repeat(513))), ErrorKind::LimitExceeded);
}
