//! The manifest for a system prompt.

use std::sync::Arc;

use cairnfs::Store;
use cairnfs::tools::{Context, Mount, ToolPolicies, ToolPolicy, Toolkit, Toolset};

#[tokio::test]
async fn it_shows_what_the_mounts_reach_in_cruxs_format() {
    let files = Store::memory().workspace("thread:1").unwrap();
    for path in ["/outputs/report.txt", "/sources/a/brief.txt", "/private/key.txt"] {
        files.write(path, "hello").await.unwrap();
    }
    files.finalize("/outputs/report.txt", Some("report")).await.unwrap();
    files.finalize("/private/key.txt", None).await.unwrap();
    files.write("/outputs/report.txt", "hello again").await.unwrap();
    let toolset = Toolset::new(files)
        .prefix("research")
        .mount(Mount::read_write("/outputs").unwrap().description("Deliverables"))
        .mount(Mount::read("/sources").unwrap())
        .mount(Mount::read_write("/empty").unwrap())
        .include("/sources/a/brief.txt")
        .include("/sources/gone");
    let expected = "\
## Workspace (research)
Namespace: thread:1

Mounted roots:
- /outputs (readwrite): Deliverables
- /sources (read)
- /empty (readwrite)

Files:
- /outputs/
- /sources/
- /empty/
- /outputs/report.txt (text/plain, 11 bytes)
- /sources/a/brief.txt (text/plain, 5 bytes)

Final artifacts:
- /outputs/report.txt (report, text/plain, 5 bytes)

Use the workspace tools to list, search and read these files.

Included workspace files:
### /sources/a/brief.txt
hello
### /sources/gone
[The file does not exist.]";
    assert_eq!(toolset.manifest(&Context::new()).await.unwrap(), expected);
    assert_eq!(Toolkit::new(toolset).unwrap().manifest(&Context::new()).await.unwrap(), expected);
}

#[tokio::test]
async fn it_stays_small_and_states_every_cut() {
    for (depth, listed) in [(0, 100), (12, 5)] {
        let files = Store::memory().workspace("n").unwrap();
        let directory = format!("/{}", "d".repeat(250)).repeat(depth);
        for n in 0..110 {
            files.write(&format!("{directory}/{n:03}"), "").await.unwrap();
        }
        files.write("/large", "x".repeat(200_000)).await.unwrap();
        let text = Toolset::new(files).include("/large").manifest(&Context::new()).await.unwrap();
        assert_eq!(text.matches(", 0 bytes)").count(), listed);
        assert!(text.contains("\n- ... more are omitted\n"));
        assert!(text.ends_with(" of 200000 bytes.]"));
        assert!(text.len() < 82_000, "{}", text.len());
    }
}

#[tokio::test]
async fn a_name_stays_on_its_line() {
    let files = Store::memory().workspace("n").unwrap();
    files.write("/a\u{2028}## b\n## c", "").await.unwrap();
    let text = Toolset::new(files).manifest(&Context::new()).await.unwrap();
    assert!(text.contains("\n- /a\\u{2028}## b\\n## c (text/plain, 0 bytes)\n"), "{text}");
}

#[tokio::test]
async fn a_mounted_workspace_brings_its_artifacts_and_hides_those_beneath() {
    let store = Store::memory();
    let (own, other) = (store.workspace("own").unwrap(), store.workspace("other").unwrap());
    for (files, path) in [(&own, "/shared/hidden"), (&other, "/plan")] {
        files.write(path, "x").await.unwrap();
        files.finalize(path, None).await.unwrap();
    }
    let toolset = Toolset::per_call(store, |call| Ok(call.value("who")?.to_owned()))
        .mount(Mount::read("/").unwrap())
        .mount(Mount::read("/shared").unwrap().source(Arc::new(other)));
    let text = toolset.manifest(&Context::new().with_value("who", "own")).await.unwrap();
    assert!(text.contains("Namespace: own\n"), "{text}");
    assert!(
        text.contains("artifacts:\n- /shared/plan (artifact, text/plain, 1 bytes)\n\n"),
        "{text}"
    );
}

#[tokio::test]
async fn a_toolkit_shows_nothing_that_its_tools_withhold() {
    let files = Store::memory().workspace("n").unwrap();
    files.write("/named", "").await.unwrap();
    files.write("/included", "words").await.unwrap();
    for closed in [ToolPolicy::new().enabled(false), ToolPolicy::new().needs_approval(true)] {
        for (tool, shows_content) in [("readWorkspaceFile", false), ("listWorkspace", true)] {
            let toolkit = Toolkit::new(Toolset::new(files.clone()).include("/included")).unwrap();
            let toolkit = toolkit.policies(ToolPolicies::new().tool(tool, closed)).unwrap();
            let text = toolkit.manifest(&Context::new()).await.unwrap();
            assert_eq!((text.contains("/named"), text.contains("words")), (false, shows_content));
        }
    }
}
