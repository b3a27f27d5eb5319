//! Joins what storage holds and what working directories take into one report.

use std::cmp::Reverse;

use crate::model::Result;
use crate::workspace::{DiskUsage, Store};

impl Store {
    /// What takes the space in the namespaces whose names start with `prefix`. An empty prefix
    /// measures the whole store, with the parts that belong to no namespace.
    ///
    /// Like a [collection](Self::gc), it reads all content that is in use. It changes nothing.
    pub async fn disk_usage(&self, prefix: &str) -> Result<DiskUsage> {
        let mut usage = self.stored_space(prefix).await?;
        for workdir in self.workdir_usage().await? {
            let name = workdir.namespace.as_deref().unwrap_or_default();
            let index = usage.namespaces.binary_search_by(|row| row.name.as_str().cmp(name));
            if let Ok(index) = index {
                usage.namespaces[index].parts.working_directories = workdir.bytes;
            }
            if index.is_ok() || prefix.is_empty() {
                usage.parts.working_directories += workdir.bytes;
            }
        }
        usage.namespaces.sort_by_key(|namespace| Reverse(namespace.parts.total()));
        let of_the_store = [usage.caches, usage.unused, usage.overhead];
        usage.total = usage.parts.total() + of_the_store.into_iter().flatten().sum::<u64>();
        Ok(usage)
    }
}
