//! Checks of the index's marker, and of its sorted files of locations.

use std::collections::BTreeMap;

use super::excerpt::Excerpt;
use super::fault::Fault;
use super::marker::Marker;
use super::run::Run;
use crate::fuzzing::{damage_file, round_trip};
use crate::model::Hash;
use crate::storage::disk::pack::frame::{Location, Position};

/// A marker or an excerpt that can be read is read the same once it has been written again.
pub fn check_marker(body: &[u8]) {
    round_trip::<Marker>(body);
    round_trip::<(u64, Excerpt)>(body);
}

/// Keys that are not hashed often start alike, which the search must survive.
fn key(name: &str, is_hashed: bool) -> Hash {
    let padded = std::array::from_fn(|at| name.as_bytes().get(at).copied().unwrap_or(0));
    if is_hashed { Hash::of(name.as_bytes()) } else { Hash::from_bytes(padded) }
}

/// A run finds and lists locations as an ordered map does. After `damage` it does that or fails,
/// unless whole blocks were cut off, which the index's fingerprint shows.
pub fn check_run(sizes: &BTreeMap<String, u8>, after: &str, damage: impl FnOnce(&mut Vec<u8>)) {
    let rows = sizes.iter().zip(0..).map(|((name, size), offset)| {
        let start = Position { pack: 1, offset };
        (key(name, size % 4 == 0), Location { start, size: (*size).into(), twinned: *size > 99 })
    });
    let (rows, dir) = (BTreeMap::from_iter(rows), tempfile::tempdir().unwrap());
    Run::create(dir.path(), 1, rows.clone().into_iter().map(Ok)).unwrap();
    let is_damaged = damage_file(&dir.path().join("1.run"), damage);
    let compare = || -> Result<(), Fault> {
        let (run, after) = (Run::open(dir.path(), 1)?, key(after, false));
        let rows = BTreeMap::from_iter(rows.clone().into_iter().take(run.rows));
        for key in rows.keys().step_by(8).chain([&after]) {
            assert_eq!(run.get(key)?.as_ref(), rows.get(key));
        }
        let listed = run.rows_after(Some(after))?.collect::<Result<Vec<_>, _>>()?;
        assert!(listed.into_iter().eq(rows.into_iter().filter(|(key, _)| *key > after)));
        if run.rows == sizes.len() { Ok(()) } else { Err("it is shorter".into()) }
    };
    assert!(compare().is_ok() || is_damaged);
}
