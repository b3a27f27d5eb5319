//! Agents that work in a tracked folder with tools of their own, and tell Cairn through hooks.
//!
//! `agents/` has one small file for each. `settings` installs the hooks, `event` reads what they
//! send, and `recorder` turns that into turns and saves. `run` does the same for a program that has
//! no hooks. Whose change a save has found is decided in `folder/activity.rs`.

mod agents;
mod event;
mod failure;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod recorder;
mod run;
mod settings;
mod spec;

pub(crate) use agents::Agent;
pub(crate) use event::Event;
pub(crate) use failure::HookFailure;
pub(crate) use recorder::record;
pub(crate) use run::{RUN_VARIABLE, Run};
pub(crate) use settings::{HookCommand, InstalledHooks, Settings};
