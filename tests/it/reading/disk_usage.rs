use cairnfs::{DiskUsage, PruneOptions, Store};

const UNIT: u64 = 50_000;

/// Bytes that do not compress.
fn noise(units: u64) -> Vec<u8> {
    let mut bytes = vec![0; (units * UNIT) as usize];
    fastrand::Rng::with_seed(units).fill(&mut bytes);
    bytes
}

/// Files, history, checkpoints, merge bases and unused content, in whole units.
fn units(usage: &DiskUsage) -> [u64; 5] {
    let (parts, unused) = (usage.parts, usage.unused.unwrap_or_default());
    [parts.files, parts.history, parts.checkpoints, parts.merge_bases, unused].map(|n| n / UNIT)
}

#[tokio::test]
async fn each_part_is_measured_and_goes_when_it_is_given_up() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).await.unwrap();
    let files = store.workspace("team/main").unwrap();
    files.write("/present", noise(1)).await.unwrap();
    files.write("/old", noise(2)).await.unwrap();
    files.delete("/old").await.unwrap();
    files.write("/kept", noise(4)).await.unwrap();
    files.checkpoint("c").await.unwrap();
    files.delete("/kept").await.unwrap();
    files.write("/forked", noise(8)).await.unwrap();
    let fork = files.fork("team/fork").await.unwrap();
    files.delete("/forked").await.unwrap();
    fork.delete("/forked").await.unwrap();
    store.workspace("other").unwrap().write("/f", noise(16)).await.unwrap();

    let usage = store.disk_usage("").await.unwrap();
    assert_eq!(units(&usage), [17, 2, 4, 8, 0]);
    let rows = usage.namespaces.iter().map(|row| (&*row.name, row.parts.total() / UNIT));
    assert_eq!(Vec::from_iter(rows), [("other", 16), ("team/fork", 9), ("team/main", 6)]);
    let team = store.disk_usage("team/").await.unwrap();
    assert_eq!((units(&team), team.unused, team.total / UNIT), ([1, 2, 4, 8, 0], None, 15));

    let after_pruning = async || {
        files.prune(PruneOptions::new().keep_last(0)).await.unwrap();
        units(&store.disk_usage("").await.unwrap())
    };
    store.delete_namespace("team/fork").await.unwrap();
    assert_eq!(after_pruning().await, [17, 0, 4, 0, 10]);
    files.delete_checkpoint("c").await.unwrap();
    assert_eq!(after_pruning().await, [17, 0, 0, 0, 14]);
    let unused = store.disk_usage("").await.unwrap().unused;
    assert_eq!(unused, Some(store.gc().await.unwrap().bytes_removed));
    assert_eq!(store.disk_usage("").await.unwrap().unused, Some(0));
}

#[tokio::test]
async fn caches_can_be_cleared() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).await.unwrap();
    let (files, mut rng) = (store.workspace("n").unwrap(), fastrand::Rng::with_seed(1));
    let text: String = (0..200_000).map(|_| rng.alphanumeric()).collect();
    files.write("/text", text).await.unwrap();
    files.grep("not in there").await.unwrap();
    assert!(store.disk_usage("").await.unwrap().caches > Some(1000));
    store.clear_caches().await.unwrap();
    assert_eq!(store.disk_usage("").await.unwrap().caches, Some(0));
}
