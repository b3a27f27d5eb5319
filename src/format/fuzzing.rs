//! The property that the fuzzer and the tests check of the decoders in this folder.

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Entry, Head, Note, StoredChange, StoredRecord, codec};

/// Reads `bytes` as each stored structure. Whatever can be read is the same once it has been
/// written and read again, so no rewrite drops a part of it.
pub fn check_structures(bytes: &[u8]) {
    check::<Entry>(bytes);
    check::<Note>(bytes);
    check::<Head>(bytes);
    check::<StoredChange>(bytes);
    if let Ok(record) = StoredRecord::decode(bytes) {
        assert_eq!(StoredRecord::decode(&record.encode().unwrap()).unwrap(), record);
    }
}

fn check<T: Serialize + DeserializeOwned + PartialEq + Debug>(bytes: &[u8]) {
    if let Ok(value) = codec::decode::<T>(bytes, "the input") {
        let written = codec::encode(&value).unwrap();
        assert_eq!(codec::decode::<T>(&written, "the output").unwrap(), value);
    }
}
