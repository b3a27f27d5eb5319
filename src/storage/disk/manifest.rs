//! The small file that makes a directory a store and names its packs.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;

use serde::{Deserialize, Serialize};

use super::directory::{Contents, Directory, MANIFEST, NEXT_MANIFEST, PACKS};
use super::envelope;
use super::ownership::give_to_store_owner;
use crate::format;
use crate::model::{Error, ErrorKind, Result, codec, quoted, random_id};
use crate::storage::system::is_unsupported;

const SMALLEST_PACK: u64 = 1 << 20;
pub(super) const LARGEST_PACK: u64 = 64 << 20;

#[derive(Debug, Clone)]
pub(super) struct Manifest {
    /// The store's format. It stays 1 in an older store until the first commit.
    pub format: u8,
    /// What a Cairn must have to use the store. Every later manifest keeps them.
    pub features: Vec<String>,
    pub store_id: u64,
    /// Counts the manifests that this store has had.
    pub generation: u64,
    /// Oldest first.
    pub sealed: Vec<SealedPack>,
    /// The pack that takes writes. Its number is the highest.
    pub open: u32,
}

/// The store's id, the generation, the sealed packs and the open pack.
type LayoutV1 = (u64, u64, Vec<SealedPack>, u32);
/// The required features come first, because one of them may change what follows.
type LayoutV2 = (Vec<String>, LayoutV1);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct SealedPack {
    pub number: u32,
    /// Where the footer starts, which is where the pack's data ends.
    pub footer_offset: u64,
    pub footer_size: u32,
}

impl Manifest {
    /// The manifest of the store in `dir`, or `None` if one can be created there. Changes nothing.
    pub fn load(dir: &Directory) -> Result<Option<Self>> {
        let failed = |e: io::Error| match e.kind() {
            io::ErrorKind::NotADirectory | io::ErrorKind::IsADirectory => Error::invalid(format!(
                "{} is not a Cairn store; choose an empty or missing directory",
                dir.shown()
            )),
            _ => dir.error("open", &e),
        };
        // Listed first: if another process creates the store meanwhile, its manifest is found.
        let contents = dir.contents().map_err(failed)?;
        let bytes = dir.vfs.read(&dir.path(MANIFEST)).map_err(failed)?.unwrap_or_default();
        let second_copy = bytes.split_at(bytes.len() / 2).1;
        if let Some(body) = envelope::body(&bytes).or_else(|| envelope::body(second_copy)) {
            return Self::decode(body, &format!("the store {}", dir.shown())).map(Some);
        }
        match contents {
            Contents::Nothing => Ok(None),
            Contents::Packs => Err(Error::new(
                ErrorKind::Damaged,
                format!(
                    "the manifest of the store {} is missing or damaged; run `cairn repair`",
                    dir.shown()
                ),
            )),
            Contents::Foreign(name) => Err(Error::invalid(format!(
                "{} is not a Cairn store, and holds {}; choose an empty or missing directory",
                dir.shown(),
                quoted(&name)
            ))),
        }
    }

    /// Makes `dir` an empty store.
    pub fn create(dir: &Directory) -> Result<Self> {
        // The directory may have been there before, and may belong to someone else.
        let _ = fs::set_permissions(&dir.root, Permissions::from_mode(0o700));
        dir.vfs.create_dir(&dir.path(PACKS)).map_err(|e| dir.error("create", &e))?;
        give_to_store_owner(&dir.path(PACKS));
        // Whoever made these directories may have ended before their names were durable.
        for parent in dir.root.ancestors().skip(1) {
            match dir.vfs.sync_dir(parent) {
                Err(e) if !cannot_be_synced(&e) => return Err(dir.error("create", &e)),
                _ => {}
            }
        }
        let (format, store_id) = (format::VERSION, random_id()?);
        let (features, sealed) = Default::default();
        let manifest = Self { format, features, store_id, generation: 1, sealed, open: 1 };
        manifest.install(dir)?;
        Ok(manifest)
    }

    /// Creates the open pack, then replaces the directory's manifest with this one.
    pub fn install(&self, dir: &Directory) -> Result<()> {
        let steps = || {
            let pack = dir.vfs.create(&dir.pack(self.open))?;
            if pack.size()? > 0 {
                return Err(io::Error::other(format!("pack {} is not in its manifest", self.open)));
            }
            pack.sync()?;
            dir.vfs.sync_dir(&dir.path(PACKS))?;
            self.replace(dir)
        };
        steps().map_err(|e| dir.error("add a pack to", &e))
    }

    /// Atomically makes this the directory's manifest.
    pub fn replace(&self, dir: &Directory) -> io::Result<()> {
        let bytes = self.bytes().map_err(io::Error::other)?;
        dir.replace_file(NEXT_MANIFEST, &dir.path(MANIFEST), &bytes)
    }

    /// What the manifest's file holds.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let v1: LayoutV1 = (self.store_id, self.generation, self.sealed.clone(), self.open);
        let body = if self.format == 1 {
            codec::encode_body(vec![self.format], &v1)?
        } else {
            codec::encode_body::<LayoutV2>(vec![self.format], &(self.features.clone(), v1))?
        };
        Ok(envelope::wrap_body(&body).repeat(2))
    }

    /// `body` has passed its checksum. `store` names the store in errors.
    pub fn decode(body: &[u8], store: &str) -> Result<Self> {
        let unknown = || format::too_new(store);
        let (&format, body) = body.split_first().ok_or_else(unknown)?;
        format::check_version(format.into(), store)?;
        let (features, v1): LayoutV2 = if format == 1 {
            (Vec::new(), codec::decode_body(body).map_err(|_| unknown())?)
        } else {
            let required: Vec<String> = codec::decode_start(body).map_err(|_| unknown())?.0;
            format::check_features(&required, store)?;
            codec::decode_body(body).map_err(|_| unknown())?
        };
        let (store_id, generation, sealed, open) = v1;
        Ok(Self { format, features, store_id, generation, sealed, open })
    }

    /// The size at which the open pack is sealed. It follows the store's size, so that a small
    /// store is collected in small pieces and a large one has few files.
    pub fn pack_limit(&self) -> u64 {
        (self.sealed_size() / 8).clamp(SMALLEST_PACK, LARGEST_PACK)
    }

    pub fn sealed_size(&self) -> u64 {
        self.sealed.iter().map(|pack| pack.footer_offset).sum()
    }

    pub fn sealed_pack(&self, number: u32) -> Option<SealedPack> {
        let place = self.sealed.binary_search_by_key(&number, |pack| pack.number).ok()?;
        self.sealed.get(place).copied()
    }

    /// Whether no pack from `first` on has been removed.
    pub fn has_all_from(&self, first: u32) -> bool {
        (first..self.open).all(|number| self.sealed_pack(number).is_some())
    }
}

/// A directory above the store may be another user's, or on a file system that has no syncs.
fn cannot_be_synced(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem};
    matches!(error.kind(), InvalidInput | PermissionDenied | ReadOnlyFilesystem)
        || is_unsupported(error)
}
