use serde_json::{Value, json};

use super::git::{git, repository};
use crate::support::Cairn;

fn column(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn a_patch_leaves_out_gits_own_directory() {
    let (cairn, dir) = (Cairn::new(), repository());
    for path in ["/.git/HEAD", "/sub/.GIT/x", "/.gitignore"] {
        cairn.write(path, "x\n");
    }
    let output = cairn.run(&["diff", "0"], "");
    assert!(String::from_utf8_lossy(&output.stderr).contains("left out 2 paths"));
    git(dir.path(), &["apply"], &output.stdout);
    assert!(dir.path().join(".gitignore").exists());
    assert_eq!(cairn.json(&["diff", "0"]).as_array().unwrap().len(), 3);
}

/// Its steps have no links, so they must be found by reading them, before and after new ones.
#[test]
fn a_released_history_gives_the_same_answers() {
    let cairn = Cairn::new();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/store.tar.xz");
    let mut tar = std::process::Command::new("tar");
    assert!(tar.arg("-xJf").arg(archive).current_dir(&cairn.home).status().unwrap().success());
    for round in 0..2 {
        let log = cairn.json(&["--ns", "main", "log"]);
        for (field, name) in [("actor", "ada"), ("actor", "bob"), ("turn", "turn-1")] {
            let steps = log.as_array().unwrap().iter().rev().filter(|step| step[field] == name);
            let expected: Vec<_> = steps.map(|step| step["seq"].clone()).collect();
            let shown = cairn.json(&["--ns", "main", "show", &format!("--of-{field}"), name]);
            assert!(expected.len() > round);
            assert_eq!(column(&shown["steps"], "seq"), json!(expected));
        }
        let turns = column(&cairn.json(&["--ns", "main", "log", "--turns"]), "turn");
        assert!(["turn-1", "turn-2"].iter().all(|t| turns.as_array().unwrap().contains(&json!(t))));
        assert_eq!(cairn.json(&["--ns", "main", "blame", "/notes.txt"])[0]["actor"], "ada");
        for actor in ["ada", "bob"] {
            let path = format!("/{actor}-{round}");
            cairn.ok(&["--ns", "main", "write", &path, "--actor", actor, "--turn", "turn-1"]);
        }
    }
}
