//! Chooses the failures and crash points of one case, and checks the store after each.
//!
//! A *moment* is the simulated disk between two calls. A *cut* is a loss of power at a moment,
//! which drops, keeps or scrambles the writes that were not synced.

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;
use tokio::runtime::{Builder, Runtime};

use super::cases::Case;
use super::script::{Script, Verdict};
use crate::storage::disk::simulated::{Behaviour, Cut, Failure, Image, Lie, Machine, Moment, Sled};

/// How closely to look. A field named `..._one_in` tries one candidate in that many.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// Scrambled cuts at each moment, beside the two that drop and keep everything.
    pub scrambles: usize,
    pub moment_one_in: usize,
    /// How rarely a call to the disk is made to fail; `None` for never.
    pub failure_one_in: Option<usize>,
    /// Power cuts in each run that had a failure, the last of them at its end.
    pub cuts_after_failure: usize,
    /// How rarely the recovery from a crash is itself cut short.
    pub second_crash_one_in: usize,
    /// How rarely a recovery opens sled, which is slow. The others keep the index in memory.
    pub real_sled_one_in: usize,
}

#[derive(Default)]
pub(super) struct Tally {
    /// Crashes that were recovered from and checked. Equal outcomes count once.
    pub points: usize,
    pub with_real_sled: usize,
    pub in_recovery: usize,
    pub failed_calls: usize,
    pub losses: Vec<String>,
}

pub(super) struct Sweep<'a> {
    case: &'a Case,
    effort: Effort,
    lie: Option<Lie>,
    rng: Rng,
    runtime: Runtime,
    script: Script,
    seen: HashSet<u64>,
    tally: Tally,
}

impl<'a> Sweep<'a> {
    pub fn run(case: &'a Case, effort: Effort, lie: Option<Lie>, seed: u64) -> Tally {
        let runtime = Builder::new_current_thread().build().unwrap();
        let script = runtime.block_on(Script::new(case));
        let (seen, tally) = Default::default();
        let rng = Rng::with_seed(seed);
        let mut sweep = Self { case, effort, lie, rng, runtime, script, seen, tally };
        let start = sweep.set_up();
        let moments = sweep.sweep_from(&start, false);
        // Recovery has most to do after a cut at the moment with the most in flight.
        if let Some(busiest) = moments.iter().max_by_key(|moment| moment.unsynced_bytes()) {
            let crashed = busiest.cut_power(Cut::Scramble, Sled::Intact, &mut sweep.rng);
            sweep.sweep_from(&crashed, true);
        }
        sweep.tally
    }

    fn set_up(&mut self) -> Image {
        let blank = Image::blank(self.case.writers);
        if self.case.setup.is_empty() {
            return blank;
        }
        let machine = Machine::start(&blank, Behaviour::default(), self.rng.fork());
        self.runtime.block_on(self.script.run(&machine, self.case.setup.len())).unwrap();
        if self.case.starts_in_format_1 {
            machine.downgrade_to_format_1();
        }
        machine.take_moments()[0].cut_power(Cut::KeepAll, Sled::Intact, &mut self.rng)
    }

    /// Cuts the power at each moment of a run from `start`, then fails each of its calls.
    fn sweep_from(&mut self, start: &Image, is_recovery: bool) -> Vec<Moment> {
        let origin = format!("{}{}", self.case.name, if is_recovery { ", recovering" } else { "" });
        let machine = self.sound_run(start, &origin, is_recovery);
        let moments = machine.take_moments();
        for (index, moment) in moments.iter().enumerate() {
            if index + 1 == moments.len() || self.one_in(self.effort.moment_one_in) {
                let scrambles = std::iter::repeat_n(Cut::Scramble, self.effort.scrambles);
                for cut in [Cut::DropAll, Cut::KeepAll].into_iter().chain(scrambles) {
                    self.crash(moment, cut, &origin, is_recovery);
                }
            }
        }
        for failure in (0..machine.calls()).flat_map(|at| [Failure::Once(at), Failure::From(at)]) {
            if self.effort.failure_one_in.is_some_and(|odds| self.one_in(odds)) {
                self.fail(start, failure, &origin, is_recovery);
            }
        }
        moments
    }

    /// A run with no failure. With several writers, it is repeated until some share a sync.
    fn sound_run(&mut self, start: &Image, origin: &str, is_recovery: bool) -> Machine {
        for _ in 0..100 {
            let machine = self.machine(start, None, true);
            let verdict = self.runtime.block_on(self.script.run(&machine, self.goal()));
            self.judge(verdict, origin);
            let commits = self.case.writers * self.case.steps.len();
            if self.case.writers == 1 || is_recovery || machine.pack_syncs() < commits {
                return machine;
            }
        }
        panic!("{origin}: the writers never shared a sync");
    }

    fn fail(&mut self, start: &Image, failure: Failure, origin: &str, is_recovery: bool) {
        let origin = format!("{origin}, failing {failure:?}");
        let machine = self.machine(start, Some(failure), true);
        let run = self.script.run_failing(&machine, self.goal(), failure);
        let verdict = self.runtime.block_on(run);
        self.judge(verdict, &origin);
        self.tally.failed_calls += 1;
        let (Failure::Once(at) | Failure::From(at)) = failure;
        let mut moments = machine.take_moments();
        let last = moments.pop().unwrap();
        moments.retain(|moment| moment.call > at);
        self.rng.shuffle(&mut moments);
        for moment in moments.iter().take(self.effort.cuts_after_failure - 1) {
            self.crash(moment, Cut::Scramble, &origin, is_recovery);
        }
        self.crash(&last, Cut::DropAll, &origin, is_recovery);
    }

    fn crash(&mut self, moment: &Moment, cut: Cut, origin: &str, is_recovery: bool) {
        let fates = [Sled::Intact, Sled::Missing, Sled::Stale, Sled::Damaged];
        let is_real = self.one_in(self.effort.real_sled_one_in);
        let sled = if is_real { fates[self.rng.usize(..fates.len())] } else { Sled::Unwritable };
        let image = moment.cut_power(cut, sled, &mut self.rng);
        if !self.seen.insert(image.digest()) {
            return;
        }
        self.tally.points += 1;
        self.tally.with_real_sled += usize::from(is_real);
        self.tally.in_recovery += usize::from(is_recovery);
        let origin = format!("{origin}, {cut:?} before call {} with sled {sled:?}", moment.call);
        let crashes_again = !is_recovery && self.one_in(self.effort.second_crash_one_in);
        let machine = self.machine(&image, None, crashes_again);
        let verdict = self.runtime.block_on(self.script.run(&machine, 0));
        if self.judge(verdict, &origin) && crashes_again {
            let moments = machine.take_moments();
            let moment = &moments[self.rng.usize(..moments.len())];
            self.crash(moment, Cut::Scramble, &origin, true);
        }
    }

    fn machine(&mut self, image: &Image, failure: Option<Failure>, keeps_moments: bool) -> Machine {
        let is_shared = keeps_moments && self.case.writers > 1;
        let sync_time = Duration::from_millis(if is_shared { 2 } else { 0 });
        let behaviour = Behaviour { failure, lie: self.lie, sync_time, keeps_moments };
        Machine::start(image, behaviour, self.rng.fork())
    }

    /// Notes a failed check among the losses, and returns whether the check passed.
    fn judge(&mut self, verdict: Verdict, origin: &str) -> bool {
        verdict.map_err(|loss| self.tally.losses.push(format!("{origin}: {loss}"))).is_ok()
    }

    /// How many steps a complete run makes.
    fn goal(&self) -> usize {
        self.case.setup.len() + self.case.steps.len()
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.rng.usize(..odds) == 0
    }
}
