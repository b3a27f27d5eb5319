//! What a store's owner reads from its socket.
#![no_main]

use cairnfs::fuzzing::check_messages;
use cairnfs_fuzz::{MODEST, allocating_at_most};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    allocating_at_most(MODEST, || check_messages(input));
    // With true lengths, mutations reach the decoder.
    let bodies = input.split(|byte| *byte == b'|');
    let framed = bodies.flat_map(|body| [&(body.len() as u32).to_le_bytes(), body].concat());
    allocating_at_most(MODEST, || check_messages(&Vec::from_iter(framed)));
});
