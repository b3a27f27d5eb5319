//! Optional stored fields, which let a later Cairn add to a structure without a new format.

use bytes::Bytes;

use super::Hash;

/// The fields of one structure that this Cairn does not know. It writes them back unchanged.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Extensions(pub Vec<Field>);

/// One optional field as it is stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Field {
    /// Says what the field means.
    pub tag: u64,
    pub value: Bytes,
    /// The hash and size of each content that the field refers to. They are listed apart from the
    /// value so that a Cairn which cannot read the value still keeps, verifies and copies them.
    pub contents: Vec<(Hash, u64)>,
}

impl Extensions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The hash and size of each content that these fields keep alive.
    pub fn contents(&self) -> impl Iterator<Item = (Hash, u64)> {
        self.0.iter().flat_map(|field| field.contents.iter().copied())
    }
}
