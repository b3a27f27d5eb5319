//! Tests that use Cairn as its users do.

mod backends;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod collection;
mod commands;
#[cfg(feature = "cli")]
mod config;
mod damage;
mod files;
mod folder;
mod layers;
#[cfg(feature = "mcp")]
mod mcp;
mod model;
mod reading;
mod rollback;
mod search;
mod space;
mod support;
mod take_back;
mod tools;
