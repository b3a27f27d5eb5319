//! Damaged stores, through the real binary.

#[cfg(feature = "cli")]
mod backup;
mod collecting;
mod folders;
mod salvaging;
mod searching;
mod trial;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use cairnfs::Store;
use serde_json::{Value, json};

use crate::support::{Cairn, Node, create_files, tree};

/// Content that does not compress, so that it can be found in a pack.
pub fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Flips the first byte of each copy of `bytes` in the packs, and returns how many there were.
pub fn spoil(store: &Path, bytes: &[u8]) -> usize {
    let mut copies = 0;
    for pack in fs::read_dir(store.join("packs")).unwrap().map(|pack| pack.unwrap().path()) {
        let mut held = fs::read(&pack).unwrap();
        let found: Vec<_> = memchr::memmem::find_iter(&held, bytes).collect();
        found.iter().for_each(|at| held[*at] ^= 0xFF);
        copies += found.len();
        fs::write(pack, held).unwrap();
    }
    copies
}

/// Whether any file of a store holds `bytes`.
fn is_on_disk(dir: &Path, bytes: &[u8]) -> bool {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).any(|path| {
        if path.is_dir() {
            return is_on_disk(&path, bytes);
        }
        path.is_file() && memchr::memmem::find(&fs::read(path).unwrap(), bytes).is_some()
    })
}

pub fn report(cairn: &Cairn, args: &[&str]) -> (i32, Value) {
    let output = cairn.run(&[args, &["--json"]].concat(), "");
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

fn assert_names(output: &Output, path: &str) {
    let named = String::from_utf8_lossy(&output.stderr).contains(path);
    assert!(
        output.status.code() == Some(3) && named,
        "{path}: {:?}",
        output.stderr.escape_ascii().to_string()
    );
}

fn forget_index(cairn: &Cairn) {
    fs::remove_dir_all(cairn.store().join("index")).unwrap();
}

/// `CAIRN_FLIPS` sets the number of trials.
#[test]
fn a_flipped_byte_gives_the_right_bytes_or_names_the_file() {
    let original = Cairn::new();
    let edited = [&noise(1, 2000)[..], b"more"].concat();
    let files = [("/delta", edited), ("/big", noise(2, 1_100_000)), ("/last", noise(3, 300))];
    let names: Vec<_> = (0..20).map(|n| format!("f{n}")).collect();
    let many: Vec<_> = names.iter().map(|name| (&name[..], "same")).collect();
    create_files(&original.home.path().join("many"), &many);
    original.ok(&["import", "many"]);
    original.write("/delta", noise(1, 2000));
    files.iter().for_each(|(path, content)| original.write(path, content));
    let stored: Vec<(PathBuf, Vec<u8>)> = (tree(&original.store()).into_iter())
        .filter_map(|(name, node)| match node {
            Node::File { content, .. } if !content.is_empty() => Some((name.into(), content)),
            _ => None,
        })
        .collect();
    assert!(stored.iter().filter(|(name, _)| name.starts_with("packs")).count() >= 2);

    let trials = std::env::var("CAIRN_FLIPS").map_or(16, |trials| trials.parse().unwrap());
    for seed in 0..trials {
        let mut rng = fastrand::Rng::with_seed(seed as u64);
        let (name, bytes) = &stored[seed % stored.len()];
        // Frames other than chunks gather at a pack's ends.
        let near_end = rng.usize(..bytes.len().min(9000));
        let at =
            [near_end, bytes.len() - 1 - near_end % 1500, rng.usize(..bytes.len())][rng.usize(..3)];
        println!("seed {seed}: byte {at} of {name:?}");
        let cairn = &original;
        fs::remove_dir_all(cairn.store()).unwrap();
        for (name, bytes) in &stored {
            let path = cairn.store().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        // A copy's index is not trusted until the store has been opened.
        if rng.bool() || !name.starts_with("packs") {
            cairn.ok(&["ls"]);
        }
        let Ok(mut flipped) = fs::read(cairn.store().join(name)) else { continue };
        let at = at % flipped.len();
        flipped[at] ^= 1 << rng.u8(..8);
        fs::write(cairn.store().join(name), flipped).unwrap();

        let mut unreadable = Vec::new();
        for (path, content) in files.iter().chain([&("/f7", b"same".to_vec())]) {
            let output = cairn.run(&["cat", path], "");
            if output.status.success() {
                assert!(output.stdout == *content && output.stderr.is_empty(), "{path}");
            } else {
                assert_names(&output, path);
                assert!(content.starts_with(&output.stdout));
                unreadable.push((*path, content.clone()));
            }
        }
        assert!(unreadable.len() <= 1);
        let (code, found) = report(cairn, &["verify"]);
        assert_eq!(found["records"], 5);
        assert_eq!(found["damage"] == json!([]), unreadable.is_empty(), "{found}");
        assert!(code == 3 || (code == 0 && name != "manifest"));
        for (path, content) in unreadable {
            assert!(found["damage"].as_array().unwrap().iter().any(|d| d["path"] == path));
            if path == "/delta" {
                cairn.write(path, noise(1, 2000));
            }
            cairn.write(path, content);
        }
        if code == 3 {
            let mended = cairn.json(&["repair"]);
            assert!(mended["mended"].as_array().unwrap().iter().all(|flaw| flaw["loss"] == false));
            cairn.ok(&["verify"]);
        }
    }
}

#[test]
fn every_reader_names_a_damaged_file_and_verify_tells_history_apart() {
    let cairn = Cairn::new();
    for (path, content) in [("/b", "other words"), ("/a", "old words"), ("/a", "new words")] {
        cairn.write(path, content);
    }
    assert_eq!(spoil(&cairn.store(), b"old words") + spoil(&cairn.store(), b"new words"), 2);
    let edit = ["edit", "/a", "--find", "new", "--replace", "x"];
    for args in [&["cat", "/a"][..], &["grep", "words"], &["diff"], &["export", "out"], &edit] {
        println!("{args:?}");
        assert_names(&cairn.run(args, ""), "/a");
    }
    assert_eq!(cairn.ok(&["cat", "/b"]), "other words");
    let file = |version, current| json!({"namespace": "default", "kind": "file", "path": "/a", "version": version, "current": current});
    let (code, found) = report(&cairn, &["verify"]);
    assert_eq!((code, &found["damage"]), (3, &json!([file(2, false), file(3, true)])));
    cairn.write("/a", "new words");
    cairn.write("/elsewhere", "old words");
    assert!(cairn.ok(&["verify"]).ends_with("no damage\n"));
}

#[tokio::test]
async fn writing_again_heals_content_that_is_cached() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).await.unwrap();
    let files = store.workspace("a").unwrap();
    for (seed, size) in [(1, 100), (2, 5000), (3, 1_500_000)] {
        let content = noise(seed, size);
        files.write("/f", &content).await.unwrap();
        files.append("/f", "a delta, or a new last chunk").await.unwrap();
        files.read("/f").await.unwrap();
        assert!(spoil(dir.path(), &content[20..60]) > 0);
        assert!(store.verify().await.unwrap().damage.iter().any(|damage| damage.current));
        files.write("/f", &content).await.unwrap();
        files.append("/f", "a delta, or a new last chunk").await.unwrap();
        assert!(store.verify().await.unwrap().is_sound(), "{size}");
    }
}

#[tokio::test]
async fn a_new_version_never_rests_on_a_damaged_copy_of_a_cached_one() {
    let (dir, content) = (tempfile::tempdir().unwrap(), noise(1, 5000));
    let files = Store::open(dir.path()).await.unwrap().workspace("a").unwrap();
    files.write("/f", &content).await.unwrap();
    assert!(spoil(dir.path(), &content[20..60]) > 0);
    files.append("/f", "end").await.unwrap();
    drop(files);
    let files = Store::open(dir.path()).await.unwrap().workspace("a").unwrap();
    assert_eq!(files.read("/f").await.unwrap(), [&content[..], b"end"].concat());
}

#[test]
fn repair_restores_the_spare_copy_of_a_record() {
    let cairn = Cairn::new();
    cairn.write("/only-here", "x");
    let pack = cairn.store().join("packs/00000001.pack");
    let sound = fs::read(&pack).unwrap();
    let mut spoiled = sound.clone();
    spoiled[memchr::memmem::rfind(&sound, b"/only-here").unwrap()] ^= 1;
    fs::write(&pack, spoiled).unwrap();
    let (code, found) = report(&cairn, &["verify"]);
    assert_eq!((code, &found["flaws"][0]["loss"]), (3, &json!(false)));
    cairn.ok(&["repair"]);
    assert!(fs::read(&pack).unwrap() == sound);
}

#[test]
fn repair_recovers_a_lost_record_from_the_next_change() {
    for rebuilt in [false, true] {
        let cairn = Cairn::new();
        cairn.write("/a", "one");
        assert!(cairn.run(&["write", "/a", "--actor", "the-victim"], "two").status.success());
        cairn.write("/a", "three");
        cairn.write("/b", "kept");
        assert_eq!(spoil(&cairn.store(), b"the-victim"), 4);
        if rebuilt {
            forget_index(&cairn);
        }
        assert_eq!(cairn.failure(&["cat", "/b"]).0, 3);
        assert_eq!(report(&cairn, &["verify"]).0, 3);
        let record =
            json!({"namespace": "default", "seq": 2, "complete": false, "recovered": ["/a"]});
        assert_eq!(cairn.json(&["repair"])["rebuilt"], json!([record]));
        forget_index(&cairn);
        cairn.ok(&["verify"]);
        assert_eq!(cairn.ok(&["cat", "/b"]), "kept");
        for earlier in ["two", "one"] {
            cairn.ok(&["undo", "/a"]);
            assert_eq!(cairn.ok(&["cat", "/a"]), earlier);
        }
    }
}

#[test]
fn a_lost_last_record_is_refused_until_repair_accepts_it() {
    for sealed in [false, true] {
        let cairn = Cairn::new();
        cairn.write("/a", "one");
        assert!(cairn.run(&["write", "/a", "--actor", "the-victim"], "two").status.success());
        assert_eq!(spoil(&cairn.store(), b"the-victim"), 4);
        if sealed {
            assert!(
                cairn.run(&["write", "/big", "--ns", "b"], noise(1, 3_500_000)).status.success()
            );
        }
        forget_index(&cairn);
        assert_eq!(cairn.failure(&["cat", "/a"]).0, 3);
        assert_eq!(report(&cairn, &["verify"]).1["flaws"][0]["loss"], true);
        assert_eq!(cairn.json(&["repair"])["mended"][0]["loss"], true);
        forget_index(&cairn);
        assert_eq!(cairn.ok(&["cat", "/a"]), "one");
        assert!(cairn.run(&["write", "/a", "--ns", "fresh"], "x").status.success());
        cairn.ok(&["verify"]);
    }
}

#[test]
fn repair_recomputes_any_one_lost_tree_node() {
    let cairn = Cairn::new();
    let names: Vec<_> = (0..40).map(|n| format!("f{n:02}")).collect();
    let files: Vec<_> = names.iter().map(|name| (&name[..], &name[..])).collect();
    create_files(&cairn.home.path().join("many"), &files);
    cairn.ok(&["import", "many"]);
    let (pack, listing) = (cairn.store().join("packs/00000001.pack"), cairn.ok(&["ls", "--json"]));
    let sound = fs::read(&pack).unwrap();
    let (mut at, mut nodes) = (0, 0);
    while at < sound.len() {
        let size = 17 + u32::from_le_bytes(sound[at + 3..at + 7].try_into().unwrap()) as usize;
        // The first of a blob's twins.
        if sound[at + 2] == 0x11 {
            let mut spoiled = sound.clone();
            spoiled[at + size - 1] ^= 1;
            spoiled[at + 2 * size - 1] ^= 1;
            fs::write(&pack, spoiled).unwrap();
            fs::remove_file(cairn.store().join("index.state")).unwrap();
            assert_eq!(report(&cairn, &["verify"]).0, 3);
            cairn.ok(&["repair"]);
            cairn.ok(&["verify"]);
            assert_eq!(cairn.ok(&["ls", "--json"]), listing);
            cairn.ok(&["undo"]);
            assert_eq!(cairn.ok(&["ls"]), "");
            nodes += 1;
        }
        at += size;
    }
    assert_eq!(nodes, 7);
}

#[test]
fn a_missing_store_is_not_called_sound() {
    for command in ["verify", "repair"] {
        assert_eq!(Cairn::new().failure(&[command]), (1, "not_found".to_owned()));
    }
}
