//! `content|patch`: a patch is refused, or gives text that holds only the file's and the patch's lines.
//! `$ script`: a shell script hides no command from the rules.
#![no_main]

use std::collections::HashSet;

use cairnfs::ErrorKind;
use cairnfs::fuzzing::{check_script, patch};
use cairnfs_fuzz::fields;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(script) = input.strip_prefix(b"$ ") {
        return check_script(&String::from_utf8_lossy(script));
    }
    let [content, text] = fields(input).map(String::from_utf8_lossy);
    let updates = match patch(content.as_bytes(), &text) {
        Ok(updates) => updates,
        Err(error) => {
            assert!(matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::LimitExceeded));
            assert!(!error.to_string().contains(char::is_control), "{error:?}");
            return;
        }
    };
    let added = text.split('\n').filter_map(|line| line.strip_prefix('+'));
    let known: HashSet<_> = content.split('\n').chain(added).map(bare).collect();
    for patched in updates.into_iter().flatten() {
        assert!(patched.len() <= content.len() + 2 * text.len());
        for line in str::from_utf8(&patched).unwrap().split('\n').map(bare) {
            assert!(line.is_empty() || known.contains(line), "{line:?} came from nowhere");
        }
    }
});

fn bare(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_end_matches('\r')
}
