//! Choices that `proptest` makes, so that it can shrink a failing run.

use proptest::collection::vec;
use proptest::prelude::any;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::driver::Choices;

/// The numbers behind each step's choices. Each step has its own, so that shrinking can drop a step
/// and leave the others as they were.
pub struct Script {
    steps: std::vec::IntoIter<Vec<u16>>,
    numbers: std::vec::IntoIter<u16>,
}

impl Choices for Script {
    fn below(&mut self, count: usize) -> usize {
        let number = self.numbers.next().expect("a step needs more numbers than its script has");
        usize::from(number) % count
    }

    fn next_step(&mut self) -> bool {
        self.steps.next().map(|numbers| self.numbers = numbers.into_iter()).is_some()
    }
}

/// How many scripts to run, how long they may be, and how many choices a step may make.
pub struct Size {
    pub runs: u32,
    pub steps: usize,
    pub choices: usize,
}

/// Runs `test` on the same scripts every time. If it panics, the smallest script that still makes
/// it panic is run last, so the end of the output describes that one.
pub fn check(seed: u64, size: Size, test: impl AsyncFn(Script)) {
    let config = Config {
        cases: size.runs,
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: 4000,
        failure_persistence: None,
        ..Config::default()
    };
    let run = |steps: Vec<Vec<u16>>| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime
            .block_on(test(Script { steps: steps.into_iter(), numbers: Vec::new().into_iter() }));
    };
    let scripts = vec(vec(any::<u16>(), size.choices), 0..=size.steps);
    let outcome = TestRunner::new(config).run(&scripts, |steps| {
        run(steps);
        Ok(())
    });
    if let Err(proptest::test_runner::TestError::Fail(_, smallest)) = &outcome {
        println!("The smallest failing script has {} steps:", smallest.len());
        run(smallest.clone());
    }
    outcome.unwrap();
}
