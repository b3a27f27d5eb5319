//! Reads and changes stored settings.

use crate::model::{FilePath, Operation, Result, Scope};
use crate::workspace::plan::stored::{self, ScopeFile};
use crate::workspace::plan::{ABSENCE_TRUSTED_FOR, Key, Plan};
use crate::workspace::{Draft, Settings, Store, Workspace, blocking};

impl Store {
    /// What is set for exactly `scope`: a namespace, a prefix such as `user/42/*`, or `*`.
    pub async fn settings(&self, scope: &str) -> Result<Settings> {
        self.settings_of(scope.parse()?).await
    }

    /// Stores a setting for every namespace in `scope`. Once this returns, it binds every process.
    ///
    /// For each key, the narrowest scope that sets it decides, and the value `none` lifts a wider
    /// scope's limit. Only `quota.total_bytes` applies from every scope that sets it.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
    /// let store = cairnfs::Store::memory();
    /// store.set_setting("user/42/*", "quota.total_bytes", "8B").await?;
    /// store.workspace("user/42/a")?.write("/f", "12345").await?;
    /// assert!(store.workspace("user/42/b")?.write("/f", "12345").await.is_err());
    /// # Ok(()) }
    /// ```
    pub async fn set_setting(&self, scope: &str, key: &str, value: &str) -> Result<()> {
        self.change_setting(scope.parse()?, key, Some(value)).await
    }

    /// Removes a setting of exactly `scope`, if it is set.
    pub async fn unset_setting(&self, scope: &str, key: &str) -> Result<()> {
        self.change_setting(scope.parse()?, key, None).await
    }

    pub(crate) async fn settings_of(&self, scope: Scope) -> Result<Settings> {
        let path = stored::settings_path(&scope);
        let file =
            self.settings_files().view(move |now| ScopeFile::read(&now.files, &path)).await?;
        Ok(file.map(ScopeFile::into_settings).unwrap_or_default())
    }

    /// What holds for the namespaces in `scope`, where nothing narrower is set.
    pub(crate) async fn effective_settings(&self, scope: &Scope) -> Result<Settings> {
        Ok(self.plan_of_scope(scope).await?.settings)
    }

    pub(in crate::workspace) async fn plan_of_scope(&self, scope: &Scope) -> Result<Plan> {
        let scope = scope.clone();
        self.settings_files().view(move |now| Plan::read(&now.files, scope.as_str())).await
    }

    pub(crate) async fn change_setting(
        &self,
        scope: Scope,
        key: &str,
        value: Option<&str>,
    ) -> Result<()> {
        let (key, value) = (key.to_owned(), value.map(str::to_owned));
        self.change_settings(scope, move |settings| settings.set(&key, value.as_deref())).await
    }

    /// Applies `change` to the settings of `scope`, as one step. It may run more than once.
    pub(crate) async fn change_settings(
        &self,
        scope: Scope,
        change: impl Fn(&mut Settings) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.edit_settings_files(move |draft| {
            let path = stored::settings_path(&scope);
            let old = ScopeFile::read(draft.files(), &path)?;
            let mut settings = old.map(ScopeFile::into_settings).unwrap_or_default();
            change(&mut settings)?;
            if settings == Settings::default() {
                return draft.remove(&FilePath::parse(&path)?);
            }
            Plan::read(draft.files(), scope.as_str())?.check_not_erased()?;
            draft.write_json(&path, &ScopeFile::new(scope.clone(), settings))
        })
        .await
    }

    /// Once this returns, every process sees the change.
    pub(super) async fn edit_settings_files<T: Send + 'static>(
        &self,
        edit: impl FnMut(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let files = self.settings_files();
        let (value, _) = files.mutate(Operation::Write, edit).await?;
        files.trim_history().await;
        if self.shared.content.storage().is_remote() {
            let now = self.now();
            let wait = files.view(move |stored| {
                let is_new = stored.log.holds(1)
                    && (stored.seq == 1 || stored.log.get(1)?.time.plus(ABSENCE_TRUSTED_FOR) > now);
                if is_new {
                    std::thread::sleep(ABSENCE_TRUSTED_FOR);
                }
                Ok(())
            });
            wait.await?;
        }
        Ok(value)
    }

    pub(in crate::workspace) fn settings_files(&self) -> Workspace {
        self.reserved(stored::NAMESPACE)
    }
}

impl Workspace {
    /// The stored settings that hold for this namespace: its own, and those of its scopes.
    pub async fn settings(&self) -> Result<Settings> {
        let this = self.clone();
        blocking(move || this.settings_blocking()).await
    }

    pub(crate) fn settings_blocking(&self) -> Result<Settings> {
        Ok(self.store.shared.plan(&self.namespace)?.settings.clone())
    }

    /// [`Store::set_setting`] for this namespace, which need not exist yet. It adds no step, and the
    /// setting outlasts a deletion of the namespace.
    pub async fn set_setting(&self, key: &str, value: &str) -> Result<()> {
        self.check_live("change a setting")?;
        self.store.change_setting(Scope::only(&self.namespace)?, key, Some(value)).await
    }

    /// [`Store::unset_setting`] for this namespace.
    pub async fn unset_setting(&self, key: &str) -> Result<()> {
        self.check_live("change a setting")?;
        self.store.change_setting(Scope::only(&self.namespace)?, key, None).await
    }

    /// Gives `fork` this namespace's ignore rules, so that commands treat its files alike.
    pub(in crate::workspace) async fn pass_ignore_rules_to(&self, fork: &Self) -> Result<()> {
        let Some(rules) = self.settings().await?.get(Key::IGNORE.name) else { return Ok(()) };
        if fork.is_live() && fork.settings().await?.get(Key::IGNORE.name).as_ref() != Some(&rules) {
            fork.set_setting(Key::IGNORE.name, &rules).await?;
        }
        Ok(())
    }
}
