//! Storage for many machines: PostgreSQL, with large blobs in an object store.
//!
//! `docs/design/architecture.md` says how it works. Start with `storage.rs`, which hands each
//! `Storage` call to a method of `Tables`.
//!
//! | Files | Job |
//! | --- | --- |
//! | `schema.sql`, `functions.sql`, `upgrade.sql` | The stored format, and every change to it |
//! | `address`, `tls`, `connect` | From a URL to a connection |
//! | `database`, `columns`, `failure` | Statements, their values and their errors |
//! | `setup`, `tables` | Finding, creating and upgrading a store |
//! | `log`, `blobs`, `collection` | Commits, content and leases |
//! | `objects`, `ownership` | The object store, and what may be deleted from it |
//! | `background`, `watching` | Telling other processes of commits, and hearing of theirs |

mod address;
mod background;
mod blobs;
mod collection;
mod columns;
mod connect;
mod database;
mod failure;
mod log;
mod objects;
mod ownership;
mod setup;
mod storage;
mod tables;
mod tls;
mod watching;

pub(super) use storage::PostgresStorage;
