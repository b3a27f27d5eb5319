//! Takes over a working directory in which a command of Cairn 0.1 was cut off, so that its work is
//! still recorded.

use bytes::Bytes;
use serde::Deserialize;

use super::directory::Checkout;
use super::item::Item;
use crate::folder::checked;
use crate::folder::stamp::Stamp;
use crate::folder::system::this_boot;
use crate::model::{FileKind, FilePath, Hash, Result, codec, usual_mode};

pub(super) const LIST: &str = "list";
/// While this exists, the list cannot be trusted.
const UPDATING: &str = "updating";

/// The boot id, the base, whether it is exact, the newest stamp, and the encoded items.
type List = (Vec<u8>, (u64, u64, u64), bool, Option<(i64, i64)>, Bytes);

#[derive(Deserialize)]
struct ListedItem {
    kind: FileKind,
    hash: Hash,
    size: u64,
    executable_or_empty: bool,
    stamp: Stamp,
}

impl Checkout {
    pub(super) fn adopt_released_list(&mut self) -> Result<()> {
        let list = checked::load::<List>(&self.state_dir.join(LIST));
        let is_trusted =
            |list: &List| list.0 == this_boot() && !self.state_dir.join(UPDATING).exists();
        let Some((.., items)) = list.filter(is_trusted) else { return Ok(()) };
        let items: Vec<(FilePath, ListedItem)> =
            codec::decode(&items, "a working directory's list")?;
        for (path, ListedItem { kind, hash, size, executable_or_empty, stamp }) in items {
            let plain = Item::directory();
            let item = match kind {
                FileKind::Directory => Item { is_empty: executable_or_empty, ..plain },
                FileKind::Symlink => Item { kind, hash, size, stamp, mode: 0, ..plain },
                FileKind::File => {
                    let mode = usual_mode(kind, executable_or_empty);
                    Item { kind, hash, size, stamp, mode, ..plain }
                }
            };
            self.set_item(&path, Some(item))?;
        }
        self.save_state()?;
        std::fs::remove_file(self.state_dir.join(LIST)).map_err(|e| self.failure(&e))
    }
}
