use std::time::Duration;

use cairnfs::{Cursor, ErrorKind, Store, Watch, WatchEvent, WatchOptions, Workspace};
use futures_util::FutureExt;

/// It only turns a hang into a failure, so it allows for a loaded machine.
const PATIENCE: Duration = Duration::from_secs(600);

async fn next(watch: &mut Watch) -> WatchEvent {
    tokio::time::timeout(PATIENCE, watch.next()).await.unwrap().unwrap().unwrap()
}

async fn open(dir: &std::path::Path) -> Workspace {
    Store::open(dir).await.unwrap().workspace("n").unwrap()
}

#[tokio::test]
async fn a_watch_keeps_to_its_path_and_resumes_from_a_cursor() {
    let files = Store::memory().workspace("n").unwrap();
    files.write("/src/old", "").await.unwrap();
    let scoped = || WatchOptions::new().path("/src");
    let mut watch = files.watch(scoped()).await.unwrap();
    assert!(watch.next().now_or_never().is_none());
    files.write("/src/a", "").await.unwrap();
    for n in 0..300 {
        files.write("/src-not", n.to_string()).await.unwrap();
    }
    files.write("/src/b", "").await.unwrap();
    let first = next(&mut watch).await;
    assert_eq!((first.record.seq, watch.cursor()), (2, first.cursor));
    let second = next(&mut watch).await;
    assert_eq!(second.record.changes[0].path, "/src/b");

    let cursor = first.cursor.to_string().parse().unwrap();
    assert_eq!(next(&mut files.watch(scoped().cursor(cursor)).await.unwrap()).await, second);
    let earlier = files.at(1).await.unwrap();
    assert_eq!(next(&mut earlier.watch(scoped()).await.unwrap()).await, first);
}

#[tokio::test]
async fn a_foreign_or_malformed_cursor_is_refused() {
    let store = Store::memory();
    let [one, other, empty] = ["a", "b", "c"].map(|name| store.workspace(name).unwrap());
    one.write("/a", "").await.unwrap();
    other.write("/a", "").await.unwrap();
    let cursor = one.watch(WatchOptions::new()).await.unwrap().cursor();
    let ahead = format!("{cursor}0").parse().unwrap();
    for (files, cursor) in [(other, cursor), (empty, cursor), (one, ahead)] {
        let error = files.watch(WatchOptions::new().cursor(cursor)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
    }
    for text in ["", "7", "1-1", "000000000000000g-1"] {
        assert_eq!(text.parse::<Cursor>().unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn idle_watchers_outlive_the_owner_and_miss_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let owner = open(dir.path()).await;
    owner.write("/a", "").await.unwrap();
    let mut readers = Vec::new();
    for _ in 0..3 {
        let mut watch = open(dir.path()).await.watch(WatchOptions::new()).await.unwrap();
        readers.push(tokio::spawn(async move {
            for seq in 2..=12 {
                assert_eq!(next(&mut watch).await.record.seq, seq);
            }
        }));
    }
    owner.write("/a", "last words").await.unwrap();
    drop(owner);
    for n in 0..10 {
        open(dir.path()).await.write("/a", n.to_string()).await.unwrap();
    }
    for reader in readers {
        reader.await.unwrap();
    }
}

#[cfg(feature = "cli")]
#[tokio::test]
async fn the_command_starts_on_a_missing_store_and_survives_a_killed_owner() {
    use std::process::Stdio;

    use tokio::io::{AsyncBufReadExt, BufReader};

    let cairn = crate::support::Cairn::new();
    let start = async |args: &[&str]| {
        let mut command = tokio::process::Command::from(cairn.command(args));
        command.arg("--json").stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().unwrap();
        let note = BufReader::new(child.stderr.as_mut().unwrap()).lines().next_line().await;
        assert!(note.unwrap().unwrap().starts_with("watching from cursor"));
        (BufReader::new(child.stdout.take().unwrap()).lines(), child)
    };
    let event = async |lines: &mut tokio::io::Lines<BufReader<tokio::process::ChildStdout>>| {
        let line = tokio::time::timeout(PATIENCE, lines.next_line()).await;
        serde_json::from_str::<serde_json::Value>(&line.unwrap().unwrap().unwrap()).unwrap()
    };
    let (mut owner_lines, mut owner) = start(&["watch"]).await;
    let (mut lines, _guest) = start(&["watch"]).await;
    cairn.write("/a", "");
    let first = event(&mut owner_lines).await;
    assert_eq!(event(&mut lines).await, first);
    owner.kill().await.unwrap();
    cairn.write("/b", "");
    let second = event(&mut lines).await;
    assert_eq!(second["paths"][0], "/b");
    let (mut lines, _resumed) =
        start(&["watch", "--cursor", first["cursor"].as_str().unwrap()]).await;
    assert_eq!(event(&mut lines).await, second);
}
