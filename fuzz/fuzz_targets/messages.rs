//! What other programs give Cairn: `event|agent|json` for a hook, `settings|agent|text` for an
//! agent's settings file, and otherwise what a store's owner reads from its socket.
#![no_main]

use cairnfs::fuzzing::{check_agent_settings, check_event, check_messages};
use cairnfs_fuzz::{MODEST, allocating_at_most, fields};

fn check_socket(input: &[u8]) {
    check_messages(input);
    // With true lengths, mutations reach the decoder.
    let bodies = input.split(|byte| *byte == b'|');
    let framed = bodies.flat_map(|body| [&(body.len() as u32).to_le_bytes(), body].concat());
    check_messages(&Vec::from_iter(framed));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    allocating_at_most(MODEST, || match fields(input) {
        [b"event", &[agent], json] => check_event(agent, json),
        [b"settings", &[agent], text] => check_agent_settings(agent, text),
        _ => check_socket(input),
    });
});
