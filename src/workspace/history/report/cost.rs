//! The reports read no more records in a long history than in a short one.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::storage::MemoryStorage;
use crate::{DiffOptions, LogOptions, PruneOptions, Selection, Store};

/// How many records each report reads, when five steps of interest lie among `others`.
async fn records_read(others: u64) -> Vec<u64> {
    let storage = Arc::new(MemoryStorage::default());
    let files = Store::on(storage.clone()).workspace("n").unwrap();
    // Pruning must not cost the later steps their links.
    files.write("/pruned", "").await.unwrap();
    for n in 0..others {
        files.with_actor("other").write(&format!("/other/{}", n % 7), n.to_string()).await.unwrap();
        if n % (others / 5) == 0 {
            files.with_actor("ann").with_turn("t").append("/f", format!("{n}\n")).await.unwrap();
        }
    }
    files.prune(PruneOptions::new().keep_last(others + 5)).await.unwrap();
    files.write("/other/last", "").await.unwrap();
    files.undo().await.unwrap();

    let mut counts = Vec::new();
    for report in 0..6 {
        let files = Store::on(storage.clone()).workspace("n").unwrap().snapshot().await.unwrap();
        let show = async |selection| {
            files.show(DiffOptions::new().select(selection)).await.unwrap().steps.len()
        };
        storage.records_read.store(0, Ordering::Relaxed);
        let found = match report {
            0 => show(Selection::Turn("t".into())).await,
            1 => show(Selection::Turn("last".into())).await,
            2 => show(Selection::Actor("ann".into())).await,
            3 => files.show(DiffOptions::new().to(3)).await.unwrap().steps.len() * 5,
            4 => files.blame("/f").await.unwrap().len(),
            _ => files.turns(LogOptions::new()).await.unwrap()[0].steps.len(),
        };
        assert_eq!(found, 5);
        counts.push(storage.records_read.load(Ordering::Relaxed));
    }
    counts
}

#[tokio::test]
async fn steps_on_other_files_are_not_read() {
    let (short, long) = (records_read(100).await, records_read(2000).await);
    assert_eq!(short, long);
    // After each read, a fixed handle reads its newest record to see that it was not rolled back.
    assert!(long.iter().all(|count| (1..=12).contains(count)), "{long:?}");
}
