//! Decides which records are old, when the clocks that stamped them may have been wrong.
//!
//! A record's time is its writer's, so times need not rise along a log. What is certain is the
//! order: a record is no older than any before it. A record therefore counts as old only if no
//! earlier one is recent. A time in the future is wrong, and counts as neither.

use std::time::Duration;

use crate::content::unless_damaged;
use crate::model::{Result, Timestamp};
use crate::workspace::retention_rules::{KnownOld, OldRecords};
use crate::workspace::state::log::Log;

/// How many discarded records a prune looks at to date its own record.
const RECORDS_DATED: usize = 1024;

/// The line between old and recent, as seen at one moment.
#[derive(Clone, Copy)]
pub(super) struct Cutoff {
    now: Timestamp,
    oldest_recent: Timestamp,
}

impl Cutoff {
    pub fn new(now: Timestamp, age: Duration) -> Self {
        Self { now, oldest_recent: now.minus(age) }
    }

    pub fn is_old(self, time: Timestamp) -> bool {
        time < self.oldest_recent
    }

    pub fn is_recent(self, time: Timestamp) -> bool {
        !self.is_old(time) && !time.is_ahead_of(self.now)
    }

    /// The newest old record; one below the oldest kept if there is none. It reads the old records
    /// that are not `known` to be so.
    pub fn last_old(self, log: &Log, known: &KnownOld) -> Result<u64> {
        let is_in_log =
            |old: &OldRecords| log.get(old.last).is_ok_and(|r| r.checksum == old.checksum);
        let mut run =
            known.0.get(&log.namespace).filter(|old| self.is_old(old.newest) && is_in_log(old));
        let mut last_old = run.map_or(log.first() - 1, |old| old.last);
        for record in log.forwards(last_old + 1) {
            // Pruning is a way to be rid of damage, so damage must not stop it.
            let Some(record) = unless_damaged(record)? else { continue };
            if self.is_recent(record.time) {
                break;
            }
            if self.is_old(record.time) {
                // A record from the future may yet become recent, so the known run ends before it.
                if record.seq == run.map_or(log.first(), |old| old.last + 1) {
                    let newest = run.map_or(record.time, |old| old.newest.max(record.time));
                    run = Some(OldRecords { last: record.seq, checksum: record.checksum, newest });
                }
                last_old = record.seq;
            }
        }
        if let Some(run) = run {
            known.0.insert(log.namespace.clone(), run);
        }
        Ok(last_old)
    }
}

/// The time for a record that stands for all up to `seq`, which must not look older than they do.
pub(super) fn time_of_history(log: &Log, seq: u64, now: Timestamp) -> Result<Timestamp> {
    let mut newest = None;
    for record in log.backwards(seq).take(RECORDS_DATED) {
        let Some(record) = unless_damaged(record)? else { break };
        newest = newest.max(Some(record.time).filter(|time| !time.is_ahead_of(now)));
    }
    Ok(newest.unwrap_or(now))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{PruneOptions, Retention, Store, Workspace};

    const HOUR: Duration = Duration::from_secs(3600);
    const DAY: Duration = Duration::from_secs(24 * 3600);
    const NOON: Timestamp = Timestamp::from_millis(1_800_000_000_000);

    fn at(files: &Workspace, time: Timestamp) -> &Workspace {
        files.store.shared.clock.set(time);
        files
    }

    /// A namespace with one step, to a file of its own, at each of `times`.
    async fn written_at(times: &[Timestamp]) -> Workspace {
        let files = Store::memory().workspace("a").unwrap();
        for (n, time) in times.iter().enumerate() {
            at(&files, *time).write(&format!("/{n}"), "text").await.unwrap();
        }
        files
    }

    async fn discarded_at(files: &Workspace, time: Timestamp) -> u64 {
        at(files, time).prune(PruneOptions::new().older_than(HOUR)).await.unwrap().discarded
    }

    #[tokio::test]
    async fn a_slow_clock_makes_nothing_look_old() {
        let mut times = [NOON; 9];
        times[4] = NOON.minus(2 * HOUR);
        let files = written_at(&times).await;
        assert_eq!(discarded_at(&files, NOON).await, 0);
        files.retain(Retention::new().time_to_live(HOUR)).await.unwrap();
        assert_eq!(files.usage().await.unwrap().files, 9);
        assert_eq!(discarded_at(&files, NOON.plus(2 * HOUR)).await, 9);
    }

    #[tokio::test]
    async fn a_prune_that_ends_on_a_slow_record_leaves_the_next_ones_recent() {
        let slow = NOON.minus(2 * HOUR);
        let files = written_at(&[NOON, slow, slow]).await;
        at(&files, NOON).prune(PruneOptions::new().keep_last(1)).await.unwrap();
        assert_eq!(discarded_at(&files, NOON).await, 0);
    }

    #[tokio::test]
    async fn a_slow_clock_does_not_make_a_namespace_look_abandoned() {
        let files = written_at(&[NOON]).await;
        at(&files, NOON.minus(2 * HOUR)).delete("/0").await.unwrap();
        at(&files, NOON).retain(Retention::new().time_to_live(HOUR)).await.unwrap();
        assert_eq!(files.undo().await.unwrap().seq, 3);
    }

    #[tokio::test]
    async fn a_fast_clock_leaves_no_lasting_mark() {
        let files = written_at(&[NOON.plus(400 * DAY), NOON.plus(400 * DAY)]).await;
        assert_eq!(at(&files, NOON).write("/0", "new").await.unwrap().modified, NOON);
        at(&files, NOON.plus(2 * HOUR)).retain(Retention::new().time_to_live(HOUR)).await.unwrap();
        assert_eq!(files.usage().await.unwrap().files, 0);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// The first of the last hour's writes has a right clock. Each of the others may not.
        #[test]
        fn exactly_the_old_records_are_pruned(
            old in 0..4_usize,
            errors_in_hours in prop::collection::vec(-10_000..10_000_i64, 0..12),
        ) {
            let skewed = errors_in_hours.iter().map(|hours| {
                Timestamp::from_millis(NOON.as_millis().saturating_add_signed(hours * 3_600_000))
            });
            let times = [vec![NOON.minus(DAY); old], vec![NOON], skewed.collect()].concat();
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            let discarded =
                runtime.block_on(async { discarded_at(&written_at(&times).await, NOON).await });
            prop_assert_eq!(discarded, old as u64);
        }
    }
}
