//! Ranked search, from the library and through VoltAgent's tools.

use std::sync::Arc;

use cairnfs::tools::{Context, Mount, Output, Profile, Toolkit, Toolset};
use cairnfs::{ErrorKind, PruneOptions, Quota, SearchOptions, Store, Workspace};
use serde_json::{Map, Value, json};

async fn workspace_with(files: &[(&str, &str)]) -> Workspace {
    let workspace = Store::memory().workspace("a").unwrap();
    for (path, content) in files {
        workspace.write(path, content.to_string()).await.unwrap();
    }
    workspace
}

async fn fruit() -> Workspace {
    workspace_with(&[
        ("/a.md", "apple apple\n\npear"),
        ("/d/b.md", "Apple plum plum plum plum"),
        ("/d/c.txt", "fig"),
        ("/image", "apple\0"),
    ])
    .await
}

async fn paths(files: &Workspace, query: &str) -> Vec<String> {
    files.search(query).await.unwrap().hits.into_iter().map(|hit| hit.path).collect()
}

fn toolset(files: &Workspace) -> Toolset {
    Toolset::new(files.clone()).profile(Profile::VoltAgent)
}

async fn call(toolset: Toolset, tool: &str, arguments: Value) -> cairnfs::Result<Output> {
    Toolkit::new(toolset)?.call(tool, arguments, &Context::new()).await
}

#[tokio::test]
async fn scores_are_those_of_bm25() {
    // Three texts of mean length 3. The idf of apple is ln 1.6, and that of pear is ln 8/3.
    // a.md: ln 1.6 * 5 / 3.5 + ln 8/3 * 2.5 / 2.5. b.md: ln 1.6 * 2.5 / 3.25.
    let files = fruit().await;
    let found = files.search("apple pear").await.unwrap();
    assert_eq!((found.searched, found.skipped), (3, 1));
    let shown: Vec<_> =
        found.hits.iter().map(|h| format!("{} {:.6} {:.4}", h.path, h.bm25, h.score)).collect();
    assert_eq!(shown, ["/a.md 1.652263 1.0000", "/d/b.md 0.361541 0.2188"]);

    for scope in [SearchOptions::new().path("d"), SearchOptions::new().glob("d/*.md")] {
        let hits = files.search_with("apple pear", scope).await.unwrap().hits;
        let scores: Vec<_> = hits.iter().map(|hit| (hit.bm25, hit.score)).collect();
        assert_eq!(scores, [(found.hits[1].bm25, 1.0)]);
    }
}

#[tokio::test]
async fn a_hit_has_its_snippets_line_and_a_missing_folder_is_an_error() {
    let long = format!("pear\n{}apple\n", "filler\n".repeat(500));
    let files = workspace_with(&[("/a", &long), ("/b", "pear")]).await;
    let found = files.search_with("apple pear", SearchOptions::new().limit(1)).await.unwrap();
    let hit = files.search("apple pear").await.unwrap().hits.into_iter().find(|h| h.path == "/a");
    let hit = hit.unwrap();
    assert!(hit.snippet.ends_with("filler apple") && !hit.snippet.contains("pear"));
    assert_eq!((hit.first_line, hit.line, found.hits.len(), found.matched), (1, 502, 1, 2));
    let missing = files.search_with("pear", SearchOptions::new().path("/typo")).await;
    assert_eq!(missing.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn another_process_searches_without_reading_the_files() {
    let dir = tempfile::tempdir().unwrap();
    let open = async || Store::open(dir.path()).await.unwrap().workspace("a").unwrap();
    let (files, mut rng) = (open().await, fastrand::Rng::with_seed(1));
    let text: String = (0..3000).map(|_| format!("{:x} ", rng.u64(..))).collect();
    files.write("/large", text).await.unwrap();
    files.write("/small", "kiwi").await.unwrap();
    let before = files.search("kiwi").await.unwrap();
    drop(files);

    // Only a search that reads the large file can notice this damage to it.
    let stored = ignore::Walk::new(dir.path().join("packs")).map(|file| file.unwrap().into_path());
    let pack = stored.filter(|path| path.is_file()).max_by_key(|p| p.metadata().unwrap().len());
    let pack = std::fs::File::options().write(true).open(pack.unwrap()).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&pack, b"damage", 10_000).unwrap();
    let files = open().await;
    assert_eq!(files.search("kiwi").await.unwrap(), before);
    assert_eq!(files.read("/large").await.unwrap_err().kind(), ErrorKind::Damaged);
}

#[tokio::test]
async fn words_match_in_any_script_case_and_form() {
    let files =
        workspace_with(&[("/de", "Die Straße"), ("/fr", "cafe\u{301}"), ("/zh", "我们在北京开会")])
            .await;
    for (query, path) in [("STRASSE", "/de"), ("CAFÉ", "/fr"), ("北京", "/zh")] {
        assert_eq!(paths(&files, query).await, [path]);
    }
    assert!(paths(&files, "caf ?").await.is_empty());
}

#[tokio::test]
async fn search_follows_commits_and_undo() {
    let files = workspace_with(&[("/a", "old")]).await;
    assert_eq!(paths(&files, "old").await, ["/a"]);
    files.write("/a", "new").await.unwrap();
    assert!(paths(&files, "old").await.is_empty());
    files.rename("/a", "/b").await.unwrap();
    assert_eq!(paths(&files, "new").await, ["/b"]);
    files.index_text("/note", "old", Map::new()).await.unwrap();
    files.undo().await.unwrap();
    files.undo().await.unwrap();
    assert_eq!(paths(&files, "old").await, ["/a", "/note"]);
    assert!(paths(&files, "new").await.is_empty());
}

#[tokio::test]
async fn another_namespace_changes_neither_hits_nor_scores() {
    let store = Store::memory();
    let (ours, theirs) = (store.workspace("a").unwrap(), store.workspace("b").unwrap());
    ours.write("/a", "shared").await.unwrap();
    let before = ours.search("shared secret").await.unwrap();
    theirs.write("/b", "shared").await.unwrap();
    theirs.index_text("/c", "secret", Map::new()).await.unwrap();
    assert_eq!(paths(&theirs, "shared secret").await, ["/b", "/c"]);
    assert_eq!(ours.search("shared secret").await.unwrap(), before);
}

#[tokio::test]
async fn indexed_text_outlives_pruning_collection_restart_and_backup() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).await.unwrap();
    let files = store.workspace("a").unwrap();
    files.index_text("/pruned", "kiwi one", Map::new()).await.unwrap();
    files.write("/file", "x").await.unwrap();
    files.write("/file", "kiwi two").await.unwrap();
    files.prune(PruneOptions::new().keep_last(1)).await.unwrap();
    files.index_text("/recent", "kiwi three", Map::new()).await.unwrap();
    store.gc().await.unwrap();
    drop(files);
    store.close().await;

    let (store, copy) = (Store::open(dir.path()).await.unwrap(), Store::memory());
    store.backup(&copy).await.unwrap();
    for store in [store, copy] {
        let files = store.workspace("a").unwrap();
        let hits = files.search("kiwi").await.unwrap().hits;
        let snippets: Vec<_> = hits.iter().map(|hit| hit.snippet.as_str()).collect();
        assert_eq!(snippets, ["kiwi two", "kiwi one", "kiwi three"]);
        assert_eq!(files.list("/").await.unwrap().len(), 1);
        assert_eq!(files.glob("**").await.unwrap().len(), 1);
        assert_eq!(files.grep("kiwi").await.unwrap().matches.len(), 1);
        files.delete_namespace().await.unwrap();
        assert!(paths(&files, "kiwi").await.is_empty());
    }
}

#[tokio::test]
async fn the_later_of_a_file_and_an_indexed_text_is_searched() {
    let files = workspace_with(&[("/a", "first")]).await;
    let text = async || files.search("first second third").await.unwrap().hits.remove(0).snippet;
    for _ in 0..2 {
        files.index_text("/a", "second", Map::new()).await.unwrap();
        assert_eq!((text().await.as_str(), files.head().await.unwrap()), ("second", 2));
    }
    files.write("/a", "third").await.unwrap();
    assert_eq!(text().await, "third");
    files.index_text("/a", "second", Map::new()).await.unwrap();
    assert_eq!(text().await, "second");
    files.index_text("/a", "", Map::new()).await.unwrap();
    assert_eq!(text().await, "third");
}

#[tokio::test]
async fn indexed_text_keeps_to_the_limit_and_the_quota() {
    let files = workspace_with(&[("/a", "1234")]).await;
    let refused = files.index_text("/b", &"x".repeat((2 << 20) + 1), Map::new()).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::LimitExceeded);
    let files = files.with_quota(Quota::new().namespace_bytes(8));
    files.index_text("/b", "1234", Map::new()).await.unwrap();
    files.index_text("/b", "5678", Map::new()).await.unwrap();
    let refused = files.index_text("/c", "9", Map::new()).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::LimitExceeded);
}

#[tokio::test]
async fn the_tools_answer_in_voltagents_words() {
    let files = fruit().await;
    let run = async |tool, arguments| call(toolset(&files), tool, arguments).await.unwrap();
    assert_eq!(
        run("workspace_index", json!({})).await.text,
        "Indexed 3 file(s).\nSkipped 1 file(s)."
    );
    let small = run("workspace_index", json!({"path": "/d", "max_file_bytes": "3"})).await;
    assert_eq!(small.text, "Indexed 1 file(s).\nSkipped 1 file(s).");
    assert_eq!(
        run("workspace_search", json!({"query": "apple pear"})).await.text,
        "Found 2 result(s):\n1. /a.md (score=1.000, bm25=1.000)\n   lines 1-3\n   apple apple pear\n\
         2. /d/b.md (score=0.219, bm25=0.219)\n   lines 1-1\n   Apple plum plum plum plum"
    );
    let first = run("workspace_search", json!({"query": "pear apple", "top_k": 1})).await.text;
    assert!(first.contains("lines 1-3 (snippet at line 3)") && first.contains("[2 files match;"));
    let best = run("workspace_search", json!({"query": "apple pear", "min_score": "0.5"})).await;
    assert_eq!(best.structured["total"], 1);
    assert_eq!(best.structured["results"][0]["content"], "apple apple\n\npear");
    assert_eq!(run("workspace_search", json!({"query": "kiwi"})).await.text, "No results found.");

    let text = json!({"path": "web/k", "content": "one two\n kiwi six ten", "metadata": {"n": 1}});
    assert_eq!(
        run("workspace_index_content", text).await.text,
        "Indexed 1 file(s).\nSkipped 0 file(s)."
    );
    let query =
        json!({"query": "kiwi", "path": "/web", "snippet_length": 8, "include_content": false});
    let hit = &run("workspace_search", query).await.structured["results"][0];
    let shown = json!([hit["path"], hit["snippet"], hit["content"], hit["metadata"]]);
    assert_eq!(shown, json!(["/web/k", "two kiwi", "", {"n": 1}]));
}

#[tokio::test]
async fn other_modes_and_read_only_indexing_are_refused() {
    let files = fruit().await;
    for mode in ["vector", "hybrid"] {
        let arguments = json!({"query": "apple", "mode": mode});
        let error = call(toolset(&files), "workspace_search", arguments).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().starts_with(&format!("Search failed: {mode} ")), "{error}");
    }
    let toolkit = Toolkit::new(toolset(&files).read_only(true)).unwrap();
    let names: Vec<_> = toolkit.names().filter(|name| name.starts_with("workspace_")).collect();
    assert_eq!(names, ["workspace_search"]);
}

#[tokio::test]
async fn long_results_are_cut_and_say_so() {
    let files = workspace_with(&[]).await;
    for n in 0..101 {
        files.write(&format!("/{n}"), format!("hit {}", "x".repeat(4000))).await.unwrap();
    }
    let arguments = json!({"query": "hit", "top_k": 1000, "snippet_length": 9000});
    let output = call(toolset(&files), "workspace_search", arguments).await.unwrap();
    assert!(output.text.len() < 65_000);
    assert!(output.text.contains("more not shown") && output.text.contains("limit is 100"));
    assert_eq!(output.structured["total"], 100);
    assert_eq!(output.structured["results"][0]["contentTruncated"], true);
}

#[tokio::test]
async fn search_and_indexing_keep_to_the_mounts() {
    let files =
        workspace_with(&[("/in/a.md", "k"), ("/secret", "k k"), ("/lib/hidden", "k")]).await;
    let source = workspace_with(&[("/d/b.md", "k"), ("/c.txt", "k")]).await;
    files.index_text("/elsewhere", "k", Map::new()).await.unwrap();
    let run = async |tool, arguments| {
        let mounted = toolset(&files)
            .mount(Mount::read("/in").unwrap())
            .mount(Mount::read_write("/out").unwrap())
            .mount(Mount::read("/lib").unwrap().source(Arc::new(source.clone())));
        call(mounted, tool, arguments).await
    };
    for path in ["/in/x", "/lib/x", "/x"] {
        let refused = run("workspace_index_content", json!({"path": path, "content": "k"})).await;
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::PermissionDenied, "{path}");
    }
    run("workspace_index_content", json!({"path": "/out/t", "content": "k"})).await.unwrap();
    for (path, glob, expected) in [
        ("/", "", vec!["/in/a.md", "/lib/c.txt", "/lib/d/b.md", "/out/t"]),
        ("/", "lib/*/*.md", vec!["/lib/d/b.md"]),
        ("/lib", "*.txt", vec!["/lib/c.txt"]),
        ("/lib/d", "", vec!["/lib/d/b.md"]),
        ("/out", "", vec!["/out/t"]),
    ] {
        let found =
            run("workspace_search", json!({"query": "k", "path": path, "glob": glob})).await;
        let hits = found.unwrap().structured["results"].as_array().unwrap().clone();
        assert_eq!(hits.iter().map(|hit| &hit["path"]).collect::<Vec<_>>(), expected);
        // Each backend shows two texts of one word, so every score is ln 1.2.
        let is_ln = |hit: &Value| (hit["bm25Score"].as_f64().unwrap() - 1.2_f64.ln()).abs() < 1e-9;
        assert!(hits.iter().all(is_ln), "{hits:?}");
    }
    let outside = run("workspace_search", json!({"query": "k", "path": "/secret"})).await;
    assert_eq!(outside.unwrap_err().kind(), ErrorKind::PermissionDenied);
    let counted = run("workspace_index", json!({})).await.unwrap();
    assert_eq!(counted.text, "Indexed 4 file(s).\nSkipped 0 file(s).");
}
