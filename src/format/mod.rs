//! The layout of everything that holds a user's history, and its conversion to the working types.
//!
//! The order of the fields and variants in this folder is the stored format, which
//! `docs/reference/format.md` describes. The types in `model` can change freely; these cannot.
//! Start with `record.rs`.
//!
//! Format 2 extends format 1's bytes through values that format 1 never wrote, so one decoder reads
//! both. There are two ways to add to it:
//!
//! - An *optional field* (`fields.rs`) is for what an older Cairn may keep and pass over.
//! - A *required feature* ([`check_features`]) is for anything else, such as a new operation.

/// Gives a working type the serde implementations of its `#[serde(remote)]` layout.
macro_rules! stored_as {
    ($working:ty, $layout:ty) => {
        impl serde::Serialize for $working {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$layout>::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $working {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$layout>::deserialize(deserializer)
            }
        }
    };
}

mod entry;
mod fields;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod head;
mod note;
mod record;
#[cfg(test)]
mod tests;
mod version;

#[cfg(feature = "postgres")]
pub(crate) use version::FEATURES;
pub(crate) use version::{VERSION, check_features, check_version, decode_verified, too_new};
