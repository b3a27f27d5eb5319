//! What concerns a whole scope, such as one user's: usage, settings, erasure and collection.

use std::borrow::Cow;
use std::collections::BTreeMap;

use axum::http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Error, ErrorKind, Scope};
use crate::server::http::admission::RequestClass;
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure};
use crate::server::http::route::{Access, Nothing, Route};
use crate::server::tokens::Right;
use crate::{ErasureReport, GcOptions, GcReport, ScopeUsage, Settings, UnreachedKind};

const SETTINGS: &str = "/v1/settings";

pub(super) fn routes() -> Vec<Route> {
    let change = |method, about| {
        let route = Route::post(SETTINGS, about, change_settings).query::<ScopeQuery>();
        Route { method, ..route.access(Access::Admin) }
    };
    let destroying = |route: Route| route.access(Access::Admin).needs(Right::Destroy);
    let erase = Route::post("/v1/erase", ("erase", "Erase all of a scope, for good"), erase);
    let gc = ("gc", "Give back the space of discarded content, for a token with the scope `*`");
    vec![
        Route::read("/v1/usage", ("scopeUsage", "Measure a scope"), usage)
            .class(RequestClass::Slow),
        Route::read(SETTINGS, ("settings", "Give a scope's stored settings"), settings),
        change(
            Method::PATCH,
            ("updateSettings", "Set some of a scope's settings; null unsets one"),
        ),
        change(Method::PUT, ("replaceSettings", "Replace all of a scope's settings")),
        // As a slow request it would be cut off once it had erased its own token.
        destroying(erase).common(&["dry_run"]),
        destroying(Route::post(
            "/v1/reopen",
            ("reopen", "Let an erased scope be used again"),
            reopen,
        )),
        destroying(Route::post("/v1/gc", gc, collect))
            .common(&["dry_run"])
            .class(RequestClass::Slow),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ScopeQuery {
    /// A namespace, or a prefix such as `user/42/*`. Default: the token's scope.
    scope: Option<String>,
}

impl ScopeQuery {
    /// The scope that was asked for, if the token covers it.
    pub fn within(self, call: &Call) -> Answer<Scope> {
        self.scope.map_or_else(|| Ok(call.grant.scope.clone()), |scope| call.reach_scope(&scope))
    }
}

async fn usage(call: Call, query: ScopeQuery) -> Answer<ScopeUsage> {
    Ok(call.app.store.usage_of(query.within(&call)?, true).await?)
}

/// A scope's stored settings.
#[derive(Serialize, JsonSchema)]
struct ScopeSettings {
    /// The namespace or prefix that they are for.
    scope: Scope,
    /// What is set for exactly this scope.
    settings: Settings,
    /// The same, with what wider scopes add.
    effective: Settings,
}

async fn settings(call: Call, query: ScopeQuery) -> Answer<ScopeSettings> {
    describe(&call, query.within(&call)?).await
}

async fn describe(call: &Call, scope: Scope) -> Answer<ScopeSettings> {
    let settings = call.app.store.settings_of(scope.clone()).await?;
    Ok(ScopeSettings {
        settings,
        effective: call.app.store.effective_settings(&scope).await?,
        scope,
    })
}

#[derive(Deserialize)]
struct SettingsChange(BTreeMap<String, Value>);

impl JsonSchema for SettingsChange {
    fn schema_name() -> Cow<'static, str> {
        "SettingsChange".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        Settings::schema(true)
    }
}

async fn change_settings(
    call: Call,
    SettingsChange(asked): SettingsChange,
) -> Answer<ScopeSettings> {
    let scope = call.query::<ScopeQuery>()?.within(&call)?;
    let (replaces, grant) = (call.request.method == Method::PUT, call.grant.clone());
    let is_own_scope = scope == grant.scope && scope != Scope::everything();
    let change = move |settings: &mut Settings| {
        let before = if replaces { std::mem::take(settings) } else { settings.clone() };
        for (key, value) in &asked {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            settings.set(key, (!value.is_null()).then_some(text.as_str()))?;
        }
        let differs = |group: &str| {
            let of = |all: &Settings| {
                let found = all.iter().filter(|(key, _)| key.starts_with(group));
                found.map(|(key, value)| (key.to_owned(), value)).collect::<Vec<_>>()
            };
            of(&before) != of(settings)
        };
        let why = if is_own_scope && differs("quota.") {
            "a token cannot change the quota of its own scope; use one with a wider scope"
        } else if differs("retention.") && !grant.has(Right::Destroy) {
            "retention discards history, and this token lacks the right `destroy`"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::PermissionDenied, why))
    };
    call.app.store.change_settings(scope.clone(), change).await?;
    describe(&call, scope).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OneScope {
    /// A namespace, or a prefix such as `user/42/*`.
    scope: String,
}

/// What an erasure did.
#[derive(Serialize, JsonSchema)]
struct Erasure {
    #[serde(flatten)]
    report: ErasureReport,
    /// Whether this server keeps an audit log. That names paths, and an erasure leaves it alone.
    audit_log: bool,
}

async fn erase(call: Call, request: OneScope) -> Answer<Erasure> {
    let (store, dry_run) = (call.app.store.clone(), call.is_dry_run());
    let scope = call.reach_scope(&request.scope)?;
    call.erasing(|name| scope.covers(name));
    // In a task of its own, so that it goes on if the client leaves.
    let erasing = tokio::spawn(async move { store.erase_scope(scope, dry_run).await });
    let stopped =
        |_| Error::new(ErrorKind::Unavailable, "the erasure was cut off; ask for it again");
    let mut report = erasing.await.map_err(stopped)??;
    for unreached in report.unreached.iter_mut().filter(|left| left.kind == UnreachedKind::Copy) {
        unreached.namespace.take_if(|name| !call.grant.scope.covers(name));
    }
    Ok(Erasure { report, audit_log: call.app.settings.audit_log.is_some() })
}

async fn reopen(call: Call, request: OneScope) -> Answer<Nothing> {
    call.app.store.reopen(call.reach_scope(&request.scope)?.as_str()).await?;
    Ok(Nothing {})
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GcRequest {
    /// First apply all retention.
    #[serde(default)]
    retention: bool,
}

async fn collect(call: Call, request: GcRequest) -> Answer<GcReport> {
    if call.grant.scope != Scope::everything() {
        return Err(Failure::forbidden("a collection needs a token with the scope '*'"));
    }
    if request.retention && call.is_dry_run() {
        return Err(Failure::invalid("retention has no dry run; leave out one of the two"));
    }
    if request.retention {
        call.app.store.apply_retention().await?;
    }
    Ok(call.app.store.gc_with(GcOptions::new().dry_run(call.is_dry_run())).await?)
}
