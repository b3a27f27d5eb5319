use cairnfs::ErrorKind;
use serde_json::json;

use super::*;

#[tokio::test]
async fn list_and_grep_see_the_same_files_through_a_glob() {
    let odd = "/app/[...slug]/{a,b} ?.tsx";
    let files = ["/a.rs", "/src/b.rs", "/src/x/c.rs", "/.cfg/n.md", odd, "/app/s/a x.tsx"];
    let agent = Agent::with(&files.map(|path| (path, &b"key"[..]))).await;
    let cases: [(&str, &[&str]); 11] = [
        ("*.rs", &files[..3]),
        ("/*.rs", &files[..1]),
        ("**/*.rs", &files[..3]),
        ("src/**/*.rs", &files[1..3]),
        ("/src/**.rs", &files[1..3]),
        ("/src/**", &files[1..3]),
        ("src/*.rs", &files[1..2]),
        ("**/n.md", &files[3..4]),
        ("/app/[...slug]", &[odd]),
        ("/*/[...slug]/*", &[odd]),
        ("/app/*/{a,b} ?.tsx", &[odd]),
    ];
    for (path, expected) in cases {
        let listed = agent.all(LIST, json!({"path": path, "limit": 2}), "entries").await;
        assert_eq!(paths(&listed), expected, "list {path}");
        let found = agent.all(GREP, json!({"path": path, "query": "key"}), "matches").await;
        assert_eq!(paths(&found), expected, "grep {path}");
    }
}

#[tokio::test]
async fn a_mistyped_path_is_not_an_empty_result() {
    let agent = Agent::with(&[]).await;
    let root = agent.call(LIST, Value::Null).await.text;
    assert_eq!(root, json!({"label": "Workspace listing", "result": {"entries": []}}).to_string());
    for path in ["/typo", "/typo/*.rs"] {
        assert_eq!(agent.refused(LIST, json!({"path": path})).await.kind(), ErrorKind::NotFound);
        let error = agent.refused(GREP, json!({"path": path, "query": "k"})).await;
        assert_eq!(error.kind(), ErrorKind::NotFound);
    }
}

#[tokio::test]
async fn a_long_listing_comes_in_bounded_pages() {
    let names: Vec<_> = (0..400).map(|n| format!("/{n:0250}")).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), &b""[..])).collect();
    let agent = Agent::with(&files).await;
    assert_eq!(paths(&agent.all(LIST, json!({"limit": 1_000_000}), "entries").await), names);
}

#[tokio::test]
async fn grep_gives_each_occurrence_once_whatever_the_page_size() {
    let agent = Agent::with(&[
        ("/a.bin", "😀k k\r\nno\nK\n".as_bytes()),
        ("/b.txt", b"k\0"),
        ("/d/c", b"\xff\xfek\0"),
    ])
    .await;
    let expected = [
        json!({"path": "/a.bin", "line": 1, "column": 3, "text": "😀k k"}),
        json!({"path": "/a.bin", "line": 1, "column": 5, "text": "😀k k"}),
        json!({"path": "/a.bin", "line": 3, "column": 1, "text": "K"}),
        json!({"path": "/d/c", "line": 1, "column": 1, "text": "k"}),
    ];
    for most in 1..=5 {
        let arguments = json!({"query": "k", "ignoreCase": true, "maxResults": most});
        assert_eq!(agent.all(GREP, arguments, "matches").await, expected);
    }
    assert_says(&agent.refused(GREP, json!({"query": "k", "cursor": "x"})).await, "cursor");
}

#[tokio::test]
async fn each_match_in_a_long_line_gets_its_own_window() {
    let filler = "€".repeat(60_000);
    let line = |name| format!("{filler}key-{name}1{filler}key-{name}2{filler}\n");
    let (a, b) = (line("a") + &line("b"), line("c") + &line("d"));
    let agent = Agent::with(&[("/a", a.as_bytes()), ("/b", b.as_bytes())]).await;
    for most in [3, 100] {
        let found = agent.all(GREP, json!({"query": "key", "maxResults": most}), "matches").await;
        assert_eq!(found.len(), 8);
        for (found, name) in found.iter().zip(["a1", "a2", "b1", "b2", "c1", "c2", "d1", "d2"]) {
            assert!(found["text"].as_str().unwrap().contains(&format!("€key-{name}€")), "{found}");
            assert_eq!(found["lineClipped"], true);
        }
    }
}

#[tokio::test]
async fn many_matches_come_in_bounded_pages() {
    let agent = Agent::with(&[("/f", format!("k{:300}\n", "").repeat(500).as_bytes())]).await;
    let found = agent.all(GREP, json!({"query": "k", "maxResults": u64::MAX}), "matches").await;
    assert!(found.iter().map(|found| found["line"].as_u64().unwrap()).eq(1..=500));
}

#[tokio::test]
async fn a_line_with_too_many_occurrences_says_so() {
    let agent = Agent::with(&[("/f", "k".repeat(1001).as_bytes())]).await;
    let found = agent.all(GREP, json!({"query": "k", "maxResults": 1000}), "matches").await;
    assert_eq!(found.iter().position(|found| found.get("note").is_some()), Some(999));
}

#[tokio::test]
async fn a_query_is_literal_unless_it_is_called_a_regex() {
    let agent = Agent::with(&[("/f", b"f(x)\n")]).await;
    assert_eq!(agent.all(GREP, json!({"query": "f("}), "matches").await.len(), 1);
    assert_eq!(agent.all(GREP, json!({"query": "[fx]", "regex": true}), "matches").await.len(), 2);
    assert_says(
        &agent.refused(GREP, json!({"query": "f(", "regex": true})).await,
        "regex to false",
    );
}
