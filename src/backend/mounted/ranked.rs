//! Ranked search across mounts. What is not mounted shapes neither the hits nor their scores.

use super::Mounted;
use super::route::shows_own;
use crate::backend::{Context, Mount};
use crate::model::{FilePath, Result};
use crate::search::keep_best;
use crate::{SearchOptions, SearchResult};

impl Mounted {
    pub(super) async fn rank(
        &self,
        query: &str,
        options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        let mut base = FilePath::parse(options.path.as_deref().unwrap_or("/"))?;
        let mut holder = None;
        if !self.is_above(&base) {
            let place = self.place(&base, context).await?;
            (base, holder) = (place.path, Some(place.mount));
        }
        let inside = self.mounts_in(&base).filter(|mount| mount.path != base);
        let (sourced, own): (Vec<_>, Vec<_>) =
            holder.into_iter().chain(inside).partition(|mount| mount.source.is_some());
        let mut parts = Vec::new();
        if !own.is_empty() {
            let corpus = self.mounts.iter().map(|at| (at.path.clone(), at.source.is_none()));
            let options = SearchOptions { corpus: corpus.collect(), ..options.clone() };
            let part = self.own.search(query, options.path(base.as_str()), context).await;
            let mut part = match part {
                Err(error) if self.holds_mount(&base, &error) => SearchResult::default(),
                part => part.map_err(|error| self.scrub(error))?,
            };
            // A backend with a search of its own does not know of the corpus.
            keep_shown(&mut part, |path| shows_own(&self.mounts, path));
            parts.push(part);
        }
        for mount in sourced {
            let start = if base.is_within(&mount.path) { &base } else { &mount.path };
            // A glob is relative to `base`, which a source further down does not know.
            let glob_prefix = start.dir_prefix().split_off(base.dir_prefix().len());
            let options = SearchOptions { glob_prefix, ..options.clone() };
            parts.push(self.rank_source(mount, start, query, options, context).await?);
        }
        let (mut all, mut hits, mut unlisted) = (SearchResult::default(), Vec::new(), 0);
        for part in parts {
            unlisted += part.matched.saturating_sub(part.hits.len() as u64);
            hits.extend(part.hits.into_iter().map(|hit| (hit, ())));
            all.searched += part.searched;
            all.embedded = [all.embedded, part.embedded].into_iter().flatten().reduce(|a, b| a + b);
            all.skipped += part.skipped;
            all.documents_skipped += part.documents_skipped;
            all.unreadable.extend(part.unreadable);
            all.damaged.extend(part.damaged);
        }
        let (hits, matched) = keep_best(hits, &options);
        let hits = hits.into_iter().map(|(hit, ())| hit).collect();
        Ok(SearchResult { hits, matched: matched + unlisted, ..all })
    }

    async fn rank_source(
        &self,
        mount: &Mount,
        start: &FilePath,
        query: &str,
        mut options: SearchOptions,
        context: &Context,
    ) -> Result<SearchResult> {
        let place = self.place(start, context).await?;
        for other in self.mounts_in(&mount.path).filter(|other| other.path != mount.path) {
            let hidden = other.path.relative_to(&mount.path).unwrap_or_default();
            options.corpus.push((FilePath::parse(hidden)?, false));
        }
        let options = options.path(place.inner.as_str());
        let mut part = match place.files().search(query, options, context).await {
            Err(error) if place.is_empty_mount(&error) => SearchResult::default(),
            part => place.explained(part)?,
        };
        let show = |path: &mut String| {
            *path = place.outer(path);
            let holder = Mount::covering(&self.mounts, &FilePath::from_key(path));
            holder.is_some_and(|holder| holder.path == mount.path)
        };
        keep_shown(&mut part, show);
        Ok(part)
    }
}

/// Keeps the paths for which `show`, which may rewrite them, is true.
fn keep_shown(part: &mut SearchResult, show: impl Fn(&mut String) -> bool) {
    let listed = part.hits.len();
    part.hits.retain_mut(|hit| show(&mut hit.path));
    part.matched = part.matched.saturating_sub((listed - part.hits.len()) as u64);
    part.damaged.retain_mut(&show);
    part.unreadable.retain_mut(&show);
}
