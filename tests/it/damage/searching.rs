//! A search goes on past a damaged file, and names it.

use std::sync::Arc;

use cairnfs::tools::{Context, Mount, Profile, Toolkit, Toolset};
use cairnfs::{ErrorKind, GrepOptions, Store};
use serde_json::json;

use super::{assert_names, report, spoil};
use crate::support::{Cairn, create_files};

/// 200 files that hold `needle`, of which `/d/f007` is damaged.
pub(super) fn one_of_many_damaged() -> Cairn {
    let cairn = Cairn::new();
    for n in 0..200 {
        let (path, text) = (format!("d/f{n:03}"), format!("needle number {n:03}\n"));
        create_files(&cairn.home.path().join("many"), &[(&path, &text)]);
    }
    cairn.ok(&["import", "many"]);
    assert_eq!(spoil(&cairn.store(), b"needle number 007"), 1);
    cairn
}

#[test]
fn the_command_line_prints_the_rest_and_exits_with_3() {
    let cairn = one_of_many_damaged();
    let output = cairn.run(&["grep", "needle"], "");
    assert_names(&output, "/d/f007");
    assert_eq!(String::from_utf8_lossy(&output.stdout).lines().count(), 199);
    let (code, found) = report(&cairn, &["grep", "needle"]);
    assert_eq!((code, found.as_array().unwrap().len()), (3, 199));
    assert_eq!(cairn.ok(&["grep", "needle", "/d/f008"]), "/d/f008:1:needle number 008\n");
}

#[tokio::test]
async fn the_library_and_the_tools_give_the_rest() {
    let cairn = one_of_many_damaged();
    let files = Store::open(cairn.store()).await.unwrap().workspace("default").unwrap();
    let damaged = vec!["/d/f007".to_owned()];
    let found = files.grep("needle").await.unwrap();
    assert_eq!((found.matches.len(), &found.damaged), (199, &damaged));
    let alone = files.grep_with("needle", GrepOptions::new().path("/d/f007")).await;
    assert_eq!(alone.unwrap_err().kind(), ErrorKind::Damaged);
    let ranked = files.search("needle").await.unwrap();
    assert_eq!((ranked.hits.len(), ranked.searched, &ranked.damaged), (5, 199, &damaged));

    let calls = [
        (Profile::Crux, "grepWorkspace", json!({"query": "number 00"})),
        (Profile::VoltAgent, "grep", json!({"pattern": "number 00"})),
        (Profile::VoltAgent, "grep", json!({"pattern": "number 00", "glob": "**/f*"})),
        (Profile::VoltAgent, "workspace_search", json!({"query": "008"})),
    ];
    for (profile, tool, arguments) in calls {
        let plain = || Toolset::new(files.clone()).profile(profile);
        let mounted = plain().mount(Mount::read("/m").unwrap().source(Arc::new(files.clone())));
        for (toolset, path) in [(plain(), "/d/f007"), (mounted, "/m/d/f007")] {
            let toolkit = Toolkit::new(toolset).unwrap();
            let output = toolkit.call(tool, arguments.clone(), &Context::new()).await.unwrap();
            assert!(output.text.contains("f008") && output.text.contains(path), "{}", output.text);
            assert_eq!(output.structured["damaged"], json!([path]), "{tool}");
        }
    }
}
