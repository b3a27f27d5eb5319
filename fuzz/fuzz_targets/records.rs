//! A real history with one record changed. Calls end, and one that is refused changes nothing.
#![no_main]

use cairnfs::fuzzing::OpenLog;
use cairnfs::{DiffOptions, ListOptions, LogOptions, Result, Workspace};
use cairnfs_fuzz::{Harm, MODEST, allocating_at_most, block_on, damage};

async fn make_history(files: Workspace) -> Result<u64> {
    files.write("/d/a", "one").await?;
    files.write("/d/a", "two").await?;
    files.rename("/d/a", "/b").await?;
    files.write("/c", "three").await?;
    files.undo().await?;
    files.undo().await?;
    files.redo().await?;
    files.head().await
}

async fn exercise(seq: u64, call: u8, harms: &[Harm<'_>]) {
    let log = OpenLog::default();
    let last = make_history(log.workspace()).await.unwrap();
    let seq = seq % last + 1;
    let decodes = log.change(seq, |record| damage(record, harms));
    let files = log.workspace();
    assert!(files.record(seq).await.is_err() || decodes);
    let path = ["/b", "/c", "/d/a", "/d"][usize::from(call % 4)];
    let result = match call / 4 % 12 {
        0 => files.log(LogOptions::new()).await.map(drop),
        1 => files.history(path).await.map(drop),
        2 => files.list_with("/", ListOptions::new().recursive(true)).await.map(drop),
        3 => files.diff(DiffOptions::new().from(seq)).await.map(drop),
        4 => files.read(path).await.map(drop),
        5 => files.undo().await.map(drop),
        6 => files.redo().await.map(drop),
        7 => files.undo_path(path).await.map(drop),
        8 => files.redo_path(path).await.map(drop),
        9 => files.append(path, "more").await.map(drop),
        10 => files.rename(path, "/e").await.map(drop),
        _ => files.delete_all(path).await.map(drop),
    };
    if let (Err(error), Ok(version)) = (result, files.head().await) {
        assert_eq!(version, last, "{error}");
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Vec<Harm>)| {
    let (seq, call, harms) = input;
    allocating_at_most(MODEST, || block_on(exercise(seq.into(), call, &harms)));
});
