//! A checkout as the working directory of commands. Cairn owns it, and can always write it again.

use std::collections::HashSet;
use std::error::Error as _;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io, mem};

use cap_std::fs::{Dir, Permissions, PermissionsExt};

use super::directory::{Checkout, FILES, FREED, HOME, Purpose, RUNNING, State};
use super::donor::Donor;
use super::effects::{Effects, renames_among};
use super::filter::PathFilter;
use super::item::Item;
use super::released;
use super::space::note_saved_files;
use super::survey::{Reclassify, Surveyor};
use crate::folder::checked;
use crate::folder::host::{self, relative, shown};
use crate::folder::progress::Observer;
use crate::folder::rules::{Rules, is_rule_file};
use crate::folder::scan::SkipReason;
use crate::folder::stamp::Stamp;
use crate::model::{Error, ErrorKind, FilePath, Hash, Ignored, Result, codec};
use crate::workspace::state::snapshot::Snapshot;
use crate::workspace::workdirs::{CheckoutLock, Locking};
use crate::workspace::{Author, IgnoreRules, Workspace};

/// The coarsest file systems count time in steps of two seconds.
const MAX_CLOCK_TICK: Duration = Duration::from_millis(2100);

/// A directory for each filter, so that none sees or clears another's unversioned files.
fn directory_for(workspace: &Workspace, filter: &PathFilter) -> Result<PathBuf> {
    let name = Hash::of(&codec::encode(filter)?).to_string();
    Ok(workspace.workdir_path()?.join(&name[..16]))
}

impl Checkout {
    /// Where the files of `workspace` are for `filter`, once a command has run.
    pub(in crate::folder) fn files_for(
        workspace: &Workspace,
        filter: &PathFilter,
    ) -> Result<PathBuf> {
        Ok(directory_for(workspace, filter)?.join(FILES))
    }

    /// Takes the working directory of `workspace` for `filter`, unless someone else has it.
    pub fn try_open(workspace: &Workspace, filter: PathFilter) -> Result<Locking<Self>> {
        let dir = directory_for(workspace, &filter)?;
        let failed =
            |e| Error::storage(format_args!("use the working directory {}", shown(&dir)), &e);
        let actor = workspace.author().actor.as_deref();
        let lock = match CheckoutLock::try_take(&dir, actor).map_err(failed)? {
            Ok(lock) => lock,
            Err(holder) => return Ok(Err(holder)),
        };
        fs::create_dir_all(dir.join(FILES)).map_err(failed)?;
        let purpose = if workspace.folder_state_dir()?.is_some() {
            Purpose::CommandsBesideFolder
        } else if workspace.settings_blocking()?.ignore() == IgnoreRules::Git {
            Purpose::CommandsWithRules
        } else {
            Purpose::Commands
        };
        let mut checkout = Self::open(dir.join(FILES), dir.clone(), purpose, lock);
        checkout.filter = filter;
        if !checkout.has_state() && dir.join(RUNNING).exists() {
            checkout.adopt_released_list()?;
        }
        match checkout.recover(None) {
            Err(error) if error.kind() == ErrorKind::StorageFull => checkout.discard()?,
            recovered => drop(recovered?),
        }
        Ok(Ok(checkout))
    }

    /// The commands' home directory. Each checkout has its own, since they show different files.
    pub fn create_home(&self) -> Result<PathBuf> {
        let home = self.state_dir.join(HOME);
        fs::create_dir_all(&home).map_err(|e| Error::storage("create the commands' home", &e))?;
        Ok(home)
    }

    /// The author of a command that was cut off before its changes were recorded, if there was one.
    pub fn interrupted(&self) -> Option<Author> {
        let marker = fs::read(self.state_dir.join(RUNNING)).ok().filter(|_| self.has_state())?;
        Some(serde_json::from_slice(&marker).unwrap_or_default())
    }

    /// Brings the files up to `snapshot`, and marks a command of `writer` as running.
    ///
    /// Returns the files that were left out because their content is damaged. They are not in the
    /// index either, so their absence is never taken for a deletion.
    pub fn update(&mut self, snapshot: &Arc<Snapshot>, writer: &Workspace) -> Result<Vec<String>> {
        self.free_idle_others()?;
        let (is_new, mut donor) = (!self.has_state(), None);
        if is_new {
            self.clear_for(snapshot)?;
            // Whatever is wrong with the source, the store has the fork's files.
            donor = Donor::find(self, writer, snapshot).unwrap_or_default();
        }
        let written = self.write_differences_from(snapshot, donor.as_ref())?;
        if let Some(donor) = donor {
            donor.give_caches(self).map_err(|e| self.failure(&e))?;
        }
        if is_new {
            self.state.sight.rules = self.rules().as_ref().map(Rules::fingerprint);
        }
        self.base = Some(snapshot.clone());
        self.save_state()?;
        host::ignore_missing(fs::remove_file(self.state_dir.join(FREED)))
            .map_err(|e| self.failure(&e))?;
        let mut damaged = Vec::new();
        for (path, error) in written.failed {
            match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()) {
                _ if error.kind() == ErrorKind::Damaged => damaged.push(path.as_str().to_owned()),
                Some(cause) => return Err(self.failure(cause)),
                None => return Err(error.in_file(path.as_str())),
            }
        }
        self.mark_running(writer.author(), written.newest).map_err(|e| self.failure(&e))?;
        Ok(damaged)
    }

    /// Reads the files that have changed, and takes the directory as it now is into the index.
    pub fn effects(&mut self, workspace: &Workspace) -> Result<Effects> {
        let upload = workspace.content().upload();
        let reading = self.read_changes(Some(&upload), &Observer::default())?;
        let staged = upload.finish()?;
        let renames = renames_among(&reading.changes, workspace.content())?;
        let mut effects = self.effects_of(reading.changes, renames, staged, Ignored::Generated);
        effects.skipped = reading.skipped;
        self.accept(&effects)?;
        self.state.sight = reading.sight;
        Ok(effects)
    }

    /// Notes that no command is running.
    pub fn finish(&mut self) -> Result<()> {
        self.save_state()?;
        host::ignore_missing(fs::remove_file(self.state_dir.join(RUNNING)))
            .map_err(|e| self.failure(&e))
    }

    /// Removes all but the files that no save takes, changes that are not recorded included. It
    /// needs no free space. The next update writes every file again.
    pub fn discard(&mut self) -> Result<()> {
        if !self.purpose.has_rules() {
            return self.clear(|_, _| false);
        }
        let (skipped, mut rule_files) = (mem::take(&mut self.state.sight.skipped), Vec::new());
        self.clear(|path, found| {
            // Without its rule files, the next update would not know what is rebuildable.
            if is_rule_file(path.name()) {
                rule_files.push(path.clone());
                return true;
            }
            // An ignored file that was over the budget has no other copy.
            found.is_ignored && skipped.get(path.as_str()) == Some(&SkipReason::Rebuildable)
        })?;
        // The removal has made room for this list, unless something else has taken that room.
        let _ = checked::save(&self.state_dir.join(FREED), &rule_files);
        Ok(())
    }

    /// Makes room for `snapshot` in a directory that has no state to trust.
    fn clear_for(&mut self, snapshot: &Snapshot) -> Result<()> {
        if let Some(before_restart) = State::load(&self.state_dir) {
            note_saved_files(&self.state_dir, &before_restart);
        }
        let saved: Option<HashSet<FilePath>> = checked::load(&self.state_dir.join(FREED));
        let (root, purpose, filter) = (self.root.clone(), self.purpose, self.filter.clone());
        self.clear(|path, found| {
            if found.is_dir() || !purpose.has_rules() {
                return false;
            }
            let Ok(entry) = snapshot.files.get(path) else { return false };
            let Some(entry) = entry.filter(|entry| !purpose.leaves_out(path, entry)) else {
                // An ignored file that was not saved was over the budget, and has no other copy.
                return found.is_ignored && saved.as_ref().is_some_and(|all| !all.contains(path));
            };
            // If this update is cut off, the next needs the rules to know what is rebuildable.
            let is_wanted = |hash| Item::of_entry(&entry).holds_the_same(&Item { hash, ..*found });
            is_rule_file(path.name())
                && filter.shows(path)
                && host::hash_content(&root.join(relative(path)), found.kind).is_ok_and(is_wanted)
        })
    }

    fn clear(&mut self, keeps: impl FnMut(&FilePath, &Item) -> bool) -> Result<()> {
        self.forget()?;
        self.remove_files(keeps).map_err(|e| self.failure(&e))
    }

    fn remove_files(&self, mut keeps: impl FnMut(&FilePath, &Item) -> bool) -> io::Result<()> {
        for name in [RUNNING, released::LIST] {
            host::ignore_missing(fs::remove_file(self.state_dir.join(name)))?;
        }
        let rules = self.rules();
        let mut found = Surveyor::new(self, rules.as_ref(), None).run(Reclassify::None)?.candidates;
        found.retain(|(path, _, item)| !keeps(path, item));
        found.sort_unstable_by(|a, b| b.0.cmp(&a.0));
        let files = Dir::open_ambient_dir(&self.root, cap_std::ambient_authority())?;
        for (path, ..) in found.iter().filter(|(.., item)| item.is_dir()) {
            files.set_permissions(relative(path), Permissions::from_mode(0o755))?;
        }
        for (path, _, item) in found {
            let path = relative(&path);
            match if item.is_dir() { files.remove_dir(path) } else { files.remove_file(path) } {
                // It holds something unversioned.
                Err(e) if e.kind() == io::ErrorKind::DirectoryNotEmpty => {}
                removed => host::ignore_missing(removed)?,
            }
        }
        Ok(())
    }

    /// Also waits for the file system's clock to pass `newest`, so that any change alters a stamp.
    fn mark_running(&self, author: &Author, newest: Option<(i64, i64)>) -> io::Result<()> {
        let (marker, began) = (self.state_dir.join(RUNNING), Instant::now());
        loop {
            fs::write(&marker, serde_json::to_vec(author)?)?;
            if Some(Stamp::of(&fs::metadata(&marker)?).changed) > newest
                || began.elapsed() > MAX_CLOCK_TICK
            {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::folder::checkout::space::remove_listed_files;
    use crate::workspace::Store;

    /// An ignored file that no index names, as if it were over the budget, and a cache.
    const UNSAVED: [&str; 2] = ["unsaved.bin", "node_modules/a"];

    fn open(workspace: &Workspace) -> Checkout {
        let Ok(Ok(checkout)) = Checkout::try_open(workspace, PathFilter::default()) else {
            panic!("the working directory is free");
        };
        checkout
    }

    async fn used_directory() -> (Workspace, Checkout) {
        let workspace = Store::memory().workspace("default").unwrap();
        workspace.write("/.gitignore", "*.bin\nnode_modules\n").await.unwrap();
        workspace.write("/saved.bin", "old").await.unwrap();
        workspace.set_setting("ignore", "git").await.unwrap();
        let mut checkout = open(&workspace);
        checkout.update(&workspace.latest().unwrap(), &workspace).unwrap();
        checkout.finish().unwrap();
        fs::create_dir(checkout.root.join("node_modules")).unwrap();
        for name in UNSAVED {
            fs::write(checkout.root.join(name), "only here").unwrap();
        }
        workspace.delete("/saved.bin").await.unwrap();
        (workspace, checkout)
    }

    fn check_next_update(workspace: &Workspace) {
        let mut checkout = open(workspace);
        assert!(!checkout.has_state());
        checkout.update(&workspace.latest().unwrap(), workspace).unwrap();
        assert!(checkout.state.stale.is_empty() && !checkout.root.join("saved.bin").exists());
        for name in UNSAVED {
            assert_eq!(fs::read_to_string(checkout.root.join(name)).unwrap(), "only here");
        }
    }

    #[tokio::test]
    async fn unsaved_files_outlast_a_restart() {
        let (workspace, mut checkout) = used_directory().await;
        checkout.state.boot = b"an earlier boot".to_vec();
        checkout.save_state().unwrap();
        drop(checkout);
        check_next_update(&workspace);
    }

    #[tokio::test]
    async fn unsaved_files_outlast_a_full_disk() {
        let (workspace, mut checkout) = used_directory().await;
        checkout.state.sight.skipped.insert("/unsaved.bin".to_owned(), SkipReason::Rebuildable);
        fs::write(checkout.root.join("unrecorded.bin"), "filled the disk").unwrap();
        checkout.discard().unwrap();
        assert!(!checkout.root.join("unrecorded.bin").exists());
        drop(checkout);
        check_next_update(&workspace);
    }

    #[tokio::test]
    async fn unsaved_files_outlast_a_freeing_that_is_cut_off() {
        let (workspace, checkout) = used_directory().await;
        let obstacle = checkout.state_dir.join(RUNNING);
        fs::create_dir(&obstacle).unwrap();
        remove_listed_files(&checkout.state_dir).unwrap_err();
        fs::remove_dir(obstacle).unwrap();
        drop(checkout);
        check_next_update(&workspace);
    }

    #[tokio::test]
    async fn unsaved_files_outlast_an_update_that_is_cut_off() {
        let (workspace, mut checkout) = used_directory().await;
        remove_listed_files(&checkout.state_dir).unwrap();
        checkout.clear_for(&workspace.latest().unwrap()).unwrap();
        drop(checkout);
        check_next_update(&workspace);
    }
}
