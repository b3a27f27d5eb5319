//! Records, entries, notes, heads and manifests of either format, with any optional fields.
#![no_main]

use cairnfs::fuzzing::{check_manifest, check_structures};
use cairnfs_fuzz::{MODEST, allocating_at_most};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    allocating_at_most(MODEST, || {
        check_structures(input);
        check_manifest(input);
    });
});
