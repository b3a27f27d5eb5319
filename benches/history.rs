//! What history costs, in space and in time. It fails if a bound is missed.
//!
//! `cargo bench --bench history [-- --scale 0.01]`. It needs git. The bounds are meant for scale 1.

use std::error::Error;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use cairnfs::{DiffOptions, Edit, LogOptions, Selection, Store, Workspace, WriteOptions};
use fastrand::Rng;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const KIB: f64 = 1024.0;
const ROUNDS: usize = 51;
const SMALL: usize = 100;

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let mut scale_option = std::env::args().skip_while(|arg| arg != "--scale").skip(1);
    let scale: f64 = scale_option.next().map_or(Ok(1.0), |scale| scale.parse())?;
    let scaled = |full: usize| ((full as f64 * scale) as usize).max(1);
    let mut table = Table::default();
    small_edits(scaled(1000), &mut table).await?;
    large_file(scaled(1024), &mut table).await?;
    long_history(scaled(100_000).max(SMALL), &mut table).await?;
    Ok(if table.missed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

#[derive(Default)]
struct Table {
    missed: bool,
}

impl Table {
    fn row(&mut self, what: &str, value: f64, unit: &str, most: Option<f64>) {
        let verdict = most.map_or(String::new(), |most| {
            self.missed |= value > most;
            format!("at most {most:>8.2}  {}", if value > most { "MISSED" } else { "ok" })
        });
        println!("{what:<60} {value:>10.2} {unit:<4} {verdict}");
    }
}

/// On the build's disk, since the usual temporary directory may be memory.
fn scratch() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

/// The lengths of all files under `path`, in KiB.
fn size(path: &Path) -> Result<f64> {
    if !path.is_dir() {
        return Ok(path.metadata()?.len() as f64 / KIB);
    }
    fs::read_dir(path)?.map(|entry| size(&entry?.path())).sum()
}

/// Does `work` on the store in `dir`, closes it, and returns its size.
async fn size_after(
    dir: &Path,
    work: impl AsyncFnOnce(&Store, Workspace) -> Result,
) -> Result<f64> {
    let store = Store::open(dir).await?;
    work(&store, store.workspace("bench")?).await?;
    store.close().await;
    size(dir)
}

fn git(dir: &Path, args: &[&str]) -> Result {
    let mut git = Command::new("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    git.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(dir);
    for setting in ["user.name=a", "user.email=a@example.com", "maintenance.auto=false"] {
        git.args(["-c", setting]);
    }
    let output = git.args(args).output()?;
    if output.status.success() { Ok(()) } else { Err(format!("git {args:?}: {output:?}").into()) }
}

/// `number` makes the line unique.
fn source_line(number: usize, rng: &mut Rng) -> String {
    const WORDS: [&str; 12] = [
        "buffer", "count", "entry", "index", "length", "offset", "parse", "reader", "result",
        "state", "token", "value",
    ];
    let [a, b, c, d] = [(); 4].map(|()| WORDS[rng.usize(..WORDS.len())]);
    format!("    let {a}_{number} = {b}.{c}({d}, {});\n", rng.u16(..))
}

async fn small_edits(count: usize, table: &mut Table) -> Result {
    let (store, repository, mut rng) = (scratch()?, scratch()?, Rng::with_seed(1));
    let (store, repository) = (store.path(), repository.path());
    let (mut lines, mut length) = (Vec::new(), 0);
    while length < 100 << 10 {
        let line = source_line(lines.len(), &mut rng);
        length += line.len();
        lines.push(line);
    }
    let (original, file) = (lines.concat(), repository.join("main.rs"));
    fs::write(&file, &original)?;
    // Without a template there are no sample hooks to add to git's size.
    git(repository, &["init", "--template="])?;
    git(repository, &["add", "."])?;
    git(repository, &["commit", "-m", "write"])?;
    let mut edits = Vec::new();
    for n in 0..count {
        let (at, new) = (rng.usize(..lines.len()), source_line(lines.len() + n, &mut rng));
        edits.push(Edit::new(std::mem::replace(&mut lines[at], new.clone()), new));
        fs::write(&file, lines.concat())?;
        git(repository, &["commit", "-qam", "edit"])?;
    }
    git(repository, &["gc"])?;

    let written = size_after(store, async |_, files| {
        Ok(files.write("/main.rs", &original).await.map(drop)?)
    });
    let written = written.await?;
    let edited = size_after(store, async |_, files| {
        for edit in edits {
            files.edit("/main.rs", edit).await?;
        }
        Ok(())
    });
    let growth = (edited.await? - written) / count as f64;
    let collected = size_after(store, async |store, files| {
        store.gc().await?;
        assert!(files.read_text("/main.rs").await? == lines.concat());
        assert!(files.at(1).await?.read_text("/main.rs").await? == original);
        Ok(())
    });
    let (collected, git_size) = (collected.await?, size(&repository.join(".git"))?);
    table.row(&format!("growth for each of {count} edits to 100 KiB"), growth, "KiB", Some(2.0));
    table.row("store after gc, against .git after git gc", collected, "KiB", Some(git_size));
    table.row("  git's objects alone", size(&repository.join(".git/objects"))?, "KiB", None);
    Ok(())
}

async fn large_file(mib: usize, table: &mut Table) -> Result {
    let store = scratch()?;
    let write = async |files: Workspace, changed: bool| -> Result {
        let (mut sender, reader) = tokio::io::duplex(4 << 20);
        let sending = tokio::spawn(async move {
            let (mut rng, mut block) = (Rng::with_seed(2), vec![0; 1 << 20]);
            for n in 0..mib {
                rng.fill(&mut block);
                if changed && n == mib / 2 {
                    Rng::with_seed(3).fill(&mut block[500_000..][..1024]);
                }
                sender.write_all(&block).await?;
            }
            std::io::Result::Ok(())
        });
        let info = files.write_stream("/large", reader, WriteOptions::new()).await?;
        assert_eq!((info.size, info.version), ((mib as u64) << 20, 1 + u64::from(changed)));
        Ok(sending.await??)
    };
    let before = size_after(store.path(), async |_, files| write(files, false).await).await?;
    let after = size_after(store.path(), async |_, files| write(files, true).await).await?;
    table.row(&format!("growth for 1 KiB changed in {mib} MiB"), after - before, "KiB", Some(KIB));
    Ok(())
}

/// A store with `count` files and as many records, and one turn of ten more that change `/tracked`.
///
/// It is built in memory where there is a file system for that, to spare a sync for each record.
async fn store_with(count: usize) -> Result<TempDir> {
    let roomy = rustix::fs::statvfs("/dev/shm").is_ok_and(|fs| fs.f_bavail * fs.f_frsize > 1 << 30);
    let built = if roomy { tempfile::tempdir_in("/dev/shm")? } else { scratch()? };
    let filled = size_after(built.path(), async |_, files| {
        let (other, turn) = (files.with_actor("other"), files.with_actor("ann").with_turn("t"));
        for n in 0..count {
            other.write(&format!("/{}/{n}.txt", n / 100), n.to_string()).await?;
            if n % (count / 10) == 0 {
                turn.append("/tracked", format!("{n}\n")).await?;
            }
        }
        Ok(())
    });
    filled.await?;
    let dir = scratch()?;
    copy(built.path(), dir.path())?;
    Ok(dir)
}

fn copy(from: &Path, to: &Path) -> Result {
    if !from.is_dir() {
        fs::copy(from, to)?;
        return Ok(File::open(to)?.sync_all()?);
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(())
}

async fn long_history(count: usize, table: &mut Table) -> Result {
    const STEPS: [&str; 8] = [
        "checkpoint",
        "fork",
        "undo",
        "one file's history",
        "show a turn",
        "show an actor",
        "blame",
        "log --turns",
    ];
    let select = |selection| DiffOptions::new().select(selection);
    let dirs = [store_with(SMALL).await?, store_with(count).await?];
    let mut sides = Vec::new();
    for dir in &dirs {
        sides.push(Store::open(dir).await?.workspace("bench")?);
    }
    for step in STEPS {
        let mut micros = [Vec::new(), Vec::new()];
        for round in 0..ROUNDS {
            let name = format!("{step}-{round}");
            // The sides take turns to go first, so that drift in the machine falls on both.
            for side in [round % 2, 1 - round % 2] {
                let files = &sides[side];
                files.write("/0/0.txt", &name).await?;
                let start = Instant::now();
                match step {
                    "checkpoint" => drop(files.checkpoint(&name).await?),
                    "fork" => drop(files.fork(&name).await?),
                    "undo" => drop(files.undo().await?),
                    "show a turn" => drop(files.show(select(Selection::Turn("t".into()))).await?),
                    "show an actor" => {
                        drop(files.show(select(Selection::Actor("ann".into()))).await?)
                    }
                    "blame" => assert!(files.blame("/tracked").await?.len() >= 10),
                    "log --turns" => assert_eq!(files.turns(LogOptions::new()).await?.len(), 1),
                    _ => assert!(files.history("/tracked").await?.len() >= 10),
                }
                micros[side].push(start.elapsed().as_secs_f64() * 1e6);
            }
        }
        let [small, large] = micros.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        });
        let what = format!("{step}: {large:.0} µs at {count}, {small:.0} µs at {SMALL}");
        table.row(&what, large / small, "×", Some(2.0));
    }
    Ok(())
}
