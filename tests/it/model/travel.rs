//! Random histories with checkpoints, forks and discards, compared with a list of whole states.

use std::collections::BTreeMap;
use std::path::Path;

use cairnfs::{ErrorKind, MoveOptions, PruneOptions, Record, Selection, Store, Workspace};

use super::driver::Choices;

type State = BTreeMap<String, String>;

async fn state(files: &Workspace) -> State {
    let mut state = State::new();
    for info in files.glob("**").await.unwrap() {
        state.insert(info.path.clone(), files.read_text(&info.path).await.unwrap());
    }
    state
}

/// A few changes under `dir`. Some are refused, which the other model checks.
async fn scribble(choices: &mut impl Choices, files: &Workspace, dir: &str) {
    for _ in 0..=choices.below(3) {
        let [path, other] = [(); 2].map(|()| format!("{dir}/{}", choices.below(4)));
        let line = format!("{}\n", choices.below(1 << 16));
        let _ = match choices.below(6) {
            0 => files.write(&path, "a line that stays\n".repeat(40) + &line).await.map(drop),
            1 | 2 => files.append(&path, line).await.map(drop),
            3 => {
                files.rename_with(&path, &other, MoveOptions::new().overwrite(true)).await.map(drop)
            }
            4 => files.copy(&path, &other).await.map(drop),
            _ => files.delete(&path).await.map(drop),
        };
    }
}

/// Checks that a step led from `before` to `expected`, and that undo and redo retrace it.
async fn assert_step(files: &Workspace, record: Option<Record>, before: &State, expected: &State) {
    assert_eq!(state(files).await, *expected);
    if record.is_some_and(|record| !record.changes.is_empty()) {
        files.undo().await.unwrap();
        assert_eq!(state(files).await, *before);
        files.redo().await.unwrap();
        assert_eq!(state(files).await, *expected);
    }
}

fn with_dir_from(mut state: State, dir: &str, source: &State) -> State {
    state.retain(|path, _| !path.starts_with(dir));
    state.extend(source.clone().into_iter().filter(|(path, _)| path.starts_with(dir)));
    state
}

pub async fn run(mut choices: impl Choices, dir: Option<&Path>) {
    let mut store = Store::memory();
    // The state before each turn that is still in the log, and at each checkpoint.
    let (mut turns, mut checkpoints) =
        (Vec::<(String, u64, State)>::new(), Vec::<(String, State)>::new());
    for round in 0.. {
        if !choices.next_step() {
            break;
        }
        if let Some(dir) = dir.filter(|_| round % 10 == 0) {
            store.close().await;
            store = Store::open(dir).await.unwrap();
        }
        let (files, name) = (store.workspace("main").unwrap(), format!("n{round}"));
        let start = state(&files).await;
        turns.push((name.clone(), files.head().await.unwrap(), start.clone()));
        let turn = files.begin_turn(&name).await.unwrap();
        scribble(&mut choices, &turn, "/a").await;
        scribble(&mut choices, &turn, "/b").await;
        let now = state(&files).await;
        let (old_turn, old_seq, old) = choices.pick(turns.iter()).unwrap().clone();
        assert_eq!(state(&files.at(old_seq).await.unwrap()).await, old);
        match choices.below(12) {
            0 | 1 => checkpoints.push((files.checkpoint(&name).await.unwrap().name, now)),
            2 if !checkpoints.is_empty() => {
                let (name, then) = choices.pick(checkpoints.iter()).unwrap();
                assert_step(&files, files.restore(name.as_str()).await.unwrap(), &now, then).await;
            }
            3 if files.exists("/a").await.unwrap() => {
                let expected = with_dir_from(now.clone(), "/a/", &old);
                assert_step(
                    &files,
                    files.restore_path(old_seq, "/a").await.unwrap(),
                    &now,
                    &expected,
                )
                .await;
            }
            4 => assert_step(&files, files.rewind(&old_turn).await.unwrap(), &now, &old).await,
            5 | 6 => {
                scribble(&mut choices, &files, "/c").await;
                let later = state(&files).await;
                let reverted = files.revert(Selection::Turn(name)).await.unwrap();
                assert_step(&files, reverted, &later, &with_dir_from(start, "/c/", &later)).await;
            }
            7 | 8 => {
                let fork = files.fork(&name).await.unwrap();
                assert_eq!(state(&fork).await, now);
                for _ in 0..3 {
                    scribble(&mut choices, &fork, "/a").await;
                    scribble(&mut choices, &files, "/b").await;
                    let (ours, theirs) = (state(&files).await, state(&fork).await);
                    let both = with_dir_from(ours.clone(), "/a/", &theirs);
                    assert_step(&files, files.merge(&name).await.unwrap(), &ours, &both).await;
                    if choices.flag() {
                        assert_step(&fork, fork.merge("main").await.unwrap(), &theirs, &both).await;
                    }
                }
                store.delete_namespace(&name).await.unwrap();
            }
            9 => {
                let keep = files.head().await.unwrap() - old_seq;
                files.prune(PruneOptions::new().keep_last(keep)).await.unwrap();
                for (turn, ..) in turns.extract_if(.., |(_, seq, _)| *seq < old_seq) {
                    assert_eq!(files.rewind(&turn).await.unwrap_err().kind(), ErrorKind::NotFound);
                }
            }
            10 => {
                files.write("/secret", "leaked").await.unwrap();
                files.checkpoint(&name).await.unwrap();
                files.rename("/secret", "/moved").await.unwrap();
                files.purge("/moved").await.unwrap();
                assert_eq!(state(&files).await, now);
                checkpoints.push((name, now));
            }
            _ => drop(store.gc().await.unwrap()),
        }
    }
    store.gc().await.unwrap();
    assert!(store.verify().await.unwrap().is_sound());
    for (name, then) in checkpoints {
        assert_eq!(
            state(&store.workspace("main").unwrap().at(name.as_str()).await.unwrap()).await,
            then
        );
    }
}
