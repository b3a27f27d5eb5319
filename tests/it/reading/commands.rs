use serde_json::{Value, json};

use super::git::{git, repository};
use crate::support::Cairn;

const PROMPT: &str =
    "Fix the parser: it's slow\n\n--- a/f\ndiff --git a/f b/f\nFrom: eve\n\x1b[2Jé";

/// Step 1 writes `/f`. Ann's turn `1` is steps 2, 3 and 5, and bob's turn `1` is step 4.
fn two_turns() -> Cairn {
    let cairn = Cairn::new();
    cairn.write("/f", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    cairn.ok(&["begin-turn", "1", "--actor", "ann", "--message", PROMPT]);
    for (actor, old, new) in [("ann", "1", "a"), ("bob", "5", "b"), ("ann", "9", "c")] {
        cairn.ok(&["edit", "/f", "--find", old, "--replace", new, "--actor", actor, "--turn", "1"]);
    }
    cairn
}

fn without_times(text: &str) -> String {
    regex::Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap().replace_all(text, "TIME").into_owned()
}

fn column(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn show_describes_a_turn_and_git_applies_its_output() {
    let cairn = two_turns();
    let shown = cairn.ok(&["show", "--of-turn", "1", "--of-actor", "ann"]);
    assert!(shown.starts_with("turn 1: 3 steps\nActor:   ann\n"), "{shown}");
    assert!(shown.contains("\n    Fix the parser") && !shown.contains('\x1b'), "{shown}");
    assert_eq!(cairn.ok(&["show", "--of-turn", "last"]), shown);
    assert!(shown.ends_with(&cairn.ok(&["diff", "--turn", "1", "--actor", "ann"])));
    let dir = repository();
    std::fs::write(dir.path().join("f"), cairn.ok(&["cat", "/f", "--at", "1"])).unwrap();
    git(dir.path(), &["apply"], shown.as_bytes());
    let applied = std::fs::read_to_string(dir.path().join("f")).unwrap();
    assert_eq!(applied, "a\n2\n3\n4\n5\n6\n7\n8\nc\n");

    let expected = "step 4: edit\nActor:   bob\nTurn:    1\nDate:    TIME\n\n\
        /f | +1 -1\n1 file changed, +1 -1\n";
    assert_eq!(without_times(&cairn.ok(&["show", "4", "--stat"])), expected);
    assert_eq!(column(&cairn.json(&["show"])["steps"], "seq"), json!([5]));
    for (args, kind) in [
        (&["show", "--of-turn", "2"][..], "not_found"),
        (&["show", "9"], "not_found"),
        (&["show", "4", "--of-actor", "ann"], "invalid_input"),
        (&["diff", "--against", "default", "--turn", "1"], "invalid_input"),
        (&["log", "--format", "mbox"], "invalid_input"),
    ] {
        assert_eq!(cairn.failure(args).1, kind, "{args:?}");
    }
}

#[test]
fn the_log_gives_turns_patches_and_what_each_step_was() {
    let cairn = two_turns();
    cairn.ok(&["revert", "4"]);
    let expected = "1  TIME  by ann  2 steps, 1 file, +2 -2  \"Fix the parser: it's slow...\"\n\
        1  TIME  by bob  1 step, 1 file, +1 -1  (taken back by 6)\n";
    assert_eq!(without_times(&cairn.ok(&["log", "--turns"])), expected);
    let line = "4  TIME  edit  /f  by bob  in turn 1  (taken back by 6)\n";
    let patch = cairn.ok(&["diff", "3", "4"]);
    let printed = without_times(&cairn.ok(&["log", "-p", "--actor", "bob"]));
    assert_eq!(printed, format!("{line}{patch}\n"));
    assert_eq!(cairn.json(&["log", "--stat", "-n", "1"])[0]["files"][0]["added"], 1);
    assert_eq!(column(&cairn.json(&["blame", "/f"]), "seq"), json!([3, 1, 1, 1, 1, 1, 1, 1, 5]));
    assert_eq!(cairn.json(&["blame", "/f", "--at", "4"])[4]["actor"], "bob");

    cairn.ok(&["cp", "/f", "/d/one"]);
    cairn.ok(&["cp", "/f", "/d/two"]);
    cairn.ok(&["mv", "/d", "/e"]);
    assert_eq!(without_times(&cairn.ok(&["log", "-n", "1"])), "9  TIME  rename  /d/ -> /e/\n");
    assert!(cairn.ok(&["log"]).contains("revert of 4  /f"));
}

#[test]
fn a_prompt_survives_git_am_whatever_it_holds() {
    let (cairn, dir) = (two_turns(), repository());
    git(
        dir.path(),
        &["am"],
        cairn.ok(&["log", "--format", "mbox", "--until", "2999-01-01"]).as_bytes(),
    );
    let first = git(dir.path(), &["log", "--format=%an|%B", "-1", "HEAD~2"], b"");
    let expected = "ann|Fix the parser: it's slow\n\n--- a/f\n diff --git a/f b/f\n From: eve\n\
        \\u{1b}[2Jé\n\nCairn-Turn: 1\nCairn-Steps: 3\n\n";
    assert_eq!(first.replace("\n --- a/f", "\n--- a/f"), expected);
    assert_eq!(std::fs::read_to_string(dir.path().join("f")).unwrap(), cairn.ok(&["cat", "/f"]));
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

#[test]
fn the_long_list_says_whether_a_fork_is_merged() {
    let cairn = Cairn::new();
    cairn.write("/f", "1\n");
    cairn.ok(&["fork", "trial"]);
    cairn.ok(&["--ns", "trial", "write", "/new"]);
    assert_eq!(cairn.ok(&["namespace", "list"]), "default\ntrial\n");
    assert_eq!(cairn.json(&["--ns", "trial", "diff", "--against", "default"])[0]["path"], "/new");
    let listed = |field| column(&cairn.json(&["namespace", "list", "--long"]), field);
    assert_eq!(
        (listed("source"), listed("merged")),
        (json!([null, "default"]), json!([null, false]))
    );
    cairn.ok(&["merge", "trial"]);
    assert_eq!(listed("merged"), json!([null, true]));
    assert!(cairn.ok(&["namespace", "list", "-l"]).contains("fork of default, merged"));
    cairn.ok(&["namespace", "delete", "default", "--yes"]);
    cairn.write("/unrelated", "");
    assert_eq!(listed("merged"), json!([null, null]));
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
        let forks = cairn.json(&["namespace", "list", "--long"]);
        assert!(column(&forks, "source").as_array().unwrap().contains(&json!("main")));
        for actor in ["ada", "bob"] {
            let path = format!("/{actor}-{round}");
            cairn.ok(&["--ns", "main", "write", &path, "--actor", actor, "--turn", "turn-1"]);
        }
    }
}
