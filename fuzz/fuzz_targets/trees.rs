//! Tree nodes of any shape; and trees, sorted files of locations, search segments and a checkout's
//! index against an ordered map. The first byte chooses among them.
#![no_main]

use std::collections::BTreeMap;

use cairnfs::fuzzing::{check_checkout_index, check_map, check_nodes, check_run, check_segment};
use cairnfs_fuzz::{Harm, MODEST, allocating_at_most, damage, fields};
use libfuzzer_sys::arbitrary::{Arbitrary, Unstructured};

const KEYS: [&str; 8] = ["", "/", "/a", "/a.b", "/a/", "/a/b", "/é", "~"];

fn key(byte: u8) -> &'static str {
    KEYS[usize::from(byte) % KEYS.len()]
}

/// A height, then one byte for each item.
fn node(bytes: &[u8]) -> Option<(u8, Vec<(&str, u8)>)> {
    let (height, items) = bytes.split_first()?;
    Some((*height, items.iter().take(40).map(|byte| (key(*byte), byte / 8)).collect()))
}

/// Each pair of bytes sets or removes a run of keys, so that little input splits nodes.
fn batch(bytes: &[u8]) -> Vec<(String, Option<u8>)> {
    let runs = bytes.as_chunks().0.iter().take(3).flat_map(|&[start, run]| {
        let change = move |n| (format!("{}{n}", key(start)), (run % 2 == 0).then_some(run));
        (start..=start.saturating_add(run / 2)).map(change)
    });
    runs.collect()
}

/// The keys that the batches set.
fn all_set(parts: [&[u8]; 3]) -> BTreeMap<String, u8> {
    parts.into_iter().flat_map(batch).filter_map(|(key, value)| Some((key, value?))).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    let [parts @ .., raw] = fields::<4>(input);
    let harms = Vec::<Harm>::arbitrary_take_rest(Unstructured::new(raw)).unwrap_or_default();
    // Reversed, positions count from the end of a file, where its tables are.
    let from_end = |file: &mut Vec<u8>| {
        file.reverse();
        damage(file, &harms);
        file.reverse();
    };
    let harm =
        |file: &mut Vec<u8>| if choice & 8 == 0 { damage(file, &harms) } else { from_end(file) };
    allocating_at_most(MODEST, || match choice {
        ..128 => check_nodes(raw, &Vec::from_iter(parts.into_iter().filter_map(node)), key(choice)),
        128..160 => check_map(&parts.map(batch), key(choice)),
        160..192 => check_run(&all_set(parts), key(choice), harm),
        192..224 => check_segment(&all_set(parts), harm),
        _ => check_checkout_index(&parts.map(batch), harm),
    });
});
