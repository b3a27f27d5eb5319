//! The `voltagent` profile's file tools.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cairnfs::ErrorKind::{self, *};
use cairnfs::tools::{Profile, ToolPolicies, ToolPolicy};
use serde_json::json;

use super::*;

fn agent_on(workspace: Workspace) -> Agent {
    let toolset = Toolset::new(workspace.clone()).profile(Profile::VoltAgent);
    Agent { workspace, toolkit: Toolkit::new(toolset).unwrap() }
}

async fn agent(files: &[(&str, &[u8])]) -> Agent {
    agent_on(Agent::with(files).await.workspace)
}

impl Agent {
    async fn says(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).await.text
    }

    async fn fails(&self, tool: &str, arguments: Value, kind: ErrorKind, words: &str) {
        let error = self.refused(tool, arguments).await;
        assert_says(&error, words);
        assert_eq!(error.kind(), kind, "{error}");
    }
}

fn file(path: &str) -> Value {
    json!({"file_path": path})
}

fn write(path: &str, content: &str) -> Value {
    json!({"file_path": path, "content": content})
}

fn edit(old: &str, new: &str) -> Value {
    json!({"file_path": "/f", "old_string": old, "new_string": new})
}

#[tokio::test]
async fn edits_splice_into_the_stored_bytes() {
    let cases: [(&[u8], _, _, &[u8]); 11] = [
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny", b"x\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\nc\r\n"),
        (b"a\r\nb\nc\r\n", "c", "z", b"a\r\nb\nz\r\n"),
        (b"\xef\xbb\xbfk=1\n", "k=1", "k=2", b"\xef\xbb\xbfk=2\n"),
        (b"n=1\n\xe9\xa9\n", "n=1", "n=2", b"n=2\n\xe9\xa9\n"),
        (b"\xff\xfeh\0i\0", "hi", "ho", b"\xff\xfeh\0o\0"),
        (b"all:\n\ttrue\n", "all", "top", b"top:\n\ttrue\n"),
        (b"a\nb", "a", "x", b"x\nb"),
        (b"a\nb\n\n", "a", "x", b"x\nb\n\n"),
        (b"<k>", "k", "$& $$ $1", b"<$& $$ $1>"),
        (b"it's", "'", "\u{2019}", "it\u{2019}s".as_bytes()),
    ];
    for (before, old, new, after) in cases {
        let agent = agent(&[("/f", before)]).await;
        let text = agent.says("edit_file", edit(old, new)).await;
        let (first, note) = text.split_once('\n').unwrap_or((&text, ""));
        assert_eq!(first, "Successfully replaced 1 occurrence(s) in '/f'");
        assert_eq!(note.contains("line endings"), old == "a\nb");
        assert_eq!(agent.bytes("/f").await, after);
    }
    let rest = "a line of text\n".repeat(350_000);
    let agent = agent(&[("/f", format!("old\n{rest}").as_bytes())]).await;
    agent.call("edit_file", edit("old", "new")).await;
    assert!(agent.bytes("/f").await == format!("new\n{rest}").as_bytes());
}

#[tokio::test]
async fn a_refused_edit_says_how_to_correct_it() {
    let cases: [(&[u8], _, _, _); 6] = [
        (b"hi", "", InvalidInput, "'old_string'"),
        (b"k\nk\nk\n", "k\nk\n", AmbiguousMatch, "Error: String 'k\nk\n' appears 2 times in file."),
        (b"k\nk\nk\n", "k\nk\n", AmbiguousMatch, "lines 1 and 2"),
        (b"set(a, 1)\n", "set(c, 1)", NoMatch, "file: 'set(c, 1)'\nThe nearest is line 1: 'set(a"),
        (b"un caf\xe9 tr\xe8s chaud", "un", InvalidInput, "cannot hold '😀'"),
        (b"a\0", "a", NotText, "Error: '/f': the file is binary"),
    ];
    for (content, old, kind, words) in cases {
        agent(&[("/f", content)]).await.fails("edit_file", edit(old, "😀"), kind, words).await;
    }
}

#[tokio::test]
async fn arguments_are_taken_as_models_send_them() {
    let agent = agent(&[]).await;
    agent.fails("write_file", file("/f"), InvalidInput, "'content'").await;
    agent.call("write_file", write("/empty", "")).await;
    agent.call("write_file", write("/f", "{\"a\": 1}\n2\n")).await;
    let again = json!({"file_path": "/f", "content": "x", "overwrite": "false"});
    agent.fails("write_file", again, AlreadyExists, "Cannot write to /f because it already").await;
    let read = json!({"file_path": "f", "offset": "0", "limit": "1"});
    assert_eq!(
        agent.says("read_file", read).await,
        "     1\t{\"a\": 1}\n[Lines 1 to 1 of 2. The file goes on: read again with offset 1.]"
    );
    let far = json!({"file_path": "/f", "offset": u64::MAX, "limit": u64::MAX});
    agent.fails("read_file", far, InvalidInput, "exceeds file length (2 lines)").await;
    let part = json!({"file_path": "/f", "offset": 1, "part": 3});
    agent.fails("read_file", part, InvalidInput, "Line 2 has no part 3").await;
    assert_eq!(agent.says("ls", json!({})).await, "/empty\n/f (11 bytes)");
}

#[tokio::test]
async fn pages_hold_every_character_once() {
    let content = format!("one\n{}\n\tthree\nfour", "€😀".repeat(20_000));
    let agent = agent(&[("/f", content.as_bytes())]).await;
    let (mut arguments, mut seen, mut pages) = (file("/f"), String::new(), 0);
    loop {
        let Output { text, structured, .. } = agent.call("read_file", arguments.clone()).await;
        assert!(text.len() < 65_000);
        pages += 1;
        for row in structured["content"].as_str().unwrap().split('\n') {
            let (label, text) = row.split_once('\t').unwrap();
            seen += if label.contains('.') || seen.is_empty() { "" } else { "\n" };
            seen += text;
        }
        let Some(offset) = structured.get("next_offset") else { break };
        let part = &structured["next_part"];
        let way_on =
            format!("of 4. The file goes on: read again with offset {offset} and part {part}.]");
        assert!(text.ends_with(&way_on));
        (arguments["offset"], arguments["part"]) = (offset.clone(), part.clone());
    }
    assert!(pages > 2 && seen == content);
}

#[tokio::test]
async fn a_huge_line_is_cut_and_its_end_can_be_reached() {
    let line = format!("{0}key{0}end", "0123456789".repeat(100_000));
    let agent = agent(&[("/f", line.as_bytes())]).await;
    let first = agent.says("read_file", file("/f")).await;
    assert!(first.len() < 65_000 && first.ends_with("offset 0 and part 6.]"));
    let last = agent.says("read_file", json!({"file_path": "/f", "part": 200})).await;
    assert_eq!(last, " 1.200\t789end");
    let found = agent.says("grep", json!({"pattern": "key"})).await;
    assert!(found.len() < 500 && found.contains("9key0") && found.ends_with(" [line clipped]"));
}

#[tokio::test]
async fn the_start_of_a_large_file_is_read_without_the_rest() {
    let content = format!("{}\n", "x".repeat(1023)).repeat(17 << 10);
    let (agent, bytes_read) = (agent(&[("/f", content.as_bytes())]).await, Arc::default());
    let toolset = Toolset::new(backends::Minimal(agent.workspace.clone(), Arc::clone(&bytes_read)));
    let toolkit = Toolkit::new(toolset.profile(Profile::VoltAgent)).unwrap();
    let text = Agent { toolkit, ..agent }.says("read_file", file("/f")).await;
    assert!(text.contains("[Lines 1 to 62 of a file of 17825792 bytes. "));
    assert!(bytes_read.load(Ordering::Relaxed) < 2 << 20);
}

#[tokio::test]
async fn content_decides_what_is_text() {
    let png = b"\x89PNG\r\n\x1a\n\0key";
    let agent = agent(&[("/a.txt", png), ("/b.png", b"\xff\xfek\0e\0y\0\r\0\n\0")]).await;
    let output = agent.call("read_file", file("/a.txt")).await;
    let hash = agent.workspace.stat("/a.txt").await.unwrap().hash.unwrap();
    assert!(output.text.ends_with(&format!("binary file: 12 bytes, image/png, hash {hash}")));
    assert_eq!(output.image.unwrap().data, &png[..]);
    assert_eq!(agent.call("read_file", file("/b.png")).await.structured["content"], "     1\tkey");
    assert_eq!(
        agent.says("grep", json!({"pattern": "key"})).await,
        "/b.png:\n  1: key\n[Skipped 1 binary file with a match: '/a.txt']"
    );
}

#[tokio::test]
async fn glob_and_grep_select_the_same_files() {
    let files = ["/.cfg/n.md", "/a.rs", "/src/b.rs", "/src/x/c.rs"];
    let agent = agent(&files.map(|path| (path, &b"f(k)"[..]))).await;
    for (glob, path, expected) in [
        ("*.rs", "/", &files[1..2]),
        ("**/*.rs", "/", &files[1..]),
        ("src/**/*.rs", "/", &files[2..]),
        ("src/*.rs", "/", &files[2..3]),
        ("*.{rs,md}", "/src", &files[2..3]),
        ("**/n.md", "/", &files[..1]),
    ] {
        let listed = agent.says("glob", json!({"pattern": glob, "path": path})).await;
        assert_eq!(listed, expected.join("\n"));
        let grep = json!({"pattern": "k", "glob": glob, "path": path});
        assert_eq!(paths(&agent.all("grep", grep, "matches").await), expected);
    }
    let invalid = r"Invalid regex pattern: unclosed group; for literal text, use 'f\('";
    agent.fails("grep", json!({"pattern": "f("}), InvalidInput, invalid).await;
    let in_file = agent.says("grep", json!({"pattern": r"f\(", "path": "/a.rs"})).await;
    assert_eq!(in_file, "/a.rs:\n  1: f(k)");
    let missing = "No file or directory found at '/typo'";
    for tool in ["ls", "stat", "list_tree"] {
        agent.fails(tool, json!({"path": "/typo"}), NotFound, missing).await;
    }
    for tool in ["glob", "grep"] {
        agent.fails(tool, json!({"pattern": "k", "path": "/typo"}), NotFound, missing).await;
    }
}

#[tokio::test]
async fn long_results_are_bounded_and_say_how_to_go_on() {
    let names: Vec<_> = (0..300).map(|n| format!("/{n:0>240}")).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), &b"k\nk"[..])).collect();
    let agent = agent(&files).await;
    for (tool, mut arguments, field, repeats) in [
        ("ls", json!({}), "entries", 1),
        ("glob", json!({"pattern": "*"}), "entries", 1),
        ("grep", json!({"pattern": "k"}), "matches", 2),
    ] {
        let mut items = Vec::new();
        loop {
            let Output { text, structured, .. } = agent.call(tool, arguments.clone()).await;
            assert!(text.len() < 65_000);
            items.extend(structured[field].as_array().unwrap().clone());
            let Some(cursor) = structured.get("cursor") else { break };
            assert!(text.ends_with(&format!("cursor {cursor}.]")));
            arguments["cursor"] = cursor.clone();
        }
        assert!(arguments.get("cursor").is_some());
        let expected = names.iter().flat_map(|name| vec![name.as_str(); repeats]);
        assert!(expected.eq(paths(&items)), "{tool}");
    }
    let tree = agent.says("list_tree", json!({})).await;
    assert!(tree.len() < 65_000 && tree.contains("[The tree is cut here."));
}

#[tokio::test]
async fn paths_have_one_meaning() {
    let agent = agent(&[("/e\u{301}.md", b"1"), ("/9.00\u{202f}AM.png", b"1")]).await;
    for path in ["/app/[...slug]/p.tsx", "/v1..v2.txt"] {
        agent.call("write_file", write(path, "k")).await;
        assert_eq!(agent.says("read_file", file(&format!("//x/..{path}"))).await, "     1\tk");
    }
    let found = agent.says("grep", json!({"pattern": "k", "path": "/app/[...slug]"})).await;
    assert_eq!(found, "/app/[...slug]/p.tsx:\n  1: k");
    agent.fails("write_file", write("/\u{e9}.md", "2"), AlreadyExists, "already exists").await;
    let guess = r"Error: File '/9.00 AM.png' not found; did you mean '/9.00\u{202f}AM.png'?";
    agent.fails("read_file", file("/9.00 AM.png"), NotFound, guess).await;
    agent.fails("write_file", write(r"D:\w\a.txt", ""), InvalidInput, "'/").await;
    agent.fails("write_file", write("/v1..v2.txt/b", ""), NotADirectory, "not a directory").await;
    agent.fails("write_file", write("/app", ""), IsADirectory, "it is a directory.").await;
    let orphan = json!({"file_path": "/no/f", "content": "", "create_parent_dirs": false});
    agent.fails("write_file", orphan, NotFound, "Parent directory '/no/' does not exist.").await;
}

#[tokio::test]
async fn directories_go_only_when_asked_and_undo_brings_them_back() {
    let agent = agent(&[("/d/f", b"1")]).await;
    agent.call("mkdir", json!({"path": "/e\u{301}"})).await;
    agent.fails("delete_file", file("/\u{e9}"), IsADirectory, "is a directory").await;
    agent.fails("rmdir", json!({"path": "/d"}), DirectoryNotEmpty, "'/d/' is not empty.").await;
    agent.fails("rmdir", json!({"path": "/d/f"}), NotADirectory, "not found.").await;
    let root = json!({"file_path": "/", "recursive": true});
    agent.fails("delete_file", root, InvalidInput, "root cannot be deleted").await;

    let outside = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("d", outside.path().join("link")).unwrap();
    agent.workspace.import(outside.path(), "/").await.unwrap();
    agent.fails("rmdir", json!({"path": "/link"}), NotADirectory, "not found.").await;
    agent.call("delete_file", file("/link")).await;
    agent.call("rmdir", json!({"path": "/\u{e9}"})).await;
    agent.call("rmdir", json!({"path": "/d", "recursive": true})).await;
    assert_eq!(agent.says("list_tree", json!({})).await, "/\n  (empty)");
    agent.workspace.undo().await.unwrap();
    assert_eq!(agent.says("list_files", json!({})).await, "/\n  - d/\n    - f");
}

#[tokio::test]
async fn namespaces_stay_apart_and_racing_calls_lose_nothing() {
    let store = Store::memory();
    let agent = agent_on(store.workspace("user1").unwrap());
    let (context, new) = (Context::new(), write("/f", "a\nb\n"));
    let create = || agent.toolkit.call("write_file", new.clone(), &context);
    let (first, second) = tokio::join!(create(), create());
    assert_eq!(first.and(second).unwrap_err().kind(), AlreadyExists);
    tokio::join!(agent.call("edit_file", edit("a", "x")), agent.call("edit_file", edit("b", "y")));
    assert_eq!(agent.bytes("/f").await, b"x\ny\n");
    for name in ["user10", "user1:x"] {
        let other = agent_on(store.workspace(name).unwrap());
        assert_eq!(other.says("ls", json!({})).await, "No files found");
        let found = other.says("grep", json!({"pattern": "x"})).await;
        assert_eq!(found, "No matches found for pattern 'x'");
    }
}

#[tokio::test]
async fn only_a_successful_read_of_the_same_content_allows_a_change() {
    let workspace = Agent::with(&[("/f", b"a")]).await.workspace;
    let policies = ToolPolicies::new().defaults(ToolPolicy::new().require_read_before_write(true));
    let toolset = Toolset::new(workspace.clone()).profile(Profile::VoltAgent).policies(policies);
    let agent = Agent { workspace, toolkit: Toolkit::new(toolset).unwrap() };
    agent.refused("read_file", json!({"file_path": "/f", "offset": 9})).await;
    let unread = "Error: Please read '/f' with read_file before modifying it.";
    agent.fails("edit_file", edit("a", "b"), PermissionDenied, unread).await;
    agent.call("read_file", file("/f")).await;
    agent.workspace.write("/f", "a").await.unwrap();
    agent.call("edit_file", edit("a", "b")).await;
    agent.call("edit_file", edit("b", "c")).await;
    agent.workspace.write("/f", "cc").await.unwrap();
    let stale = "Error: '/f' has changed since it was last read.";
    agent.fails("delete_file", file("/f"), Conflict, stale).await;
}
