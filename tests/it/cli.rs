use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cairnfs::Store;
use serde_json::json;

use crate::support::{Cairn, create_files, directory_with, tree};

#[test]
fn changes_outlive_the_process_and_can_be_undone() {
    let cairn = Cairn::new();
    cairn.write("notes/a.txt", "one\n");
    assert!(cairn.run(&["append", "/notes/a.txt"], "two\n").status.success());
    cairn.ok(&["edit", "/notes/a.txt", "--find", "two", "--replace", "--2"]);
    cairn.ok(&["cp", "/notes", "/copy"]);
    cairn.ok(&["mv", "/copy/a.txt", "/b.txt"]);
    cairn.ok(&["mkdir", "/empty"]);
    cairn.ok(&["rm", "-r", "/notes"]);
    assert_eq!(cairn.ok(&["ls", "-R"]), "/b.txt\n/empty/\n");
    assert_eq!(cairn.ok(&["cat", "b.txt"]), "one\n--2\n");
    assert_eq!(cairn.ok(&["cat", "/notes/a.txt", "--at", "1"]), "one\n");

    insta::assert_snapshot!(cairn.ok(&["undo", "--dry-run"]) + &cairn.ok(&["undo"]), @r"
    would reverse record 7 (delete)
      restored /notes/a.txt
    reversed record 7 (delete)
      restored /notes/a.txt
    ");
    assert_eq!(cairn.ok(&["glob", "*.txt"]), "/b.txt\n/notes/a.txt\n");
    assert_eq!(cairn.json(&["redo"])["paths"], json!(["/notes/a.txt"]));
    assert_eq!(cairn.ok(&["glob", "*.txt"]), "/b.txt\n");
}

#[test]
fn cat_gives_the_exact_bytes_plain_and_as_json() {
    let cairn = Cairn::new();
    let mut random = fastrand::Rng::with_seed(1);
    let content: Vec<u8> = (0..(17 << 20) + 1).map(|_| random.u8(..)).collect();
    for content in [&content[..], b"\xff\x00"] {
        cairn.write("/bin", content);
        assert!(cairn.run(&["cat", "/bin"], "").stdout == content);
        let document = cairn.json(&["cat", "/bin"]);
        assert_eq!(document["encoding"], "base64");
        assert!(BASE64_STANDARD.decode(document["content"].as_str().unwrap()).unwrap() == content);
    }
    cairn.write("/text", "\"é\"\r\n");
    assert_eq!(cairn.json(&["cat", "/text"])["content"], "\"é\"\r\n");
}

#[test]
fn a_turn_in_place_of_a_step_gets_a_hint() {
    let output = Cairn::new().run(&["revert", "last"], "");
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("name a turn with --of-turn"));
}

#[test]
fn global_options_go_before_or_after_the_command() {
    let cairn = Cairn::new();
    cairn.ok(&["--ns", "one", "--actor", "ann", "write", "/a", "--turn", "-7"]);
    let log = cairn.json(&["log", "--namespace", "one"]);
    let time = &log[0]["time"];
    let record = json!({
        "seq": 1, "time": time, "op": "write", "actor": "ann", "turn": "-7", "paths": ["/a"],
        "paths_omitted": 0, "of": null, "name": null, "message": null, "command": null,
        "exit_code": null, "took_back": null, "merged": null, "moves": [], "taken_back_by": null
    });
    assert_eq!(log, json!([record]));
    assert_eq!(cairn.json(&["log"]), json!([]));
    let listed = cairn.command(&["ls"]).env("CAIRN_NAMESPACE", "one").output().unwrap();
    assert_eq!(listed.stdout, b"/a\n");
}

#[test]
fn failures_have_their_exit_code_and_kind() {
    let cairn = Cairn::new();
    cairn.write("/a", "k\nk\n");
    cairn.write("/b", "");
    for (args, code, kind) in [
        (&["cat", "/missing"][..], 1, "not_found"),
        (&["ls", "/typo"], 1, "not_found"),
        (&["grep", "k", "/typo"], 1, "not_found"),
        (&["write", "/a", "--if-version", "2"], 1, "conflict"),
        (&["edit", "/a", "--find", "k", "--replace", "x"], 1, "ambiguous_match"),
        (&["mv", "/a", "/b"], 1, "already_exists"),
        (&["redo"], 1, "nothing_to_undo"),
        (&["ls", "--store", "scheme://store"], 1, "unsupported"),
        (&["grep", "f("], 2, "invalid_input"),
        (&["cat"], 2, "invalid_input"),
        (&["no-such-command"], 2, "invalid_input"),
    ] {
        assert_eq!(cairn.failure(args), (code, kind.to_owned()), "{args:?}");
    }
    assert_eq!(cairn.json(&["log"]).as_array().unwrap().len(), 2);
    for search in ["grep", "glob"] {
        let output = cairn.run(&[search, "absent", "--json"], "");
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b"[]\n"[..]));
    }
}

#[test]
fn a_folder_that_holds_other_things_is_refused_untouched() {
    let cairn = Cairn::new();
    create_files(&cairn.store(), &[("thesis.txt", "mine")]);
    let before = tree(&cairn.store());
    assert!(!cairn.run(&["write", "/a"], "x").status.success());
    assert_eq!(tree(&cairn.store()), before);
}

#[test]
fn the_default_store_is_created_by_the_first_write_alone() {
    let cairn = Cairn::new();
    let run = |args: &[&str]| cairn.command(args).env_remove("CAIRN_STORE").output().unwrap();
    assert!(run(&["ls"]).status.success());
    assert!(tree(cairn.home.path()).is_empty());
    assert!(run(&["write", "/a"]).status.success());
    assert_eq!(run(&["ls"]).stdout, b"/a\n");
    assert!(tree(cairn.home.path()).keys().any(|path| path.ends_with("/cairn")));
}

#[test]
fn grep_prints_each_line_once_in_ripgrep_form() {
    let cairn = Cairn::new();
    cairn.write("/a.txt", "-k\nk\nx\ny\nz\nk\n");
    cairn.write("/b.md", "w\nK\n");
    assert_eq!(cairn.ok(&["grep", "-n", "^k"]), "/a.txt:2:k\n/a.txt:6:k\n");
    assert_eq!(
        cairn.ok(&["grep", "-i", "-C", "1", "k"]),
        "/a.txt:1:-k\n/a.txt:2:k\n/a.txt-3-x\n--\n/a.txt-5-z\n/a.txt:6:k\n--\n/b.md-1-w\n/b.md:2:K\n"
    );
    assert_eq!(cairn.ok(&["grep", "-il", "k", "-g", "*.md"]), "/b.md\n");
    assert_eq!(cairn.ok(&["grep", "-e", "-k", "/a.txt"]), "/a.txt:1:-k\n");
    assert_eq!(cairn.ok(&["grep", "-F", "--", "-k"]), "/a.txt:1:-k\n");
    assert_eq!(cairn.ok(&["grep", "k", "--limit", "1"]), "/a.txt:1:-k\n");
}

#[tokio::test]
async fn long_output_is_complete() {
    let cairn = Cairn::new();
    let store = Store::open(cairn.store()).await.unwrap();
    let workspace = store.workspace("default").unwrap();
    for n in 0..130 {
        workspace.write("/count", n.to_string()).await.unwrap();
    }
    workspace.write("/lines", "k\n".repeat(120_000) + &"k".repeat(50_000)).await.unwrap();
    workspace.write("/a", "k").await.unwrap();
    drop(workspace);
    store.close().await;

    let numbers = |args: &[&str]| -> Vec<u64> {
        cairn.json(args).as_array().unwrap().iter().map(|r| r["seq"].as_u64().unwrap()).collect()
    };
    assert_eq!(numbers(&["log"]), (1..=132).rev().collect::<Vec<_>>());
    assert_eq!(numbers(&["log", "/count", "-n", "70"]), (61..=130).rev().collect::<Vec<_>>());
    assert_eq!(cairn.ok(&["log", "-n", "5"]).lines().count(), 5);
    let found = cairn.ok(&["grep", "k"]);
    assert_eq!(found.lines().count(), 120_002);
    assert!(found.ends_with(&format!("/lines:120001:{}\n", "k".repeat(50_000))));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let cairn = Cairn::new();
    cairn.write("/big", "a line\n".repeat(200_000));
    for args in [&["cat", "/big"][..], &["grep", "line"], &["diff"]] {
        let mut command = cairn.command(args);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}

#[test]
fn git_applies_the_diff() {
    let cairn = Cairn::new();
    let source = directory_with(&[("a.txt", "1\n2\n3"), ("old/b.txt", "b\n"), ("c.txt", "c\n")]);
    let imported = cairn.json(&["import", source.path().to_str().unwrap()]);
    assert_eq!((&imported["seq"], &imported["written"]), (&json!(1), &json!(3)));
    cairn.ok(&["edit", "/a.txt", "--find", "3", "--replace", "three"]);
    assert_eq!(cairn.ok(&["diff", "--stat"]), "/a.txt | +1 -1\n1 file changed, +1 -1\n");
    cairn.ok(&["mv", "/old", "/new"]);
    cairn.ok(&["rm", "/c.txt"]);

    let patch = cairn.home.path().join("changes.patch");
    fs::write(&patch, cairn.ok(&["diff", "1"])).unwrap();
    let applied = Command::new("git").arg("apply").arg(patch).current_dir(&source).status();
    assert!(applied.unwrap().success());
    cairn.ok(&["export", "out"]);
    assert_eq!(tree(&cairn.home.path().join("out")), tree(source.path()));
}

#[test]
fn a_misplaced_password_is_neither_shown_nor_made_a_directory() {
    let cairn = Cairn::new();
    for args in [
        &["backup", "one", "postgres://user:secret@localhost/db"][..],
        &["mkdir", "a", "--store", "host=localhost password=secret"],
    ] {
        let ended = cairn.command(args).output().unwrap();
        let said = String::from_utf8_lossy(&ended.stderr);
        assert!(!ended.status.success() && !said.is_empty() && !said.contains("secret"), "{said}");
    }
}

#[test]
fn a_file_never_takes_a_name_that_was_given_as_a_directorys() {
    let cairn = Cairn::new();
    cairn.write("/d/a", "text");
    for command in [&["write", "new/"][..], &["mv", "/d/a", "new/"], &["cp", "/d/a", "new/"]] {
        assert_eq!(cairn.failure(command), (1, "is_a_directory".to_owned()), "{command:?}");
    }
    cairn.ok(&["mv", "/d", "new/"]);
    assert_eq!(cairn.ok(&["ls", "-R"]), "/new/\n/new/a\n");
}

#[test]
fn a_repeated_option_is_refused_where_one_value_would_be_dropped() {
    let cairn = Cairn::new();
    assert_eq!(cairn.failure(&["token", "create", "--scope", "a", "--scope", "b"]).0, 2);
    assert_eq!(cairn.failure(&["revert", "--of-turn", "a", "--of-turn", "b"]).0, 2);
    cairn.ok(&["--ns", "a", "--ns", "b", "mkdir", "/d"]);
    assert_eq!(cairn.ok(&["namespace", "list"]), "b\n");
    cairn.write("/a", "Text");
    assert_eq!(cairn.ok(&["grep", "-i", "-i", "text"]), "/a:1:Text\n");
}

#[test]
fn a_store_under_a_tilde_is_in_the_home_directory() {
    let (cairn, home) = (Cairn::new(), directory_with(&[]));
    let mut command = cairn.command(&["--store", "~/s", "mkdir", "/d"]);
    command.env("HOME", home.path()).current_dir(cairn.home.path()).output().unwrap();
    assert!(home.path().join("s").is_dir() && !cairn.home.path().join("~").exists());
}

#[test]
fn the_log_names_a_checkpoint() {
    let cairn = Cairn::new();
    cairn.ok(&["checkpoint", "good"]);
    assert!(cairn.ok(&["log"]).ends_with("  checkpoint  good\n"));
}

#[test]
fn a_backup_keeps_a_namespace_that_was_deleted_and_begun_again() {
    let cairn = Cairn::new();
    let copy = cairn.home.path().join("copy");
    let copy = copy.to_str().unwrap();
    cairn.write("/precious", "text");
    cairn.ok(&["backup", copy]);
    cairn.ok(&["namespace", "delete", "default", "--yes"]);
    cairn.write("/new", "text");
    assert_eq!(cairn.run(&["backup", copy], "").status.code(), Some(1));
    assert_eq!(cairn.ok(&["--store", copy, "ls"]), "/precious\n");
    cairn.ok(&["--store", copy, "namespace", "delete", "default", "--yes"]);
    cairn.ok(&["backup", copy]);
    assert_eq!(cairn.ok(&["--store", copy, "ls"]), "/new\n");
}
