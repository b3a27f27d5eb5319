//! Puts any bytes into a log or a file of settings, where no checksum hides them from the workspace.

use std::sync::Arc;

use super::plan::Key;
use super::plan::stored::{ScopeFile, parse_own_json};
use super::{Store, Workspace};
use crate::fuzzing::round_trip;
use crate::model::{Namespace, Note, StoredRecord};
use crate::storage::{Commit, MemoryStorage, Outcome, Storage};

const NAMESPACE: &str = "fuzz";

/// One namespace in memory, whose stored records can be changed.
#[derive(Default)]
pub struct OpenLog(Arc<MemoryStorage>);

impl OpenLog {
    /// A handle with nothing cached.
    pub fn workspace(&self) -> Workspace {
        Store::on(self.0.clone()).workspace(NAMESPACE).unwrap()
    }

    /// Changes the bytes of record `seq`, and says whether they still decode.
    pub fn change(&self, seq: u64, change: impl FnOnce(&mut Vec<u8>)) -> bool {
        let namespace = Namespace::parse(NAMESPACE).unwrap();
        let head = self.0.head(&namespace).unwrap();
        let stored = self.0.read_log(&namespace, head.unwrap().incarnation, seq..=seq);
        let mut bytes = stored.unwrap().unwrap()[0].to_vec();
        change(&mut bytes);
        round_trip::<Note>(&bytes);
        let decodes = StoredRecord::decode(&bytes).inspect(|record| {
            let encoded = record.encode().unwrap();
            assert_eq!(StoredRecord::decode(&encoded).unwrap().encode().unwrap(), encoded);
        });
        let decodes = decodes.is_ok();
        let (records, blobs, needs) = (vec![(seq, bytes.into())], Vec::new(), Arc::default());
        let commit = Commit { namespace, expected: head, head, records, blobs, needs };
        assert_eq!(self.0.commit(&commit).unwrap(), Outcome::Committed);
        decodes
    }
}

/// A scope's settings that can be read are the same after a rewrite, unknown keys included.
pub fn check_stored_settings(json: &[u8]) {
    let Ok(file) = parse_own_json::<ScopeFile>(json) else { return };
    let again: ScopeFile = parse_own_json(&serde_json::to_vec(&file).unwrap()).unwrap();
    assert_eq!(again.scope, file.scope);
    let (settings, again) = (file.into_settings(), again.into_settings());
    assert!(settings.iter().map(|(key, _)| key).eq(again.iter().map(|(key, _)| key)));
    for key in settings.iter().filter_map(|(name, _)| Key::named(name).ok()) {
        assert_eq!(again.number(key, None), settings.number(key, None));
        assert_eq!(again.age(key, None), settings.age(key, None));
    }
}
