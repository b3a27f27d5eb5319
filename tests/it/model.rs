//! Random operations, compared with a model after each step.

mod driver;
mod reference;
mod travel;

use std::path::Path;

impl driver::Choices for fastrand::Rng {
    fn below(&mut self, count: usize) -> usize {
        self.usize(..count)
    }
}

async fn run_seeded(seed: u64, dir: Option<&Path>) {
    driver::run(&mut fastrand::Rng::with_seed(seed), &format!("seed {seed}"), 500, dir).await;
}

#[tokio::test]
async fn memory_agrees_with_the_model() {
    for seed in 0..12 {
        run_seeded(seed, None).await;
    }
}

#[tokio::test]
async fn disk_agrees_with_the_model_across_reopening() {
    for seed in 100..103 {
        run_seeded(seed, Some(tempfile::tempdir().unwrap().path())).await;
    }
}

#[tokio::test]
async fn time_travel_agrees_with_a_list_of_states() {
    for seed in 0..8 {
        travel::run(seed, None).await;
    }
    travel::run(100, Some(tempfile::tempdir().unwrap().path())).await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs .ci/services.sh"]
async fn postgres_agrees_with_both_models_across_reconnecting() {
    let [url, objects] =
        ["POSTGRES", "OBJECTS"].map(|name| std::env::var(format!("CAIRN_TEST_{name}")).unwrap());
    let fresh = || format!("{url}?schema=test_{}&objects={objects}", fastrand::u64(..));
    for seed in 200..202 {
        run_seeded(seed, Some(Path::new(&fresh()))).await;
    }
    travel::run(200, Some(Path::new(&fresh()))).await;
}
