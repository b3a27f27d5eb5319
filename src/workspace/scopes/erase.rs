//! Erases a scope, such as one user's.
//!
//! It first leaves a mark that refuses every new step in the scope, and then removes things. Each
//! part can be done again, so an erasure that was cut off is finished by asking for it again.

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::unreached::{Unreached, UnreachedKind};
use crate::model::{
    Error, ErrorKind, FileKind, FilePath, Namespace, Operation, Result, Scope, Timestamp,
};
use crate::workspace::commit::rewrite::Rewrite;
use crate::workspace::plan::stored::{self, ScopeFile};
use crate::workspace::{Draft, PruneOptions, Store, TOKENS, Workspace, blocking, read_own_json};

const DELETED_AT_ONCE: usize = 8;

/// What [`Store::erase`] removed in this run, and what it could not reach.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ErasureReport {
    /// Whether the store was left as it was.
    pub dry_run: bool,
    /// The namespaces that were deleted.
    pub namespaces: u64,
    /// The files in those.
    pub files: u64,
    /// The sum of their sizes.
    pub bytes: u64,
    /// The tokens that were revoked.
    pub tokens: u64,
    /// The scopes and namespaces whose settings were removed.
    pub settings: u64,
    /// Whether `unreached` is empty.
    pub complete: bool,
    /// What stays, each with what to do about it.
    pub unreached: Vec<Unreached>,
}

/// The file that marks a scope as erased. It holds nothing of the scope's.
#[derive(Serialize, Deserialize)]
struct Mark {
    erased: Timestamp,
    /// Objects that hold the scope's content and that a collection will not delete, because this
    /// database does not own them. They are listed until they are gone.
    objects: Vec<String>,
}

/// As much of a token as says whom it is for.
#[derive(Deserialize)]
struct TokenFile {
    scope: Scope,
}

impl Store {
    /// Erases all of `scope`, such as `user/42/*`, for good: its namespaces, tokens, settings,
    /// approvals, working directories and derived data, and their bytes on disk.
    ///
    /// From its start, nothing can be written in the scope until it is [reopened](Self::reopen). It
    /// ends with a [collection](Self::gc), which reads the whole store. If it fails, or its report
    /// is not [complete](ErasureReport::complete), call it again.
    pub async fn erase(&self, scope: &str) -> Result<ErasureReport> {
        self.erase_scope(scope.parse()?, false).await
    }

    /// What [`erase`](Self::erase) would remove. It changes nothing.
    pub async fn preview_erasure(&self, scope: &str) -> Result<ErasureReport> {
        self.erase_scope(scope.parse()?, true).await
    }

    /// Lets an erased scope be written again. It starts empty.
    pub async fn reopen(&self, scope: &str) -> Result<()> {
        let scope: Scope = scope.parse()?;
        let (path, not_erased) = (stored::erasure_path(&scope), format!("{scope} is not erased"));
        let erased = self.plan_of_scope(&scope).await?.erased;
        match erased.ok_or_else(|| Error::new(ErrorKind::NotFound, not_erased))? {
            wider if wider != scope => {
                let message = format!("{scope} was erased as a part of {wider}");
                return Err(Error::invalid(message).with_hint("reopen that"));
            }
            _ if self.usage_of(scope.clone(), false).await?.namespaces > 0 => {
                let message = format!("the erasure of {scope} is not finished");
                return Err(
                    Error::new(ErrorKind::Conflict, message).with_hint("erase it again first")
                );
            }
            _ => {}
        }
        self.edit_settings_files(move |draft| draft.remove(&FilePath::parse(&path)?)).await
    }

    pub(crate) async fn check_not_erased(&self, scope: &Scope) -> Result<()> {
        self.plan_of_scope(scope).await?.check_not_erased()
    }

    pub(crate) async fn erase_scope(&self, scope: Scope, dry_run: bool) -> Result<ErasureReport> {
        if scope == Scope::everything() {
            return Err(Error::invalid(
                "'*' is the whole store, which cannot be erased from within",
            )
            .with_hint("name a scope such as 'user/42/*', or remove the store itself"));
        }
        let mut report = ErasureReport { dry_run, ..ErasureReport::default() };
        report.settings = self.mark_erased(&scope, dry_run).await?;
        if !dry_run {
            report
                .unreached
                .extend(self.note_foreign_objects(&scope).await.err().map(Unreached::bytes));
        }
        self.delete_namespaces(&scope, &mut report).await?;
        report.unreached.extend(self.copies_of(&scope).await?);
        // Late, so that an erasure which fails can be asked for again with a token of the scope.
        report.tokens = self.revoke_tokens(&scope, dry_run).await?;
        if !dry_run {
            report
                .unreached
                .extend(self.remove_erased_workdirs().await.err().map(Unreached::workdir));
            for shared in [self.settings_files(), self.reserved(TOKENS)] {
                shared.prune(PruneOptions::new().keep_last(0)).await?;
            }
            match self.remove_bytes(&scope).await {
                Ok(unreached) => report.unreached.extend(unreached),
                Err(error) => report.unreached.push(Unreached::bytes(error)),
            }
        }
        Ok(ErasureReport { complete: report.unreached.is_empty(), ..report })
    }

    /// Marks the scope and removes its settings, in one step. Returns how many had any.
    async fn mark_erased(&self, scope: &Scope, dry_run: bool) -> Result<u64> {
        let (scope, erased) = (scope.clone(), self.now());
        let close = move |draft: &mut Draft| {
            let (files, mark, mut removed) =
                (draft.files().clone(), stored::erasure_path(&scope), 0);
            if files.leaf(&mark)?.is_none() {
                draft.write_json(&mark, &Mark { erased, objects: Vec::new() })?;
            }
            for found in files.walk(&FilePath::parse(stored::SCOPES)?, None) {
                let (path, _) = found?;
                if ScopeFile::read(&files, path.as_str())?
                    .is_some_and(|it| scope.includes(&it.scope))
                {
                    draft.remove(&path)?;
                    removed += 1;
                }
            }
            Ok(removed)
        };
        if dry_run {
            return Ok(self.settings_files().dry_run().mutate(Operation::Write, close).await?.0);
        }
        self.edit_settings_files(close).await
    }

    /// The scope's namespaces, and the reserved ones that belong to them.
    async fn namespaces_of(&self, scope: &Scope) -> Result<Vec<Namespace>> {
        let (shared, scope) = (self.shared.clone(), scope.clone());
        blocking(move || {
            let mut heads =
                shared.content.storage().heads_under(Namespace::reserved("").as_str())?;
            heads
                .retain(|(name, _)| name.owner().is_some_and(|owner| scope.covers(owner.as_str())));
            Ok(heads.into_iter().chain(shared.heads_in(&scope)?).map(|(name, _)| name).collect())
        })
        .await
    }

    async fn delete_namespaces(&self, scope: &Scope, report: &mut ErasureReport) -> Result<()> {
        let (store, dry_run) = (self.clone(), report.dry_run);
        let delete = move |name: Namespace| {
            let files = Workspace::new(store.clone(), name.clone());
            let files = if dry_run { files.dry_run() } else { files };
            async move {
                let deleted = if name.is_reserved() {
                    files
                        .rewrite(|base| Ok((None, base.log.head.map(|_| Rewrite::deletion()))))
                        .await
                } else {
                    files.delete_namespace().await.map(Some)
                };
                (name, deleted)
            }
        };
        let names = self.namespaces_of(scope).await?;
        let mut deletions = stream::iter(names).map(delete).buffered(DELETED_AT_ONCE);
        while let Some((name, deleted)) = deletions.next().await {
            match deleted {
                Ok(Some(usage)) => {
                    report.namespaces += 1;
                    report.files += usage.files;
                    report.bytes += usage.bytes;
                }
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    let name = name.owner().unwrap_or(name);
                    report.unreached.push(Unreached::new(
                        UnreachedKind::Namespace,
                        Some(name.as_str()),
                        error,
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn revoke_tokens(&self, scope: &Scope, dry_run: bool) -> Result<u64> {
        let (tokens, scope) = (self.reserved(TOKENS), scope.clone());
        let revoke = move |draft: &mut Draft| {
            let (files, mut revoked) = (draft.files().clone(), 0);
            for found in files.walk(&FilePath::root(), None) {
                let (path, entry) = found?;
                if entry.kind == FileKind::File
                    && path.names().count() == 1
                    && read_own_json(&files, path.as_str())?
                        .is_some_and(|it: TokenFile| scope.includes(&it.scope))
                {
                    draft.remove(&path)?;
                    revoked += 1;
                }
            }
            Ok(revoked)
        };
        let tokens = if dry_run { tokens.dry_run() } else { tokens };
        Ok(tokens.mutate(Operation::Delete, revoke).await?.0)
    }

    /// Once the namespaces are gone, nothing else says which objects were theirs.
    async fn note_foreign_objects(&self, scope: &Scope) -> Result<()> {
        let found = self.foreign_objects_of(self.namespaces_of(scope).await?).await?;
        self.change_mark(scope, move |objects| objects.extend(found.iter().cloned()))
            .await
            .map(drop)
    }

    /// Returns the mark's objects as `change` leaves them.
    async fn change_mark(
        &self,
        scope: &Scope,
        change: impl Fn(&mut Vec<String>) + Send + 'static,
    ) -> Result<Vec<String>> {
        let path = stored::erasure_path(scope);
        self.edit_settings_files(move |draft| {
            let Some(mut mark) = read_own_json::<Mark>(draft.files(), &path)? else {
                return Ok(Vec::new());
            };
            change(&mut mark.objects);
            draft.write_json(&path, &mark).map(|()| mark.objects)
        })
        .await
    }

    async fn remove_bytes(&self, scope: &Scope) -> Result<Vec<Unreached>> {
        let held = self.gc().await?.held;
        let held = held
            .iter()
            .filter(|held| held.namespace.as_deref().is_none_or(|name| scope.covers(name)));
        let mut unreached: Vec<_> = held.map(Unreached::held).collect();
        let others = self.delete_unused_objects(self.change_mark(scope, |_| {}).await?).await?;
        // What is held now is removed by a later run, which needs the list again.
        if unreached.is_empty() {
            self.change_mark(scope, Vec::clear).await?;
        }
        unreached.extend((others > 0).then(|| Unreached::objects(others)));
        Ok(unreached)
    }
}
