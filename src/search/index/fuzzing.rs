//! Checks of the search index's files.

use std::collections::BTreeMap;

use super::segment::{self, Segment, Value};
use crate::fuzzing::damage_file;
use crate::model::Hash;

/// A segment gives back its values. After `damage` it may lose some, but it alters none.
pub fn check_segment(values: &BTreeMap<String, u8>, damage: impl FnOnce(&mut Vec<u8>)) {
    let value = |length: u8| Value::from(vec![length; usize::from(length / 8)]);
    let values = values.iter().map(|(key, length)| (Hash::of(key.as_bytes()), value(*length)));
    let (values, dir) = (BTreeMap::from_iter(values), tempfile::tempdir().unwrap());
    let path = dir.path().join("segment");
    segment::write(&path, 7, values.clone().into_iter()).unwrap();
    let is_damaged = damage_file(&path, damage);
    let Some(segment) = Segment::open(&path, 7, &mut 1) else { return assert!(is_damaged) };

    let fetched = values.keys().step_by(8).map(|key| (key, segment.get(key)));
    for (key, found) in fetched {
        assert!(found.as_ref().map_or(is_damaged, |found| *found == values[key]));
    }
    let passed = segment.map_all(&|key, value: &[u8]| (key, Value::from(value))).concat();
    for found in [passed, segment.values().collect()] {
        assert!(found.iter().all(|(key, value)| values.get(key) == Some(value)));
        assert!(found.len() == values.len() || is_damaged);
    }
}
