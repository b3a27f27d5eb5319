//! A deleted fork keeps nothing alive.

use cairnfs::{PruneOptions, Store, Workspace};

const SIZE: usize = 200_000;

fn noise(seed: u64) -> Vec<u8> {
    let mut content = vec![0; SIZE];
    fastrand::Rng::with_seed(seed).fill(&mut content);
    content
}

/// Rewrites the one large file, and merges a fork that holds it too.
async fn rewrite_fork_and_merge(files: &Workspace, seed: u64, fork: &str) -> Workspace {
    files.write("/large", noise(seed)).await.unwrap();
    let fork = files.fork(fork).await.unwrap();
    fork.write("/note", seed.to_string()).await.unwrap();
    files.merge(fork.namespace()).await.unwrap().unwrap();
    fork
}

async fn prune(files: &Workspace) {
    files.prune(PruneOptions::new().keep_last(0)).await.unwrap();
}

/// How many versions of the large file the store holds after a collection.
async fn copies_kept(store: &Store, dir: &tempfile::TempDir) -> u64 {
    store.gc().await.unwrap();
    assert!(store.verify().await.unwrap().is_sound());
    let packs = std::fs::read_dir(dir.path().join("packs")).unwrap();
    packs.map(|pack| pack.unwrap().metadata().unwrap().len()).sum::<u64>() / SIZE as u64
}

#[tokio::test]
async fn twenty_deleted_forks_pin_nothing_and_a_living_one_still_merges() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).await.unwrap();
    let files = store.workspace("main").unwrap();
    for round in 0..20 {
        rewrite_fork_and_merge(&files, round, "trial").await.delete_namespace().await.unwrap();
    }
    // It has the name of the deleted ones.
    let living = rewrite_fork_and_merge(&files, 20, "trial").await;
    prune(&files).await;
    assert_eq!(copies_kept(&store, &dir).await, 1);

    living.write("/note", "changed again").await.unwrap();
    files.merge("trial").await.unwrap();
    assert_eq!(files.read_text("/note").await.unwrap(), "changed again");
}

#[tokio::test]
async fn a_fork_that_is_deleted_after_the_prune_pins_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).await.unwrap();
    let files = store.workspace("main").unwrap();
    let fork = rewrite_fork_and_merge(&files, 0, "trial").await;
    files.write("/large", noise(1)).await.unwrap();
    prune(&files).await;
    files.checkpoint("saves the notes again").await.unwrap();
    assert_eq!(copies_kept(&store, &dir).await, 2);
    fork.delete_namespace().await.unwrap();
    assert_eq!(copies_kept(&store, &dir).await, 1);
}
