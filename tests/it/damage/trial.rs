//! Seeded damage against a model: what was not hit stays readable, and what was hit is named.
//!
//! The trial reads the packs' frames itself, so it knows what each flipped byte or lost file may
//! cost without asking Cairn. `CAIRN_DAMAGE_SEEDS` sets the number of stores.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use cairnfs::{Damage, DamageKind, ErrorKind, Store};
use fastrand::Rng;

use super::{is_on_disk, noise};
use crate::support::{Node, tree};

const HEADER: usize = 17;
/// The tag of a blob that has no spare copy.
const SINGLE_BLOB: u8 = 0x01;
const NAMESPACES: [&str; 2] = ["a", "b"];

/// What one step wrote.
struct Version {
    namespace: &'static str,
    path: String,
    seq: u64,
    content: Vec<u8>,
    /// The hashes of this content and of the versions that it was appended to.
    rests_on: Vec<[u8; 32]>,
    /// The pack that holds the step's record.
    pack: PathBuf,
}

#[derive(Default)]
struct Model {
    versions: Vec<Version>,
    /// The present files, as places in `versions`.
    current: BTreeMap<(&'static str, String), usize>,
    /// The payloads of the blobs that were hit: each a key, then the stored bytes.
    hit: Vec<Vec<u8>>,
    lost_pack: Option<PathBuf>,
}

impl Model {
    async fn write(dir: &Path, rng: &mut Rng) -> Self {
        let (store, mut model) = (Store::open(dir).await.unwrap(), Self::default());
        for step in 0..40 {
            let (namespace, path) = (NAMESPACES[rng.usize(..2)], format!("/d/f{}", rng.u8(..5)));
            let (files, file) = (store.workspace(namespace).unwrap(), (namespace, path.clone()));
            let earlier = model.current.get(&file).map(|at| &model.versions[*at]);
            let (content, mut rests_on) = match (rng.u8(..8), earlier) {
                _ if step % 13 == 7 => (noise(rng.u64(..), rng.usize(900_000..1_200_000)), vec![]),
                (0, Some(_)) => {
                    files.delete(&path).await.unwrap();
                    model.current.remove(&file);
                    continue;
                }
                (1, Some(_)) => {
                    files.checkpoint(&format!("c{step}")).await.unwrap();
                    continue;
                }
                (2..5, Some(old)) if old.content.len() < 10_000 => {
                    ([&old.content[..], &noise(rng.u64(..), 20)].concat(), old.rests_on.clone())
                }
                _ => (noise(rng.u64(..), rng.usize(100..3000)), vec![]),
            };
            files.write(&path, &content).await.unwrap();
            rests_on.push(*blake3::hash(&content).as_bytes());
            let (seq, pack) = (files.stat(&path).await.unwrap().version, packs(dir).pop().unwrap());
            model.current.insert(file, model.versions.len());
            model.versions.push(Version { namespace, path, seq, content, rests_on, pack });
        }
        store.close().await;
        model
    }

    /// Flips a bit in a few frames. No two are neighbours, so no record loses both of its copies.
    fn flip_bits(&mut self, pack: &Path, rng: &mut Rng) {
        let mut bytes = fs::read(pack).unwrap();
        let (frames, first) = (frames(&bytes), rng.usize(..2));
        // Damage to the last mark can make the last commit look unfinished.
        for frame in frames[..frames.len() - 1].iter().skip(first).step_by(2) {
            if rng.u8(..12) == 0 {
                self.note_hit(&bytes[frame.clone()]);
                let reach = if rng.bool() { frame.len() } else { frame.len().min(HEADER + 32) };
                bytes[frame.start + rng.usize(..reach)] ^= 1 << rng.u8(..8);
            }
        }
        fs::write(pack, bytes).unwrap();
    }

    fn lose_pack(&mut self, pack: PathBuf) {
        let bytes = fs::read(&pack).unwrap();
        for frame in frames(&bytes).into_iter().map(|frame| &bytes[frame]) {
            if frame[2] & 0x0F == SINGLE_BLOB {
                self.hit.push(frame[HEADER..].to_vec());
            }
        }
        fs::remove_file(&pack).unwrap();
        self.lost_pack = Some(pack);
    }

    fn note_hit(&mut self, frame: &[u8]) {
        if frame[2] == SINGLE_BLOB {
            self.hit.push(frame[HEADER..].to_vec());
        }
    }

    fn is_hit(&self, version: &Version) -> bool {
        self.hit.iter().any(|payload| {
            let is_chunk = payload.len() > 100
                && version.content.len() > 1 << 20
                && memchr::memmem::find(&version.content, &payload[34..98]).is_some();
            is_chunk || version.rests_on.iter().any(|key| payload.starts_with(key))
        })
    }

    /// Reads every version whose record survives, and gives those that fail.
    async fn check_history(&self, store: &Store) -> BTreeSet<(String, String, u64)> {
        let mut unreadable = BTreeSet::new();
        for version in self.versions.iter().filter(|v| Some(&v.pack) != self.lost_pack.as_ref()) {
            let Version { namespace, path, seq, .. } = version;
            let then = store.workspace(namespace).unwrap().at(*seq).await.unwrap();
            match then.read(path).await {
                Ok(bytes) => assert!(bytes == version.content, "{namespace}{path} at {seq}"),
                Err(error) => {
                    assert!(self.is_hit(version), "{namespace}{path} at {seq}: {error}");
                    assert_eq!(
                        (error.kind(), error.paths()),
                        (ErrorKind::Damaged, std::slice::from_ref(path))
                    );
                    unreadable.insert((namespace.to_string(), path.clone(), *seq));
                }
            }
        }
        unreadable
    }

    /// Every present file that was not hit has its content.
    async fn check_current(&self, store: &Store) {
        for version in self.current.values().map(|at| &self.versions[*at]) {
            if !self.is_hit(version) && Some(&version.pack) != self.lost_pack.as_ref() {
                let read = store.workspace(version.namespace).unwrap().read(&version.path).await;
                assert!(read.unwrap() == version.content, "{}", version.path);
            }
        }
    }
}

fn packs(store: &Path) -> Vec<PathBuf> {
    tree(&store.join("packs")).into_keys().map(|name| store.join("packs").join(name)).collect()
}

fn frames(pack: &[u8]) -> Vec<std::ops::Range<usize>> {
    let (mut frames, mut at) = (Vec::new(), 0);
    while at < pack.len() {
        let size = u32::from_le_bytes(pack[at + 3..at + 7].try_into().unwrap()) as usize;
        frames.push(at..at + HEADER + size);
        at += HEADER + size;
    }
    frames
}

/// Loses one of the files beside the packs, or flips a bit in it.
fn spoil_another_file(store: &Path, rng: &mut Rng) {
    let mut others = tree(store);
    others.retain(|name, node| !name.starts_with("packs") && matches!(node, Node::File { .. }));
    let path = store.join(rng.choice(others.keys()).unwrap());
    println!("spoiling {path:?}");
    let mut bytes = fs::read(&path).unwrap();
    if bytes.is_empty() || rng.bool() {
        return fs::remove_file(path).unwrap();
    }
    let at = rng.usize(..bytes.len());
    bytes[at] ^= 1 << rng.u8(..8);
    fs::write(path, bytes).unwrap();
}

fn named(damage: &[Damage]) -> BTreeSet<(String, String, u64)> {
    let name = |d: &Damage| (d.namespace.clone(), d.path.clone().unwrap_or_default(), d.version);
    damage.iter().map(name).collect()
}

/// Gives how many versions the damage made unreadable.
async fn trial(seed: u64) -> usize {
    let (home, rng) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(seed));
    let dir = home.path();
    let mut model = Model::write(dir, rng).await;
    let mut all = packs(dir);
    if seed.is_multiple_of(3) {
        model.lose_pack(all.remove(rng.usize(..all.len())));
        println!("lost {:?}", model.lost_pack);
    }
    all.iter().for_each(|pack| model.flip_bits(pack, rng));
    spoil_another_file(dir, rng);

    let store = Store::open_for_repair(dir).await.unwrap();
    if model.lost_pack.is_none() {
        let unreadable = model.check_history(&store).await;
        assert_eq!(named(&store.verify().await.unwrap().damage), unreadable);
    } else {
        assert!(!store.verify().await.unwrap().is_sound());
    }
    let repaired = store.repair().await.unwrap();
    let reports_loss = repaired.mended.iter().any(|flaw| flaw.loss)
        || repaired.rebuilt.iter().any(|record| !record.complete);
    assert_eq!(reports_loss, model.lost_pack.is_some(), "{repaired:?}");
    store.close().await;

    // Each later stage opens the store again, so that no cache answers for it.
    let store = Store::open(dir).await.unwrap();
    let unreadable = model.check_history(&store).await;
    model.check_current(&store).await;
    assert!(named(&repaired.damage).is_superset(&unreadable), "{repaired:?}");
    let (files, secret) = (store.workspace("secret").unwrap(), noise(rng.u64(..), 64));
    files.write("/key", &secret).await.unwrap();
    files.delete_namespace().await.unwrap();
    if repaired.damage.iter().all(|damage| damage.kind == DamageKind::File) {
        assert_eq!(store.gc().await.unwrap().damage, repaired.damage);
        assert!(!is_on_disk(dir, &secret));
    } else {
        // A checkpoint's tree cannot be recomputed if the changes that led to it are lost too.
        assert!(
            model.lost_pack.is_some()
                && repaired.damage.iter().all(|d| d.kind != DamageKind::Record)
        );
        assert_eq!(store.gc().await.unwrap_err().kind(), ErrorKind::Damaged);
    }
    assert_eq!(store.accept_loss().await.unwrap().damage, []);
    store.gc().await.unwrap();
    assert!(!is_on_disk(dir, &secret));
    drop(files);
    store.close().await;

    let (store, copy) = (Store::open(dir).await.unwrap(), Store::memory());
    assert!(store.backup(&copy).await.unwrap().is_complete());
    for store in [&store, &copy] {
        assert!(store.verify().await.unwrap().is_sound());
        assert_eq!(model.check_history(store).await, unreadable);
        model.check_current(store).await;
    }
    unreadable.len()
}

#[tokio::test]
async fn damage_costs_only_what_it_hits_and_is_named() {
    let seeds = std::env::var("CAIRN_DAMAGE_SEEDS").map_or(22, |seeds| seeds.parse().unwrap());
    let mut unreadable = 0;
    for seed in 0..seeds {
        println!("seed {seed}");
        unreadable += trial(seed).await;
    }
    println!("{unreadable} versions were unreadable");
    assert!(unreadable > 0, "the damage hit nothing");
}
