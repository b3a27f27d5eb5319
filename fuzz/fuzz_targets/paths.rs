//! `base|relative`: a path has one spelling, which agrees with a stack of names.
//! `set|scope|key|value`: a setting is refused, or can be set again as it is shown.
#![no_main]

use cairnfs::fuzzing::join_path;
use cairnfs::{ErrorKind, Store};
use cairnfs_fuzz::{block_on, fields};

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

async fn check_setting(scope: &str, key: &str, value: &str) {
    let store = Store::memory();
    if let Err(error) = store.set_setting(scope, key, value).await {
        return assert!(matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::LimitExceeded));
    }
    let stored = store.settings(scope).await.unwrap();
    store.set_setting(scope, key, &stored.get(key).unwrap()).await.unwrap();
    assert_eq!(store.settings(scope).await.unwrap(), stored);
    if let Ok(files) = store.workspace(&scope.replace('*', "a"))
        && let Err(error) = files.write("/a", "text").await
    {
        assert!(key.starts_with("quota"), "{error}");
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(setting) = input.strip_prefix(b"set|") {
        let [scope, key, value] = fields(setting).map(String::from_utf8_lossy);
        return block_on(check_setting(&scope, &key, &value));
    }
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
