//! Reverts, merges and undos by actor, compared with a model in which a file is a row of cells.
//!
//! A file has one cell for its name and one for each of a few lines that lie far apart. Every edit
//! or rename gives one cell a value that is used only once, so a three-way merge is exact by cell.

use std::collections::{BTreeMap, BTreeSet};

use cairnfs::{
    ErrorKind, MergeOptions, MergeOutcome, OnConflict, Selection, Store, UndoOptions, Workspace,
};

use super::driver::Choices;

const FILES: usize = 3;
/// The first is the name.
const CELLS: usize = 4;
const ACTORS: [&str; 2] = ["ann", "bo"];

type State = [[String; CELLS]; FILES];

/// One cell's change from one value to another.
#[derive(Clone, Debug)]
struct Change {
    file: usize,
    cell: usize,
    from: String,
    to: String,
}

impl Change {
    fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, ..self }
    }
}

fn text(cells: &[String]) -> String {
    let gap = |cell: usize| (0..4).map(move |line| format!("gap {cell}.{line}\n"));
    (1..CELLS).flat_map(|cell| gap(cell).chain([format!("{}\n", cells[cell])])).collect()
}

async fn start() -> (Workspace, State) {
    let files = Store::memory().workspace("main").unwrap();
    let state: State =
        std::array::from_fn(|file| std::array::from_fn(|cell| format!("/{file}.{cell}")));
    for cells in &state {
        files.write(&cells[0], text(cells)).await.unwrap();
    }
    (files, state)
}

async fn assert_holds(files: &Workspace, state: &State) {
    let mut found = BTreeMap::new();
    for info in files.glob("**").await.unwrap() {
        found.insert(info.path.clone(), files.read_text(&info.path).await.unwrap());
    }
    assert_eq!(found, state.iter().map(|cells| (cells[0].clone(), text(cells))).collect());
}

/// Edits or renames a file, in the workspace and in the model.
async fn change_a_cell(choices: &mut impl Choices, files: &Workspace, state: &mut State) -> Change {
    let (file, cell) = (choices.below(FILES), choices.below(CELLS));
    let to = format!("/{}-{}", files.namespace(), files.head().await.unwrap());
    let from = std::mem::replace(&mut state[file][cell], to.clone());
    if cell == 0 {
        files.rename(&from, &to).await.unwrap();
    } else {
        files.write(&state[file][0], text(&state[file])).await.unwrap();
    }
    let change = Change { file, cell, from, to };
    println!("{change:?}");
    change
}

/// `ours` with `changes`, twice: with conflicts settled our way, and their way.
fn merged(ours: &State, changes: &[Change]) -> [State; 2] {
    let [mut our_way, mut their_way] = [ours.clone(), ours.clone()];
    for Change { file, cell, from, to } in changes {
        their_way[*file][*cell].clone_from(to);
        if our_way[*file][*cell] == *from {
            our_way[*file][*cell].clone_from(to);
        }
    }
    [our_way, their_way]
}

/// The files in which `changes` conflict with `ours`. A conflict over lines is void if a later
/// change brings the two ways together again.
fn conflicting(ours: &State, changes: &[Change]) -> BTreeSet<usize> {
    let [our_way, their_way] = merged(ours, changes);
    let over_names = changes.iter().enumerate().filter(|(at, change)| {
        let name = &merged(ours, &changes[..*at])[0][change.file][0];
        change.cell == 0 && *name != change.from && *name != change.to
    });
    let over_lines = (0..FILES).filter(|file| our_way[*file] != their_way[*file]);
    over_lines.chain(over_names.map(|(_, change)| change.file)).collect()
}

/// Makes a revert or a merge of `changes` with random options, and checks all that it did. Returns
/// the files whose changes it took in.
async fn check_merge(
    choices: &mut impl Choices,
    files: &Workspace,
    state: &mut State,
    mut changes: Vec<Change>,
    merge: impl AsyncFnOnce(MergeOptions) -> cairnfs::Result<MergeOutcome>,
) -> BTreeSet<usize> {
    use OnConflict::{Markers, Ours, Refuse, Skip, Theirs};
    let how = [Refuse, Markers, Ours, Theirs, Skip][choices.below(5)];
    let mut options = MergeOptions::new().on_conflict(how);
    if let Some(file) =
        choices.pick(changes.iter().map(|change| change.file)).filter(|_| choices.flag())
    {
        options = options.path(&state[file][0]);
        changes.retain(|change| change.file == file);
    }
    println!("{options:?} of {changes:?}");
    let in_conflict = conflicting(state, &changes);
    let paths = BTreeSet::from_iter(in_conflict.iter().map(|file| state[*file][0].clone()));
    let outcome = merge(options).await;
    if how == Refuse && !paths.is_empty() {
        assert_eq!(outcome.unwrap_err().paths(), Vec::from_iter(paths));
        return BTreeSet::new();
    }
    let MergeOutcome { record, conflicts, .. } = outcome.unwrap();
    assert_eq!(Vec::from_iter(conflicts.into_iter().map(|c| c.path)), Vec::from_iter(paths));

    changes.retain(|change| how != Skip || !in_conflict.contains(&change.file));
    let [our_way, their_way] = merged(state, &changes);
    let mut expected = if how == Theirs { their_way.clone() } else { our_way.clone() };
    for (file, cell) in (0..FILES).flat_map(|file| (1..CELLS).map(move |cell| (file, cell))) {
        let (ours, theirs) = (&our_way[file][cell], &their_way[file][cell]);
        if how == Markers && ours != theirs {
            expected[file][cell] =
                format!("<<<<<<< ours\n{ours}\n=======\n{theirs}\n>>>>>>> theirs");
        }
    }
    assert_holds(files, &expected).await;
    if record.is_some() {
        files.undo().await.unwrap();
        assert_holds(files, state).await;
        files.redo().await.unwrap();
    }
    // The user deletes the markers and keeps our lines.
    *state = if how == Theirs { their_way } else { our_way };
    for cells in &*state {
        files.write(&cells[0], text(cells)).await.unwrap();
    }
    changes.iter().map(|change| change.file).collect()
}

/// Two actors work in turns that share their names. Their work is reverted and restored.
pub async fn reverts(mut choices: impl Choices) {
    let (files, mut state) = start().await;
    let (mut made, mut states) = (Vec::new(), Vec::new());
    while choices.next_step() {
        let (actor, turn) = (ACTORS[choices.below(2)], choices.below(4).to_string());
        let chosen = made.iter().rev().filter(|(by, in_turn, _)| (*by, in_turn) == (actor, &turn));
        let changes: Vec<_> = chosen.map(|(.., change)| Change::clone(change).reversed()).collect();
        match choices.below(6) {
            0 | 1 if !changes.is_empty() => {
                let selection = Selection::TurnOfActor { turn, actor: actor.to_owned() };
                let revert = async |options| files.revert_with(selection, options).await;
                check_merge(&mut choices, &files, &mut state, changes, revert).await;
            }
            2 if !states.is_empty() => {
                let (seq, then): &(u64, State) = choices.pick(states.iter()).unwrap();
                let file = choices.below(FILES);
                println!("restore {} to {seq}", state[file][0]);
                files.restore_following(*seq, &state[file][0]).await.unwrap();
                state[file][1..].clone_from_slice(&then[file][1..]);
            }
            _ => {
                let writer = files.with_actor(actor).with_turn(&turn);
                made.push((actor, turn, change_a_cell(&mut choices, &writer, &mut state).await));
            }
        }
        assert_holds(&files, &state).await;
        states.push((files.head().await.unwrap(), state.clone()));
    }
}

/// A namespace and its fork both change, and merge each other in whole or in part.
pub async fn merges(mut choices: impl Choices) {
    let (main, mut base) = start().await;
    let sides = [main.fork("fork").await.unwrap(), main];
    let mut states = [base.clone(), base.clone()];
    while choices.next_step() {
        let us = choices.below(2);
        let (files, theirs) = (&sides[us], states[1 - us].clone());
        if choices.below(3) > 0 {
            change_a_cell(&mut choices, files, &mut states[us]).await;
            continue;
        }
        let cells = (0..FILES).flat_map(|file| (0..CELLS).map(move |cell| (file, cell)));
        let changes = cells.map(|(file, cell)| Change {
            file,
            cell,
            from: base[file][cell].clone(),
            to: theirs[file][cell].clone(),
        });
        let changes = changes.filter(|change| change.from != change.to).collect();
        let merge = async |options| files.merge_with(sides[1 - us].namespace(), options).await;
        println!("merge into {}", files.namespace());
        for file in check_merge(&mut choices, files, &mut states[us], changes, merge).await {
            base[file].clone_from(&theirs[file]);
        }
        assert_holds(files, &states[us]).await;
    }
}

/// Two actors change the same files, and each undoes and redoes only its own steps.
pub async fn undos_by_actor(mut choices: impl Choices) {
    let (files, mut state) = start().await;
    // For each actor, the changes that an undo and a redo would make, newest last.
    let mut stacks: [[Vec<Change>; 2]; 2] = Default::default();
    while choices.next_step() {
        let (actor, action) = (choices.below(2), choices.below(7));
        let (own, [undos, redos]) = (files.with_actor(ACTORS[actor]), &mut stacks[actor]);
        if action < 3 {
            let change = change_a_cell(&mut choices, &own, &mut state).await;
            redos.retain(|redo| redo.file != change.file);
            undos.push(change.reversed());
            continue;
        }
        let (is_undo, options) = (action < 5, UndoOptions::new().of_actor(ACTORS[actor]));
        println!("{} by {}", if is_undo { "undo" } else { "redo" }, ACTORS[actor]);
        let (from, to) = if is_undo { (undos, redos) } else { (redos, undos) };
        let outcome =
            if is_undo { own.undo_with(options).await } else { own.redo_with(options).await };
        let expected = match from.last() {
            None => Err(ErrorKind::NothingToUndo),
            Some(change) if state[change.file][change.cell] != change.from => {
                Err(ErrorKind::Conflict)
            }
            Some(change) => {
                state[change.file][change.cell].clone_from(&change.to);
                to.extend(from.pop().map(Change::reversed));
                Ok(())
            }
        };
        assert_eq!(outcome.map(drop).map_err(|error| error.kind()), expected);
        assert_holds(&files, &state).await;
    }
}
