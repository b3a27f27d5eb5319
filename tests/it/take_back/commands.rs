//! The same through the command line.

use serde_json::json;

use super::TEXT;
use crate::support::Cairn;

fn edit(cairn: &Cairn, actor: &str, path: &str, old: &str, new: &str) {
    cairn.ok(&["--actor", actor, "--turn", "1", "edit", path, "--find", old, "--replace", new]);
}

#[test]
fn a_refused_revert_says_what_is_in_the_way_and_gives_the_command_that_goes_on() {
    let cairn = Cairn::new();
    cairn.write("/a b", TEXT);
    edit(&cairn, "ann", "/a b", "two", "2");
    edit(&cairn, "bo", "/a b", "2", "dos");
    let revert = ["revert", "--of-turn", "1", "--of-actor", "ann", "--path", "/a b"];

    let refused = cairn.run(&revert, "");
    let expected = "cairn: nothing was reverted, because later changes overlap in: '/a b'; go on \
        with `cairn revert --of-turn 1 --of-actor ann --path '/a b' --on-conflict markers`, or \
        with ours, theirs or skip for markers\n  \
        '/a b': changed by both sides; line 3; in the way: record 3 by 'bo'\n";
    assert_eq!(String::from_utf8(refused.stderr).unwrap(), expected);
    let document = cairn.run(&[&revert[..], &["--json"]].concat(), "").stdout;
    let document: serde_json::Value = serde_json::from_slice(&document).unwrap();
    let files = &document["error"]["detail"]["conflicts"]["files"];
    assert_eq!(files[0]["steps"], json!([{"seq": 3, "actor": "bo", "turn": "1"}]));

    let done = cairn.json(&[&revert[..], &["--on-conflict", "markers"]].concat());
    assert_eq!((&done["conflicts"], &done["seq"]), (files, &json!(4)));
    assert!(cairn.ok(&["cat", "/a b"]).contains("<<<<<<< ours\ndos\n=======\ntwo\n"));
    assert_eq!(cairn.failure(&["revert", "2", "--of-actor", "ann"]).0, 2);
}

#[test]
fn a_confirmation_holds_for_the_previewed_change_and_for_no_other() {
    let cairn = Cairn::new();
    cairn.write("/a", TEXT);
    edit(&cairn, "ann", "/a", "one", "1");
    let preview = cairn.json(&["undo", "--of-actor", "ann", "--dry-run"]);
    let id = preview["change_id"].as_str().unwrap();
    let advice = cairn.run(&["undo", "--dry-run"], "").stderr;
    assert!(advice.ends_with(format!("--if-change {id}\n").as_bytes()));

    edit(&cairn, "bo", "/a", "three", "3");
    assert_eq!(cairn.failure(&["undo", "--if-change", id]), (1, "conflict".to_owned()));
    cairn.ok(&["undo", "--of-actor", "ann", "--if-change", id]);
    assert_eq!(cairn.ok(&["cat", "/a"]), TEXT.replace("three", "3"));
}

#[test]
fn one_actor_is_undone_one_file_is_merged_and_a_renamed_one_is_restored() {
    let cairn = Cairn::new();
    cairn.write("/a", TEXT);
    edit(&cairn, "ann", "/a", "one", "1");
    edit(&cairn, "bo", "/a", "three", "3");
    cairn.ok(&["undo", "--of-actor", "ann"]);
    assert_eq!(cairn.ok(&["cat", "/a"]), TEXT.replace("three", "3"));

    cairn.ok(&["fork", "trial"]);
    cairn.ok(&["--ns", "trial", "mv", "/a", "/b"]);
    cairn.ok(&["--ns", "trial", "mkdir", "/empty"]);
    assert_eq!(cairn.json(&["merge", "trial", "--path", "/b"])["paths"], json!(["/a", "/b"]));
    assert!(cairn.ok(&["merge", "trial", "--dry-run"]).contains("  added    /empty/\n"));

    cairn.ok(&["restore", "1", "/b", "--follow"]);
    assert_eq!(cairn.ok(&["cat", "/b"]), TEXT);
    assert_eq!(cairn.failure(&["restore", "1", "--follow"]).0, 2);
}
