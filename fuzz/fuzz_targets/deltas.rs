//! Deltas and compressed blobs, sound and damaged; and lists of chunks.
#![no_main]

use cairnfs::fuzzing::{check_chunk_list, check_delta, check_pages};
use cairnfs_fuzz::{Harm, MODEST, allocating_at_most, damage};

type Input<'a> = (u64, Vec<(&'a [u8], Option<u32>)>, Vec<Harm<'a>>, Vec<Harm<'a>>, &'a [u8]);

libfuzzer_sys::fuzz_target!(|input: Input| {
    let (start, chunks, edits, harms, text) = input;
    // Long enough that a delta is worth keeping.
    let old = [text, &[b'.'; 600], text].concat();
    let mut new = old.clone();
    damage(&mut new, &edits);
    allocating_at_most(MODEST, || check_delta(&old, &new, |blob| damage(blob, &harms)));

    let listed =
        chunks.iter().map(|&(bytes, length)| (bytes, length.unwrap_or(bytes.len() as u32)));
    // Only content over 1 MiB has a list.
    let mut listed = Vec::from_iter(listed);
    listed.push((b"", 2 << 20));
    allocating_at_most(MODEST, || check_chunk_list(&listed, start));
    allocating_at_most(MODEST, || check_pages(text, start));
});
