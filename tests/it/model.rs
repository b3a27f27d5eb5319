//! Random operations, compared with a model after each step.

mod cells;
mod driver;
mod reference;
mod script;
mod travel;

use script::{Size, check};

/// Scripts have half of the most steps on average.
fn of_files(runs: u32) -> Size {
    Size { runs, steps: 700, choices: 24 }
}

fn of_travel(runs: u32) -> Size {
    Size { runs, steps: 70, choices: 200 }
}

const OF_CELLS: Size = Size { runs: 60, steps: 60, choices: 8 };

#[test]
fn memory_agrees_with_the_model() {
    check(0, of_files(18), async |script| driver::run(script, None).await);
}

#[test]
fn disk_agrees_with_the_model_across_reopening() {
    check(100, of_files(5), async |script| {
        driver::run(script, Some(tempfile::tempdir().unwrap().path())).await;
    });
}

#[test]
fn time_travel_agrees_with_a_list_of_states() {
    check(0, of_travel(10), async |script| travel::run(script, None).await);
    check(100, of_travel(2), async |script| {
        travel::run(script, Some(tempfile::tempdir().unwrap().path())).await;
    });
}

#[test]
fn reverts_and_restores_agree_with_a_model_of_cells() {
    check(0, OF_CELLS, cells::reverts);
}

#[test]
fn merges_in_both_directions_agree_with_a_model_of_cells() {
    check(0, OF_CELLS, cells::merges);
}

#[test]
fn undo_by_actor_agrees_with_a_stack_for_each_actor() {
    check(0, OF_CELLS, cells::undos_by_actor);
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs .ci/services.sh"]
fn postgres_agrees_with_both_models_across_reconnecting() {
    let [url, objects] =
        ["POSTGRES", "OBJECTS"].map(|name| std::env::var(format!("CAIRN_TEST_{name}")).unwrap());
    let fresh = || format!("{url}?schema=test_{}&objects={objects}", fastrand::u64(..));
    check(200, of_files(3), async |script| driver::run(script, Some(fresh().as_ref())).await);
    check(200, of_travel(2), async |script| travel::run(script, Some(fresh().as_ref())).await);
}
