//! Storage for many machines: PostgreSQL, with large blobs in an object store.
//!
//! `docs/deployment.md` says how it works, and `schema.sql` is the stored format.

mod address;
mod background;
mod blobs;
mod collection;
mod columns;
mod database;
mod failure;
mod log;
mod objects;
mod setup;
mod storage;
mod tables;
mod tls;

pub(super) use storage::PostgresStorage;
