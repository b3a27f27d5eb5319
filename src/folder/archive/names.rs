//! Turns the names in an archive into paths.

use super::entries::Header;
use crate::model::{Error, FilePath, Result, quoted};
use crate::text;

/// Each entry's name as text, with `/` between its parts.
///
/// A name that is not UTF-8 is in the code page of the Windows that packed it, and the archive does
/// not say which. zip's standard assumes the western one. Other scripts read as box drawing in
/// that, and their encoding is then found as that of any text is, from all the names together.
pub(super) fn decode(headers: &[Header]) -> Vec<String> {
    let legacy: Vec<_> = headers.iter().filter(|it| str::from_utf8(&it.name).is_err()).collect();
    let is_western = |name: &str| name.chars().all(|c| c < '\u{100}');
    let mut found = Vec::new();
    if !legacy.iter().all(|it| it.standard_name.as_deref().is_some_and(is_western)) {
        let joined = legacy.iter().map(|it| &it.name[..]).collect::<Vec<_>>().join(&b'\n');
        found.extend(
            text::decode(&joined).iter().flat_map(|all| all.split('\n')).map(str::to_owned),
        );
    }
    let mut found = (found.len() == legacy.len()).then(|| found.into_iter());
    let decode = |header: &Header| {
        let name = str::from_utf8(&header.name).ok().map(str::to_owned);
        let name = name.or_else(|| found.as_mut()?.next()).or_else(|| header.standard_name.clone());
        let name = name.unwrap_or_else(|| String::from_utf8_lossy(&header.name).into_owned());
        // Only in zip is a backslash a separator.
        if header.standard_name.is_some() { name.replace('\\', "/") } else { name }
    };
    headers.iter().map(decode).collect()
}

/// Where the entry `name` goes.
pub(super) fn path_of(name: &str, base: &FilePath) -> Result<FilePath> {
    let has_drive =
        matches!(name.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic());
    // Some tools list the top directory as `/`.
    let is_absolute = name.starts_with('/') && name != "/";
    if is_absolute || has_drive || name.split('/').any(|part| part == "..") {
        return Err(leaves(name, base));
    }
    base.join(name).map_err(|e| e.in_file(name))
}

pub(super) fn leaves(name: &str, base: &FilePath) -> Error {
    Error::invalid(format!("the entry {} would land outside {base}", quoted(name)))
        .with_hint("nothing changed, so pack it again with relative names")
}

/// The path of what macOS added for its own use, if `path` is that or lies inside it. `start` is
/// the entry's first bytes.
pub(super) fn macos_metadata(path: &FilePath, base: &FilePath, start: &[u8]) -> Option<FilePath> {
    const APPLE_DOUBLE: &[u8] = &[0, 5, 0x16, 7];
    let top = path.relative_to(base)?.split('/').next()?;
    if top == "__MACOSX" {
        return base.join(top).ok();
    }
    let is_sidecar = path.name().starts_with("._") && start == APPLE_DOUBLE;
    (is_sidecar || path.name() == ".DS_Store").then(|| path.clone())
}
