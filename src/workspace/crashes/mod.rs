//! Real operations on a simulated disk, with calls that fail and power cuts between any two calls.
//!
//! `CAIRN_SEED` chooses other faults. Ids, times and thread order vary even with one seed.
//!
//! Start with `cases.rs`, which lists the operations. `sweep.rs` chooses the faults for each, and
//! `script.rs` runs it and compares the result with a store that never failed.

mod cases;
mod script;
mod sweep;

use self::cases::Case;
use self::sweep::{Effort, Sweep, Tally};
use crate::storage::disk::simulated::Lie;

const QUICK: Effort = Effort {
    scrambles: 1,
    moment_one_in: 4,
    failure_one_in: Some(32),
    cuts_after_failure: 2,
    second_crash_one_in: 4,
    real_sled_one_in: 8,
};

const THOROUGH: Effort = Effort {
    scrambles: 24,
    moment_one_in: 1,
    failure_one_in: Some(1),
    cuts_after_failure: 3,
    second_crash_one_in: 4,
    real_sled_one_in: 12,
};

fn seed() -> u64 {
    let seed = std::env::var("CAIRN_SEED").map_or(1, |seed| seed.parse().unwrap());
    println!("seed {seed}");
    seed
}

/// Sweeps every case, prints the figures, insists on no loss and returns the count of points.
fn sweep_all(light: Effort, heavy: Effort) -> usize {
    let seed = seed();
    let sweep = |case: Case| {
        let seed = xxhash_rust::xxh3::xxh3_64_with_seed(case.name.as_bytes(), seed);
        let tally = Sweep::run(&case, if case.is_heavy { heavy } else { light }, None, seed);
        println!("{}: {} points, {} losses", case.name, tally.points, tally.losses.len());
        tally
    };
    let tallies: Vec<Tally> = std::thread::scope(|scope| {
        let threads: Vec<_> =
            cases::all().into_iter().map(|case| scope.spawn(move || sweep(case))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let sum = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    println!(
        "{} crash points ({} in recovery, {} with sled), {} runs with failed calls, {} losses",
        sum(|tally| tally.points),
        sum(|tally| tally.in_recovery),
        sum(|tally| tally.with_real_sled),
        sum(|tally| tally.failed_calls),
        sum(|tally| tally.losses.len()),
    );
    let shown: Vec<_> = tallies.iter().flat_map(|tally| tally.losses.iter().take(8)).collect();
    assert!(shown.is_empty(), "{shown:#?}");
    sum(|tally| tally.points)
}

fn case(name: &str) -> Case {
    cases::all().into_iter().find(|case| case.name == name).unwrap()
}

#[test]
fn a_sample_of_crash_points_loses_nothing() {
    let heavy = Effort { moment_one_in: 16, failure_one_in: Some(200), ..QUICK };
    assert!(sweep_all(QUICK, heavy) >= 100);
}

#[test]
fn a_store_survives_every_failure_of_its_creation() {
    let effort = Effort { scrambles: 4, cuts_after_failure: 1, ..THOROUGH };
    assert_eq!(Sweep::run(&case("store creation"), effort, None, seed()).losses, [""; 0]);
}

#[test]
fn an_upgrade_survives_a_cut_at_any_moment_and_a_failure_of_any_call() {
    let effort = Effort { scrambles: 2, cuts_after_failure: 1, ..THOROUGH };
    let tally = Sweep::run(&case("upgrade by a write"), effort, None, seed());
    println!("{} crash points, {} failed calls", tally.points, tally.failed_calls);
    assert_eq!(tally.losses, [""; 0]);
}

#[test]
fn an_upgrade_that_is_not_durable_before_its_commit_is_noticed() {
    let effort = Effort { moment_one_in: 1, failure_one_in: None, ..QUICK };
    let lie = Some(Lie::DirectorySyncs);
    let losses = Sweep::run(&case("upgrade by a write"), effort, lie, seed()).losses;
    assert!(losses.iter().any(|loss| loss.contains("before the upgrade")), "{losses:#?}");
}

#[test]
fn what_is_read_after_a_failed_sync_survives_a_cut_at_any_moment() {
    let effort = Effort {
        scrambles: 0,
        cuts_after_failure: 99,
        second_crash_one_in: 999,
        real_sled_one_in: 999,
        ..THOROUGH
    };
    let mut case = case("append");
    case.steps = case.steps.repeat(4);
    assert_eq!(Sweep::run(&case, effort, None, seed()).losses, [""; 0]);
}

#[test]
#[ignore = "takes minutes"]
fn ten_thousand_crash_points() {
    let heavy = Effort { scrambles: 2, failure_one_in: Some(5), cuts_after_failure: 1, ..THOROUGH };
    assert!(sweep_all(THOROUGH, heavy) >= 10_000);
}

/// The sweep must report `symptom` under `lie`, and nothing without it.
fn assert_noticed(name: &str, lie: Lie, symptom: &str) {
    let (case, effort) = (case(name), Effort { failure_one_in: None, moment_one_in: 8, ..QUICK });
    assert_eq!(Sweep::run(&case, effort, None, seed()).losses, [""; 0]);
    let losses = Sweep::run(&case, effort, Some(lie), seed()).losses;
    assert!(losses.iter().any(|loss| loss.contains(symptom)), "{losses:#?}");
}

#[test]
fn file_syncs_that_do_nothing_are_noticed() {
    assert_noticed("write", Lie::FileSyncs, "were acknowledged");
}

#[test]
fn directory_syncs_that_do_nothing_are_noticed() {
    assert_noticed("store creation", Lie::DirectorySyncs, "were acknowledged");
    assert_noticed("pack roll", Lie::DirectorySyncs, "the store does not open");
}
