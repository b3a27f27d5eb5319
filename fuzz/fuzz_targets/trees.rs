//! Tree nodes of any shape, and well-formed trees against an ordered map.
#![no_main]

use cairnfs::fuzzing::{check_map, check_nodes};
use cairnfs_fuzz::{MODEST, allocating_at_most, fields};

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

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    let [parts @ .., raw] = fields::<4>(input);
    allocating_at_most(MODEST, || match choice {
        ..128 => check_nodes(raw, &Vec::from_iter(parts.into_iter().filter_map(node)), key(choice)),
        _ => check_map(&parts.map(batch), key(choice)),
    });
});
