//! Diffs, and patches checked by the real `git apply`.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use cairnfs::{DiffOptions, ErrorKind, FileDiff, MoveOptions, Store, Workspace, WriteOptions};
use tokio::io::AsyncReadExt;

fn workspace() -> Workspace {
    Store::memory().workspace("t").unwrap()
}

fn patch(diffs: &[FileDiff]) -> Vec<u8> {
    diffs.iter().flat_map(FileDiff::patch).collect()
}

/// Each file's bytes and executable bit, or a link's target.
fn tree(root: &Path) -> BTreeMap<PathBuf, String> {
    let entries = ignore::WalkBuilder::new(root).standard_filters(false).build();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let described = paths.filter(|path| path.is_symlink() || path.is_file()).map(|path| {
        let state = fs::read_link(&path).map(|to| format!("link {to:?}")).unwrap_or_else(|_| {
            let executable = path.metadata().unwrap().permissions().mode() & 0o100;
            format!("{executable:o} {}", fs::read(&path).unwrap().escape_ascii())
        });
        (path.strip_prefix(root).unwrap().to_owned(), state)
    });
    described.collect()
}

async fn exported(files: &Workspace) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    files.export(dir.path()).await.unwrap();
    dir
}

/// The patch from `from` to the head turns the one tree into the other, and so does its opposite.
async fn assert_git_applies(files: &Workspace, from: u64, case: &str) {
    let head = files.head().await.unwrap();
    for (from, to) in [(from, head), (head, from)] {
        let work = exported(&files.at(from).await.unwrap()).await;
        let patch = patch(&files.diff(DiffOptions::new().from(from).to(to)).await.unwrap());
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &patch).unwrap();
        let mut git = Command::new("git");
        git.args(["apply", "--allow-empty"]).arg(file.path()).current_dir(&work);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        let output = git.output().expect("this test needs git");
        let [said, patch] = [&output.stderr, &patch].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "{case}: {said}\n{patch}");
        let expected = exported(&files.at(to).await.unwrap()).await;
        assert_eq!(tree(work.path()), tree(expected.path()), "{case}\n{patch}");
    }
}

#[tokio::test]
async fn git_applies_every_change_of_content_under_every_name() {
    let noise: Vec<u8> = (0..3000u32).map(|n| (n * n % 251) as u8).collect();
    let contents: [Option<&[u8]>; 10] = [
        None,
        Some(b""),
        Some(b"a\nb\n"),
        Some(b"a\nb"),
        Some(b"a\r\nb\r\n"),
        Some(b"a\rb\n-- c\n\\ d\n"),
        Some(b"\xef\xbb\xbfa\nb\n"),
        Some(b"a\ncaf\xe9\n"),
        Some(b"\xff\xfea\0\n\0"),
        Some(&noise),
    ];
    let names = ["plain", "two words", "end ", "é", "q\"uote", "t\tab\nline", "x b/y"];
    let (files, mut changes) = (workspace(), Vec::new());
    for (old, new) in contents.iter().flat_map(|old| contents.iter().map(move |new| (old, new))) {
        let path = format!("/{}/{}", changes.len(), names[changes.len() % names.len()]);
        if let Some(old) = old {
            files.write(&path, old).await.unwrap();
        }
        changes.push((path, old, new));
    }
    let from = files.head().await.unwrap();
    for (path, old, new) in changes {
        match (old, new) {
            (_, Some(new)) => drop(files.write(&path, new).await.unwrap()),
            (Some(_), None) => drop(files.delete(&path).await.unwrap()),
            (None, None) => {}
        }
    }
    assert_git_applies(&files, from, "contents").await;
}

#[tokio::test]
async fn git_applies_a_change_deep_among_repeated_lines() {
    let (files, same) = (workspace(), "same\n".repeat(3000));
    let old = format!("{same}middle\n{same}end");
    let news = [
        format!("{same}same\nmiddle\n{same}end"),
        format!("{same}changed\n{same}end"),
        format!("{same}{same}end"),
        format!("first\n{same}middle\n{same}end"),
        format!("{same}middle\n{same}ending"),
        same.clone(),
    ];
    for number in 0..news.len() {
        files.write(&format!("/{number}"), &old).await.unwrap();
    }
    let from = files.head().await.unwrap();
    for (number, new) in news.iter().enumerate() {
        files.write(&format!("/{number}"), new).await.unwrap();
    }
    assert_git_applies(&files, from, "repeated lines").await;
    let changed = files.diff(DiffOptions::new().path("/1")).await.unwrap();
    let hunk = &changed[0].hunks[0];
    assert_eq!((hunk.from_start, hunk.from_lines, hunk.to_start), (2998, 7, 2998));
}

#[tokio::test]
async fn git_applies_changes_of_links_and_kinds() {
    let (files, dir) = (workspace(), tempfile::tempdir().unwrap());
    for link in ["retargeted", "to-file", "to-binary", "moved", "deleted"] {
        symlink("old", dir.path().join(link)).unwrap();
    }
    fs::write(dir.path().join("to-directory"), "x\n").unwrap();
    files.import(dir.path(), "/").await.unwrap();
    let from = files.head().await.unwrap();
    for path in ["retargeted", "to-file", "to-binary", "deleted", "to-directory"] {
        files.delete(path).await.unwrap();
    }
    files.write("to-file", "old").await.unwrap();
    files.write("to-binary", "\0").await.unwrap();
    files.write("to-directory/inner", "x\n").await.unwrap();
    files.rename("moved", "arrived").await.unwrap();
    let second = tempfile::tempdir().unwrap();
    symlink("new", second.path().join("retargeted")).unwrap();
    fs::write(second.path().join("back\\slash"), "x\n").unwrap();
    files.import(second.path(), "/").await.unwrap();
    assert_git_applies(&files, from, "links").await;
}

#[tokio::test]
async fn git_applies_random_writes_renames_and_mode_changes() {
    for seed in 0..40 {
        let (files, mut rng, mut from) = (workspace(), fastrand::Rng::with_seed(seed), 0);
        for step in 0..14 {
            let [path, other] =
                [(); 2].map(|()| ["/a", "/b c", "/d/é", "/e", "/f"][rng.usize(..5)]);
            if step == 6 {
                from = files.head().await.unwrap();
            }
            if step < 4 || rng.bool() || !files.exists(path).await.unwrap() {
                let lines =
                    (0..rng.usize(..40)).map(|n| format!("{}\n", n % 9 + rng.u8(..9) as usize / 8));
                let text = lines.collect::<String>() + ["", "", "end", "\0"][rng.usize(..4)];
                files
                    .write_with(path, text, WriteOptions::new().executable(rng.bool()))
                    .await
                    .unwrap();
            } else if path == other {
                files.delete(path).await.unwrap();
            } else {
                files.rename_with(path, other, MoveOptions::new().overwrite(true)).await.unwrap();
            }
        }
        assert_git_applies(&files, from, &format!("seed {seed}")).await;
    }
}

#[tokio::test]
async fn git_applies_renames_between_a_file_and_a_directory_of_one_name() {
    let files = workspace();
    files.write("/a", "1\n").await.unwrap();
    files.write("/d/inner", "2\n").await.unwrap();
    files.rename("/a", "/t").await.unwrap();
    files.rename("/t", "/a/inner").await.unwrap();
    files.rename("/d/inner", "/t").await.unwrap();
    files.rename("/t", "/d").await.unwrap();
    assert_git_applies(&files, 2, "nesting").await;
}

#[tokio::test]
async fn the_default_is_the_last_step() {
    let files = workspace();
    assert_eq!(files.diff(DiffOptions::new()).await.unwrap(), []);
    files.write("/a", "1\n2\n3\n4\n").await.unwrap();
    files.write("/a", "1\n2\nx\n4\n").await.unwrap();
    files.write("/b", "b\n").await.unwrap();
    files.rename("/b", "/c").await.unwrap();
    let shown =
        async |options| String::from_utf8(patch(&files.diff(options).await.unwrap())).unwrap();
    assert_eq!(shown(DiffOptions::new()).await, "diff --git a/b b/c\nrename from b\nrename to c\n");
    let edit = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -2,3 +2,3 @@\n 2\n-3\n+x\n 4\n";
    assert_eq!(shown(DiffOptions::new().path("/a").context(1)).await, edit);
    assert_eq!(shown(DiffOptions::new().to(2).context(1)).await, edit);
    files.delete("/c").await.unwrap();
    assert!(shown(DiffOptions::new().path("/c")).await.ends_with("@@ -1 +0,0 @@\n-b\n"));
    let typo = files.diff(DiffOptions::new().path("/typo")).await;
    assert_eq!(typo.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn hunks_show_decoded_text() {
    let files = workspace();
    files.write("/f", b"\xff\xfeh\0i\0\r\0\n\0").await.unwrap();
    files.write("/f", b"\xff\xfeh\0\xe9\0").await.unwrap();
    let diff = files.diff(DiffOptions::new().context(usize::MAX)).await.unwrap().remove(0);
    let lines = diff.hunks[0].lines.iter().map(|l| (l.kind.sign(), l.text.as_str(), l.ending));
    assert_eq!(lines.collect::<Vec<_>>(), [('-', "hi", "\r\n"), ('+', "hé", "")]);
    assert_eq!((diff.binary, diff.added(), diff.removed()), (false, 1, 1));
}

#[tokio::test]
async fn a_file_past_the_limit_is_named_beside_the_other_diffs() {
    let files = workspace();
    let huge = tokio::io::repeat(b'x').take((256 << 20) + 1);
    files.write_stream("/huge", huge, WriteOptions::new()).await.unwrap();
    files.write("/small", "a\n").await.unwrap();
    let diffs = files.diff(DiffOptions::new().from(0)).await.unwrap();
    let summary: Vec<_> = diffs.iter().map(|diff| (diff.too_large, diff.added())).collect();
    assert_eq!(summary, [(true, 0), (false, 1)]);
    assert!(diffs[0].patch().ends_with(b"Binary files /dev/null and b/huge differ\n"));
}
