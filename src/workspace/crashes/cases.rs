//! The operations that are swept. To add one, add a row.

use std::fs;

use futures_util::future::LocalBoxFuture;

use crate::storage::disk::simulated::scratch;
use crate::{Edit, PruneOptions, Result, Selection, Workspace};

/// One atomic change, which must alter what [`Observed`](super::script::Observed) shows.
pub(super) type Step = for<'a> fn(&'a Workspace) -> LocalBoxFuture<'a, Result<()>>;

macro_rules! step {
    ($files:ident => $call:expr) => {
        (|$files| Box::pin(async move { $call.await.map(drop) })) as Step
    };
}

pub(super) struct Case {
    pub name: &'static str,
    /// Done by an earlier process, with no faults.
    pub setup: Vec<Step>,
    pub steps: Vec<Step>,
    /// How many take the steps at once, each in a namespace of its own.
    pub writers: usize,
    /// Its store is large, so that a crash point costs many times the usual.
    pub is_heavy: bool,
    /// The setup leaves a store of format 1, which the first step upgrades.
    pub starts_in_format_1: bool,
}

/// The write that follows a case's steps, to show that the store still works.
pub(super) fn further_write() -> Step {
    step!(w => w.append("/further", "more\n"))
}

pub(super) fn all() -> Vec<Case> {
    let write = step!(w => w.write("/dir/a", prose()));
    let edit = step!(w => w.edit("/dir/a", Edit::new("line 20\n", "twenty\n")));
    let append = step!(w => w.append("/dir/a", w.namespace()));
    let (undo, redo) = (step!(w => w.undo()), step!(w => w.redo()));
    let prune = step!(w => w.prune(PruneOptions::new().keep_last(1)));
    let case = |name, setup: &[Step], steps: &[Step]| {
        let (setup, steps) = (setup.to_vec(), steps.to_vec());
        Case { name, setup, steps, writers: 1, is_heavy: false, starts_in_format_1: false }
    };
    let heavy =
        |name, setup: &[Step], steps: &[Step]| Case { is_heavy: true, ..case(name, setup, steps) };
    let two = [write, step!(w => w.write("/dir/b", noise(300)))];
    let fill_pack = step!(w => w.write("/full", noise(1 << 20)));
    let large = step!(w => w.write("/large", noise(1100 << 10)));
    vec![
        case("store creation", &[], &[write]),
        case("write", &two, &[step!(w => w.write("/dir/b", noise(5000)))]),
        case("delta edit", &two, &[edit]),
        case("append", &two, &[append]),
        case("rename", &two, &[step!(w => w.rename("/dir", "/moved"))]),
        case("copy", &two, &[step!(w => w.copy("/dir", "/copy"))]),
        case("delete", &two, &[step!(w => w.delete_all("/dir"))]),
        case("mkdir", &two, &[step!(w => w.mkdir("/empty/inner"))]),
        case("undo", &[write, edit], &[undo]),
        case("redo", &[write, edit, undo], &[redo]),
        case("transaction", &two, &[step!(w => transaction(w))]),
        case("prune", &[write, edit, append], &[prune]),
        case("purge", &two, &[step!(w => w.purge("/dir/a"))]),
        case("namespace deletion", &two, &[step!(w => w.delete_namespace())]),
        case("checkpoint", &two, &[step!(w => w.checkpoint("c")), edit]),
        case("restore", &[write, edit], &[step!(w => w.restore(1))]),
        case("rewind", &[write, step!(w => in_turn(w))], &[step!(w => w.rewind("t"))]),
        case(
            "revert",
            &[write, edit, append],
            &[step!(w => w.revert(Selection::Records(vec![2])))],
        ),
        #[cfg(feature = "cli")]
        case("revert of a hunk", &[write, edit, append], &[step!(w => revert_hunk(w))]),
        case("fork and merge", &two, &[step!(w => fork_and_merge(w))]),
        case("import", &two, &[step!(w => import(w, 18))]),
        #[cfg(feature = "documents")]
        case("archive", &two, &[step!(w => unpack(w))]),
        Case { writers: 3, ..case("shared sync", &[write], &[edit, append]) },
        case("collection", &[write, edit], &[step!(w => collect(w))]),
        Case { starts_in_format_1: true, ..case("upgrade by a write", &two, &[edit]) },
        Case { starts_in_format_1: true, ..case("upgrade by a prune", &two, &[prune]) },
        heavy("chunked write", &two, &[large]),
        heavy("appends to a chunked file", &[large], &[step!(w => w.append("/large", prose())); 2]),
        heavy("pack roll", &[fill_pack], &[write]),
        heavy("writes over preallocated zeros", &[], &[further_write(); 12]),
        heavy("tree save", &[further_write(); 127], &[write]),
        heavy("index save", &two, &[step!(w => import(w, 256))]),
    ]
}

#[cfg(feature = "cli")]
async fn revert_hunk(files: &Workspace) -> Result<()> {
    let hunk = crate::workspace::HunkPlace { from: (21, 1), to: (21, 1) };
    let edit = Selection::Records(vec![2]);
    files.revert_hunk(edit, "/dir/a", hunk, crate::OnConflict::Refuse).await.map(drop)
}

async fn transaction(files: &Workspace) -> Result<()> {
    let both = files.transaction().await?;
    both.append("/dir/a", "more\n").await?;
    both.rename("/dir/b", "/b").await?;
    both.commit().await.map(drop)
}

/// Collects a delta's base and a namespace, verifies, and writes to show that it is done.
async fn collect(files: &Workspace) -> Result<()> {
    let text = prose().repeat(2);
    let scratch = files.store.workspace("scratch")?;
    scratch.write("/base", text.clone()).await?;
    scratch.append("/base", "more").await?;
    let kept = files.store.workspace("kept")?;
    kept.write("/delta", text.clone() + "more").await?;
    scratch.delete_namespace().await?;
    files.store.gc().await?;
    assert_eq!(files.store.verify().await?.damage, []);
    files.append("/further", "collected\n").await.map(drop)
}

async fn in_turn(files: &Workspace) -> Result<()> {
    files.with_turn("t").append("/dir/a", "more\n").await.map(drop)
}

async fn fork_and_merge(files: &Workspace) -> Result<()> {
    let fork = files.fork(&format!("fork {}", crate::model::random_id()?)).await?;
    fork.append("/dir/a", "more\n").await?;
    files.merge(fork.namespace()).await.map(drop)
}

fn prose() -> String {
    (0..100).map(|line| format!("line {line}\n")).collect()
}

/// Bytes that do not compress, the same for each size.
fn noise(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    blake3::Hasher::new().update(&size.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

#[cfg(feature = "documents")]
async fn unpack(files: &Workspace) -> Result<()> {
    use futures_util::TryStreamExt;

    let packed = files.export_archive("/dir", crate::PackOptions::new()).await?;
    let pieces: Vec<_> = packed.try_collect().await?;
    let mut archive = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut archive, &pieces.concat()).unwrap();
    files.import_archive(archive, "/unpacked", crate::UnpackOptions::new()).await.map(drop)
}

async fn import(files: &Workspace, count: usize) -> Result<()> {
    let dir = scratch();
    for number in 0..count {
        fs::write(dir.path().join(number.to_string()), format!("file {number}")).unwrap();
    }
    files.import(dir.path(), "/imported").await.map(drop)
}
