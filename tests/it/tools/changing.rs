use cairnfs::ErrorKind;
use serde_json::json;

use super::*;

#[tokio::test]
async fn edits_splice_into_the_stored_bytes() {
    let cases: [(&[u8], &str, &str, &[u8]); 12] = [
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
        (b"keep drop", " drop", "", b"keep"),
    ];
    for (before, find, replace, after) in cases {
        let agent = Agent::with(&[("/f", before)]).await;
        agent.call(EDIT, json!({"path": "/f", "find": find, "replace": replace})).await;
        assert_eq!(agent.bytes("/f").await, after, "{find:?} in {before:?}");
    }
}

#[tokio::test]
async fn doubtful_edits_are_refused_with_the_cause() {
    let cases: [(&[u8], &str, &str, ErrorKind, &str); 5] = [
        (b"hi", "", "-", ErrorKind::InvalidInput, "'find'"),
        (b"k\nk\nk\n", "k\nk\n", "", ErrorKind::AmbiguousMatch, "2"),
        (b"set(a, 1)\n", "set(c, 1)", "", ErrorKind::NoMatch, "set(a, 1)"),
        (b"n=1\n\xe9\xa9\n", "n=1", "😀", ErrorKind::InvalidInput, "😀"),
        (b"a\0b", "a", "b", ErrorKind::NotText, "/f"),
    ];
    for (content, find, replace, kind, words) in cases {
        let agent = Agent::with(&[("/f", content)]).await;
        let error =
            agent.refused(EDIT, json!({"path": "/f", "find": find, "replace": replace})).await;
        assert_eq!(error.kind(), kind, "{error}");
        assert_says(&error, words);
    }
}

#[tokio::test]
async fn an_edit_takes_one_occurrence_or_all() {
    let agent = Agent::with(&[("/f", b"k k k")]).await;
    agent.call(EDIT, json!({"path": "/f", "find": "k", "replace": "x", "occurrence": "2"})).await;
    assert_eq!(agent.bytes("/f").await, b"k x k");
    let mut all = json!({"path": "/f", "find": "k", "replace": "y", "replaceAll": true});
    all["occurrence"] = 1.into();
    assert_says(&agent.refused(EDIT, all.clone()).await, "not both");
    all["occurrence"] = Value::Null;
    assert_eq!(agent.call(EDIT, all).await.structured["replacements"], 2);
    assert_eq!(agent.bytes("/f").await, b"y x y");
}

#[tokio::test]
async fn an_edit_keeps_the_rest_of_a_large_file() {
    let rest = "0123456789 abcdefgh\n".repeat(250_000);
    let agent = Agent::with(&[("/f", format!("old\n{rest}").as_bytes())]).await;
    agent.call(EDIT, json!({"path": "/f", "find": "old", "replace": "new"})).await;
    assert!(agent.bytes("/f").await == format!("new\n{rest}").as_bytes());
}

#[tokio::test(flavor = "multi_thread")]
async fn edits_at_once_both_apply_unless_they_want_the_same_text() {
    let agent = Agent::with(&[("/f", b"a\nb\n")]).await;
    let context = Context::new();
    let edit = |find: &str, replace: &str| {
        agent.toolkit.call(EDIT, json!({"path": "/f", "find": find, "replace": replace}), &context)
    };
    let (first, second, rival) = tokio::join!(edit("a", "x"), edit("b", "y"), edit("b", "y"));
    assert!(first.is_ok() && second.is_ok() != rival.is_ok());
    assert_eq!(agent.bytes("/f").await, b"x\ny\n");
    assert_eq!(agent.workspace.head().await.unwrap(), 3);
}

#[tokio::test]
async fn content_is_stored_as_sent() {
    let agent = Agent::with(&[]).await;
    for (content, stored, mime_type) in [
        (json!(r#"{"a": 1}"#), r#"{"a": 1}"#, "text/plain"),
        (json!({"a": [1, null]}), r#"{"a":[1,null]}"#, "application/json"),
        (json!(""), "", "text/plain"),
    ] {
        let output = agent.call(WRITE, json!({"path": "f.md", "content": content})).await;
        assert_eq!(agent.bytes("/f.md").await, stored.as_bytes());
        assert_eq!(output.structured["mimeType"], mime_type);
        assert_eq!(agent.call(READ, json!({"path": "/f.md"})).await.structured["content"], content);
    }
    assert_says(&agent.refused(WRITE, json!({"path": "/f.md"})).await, "'content'");
}

#[tokio::test]
async fn an_expected_version_guards_writes_and_edits() {
    let agent = Agent::with(&[("/f", b"one")]).await;
    let seen = &agent.call(READ, json!({"path": "/f"})).await.structured["version"];
    let write = json!({"path": "/f", "content": "two", "ifVersion": seen});
    agent.call(WRITE, write.clone()).await;
    assert_eq!(agent.refused(WRITE, write).await.kind(), ErrorKind::Conflict);
    let edit = json!({"path": "/f", "find": "two", "replace": "x", "ifVersion": seen});
    assert_eq!(agent.refused(EDIT, edit).await.kind(), ErrorKind::Conflict);
}

#[tokio::test]
async fn paths_mean_one_file_or_are_refused() {
    let agent = Agent::with(&[("/e\u{301}.md", b"1"), ("/d/9.00\u{202f}AM.png", b"")]).await;
    agent.call(WRITE, json!({"path": "/\u{e9}.md", "content": "2"})).await;
    assert_eq!(agent.call(READ, json!({"path": "//x/../e\u{301}.md"})).await.text, "2");
    assert_says(&agent.refused(READ, json!({"path": "/d/9.00 AM.png"})).await, r"\u{202f}");

    let write = |path: &str| agent.refused(WRITE, json!({"path": path, "content": ""}));
    assert_says(&write(r"D:\w\a.txt").await, "/notes/a.txt");
    assert_eq!(write("/e\u{301}.md/b").await.kind(), ErrorKind::NotADirectory);
    assert_eq!(write("/d").await.kind(), ErrorKind::IsADirectory);
    assert_eq!(write("../a").await.kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn a_rename_overwrites_only_when_asked_and_undo_brings_both_back() {
    let agent = Agent::with(&[("/a", b"A"), ("/b", b"B")]).await;
    agent.call(RENAME, json!({"from": "/a", "to": "a"})).await;
    let rename = |overwrite| json!({"from": "/a", "to": "/b", "overwrite": overwrite});
    assert_eq!(agent.refused(RENAME, rename("false")).await.kind(), ErrorKind::AlreadyExists);
    agent.call(RENAME, rename("true")).await;
    let undone = agent.call(UNDO, json!({"path": "/b"})).await.structured;
    assert_eq!((&undone["path"], &undone["movedFrom"]), (&json!("/a"), &json!("/b")));
    assert_eq!([agent.bytes("/a").await, agent.bytes("/b").await], [b"A", b"B"]);
}

#[tokio::test]
async fn undo_walks_back_through_a_deletion_to_before_the_creation() {
    let agent = Agent::with(&[("/f", b"v1"), ("/f", b"v2"), ("/other", b"")]).await;
    let file = || json!({"path": "/f"});
    agent.call(DELETE, file()).await;
    assert_eq!(agent.refused(DELETE, file()).await.kind(), ErrorKind::NotFound);
    for content in [b"v2", b"v1"] {
        assert_eq!(agent.call(UNDO, file()).await.structured["kind"], "file");
        assert_eq!(agent.bytes("/f").await, content);
    }
    let mut created = agent.call(UNDO, file()).await.structured;
    assert!(created.as_object_mut().unwrap().remove("reversed").is_some());
    assert_eq!(created, json!({"deleted": true, "path": "/f"}));
    assert_eq!(agent.refused(UNDO, file()).await.kind(), ErrorKind::NothingToUndo);
    assert_eq!(paths(&agent.all(LIST, json!({}), "entries").await), ["/other"]);
}

#[tokio::test]
async fn deleting_a_directory_takes_the_recursive_flag() {
    let agent = Agent::with(&[("/d/a", b"A")]).await;
    let error = agent.refused(DELETE, json!({"path": "/d"})).await;
    assert_eq!(error.kind(), ErrorKind::DirectoryNotEmpty);
    agent.call(DELETE, json!({"path": "/d", "recursive": true})).await;
    assert!(!agent.workspace.exists("/d").await.unwrap());
    agent.call(UNDO, json!({"path": "/d/a"})).await;
    assert_eq!(agent.bytes("/d/a").await, b"A");
}

#[tokio::test]
async fn undo_says_whose_step_it_reversed_and_can_be_limited_to_its_own() {
    use cairnfs::tools::{Context, Mount, OptIn, ToolPolicies, ToolPolicy, Toolkit, Toolset};
    for mounted in [false, true] {
        let Agent { workspace, toolkit: anyones } = Agent::with(&[("/a", b"1\n2\n3\n4\n")]).await;
        workspace.with_actor("bot").write("/a", "bot\n2\n3\n4\n").await.unwrap();
        workspace.with_actor("ann").write("/a", "bot\n2\n3\nann\n").await.unwrap();
        workspace.with_actor("ann").write("/b", "ann").await.unwrap();
        let policies = ToolPolicies::new().defaults(ToolPolicy::new().undo_own_steps_only(true));
        let mut toolset = Toolset::new(workspace.clone()).enable(OptIn::Undo).policies(policies);
        if mounted {
            toolset = toolset.mount(Mount::read_write("/").unwrap());
        }
        let (own, bot) = (Toolkit::new(toolset).unwrap(), Context::new().with_actor("bot"));
        let at = |path| json!({"path": path});

        let nameless = own.call(UNDO, at("/a"), &Context::new()).await.unwrap_err();
        assert_eq!(nameless.kind(), ErrorKind::PermissionDenied);
        let undone = own.call(UNDO, at("/a"), &bot).await.unwrap();
        assert_eq!(undone.structured["reversed"], json!({"version": 2, "actor": "bot"}));
        for path in ["/a", "/b"] {
            let error = own.call(UNDO, at(path), &bot).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::NothingToUndo);
        }
        assert_eq!(workspace.read("/a").await.unwrap(), "1\n2\n3\nann\n");

        let undone = anyones.call(UNDO, at("/b"), &bot).await.unwrap();
        assert_eq!(undone.structured["reversed"], json!({"version": 4, "actor": "ann"}));
        assert!(undone.text.contains("ann"), "{}", undone.text);
    }
}
