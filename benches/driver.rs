//! The library's side of `benches/peers.sh`, which starts it as `driver STORE`.
//!
//! It answers each line of JSON on standard input with one, so that its rounds can alternate with
//! a peer's. Its first answer is the time taken to open the store. Times are in seconds.

use std::error::Error;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use cairnfs::{FileKind, ListOptions, Store, Workspace};
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::{Map, Value, json};

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const FILLING_TASKS: usize = 64;

#[derive(Deserialize)]
struct Item {
    namespace: String,
    path: String,
    text: String,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Request {
    /// Times a step on each item.
    Each {
        step: Step,
        items: Vec<Item>,
    },
    /// Times all the writes together, with one task for each list.
    Together {
        tasks: Vec<Vec<Item>>,
    },
    /// Times appending each text to a plain file and syncing it.
    Floor {
        file: PathBuf,
        items: Vec<Item>,
    },
    /// Makes the namespaces `n0`, `n1`, ..., each with this many files and records.
    Fill {
        namespaces: usize,
        files: usize,
        records: usize,
    },
    /// The name that git would give to each file's content.
    GitIds {
        namespace: String,
    },
    Usage {
        namespace: String,
    },
    CountNamespaces,
    PeakBytes,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Write,
    Append,
    /// The item's text names the real directory.
    Import,
    /// The item's text names the old path.
    Rename,
    Purge,
    /// Fails unless the file holds the item's text.
    Read,
    /// The same for a path of the host.
    HostRead,
    /// Fails unless that removes the file.
    Undo,
    /// The item's text names the fork. Fails unless the fork has the file.
    Fork,
}

#[tokio::main]
async fn main() -> Result {
    let Some(dir) = std::env::args().nth(1).filter(|_| std::env::args().all(|a| a != "--bench"))
    else {
        eprintln!("This is a part of benches/peers.sh; run that.");
        return Ok(());
    };
    let start = Instant::now();
    let store = Store::open(dir).await?;
    println!("{}", start.elapsed().as_secs_f64());
    for line in io::stdin().lines() {
        println!("{}", answer(&store, serde_json::from_str(&line?)?).await?);
    }
    store.close().await;
    Ok(())
}

async fn answer(store: &Store, request: Request) -> Result<Value> {
    Ok(match request {
        Request::Each { step, items } => {
            let mut times = Vec::new();
            for item in &items {
                times.push(time(step, &store.workspace(&item.namespace)?, item).await?);
            }
            json!(times)
        }
        Request::Together { tasks } => {
            let start = Instant::now();
            join(tasks.into_iter().map(|items| write_all(store.clone(), items))).await?;
            json!(start.elapsed().as_secs_f64())
        }
        Request::Floor { file, items } => {
            let mut file = File::options().create(true).append(true).open(file)?;
            let times = items.iter().map(|item| {
                let start = Instant::now();
                file.write_all(item.text.as_bytes())?;
                file.sync_data()?;
                Ok(start.elapsed().as_secs_f64())
            });
            json!(times.collect::<Result<Vec<_>>>()?)
        }
        Request::Fill { namespaces, files, records } => {
            let task = |first| {
                let store = store.clone();
                async move {
                    for number in (first..namespaces).step_by(FILLING_TASKS) {
                        fill(store.workspace(&format!("n{number}"))?, files, records).await?;
                    }
                    Ok(())
                }
            };
            join((0..FILLING_TASKS).map(task)).await?;
            Value::Null
        }
        Request::GitIds { namespace } => git_ids(store.workspace(&namespace)?).await?.into(),
        Request::Usage { namespace } => {
            let usage = store.workspace(&namespace)?.usage().await?;
            json!({ "files": usage.files, "records": usage.records })
        }
        Request::CountNamespaces => json!(store.namespaces().await?.len()),
        Request::PeakBytes => {
            let status = fs::read_to_string("/proc/self/status")?;
            let kib = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
            json!(kib.ok_or("the kernel reports no peak memory")?.parse::<u64>()? << 10)
        }
    })
}

async fn time(step: Step, files: &Workspace, item: &Item) -> Result<f64> {
    let Item { path, text, .. } = item;
    let start = Instant::now();
    let stop = || start.elapsed().as_secs_f64();
    let (seconds, is_right) = match step {
        Step::Write => {
            let info = files.write(path, text).await?;
            (stop(), info.size == text.len() as u64)
        }
        Step::Append => {
            let info = files.append(path, text).await?;
            (stop(), info.size > text.len() as u64)
        }
        Step::Import => {
            let report = files.import(text, path).await?;
            (stop(), report.skipped.is_empty())
        }
        Step::Rename => {
            files.rename(text, path).await?;
            (stop(), !files.exists(text).await?)
        }
        Step::Purge => {
            files.purge(path).await?;
            (stop(), !files.exists(path).await?)
        }
        Step::Read => {
            let content = black_box(files.read(path).await?);
            (stop(), content == text.as_bytes())
        }
        Step::HostRead => {
            let content = black_box(fs::read(path)?);
            (stop(), content == text.as_bytes())
        }
        Step::Undo => {
            files.undo().await?;
            (stop(), !files.exists(path).await?)
        }
        Step::Fork => {
            let fork = files.fork(text).await?;
            (stop(), fork.exists(path).await?)
        }
    };
    if is_right { Ok(seconds) } else { Err(format!("wrong result for {path}").into()) }
}

async fn join(tasks: impl Iterator<Item: Future<Output = Result> + Send + 'static>) -> Result {
    try_join_all(tasks.map(tokio::spawn)).await?.into_iter().collect()
}

async fn write_all(store: Store, items: Vec<Item>) -> Result {
    for item in items {
        store.workspace(&item.namespace)?.write(&item.path, item.text).await?;
    }
    Ok(())
}

/// Each record writes an equal share of the files, or the next file in turn if there are too few.
/// `Shape.item` in `peers/scale.py` predicts the outcome.
async fn fill(workspace: Workspace, files: usize, records: usize) -> Result {
    let file = |serial: usize| {
        let number = serial % files;
        let text = format!("write {serial} in {}\n", workspace.namespace());
        (format!("/{}/{number}.txt", number / 100), text)
    };
    let share = files / records;
    for record in 0..records {
        if share > 1 {
            let batch = workspace.transaction().await?;
            for serial in record * share..(record + 1) * share {
                let (path, text) = file(serial);
                batch.write(&path, text).await?;
            }
            batch.commit().await?;
        } else {
            let (path, text) = file(record);
            workspace.write(&path, text).await?;
        }
    }
    Ok(())
}

async fn git_ids(files: Workspace) -> Result<Map<String, Value>> {
    let mut ids = Map::new();
    for info in files.list_with("/", ListOptions::new().recursive(true)).await?.entries {
        let content = match info.kind {
            FileKind::Directory => continue,
            FileKind::Symlink => files.read_link(&info.path).await?.into(),
            _ => files.read(&info.path).await?,
        };
        let mut id = sha1_smol::Sha1::from(format!("blob {}\0", content.len()));
        id.update(&content);
        ids.insert(info.path, id.digest().to_string().into());
    }
    Ok(ids)
}
