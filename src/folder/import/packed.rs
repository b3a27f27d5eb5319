//! A list that is kept compressed, because an import has an item for each of its files.

use std::marker::PhantomData;

use bytes::Bytes;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{Error, Result, codec};

const BLOCK_ITEMS: usize = 1024;

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct PackedList<T> {
    blocks: Vec<Bytes>,
    items: PhantomData<fn() -> T>,
}

impl<T> Default for PackedList<T> {
    fn default() -> Self {
        Self { blocks: Vec::new(), items: PhantomData }
    }
}

impl<T: Serialize + DeserializeOwned + Send> PackedList<T> {
    pub fn of(items: impl Iterator<Item = Result<T>>) -> Result<Self> {
        let (mut items, mut list) = (items.peekable(), Self::default());
        while items.peek().is_some() {
            let block: Vec<_> = items.by_ref().take(BLOCK_ITEMS).collect::<Result<_>>()?;
            list.blocks.push(pack(&block)?);
        }
        Ok(list)
    }

    pub fn iter(&self) -> impl Iterator<Item = Result<T>> {
        self.blocks.iter().flat_map(|block| match unpack(block) {
            Ok(items) => items.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    /// What `convert` makes of the items, in their order. It runs on all cores.
    pub fn filter_map<U: Serialize + Send>(
        self,
        convert: impl Fn(T) -> Result<Option<U>> + Sync,
    ) -> Result<PackedList<U>> {
        let convert_block = |block: Bytes| {
            let items = unpack(&block)?.into_par_iter();
            let items = items.filter_map(|item| convert(item).transpose());
            let items: Vec<_> = items.collect::<Result<_>>()?;
            (!items.is_empty()).then(|| pack(&items)).transpose()
        };
        let blocks = self.blocks.into_par_iter();
        let blocks = blocks.filter_map(|block| convert_block(block).transpose());
        Ok(PackedList { blocks: blocks.collect::<Result<_>>()?, items: PhantomData })
    }
}

fn pack<T: Serialize>(items: &[T]) -> Result<Bytes> {
    let packed = zstd::bulk::compress(&codec::encode(items)?, 1);
    // A copy, because the compressor's buffer is as large as its input.
    Ok(Bytes::copy_from_slice(&packed.map_err(|e| Error::io("compress a list of files", &e))?))
}

fn unpack<T: DeserializeOwned>(block: &[u8]) -> Result<Vec<T>> {
    let encoded = zstd::decode_all(block).map_err(|e| Error::io("expand a list of files", &e))?;
    codec::decode(&encoded, "a list of files")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_keep_their_order_across_blocks() {
        for count in [0, 1, BLOCK_ITEMS, 3 * BLOCK_ITEMS + 1] {
            let list = PackedList::of((0..count).map(Ok)).unwrap();
            let is_kept = |n: &usize| n % 3 == 1 && n / BLOCK_ITEMS != 1;
            let kept = list.filter_map(|n| Ok(Some(n).filter(is_kept))).unwrap();
            assert!(kept.iter().map(Result::unwrap).eq((0..count).filter(is_kept)));
        }
    }
}
