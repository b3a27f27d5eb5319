//! Stores that have lost a file without which they do not open.

use std::fs;
use std::path::PathBuf;

use super::{noise, report};
use crate::support::{Cairn, tree};

/// `/old` is in a sealed pack, and `/new` in the open one.
fn store_of_several_packs() -> Cairn {
    let cairn = Cairn::new();
    cairn.write("/old", "sealed");
    cairn.write("/big", noise(1, 1_000_000));
    cairn.write("/filler", noise(2, 100_000));
    cairn.write("/new", "open");
    assert!(open_pack(&cairn).ends_with("00000002.pack"));
    cairn
}

fn open_pack(cairn: &Cairn) -> PathBuf {
    let packs = fs::read_dir(cairn.store().join("packs")).unwrap();
    packs.map(|pack| pack.unwrap().path()).max().unwrap()
}

fn assert_refused_untouched(cairn: &Cairn) {
    let before = tree(&cairn.store().join("packs"));
    for args in [&["ls"][..], &["verify"], &["mkdir", "/d"]] {
        assert_eq!(cairn.failure(args), (3, "damaged".to_owned()));
    }
    assert!(tree(&cairn.store().join("packs")) == before);
}

#[test]
fn a_lost_or_outdated_manifest_costs_nothing() {
    let cairn = store_of_several_packs();
    let manifest = cairn.store().join("manifest");
    let outdated = fs::read(&manifest).unwrap();
    cairn.write("/more", noise(3, 1_200_000));
    cairn.write("/last", "x");
    let log = cairn.ok(&["log", "--json"]);
    for stand_in in [None, Some(&b"scribbled over"[..]), Some(&outdated)] {
        match stand_in {
            Some(bytes) => fs::write(&manifest, bytes).unwrap(),
            None => fs::remove_file(&manifest).unwrap(),
        }
        assert_refused_untouched(&cairn);
        let mended = cairn.json(&["repair"])["mended"].clone();
        assert!(
            mended.as_array().unwrap().len() == 1 && mended[0]["file"] == "manifest",
            "{mended}"
        );
        cairn.ok(&["verify"]);
        assert_eq!(cairn.ok(&["log", "--json"]), log);
    }
}

#[test]
fn a_lost_open_pack_costs_only_what_it_held_and_is_reported() {
    for also_lost in [None, Some("index.state"), Some("manifest")] {
        let cairn = store_of_several_packs();
        fs::remove_file(open_pack(&cairn)).unwrap();
        if let Some(name) = also_lost {
            fs::remove_file(cairn.store().join(name)).unwrap();
        }
        assert_refused_untouched(&cairn);
        let (code, repaired) = report(&cairn, &["repair"]);
        let mut mended = repaired["mended"].as_array().unwrap().iter();
        assert!(code == 0 && mended.any(|flaw| flaw["loss"] == true), "{repaired}");
        assert_eq!(cairn.ok(&["ls"]), "/big\n/filler\n/old\n");
        cairn.write("/new", "open");
        cairn.ok(&["gc"]);
        cairn.ok(&["verify"]);
    }
}

#[test]
fn a_store_that_has_lost_its_id_is_left_as_it_is() {
    let cairn = store_of_several_packs();
    for name in ["manifest", "index.state"] {
        fs::remove_file(cairn.store().join(name)).unwrap();
    }
    assert_eq!(cairn.failure(&["repair"]), (3, "damaged".to_owned()));
    assert_refused_untouched(&cairn);
}
