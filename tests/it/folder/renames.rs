//! Renames that an import or a command has to find for itself.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use cairnfs::backend::{Command, Context, ExecBackend, Host, Shell};
use cairnfs::{ImportOptions, Record, Store};
use serde_json::json;

use crate::support::{Cairn, create_files, directory_with};

fn lines(name: &str, count: usize) -> String {
    (0..count).map(|n| format!("line {n:02} of {name}\n")).collect()
}

fn sh(dir: &Path, script: &str) -> String {
    let mut command = std::process::Command::new("sh");
    command.args(["-ec", script]).current_dir(dir).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The step that `script` makes of `files` as a command, and the one that an import finds after it.
async fn steps(files: &[(&str, &str)], script: &str) -> [Record; 2] {
    let (store, dir) = (Store::memory(), directory_with(files));
    let [command, import] = ["command", "import"].map(|name| store.workspace(name).unwrap());
    command.import(&dir, "/").await.unwrap();
    import.import(&dir, "/").await.unwrap();
    let shell = Shell::new(command, Arc::new(Host::new()));
    let ran = shell.run(Command::shell(script), &Context::new()).await.unwrap();
    sh(dir.path(), script);
    import.import_with(&dir, "/", ImportOptions::new().delete(true)).await.unwrap();
    [ran.record.unwrap(), import.record(2).await.unwrap()]
}

fn renames(step: &Record) -> BTreeSet<String> {
    let named =
        |change: &cairnfs::Change| Some(format!("{} {}", change.moved_from.as_ref()?, change.path));
    step.changes.iter().filter_map(named).collect()
}

#[tokio::test]
async fn files_are_paired_by_likeness_and_unrelated_ones_never() {
    let (a, b) = (lines("a", 20), lines("b", 20));
    let files = [("a", &*a), ("b", &*b), ("todo.md", ""), ("x/same", "1"), ("x/twin", "1")];
    for (script, expected) in [
        ("mv a c", &["/a /c"][..]),
        ("cp a c; rm a; echo more >> c", &["/a /c"]),
        ("head -11 a > c; rm a", &["/a /c"]),
        ("head -9 a > c; rm a", &[]),
        ("sed 's/$/\r/' a > c; rm a", &["/a /c"]),
        ("head -12 a > c; head -18 a > d; head -15 b > e; rm a b", &["/a /d", "/b /e"]),
        ("cp x/twin p; cp x/same same; rm -r x", &["/x/same /same", "/x/twin /p"]),
        ("cp a c", &[]),
        ("rm todo.md; touch .nojekyll", &[]),
        // The inode is the same for certain.
        ("mv todo.md .nojekyll", &[]),
        ("mv a c; sed s/a/c/ b | tr b z > c", &[]),
        ("rm x/same; ln -s 1 link", &[]),
    ] {
        for step in steps(&files, script).await {
            assert_eq!(Vec::from_iter(renames(&step)), expected, "{script}: {:?}", step.op);
        }
    }
}

#[tokio::test]
async fn a_directory_that_moves_whole_is_one_move() {
    let (a, b) = (lines("a", 20), lines("b", 20));
    let mut files = vec![("p/a", &*a), ("p/sub/__init__.py", ""), ("p/LICENSE", "free")];
    files.extend([("q/b", &*b), ("q/__init__.py", ""), ("q/LICENSE", "free")]);
    for (script, expected, renamed) in [
        ("mv p z", &["/p /z"][..], 3),
        ("mv p z; echo more >> z/a; echo new > z/new", &["/p /z"], 3),
        ("cp -r p z; cp -r q y; rm -r p q", &["/q /y", "/p /z"], 6),
        ("mkdir lib; mv p q lib", &["/p /lib/p", "/q /lib/q"], 6),
        ("mkdir z; mv p/a p/sub z", &["/p/sub /z/sub"], 2),
        ("mv p z; rm z/LICENSE z/sub/__init__.py", &[], 1),
        ("mv p/a q", &[], 1),
    ] {
        for step in steps(&files, script).await {
            let moves: Vec<_> =
                step.moves.iter().map(|it| format!("{} {}", it.from, it.to)).collect();
            assert_eq!(moves, expected, "{script}: {:?}", step.op);
            assert_eq!(renames(&step).len(), renamed, "{script}: {:?}", step.op);
        }
    }
}

#[tokio::test]
async fn the_pairs_are_those_that_git_finds() {
    let (mut random, mut files, mut script) =
        (fastrand::Rng::with_seed(7), Vec::new(), String::new());
    while files.len() < 100 {
        let (kept, cut, added) = (random.usize(1..40), random.usize(..30), random.usize(..30));
        // Git hashes lines to 17 bits, so chance can tip a file that is just half alike.
        if (40..60).contains(&(100 * kept / (kept + cut.max(added)))) {
            continue;
        }
        let [from, to] = ["f", "g"].map(|letter| format!("{letter}{}", random.u32(..)));
        let [kept, cut, added] = [kept, cut, added].map(|count| {
            String::from_iter((0..count).map(|_| format!("{:016x}\n", random.u64(..))))
        });
        script += &format!("rm {from}; printf %s '{added}{kept}' > {to}\n");
        files.push((from, kept + &cut));
    }
    let files: Vec<_> = files.iter().map(|(name, text)| (&**name, &**text)).collect();
    let dir = directory_with(&files);
    let before = sh(dir.path(), "git init -q; git add -A; git write-tree");
    sh(dir.path(), &script);
    let diff = format!("git add -A; git diff --cached -M --diff-filter=R --name-status {before}");
    let pair = |line: &str| Vec::from_iter(line.split('\t').skip(1).map(|name| format!("/{name}")));
    let expected =
        BTreeSet::from_iter(sh(dir.path(), &diff).lines().map(|line| pair(line).join(" ")));
    assert!((20..80).contains(&expected.len()), "{}", expected.len());
    for step in steps(&files, &script).await {
        assert_eq!(renames(&step), expected, "{:?}", step.op);
    }
}

#[test]
fn a_revert_follows_a_rename_that_an_import_found() {
    let (cairn, original) = (Cairn::new(), lines("a", 20));
    let dir = directory_with(&[("a", &original)]);
    let import_after = |script| {
        sh(dir.path(), script);
        cairn.json(&["import", "--delete", dir.path().to_str().unwrap()])["seq"].to_string()
    };
    import_after("true");
    let edit = import_after("sed 's/line 00/first/' a > t; mv t a");
    import_after("mv a b; echo end >> b");
    cairn.ok(&["revert", &edit]);
    assert_eq!(cairn.ok(&["ls"]), "/b\n");
    assert_eq!(cairn.ok(&["cat", "/b"]), original + "end\n");
}

#[test]
fn an_import_that_makes_two_equal_names_says_so_once() {
    let cairn = Cairn::new();
    cairn.write("/\u{e9}.md", "composed");
    cairn.write("/u\u{308}/old", "decomposed");
    let dir = cairn.home.path().join("dir");
    create_files(
        &dir,
        &[("e\u{301}.md", "decomposed"), ("\u{fc}/new", "composed"), ("o\u{308}", "")],
    );
    let said = cairn.run(&["import", "dir", "--dry-run"], "").stderr;
    assert!(String::from_utf8_lossy(&said).contains(r"'/e\u{301}.md', '/\u{e9}.md'"));
    let expected = json!([["/e\u{301}.md", "/\u{e9}.md"], ["/u\u{308}", "/\u{fc}"]]);
    assert_eq!(cairn.json(&["import", "dir"])["equal_names"], expected);
    assert_eq!(cairn.json(&["import", "dir"])["equal_names"], json!([]));
}
