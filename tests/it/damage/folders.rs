//! An export and a command go on past a damaged file, and name it.

use std::fs;

use cairnfs::{ErrorKind, Store};
use serde_json::json;

use super::searching::one_of_many_damaged;
use super::{assert_names, noise, report, spoil};
use crate::support::Cairn;

#[tokio::test]
async fn an_export_writes_the_rest() {
    let cairn = one_of_many_damaged();
    let count = |dir: &str| fs::read_dir(cairn.home.path().join(dir).join("d")).unwrap().count();
    assert_names(&cairn.run(&["export", "out"], ""), "/d/f007");
    assert_eq!(count("out"), 199);
    for args in [&["export", "other", "--dry-run"][..], &["export", "other"]] {
        let (code, done) = report(&cairn, args);
        assert_eq!(
            (code, &done["written"], &done["damaged"]),
            (3, &json!(199), &json!(["/d/f007"]))
        );
    }

    let files = Store::open(cairn.store()).await.unwrap().workspace("default").unwrap();
    let error = files.export(cairn.home.path().join("library")).await.unwrap_err();
    assert_eq!((error.kind(), count("library")), (ErrorKind::Damaged, 199));
    assert_eq!(error.paths(), ["/d/f007"]);
}

#[test]
fn an_export_never_destroys_the_last_sound_copy() {
    let cairn = one_of_many_damaged();
    let original = cairn.home.path().join("many/d/f007");
    cairn.ok(&["mv", "/d/f007", "/moved"]);
    assert_names(&cairn.run(&["export", "--delete", "many"], ""), "/moved");
    cairn.ok(&["rm", "/moved"]);
    cairn.write("/d/f007", "another");
    assert_eq!(cairn.failure(&["export", "many"]).1, "conflict");
    assert_eq!(fs::read_to_string(original).unwrap(), "needle number 007\n");
}

fn exec(script: &str) -> [&str; 7] {
    ["--json", "exec", "--no-sandbox", "--", "sh", "-c", script]
}

#[test]
fn a_command_runs_on_the_rest_and_the_damaged_file_is_not_deleted() {
    let cairn = one_of_many_damaged();
    let run = |script| {
        let output = cairn.run(&exec(script), "");
        assert_names(&output, "/d/f007");
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()
    };
    let first = run("ls d | wc -l; echo x > new");
    assert_eq!(first["stdout"].as_str().unwrap().trim(), "199");
    assert_eq!(
        [&first["record"]["paths"], &first["damaged"]],
        [&json!(["/new"]), &json!(["/d/f007"])]
    );
    assert!(run("echo appended >> d/f007")["conflicts"]["/d/f007"].is_string());
    run("rm -r d");
    assert_eq!(cairn.ok(&["glob", "f*"]), "/d/f007\n");

    cairn.write("/healing", "needle number 007\n");
    assert!(cairn.ok(&exec("cat d/f007")).contains("needle number 007"));
}

#[test]
fn a_file_that_is_damaged_halfway_leaves_no_part_and_no_step() {
    let (cairn, content) = (Cairn::new(), noise(5, 1_500_000));
    cairn.write("/alone/large", &content);
    assert_eq!(spoil(&cairn.store(), &content[1_400_000..1_400_016]), 1);
    assert_names(&cairn.run(&exec("test -e alone/large && touch seen"), ""), "/alone/large");
    assert_eq!(cairn.json(&["namespace", "usage"])["head"], 1);
}

#[test]
fn an_edit_that_cannot_be_merged_for_damage_is_kept_beside_the_file() {
    let cairn = Cairn::new();
    cairn.write("/a", "the first version\n");
    cairn.ok(&exec("true"));
    assert_eq!(spoil(&cairn.store(), b"the first version"), 1);
    let (program, store) = (env!("CARGO_BIN_EXE_cairn"), cairn.store());
    let write = format!("'{program}' --store '{}' write /a", store.display());
    cairn.ok(&exec(&format!("echo more >> a; echo meanwhile | {write}")));
    assert_eq!(cairn.ok(&["cat", "/a"]), "meanwhile\n");
    assert_eq!(cairn.ok(&["cat", "/a.command-3"]), "the first version\nmore\n");
}
