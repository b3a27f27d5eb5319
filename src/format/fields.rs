//! Optional fields, and the ones that records and entries have.
//!
//! To add one, give it the next tag and a line in both of its structure's conversions below.

use std::ops::RangeInclusive;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::version::too_new;
use crate::model::{
    self, Attributes, Contributor, Details, DirectoryMove, Extensions, Field, GitOperation,
    GitState, Hash, Ignored, TakenBack, codec,
};

// A record's tags.
const MESSAGE: u64 = 1;
const COMMAND: u64 = 2;
const EXIT_CODE: u64 = 3;
const TOOK_BACK: u64 = 4;
const MERGED: u64 = 5;
const MOVES: u64 = 6;
const PRUNED_CHECKSUMS: u64 = 7;
const GIT: u64 = 8;
const SHARED_BY: u64 = 9;
const FIRST_SAVE: u64 = 10;
const ONLY_SOURCE: u64 = 11;
const ORIGIN: u64 = 16;
const ONLY_A_HUNK: u64 = 20;

// An entry's tags.
const MODE: u64 = 1;
const IGNORED: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Extensions")]
struct ExtensionsLayout(Vec<Field>);
stored_as!(Extensions, ExtensionsLayout);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Field")]
struct FieldLayout {
    tag: u64,
    value: Bytes,
    contents: Vec<(Hash, u64)>,
}
stored_as!(Field, FieldLayout);

#[derive(Serialize, Deserialize)]
struct TakenBackLayout {
    /// Each run as the distance from the end of the run before (or from 0) to its start, and from
    /// its start to its end. These are small, so most runs take two bytes.
    runs: Vec<(u64, u64)>,
    steps_omitted: u64,
    turn: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Ignored")]
enum IgnoredLayout {
    Original,
    Generated,
    NoLongerSaved,
}
stored_as!(Ignored, IgnoredLayout);

#[derive(Serialize, Deserialize)]
struct GitLayout {
    commit: Option<String>,
    branch: Option<String>,
    previous_branch: Option<String>,
    operation: Option<StoredGitOperation>,
}

#[derive(Serialize, Deserialize)]
struct StoredGitOperation(#[serde(with = "GitOperationLayout")] GitOperation);

#[derive(Serialize, Deserialize)]
#[serde(remote = "GitOperation")]
enum GitOperationLayout {
    Commit,
    Checkout,
    Merge,
    Pull,
    Rebase,
    Reset,
    Stash,
    CherryPick,
    Revert,
    Other,
}

/// The fields that stand for `details`, in the order of their tags.
pub(super) fn of_details(details: &Details) -> model::Result<Extensions> {
    let moves = details.moves.iter().take(DirectoryMove::MAX_PER_STEP);
    let moves: Vec<_> = moves.map(|moved| (&moved.from, &moved.to)).collect();
    let checksums: Vec<_> = details.pruned_checksums.iter().map(|sum| sum.to_le_bytes()).collect();
    let shared_by: Vec<_> = details.shared_by.iter().map(|by| (&by.actor, &by.turn)).collect();
    let known = [
        field(MESSAGE, details.message.as_ref())?,
        field(COMMAND, details.command.as_ref())?,
        field(EXIT_CODE, details.exit_code.map(i32::to_le_bytes))?,
        field(TOOK_BACK, details.took_back.as_ref().map(TakenBackLayout::from))?,
        field(MERGED, details.merged.as_ref())?,
        field(MOVES, (!moves.is_empty()).then_some(moves))?,
        field(PRUNED_CHECKSUMS, (!checksums.is_empty()).then_some(checksums))?,
        field(GIT, details.git.clone().map(GitLayout::from))?,
        field(SHARED_BY, (!shared_by.is_empty()).then_some(shared_by))?,
        field(FIRST_SAVE, details.first_save.then_some(()))?,
        field(ONLY_SOURCE, details.only_source.then_some(()))?,
        field(ORIGIN, details.origin.as_ref())?,
        field(ONLY_A_HUNK, details.only_a_hunk.then_some(()))?,
    ];
    let mut fields: Vec<_> = known.into_iter().flatten().collect();
    fields.extend_from_slice(&details.extensions.0);
    fields.sort_by_key(|field| field.tag);
    Ok(Extensions(fields))
}

pub(super) fn to_details(fields: Extensions) -> model::Result<Details> {
    if !fields.0.is_sorted_by(|a, b| a.tag < b.tag) {
        return Err(too_new("a record's list of fields"));
    }
    let mut details = Details::default();
    for field in fields.0 {
        match field.tag {
            MESSAGE => details.message = Some(value(&field)?),
            COMMAND => details.command = Some(value(&field)?),
            EXIT_CODE => details.exit_code = Some(i32::from_le_bytes(value(&field)?)),
            TOOK_BACK => details.took_back = Some(value::<TakenBackLayout>(&field)?.into()),
            MERGED => details.merged = Some(value(&field)?),
            MOVES => {
                let moves = value::<Vec<_>>(&field)?.into_iter();
                if moves.len() > DirectoryMove::MAX_PER_STEP {
                    return Err(too_new("a record's list of moves"));
                }
                details.moves = moves.map(|(from, to)| DirectoryMove { from, to }).collect();
            }
            PRUNED_CHECKSUMS => {
                let checksums = value::<Vec<_>>(&field)?.into_iter();
                details.pruned_checksums = checksums.map(u32::from_le_bytes).collect();
            }
            GIT => details.git = Some(value::<GitLayout>(&field)?.into()),
            SHARED_BY => {
                let all = value::<Vec<_>>(&field)?.into_iter();
                details.shared_by = all.map(|(actor, turn)| Contributor { actor, turn }).collect();
            }
            FIRST_SAVE => details.first_save = value::<()>(&field).map(|()| true)?,
            ONLY_SOURCE => details.only_source = value::<()>(&field).map(|()| true)?,
            ORIGIN => details.origin = Some(value(&field)?),
            ONLY_A_HUNK => details.only_a_hunk = value::<()>(&field).map(|()| true)?,
            _ => details.extensions.0.push(field),
        }
    }
    Ok(details)
}

/// The fields of an entry that has `attributes`, in the order of their tags.
pub(super) fn of_attributes(attributes: &Attributes) -> model::Result<Extensions> {
    let known = [field(MODE, attributes.mode)?, field(IGNORED, attributes.ignored)?];
    let unknown = attributes.extensions.0.iter().cloned();
    Ok(Extensions(known.into_iter().flatten().chain(unknown).collect()))
}

/// The attributes that an entry's `fields` stand for. The others are left unset.
pub(super) fn to_attributes(fields: Extensions) -> model::Result<Attributes> {
    let mut attributes = Attributes::default();
    for field in fields.0 {
        match field.tag {
            MODE => attributes.mode = Some(value(&field)?),
            IGNORED => attributes.ignored = Some(value(&field)?),
            _ => attributes.extensions.0.push(field),
        }
    }
    Ok(attributes)
}

fn field(tag: u64, value: Option<impl Serialize>) -> model::Result<Option<Field>> {
    let Some(value) = value else { return Ok(None) };
    let value = codec::encode_body(Vec::new(), &value)?.into();
    Ok(Some(Field { tag, value, contents: Vec::new() }))
}

/// A known field with anything more in it is refused, because writing it back would drop that.
fn value<T: DeserializeOwned>(field: &Field) -> model::Result<T> {
    let value = codec::decode_body(&field.value).ok().filter(|_| field.contents.is_empty());
    value.ok_or_else(|| too_new("an optional field"))
}

impl From<&TakenBack> for TakenBackLayout {
    fn from(taken: &TakenBack) -> Self {
        let (mut runs, mut end) = (Vec::new(), 0);
        for run in &taken.steps {
            runs.push((run.start() - end, run.end() - run.start()));
            end = *run.end();
        }
        Self { runs, steps_omitted: taken.steps_omitted, turn: taken.turn.clone() }
    }
}

impl From<TakenBackLayout> for TakenBack {
    fn from(stored: TakenBackLayout) -> Self {
        let (mut steps, mut end) = (Vec::<RangeInclusive<u64>>::new(), 0_u64);
        for (gap, length) in stored.runs {
            let start = end.saturating_add(gap);
            end = start.saturating_add(length);
            steps.push(start..=end);
        }
        Self { steps, steps_omitted: stored.steps_omitted, turn: stored.turn }
    }
}

impl From<GitState> for GitLayout {
    fn from(GitState { commit, branch, previous_branch, operation }: GitState) -> Self {
        Self { commit, branch, previous_branch, operation: operation.map(StoredGitOperation) }
    }
}

impl From<GitLayout> for GitState {
    fn from(GitLayout { commit, branch, previous_branch, operation }: GitLayout) -> Self {
        Self { commit, branch, previous_branch, operation: operation.map(|stored| stored.0) }
    }
}
