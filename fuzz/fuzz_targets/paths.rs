//! `base|relative`: a path has one spelling, which agrees with a stack of names.
#![no_main]

use cairnfs::ErrorKind;
use cairnfs::fuzzing::join_path;
use cairnfs_fuzz::fields;

/// `None` if the path climbs above the root.
fn reference(path: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            name => names.push(name),
        }
    }
    Some(format!("/{}", names.join("/")))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [base, relative] = fields(input).map(String::from_utf8_lossy);
    let whole = format!("{base}/{relative}");
    match join_path(&base, &relative) {
        Ok(path) => {
            assert_eq!(Some(&path), reference(&whole).as_ref());
            assert!(path.len() <= 4096 && !path.contains('\0'));
            assert!(path.split('/').all(|name| name.len() <= 255));
            assert_eq!(join_path(&path, "").unwrap(), path);
        }
        Err(error) if error.kind() == ErrorKind::LimitExceeded => assert!(whole.len() > 255),
        Err(error) => {
            let windows = base.starts_with(r"\\") || base.as_bytes().get(1) == Some(&b':');
            let malformed = windows || base.is_empty() || whole.contains('\0');
            assert!(malformed || reference(&whole).is_none(), "{error}");
            assert!(!error.to_string().contains(char::is_control), "{error:?}");
        }
    }
});
