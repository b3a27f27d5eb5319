//! Packs of sound frames, then damaged; and the payloads of log frames and footers.
#![no_main]

use cairnfs::fuzzing::{check_pack, check_payload};
use cairnfs_fuzz::{Harm, MODEST, allocating_at_most, damage};
use libfuzzer_sys::arbitrary::{Arbitrary, Unstructured};

/// The most that zstd expands a byte, doubled for a growing buffer.
const EXPANSION: usize = 1 << 16;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    allocating_at_most(MODEST + input.len() * EXPANSION, || check_payload(input));
    type Pack<'a> = (u8, Vec<Harm<'a>>, Vec<(u8, &'a [u8])>);
    if let Ok((synced, harms, frames)) = Pack::arbitrary_take_rest(Unstructured::new(input)) {
        let check = || check_pack(&frames, synced.into(), |pack| damage(pack, &harms));
        allocating_at_most(MODEST, check);
    }
});
