//! A head: four numbers in format 1, and six in format 2.

use std::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::Head;

/// Stands where format 1 has the first record's number, which is never 0.
const HAS_CHECKSUM: u64 = 0;

impl Serialize for Head {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { incarnation, rewrites, first, last, checksum } = *self;
        if checksum == 0 {
            // The index of a store that was only read must stay in format 1.
            [incarnation, rewrites, first, last].serialize(serializer)
        } else {
            [incarnation, rewrites, HAS_CHECKSUM, first, last, checksum].serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Head {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // A tuple's length is not stored, so the visitor may stop after four.
        deserializer.deserialize_tuple(6, HeadVisitor)
    }
}

struct HeadVisitor;

impl<'de> Visitor<'de> for HeadVisitor {
    type Value = Head;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a head")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut numbers: A) -> Result<Head, A::Error> {
        let mut next = || numbers.next_element()?.ok_or_else(|| A::Error::custom("a short head"));
        let (incarnation, rewrites) = (next()?, next()?);
        let (first, last, checksum) = match next()? {
            HAS_CHECKSUM => (next()?, next()?, next()?),
            first => (first, next()?, 0),
        };
        if first == 0 {
            return Err(A::Error::custom("a log starts at record 0"));
        }
        Ok(Head { incarnation, rewrites, first, last, checksum })
    }
}
