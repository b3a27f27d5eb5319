//! Names that look the same and differ in their bytes, such as `é` as one character and as two.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::content::Files;
use crate::model::{FilePath, Result};

/// Collects the spellings that may have a canonically equal twin.
#[derive(Default)]
pub(super) struct EqualNames {
    /// The paths whose last name is not in NFC, under the path with that name in NFC.
    spellings: BTreeMap<String, BTreeSet<String>>,
}

impl EqualNames {
    /// Notes `path` and the directories above it.
    pub fn note(&mut self, path: &FilePath) {
        if path.as_str().is_ascii() {
            return;
        }
        for path in successors(Some(path.clone()), FilePath::parent) {
            if let Some(parent) = path.parent().filter(|_| !is_nfc(path.name())) {
                let composed = format!("{}{}", parent.dir_prefix(), path.name().nfc());
                self.spellings.entry(composed).or_default().insert(path.as_str().to_owned());
            }
        }
    }

    /// The groups of equal names in `after` that have a member which `before` lacks.
    pub fn new_groups(self, before: &Files, after: &Files) -> Result<Vec<Vec<String>>> {
        let mut groups = Vec::new();
        for (composed, mut spellings) in self.spellings {
            spellings.insert(composed);
            let (mut group, mut has_grown) = (Vec::new(), false);
            for spelling in spellings {
                let path = FilePath::from_key(&spelling);
                if after.exists(&path)? {
                    has_grown |= !before.exists(&path)?;
                    group.push(spelling);
                }
            }
            if has_grown && group.len() > 1 {
                groups.push(group);
            }
        }
        Ok(groups)
    }
}
