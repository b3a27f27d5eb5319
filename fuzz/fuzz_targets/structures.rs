//! Records, entries, notes, heads and manifests of either format, with any optional fields; and the
//! index's marker, stored settings and the files of a checkout.
#![no_main]

use cairnfs::fuzzing::{
    check_checkout_files, check_manifest, check_marker, check_stored_settings, check_structures,
};
use cairnfs_fuzz::{MODEST, allocating_at_most};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    allocating_at_most(MODEST, || {
        check_structures(input);
        check_manifest(input);
        check_marker(input);
        check_stored_settings(input);
        check_checkout_files(input);
    });
});
