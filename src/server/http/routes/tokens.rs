//! Tokens: the caller's own, and those that an admin's token makes, lists and revokes.

use axum::http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scopes::ScopeQuery;
use crate::model::{Timestamp, parse_age};
use crate::server::http::call::Call;
use crate::server::http::failure::{Answer, Failure, json};
use crate::server::http::route::{Access, Nothing, Route};
use crate::server::tokens::{Grant, Right, no_such_token};

pub(super) fn routes() -> Vec<Route> {
    let for_admins = |route: Route| route.access(Access::Admin).needs_all(&[]);
    let about = ("revokeToken", "End a token, its links and the tokens that it made");
    let revoke = Route::raw(Method::DELETE, "/v1/tokens/{id}", about, |call, _| revoke(call));
    vec![
        Route::read("/v1/token", ("token", "Describe the token"), own).needs_all(&[]),
        for_admins(Route::post("/v1/tokens", ("createToken", "Make a token"), create)),
        for_admins(Route::read("/v1/tokens", ("tokens", "List the valid tokens in scope"), list)),
        for_admins(revoke.reply::<Nothing>()),
    ]
}

async fn own(call: Call, _: Nothing) -> Answer<Grant> {
    Ok(call.grant)
}

/// A number of seconds from now, an age such as `15m`, or a time in RFC 3339.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give seconds, an age such as \"15m\", or a time")]
pub(super) enum Expiry {
    Seconds(u32),
    Text(String),
}

impl Expiry {
    pub fn after(self, now: Timestamp) -> Answer<Timestamp> {
        let end = match self {
            Self::Seconds(seconds) => now.plus(std::time::Duration::from_secs(seconds.into())),
            Self::Text(text) => match serde_json::from_value(text.as_str().into()) {
                Ok(time) => time,
                Err(_) => now.plus(parse_age(&text)?),
            },
        };
        if end > now { Ok(end) } else { Err(Failure::invalid("expires must lie in the future")) }
    }
}

/// The new token is never wider or longer-lived than the one that makes it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TokenRequest {
    /// A namespace, or a prefix such as `user/42/*`.
    scope: String,
    /// The actor of its changes, unless a request names another.
    name: Option<String>,
    /// Default: when its maker does.
    expires: Option<Expiry>,
    /// Default: its maker's.
    rights: Option<Vec<Right>>,
    /// The same as `rights: ["read"]`.
    #[serde(default)]
    read_only: bool,
    /// It reaches only the tools.
    #[serde(default)]
    agent: bool,
    /// It acts only under its name.
    #[serde(default)]
    bound: bool,
    /// It may manage tokens, settings and erasures in turn.
    #[serde(default)]
    admin: bool,
}

/// A token that has just been made.
#[derive(Serialize, JsonSchema)]
struct NewToken {
    /// The secret. It cannot be shown again.
    token: String,
    /// Names it in lists, and to revoke it.
    id: String,
    /// The actor of its changes, unless a request names another.
    name: Option<String>,
    /// The namespace or prefix that it reaches.
    scope: String,
    /// What it may do.
    rights: Vec<Right>,
    /// It may only read.
    read_only: bool,
    /// It reaches only the tools.
    agent: bool,
    /// It acts only under its name.
    bound: bool,
    /// It may manage tokens, settings and erasures.
    admin: bool,
    /// When it was made.
    created: Timestamp,
    /// When it ends. Null if it does not.
    expires: Option<Timestamp>,
}

async fn create(call: Call, request: TokenRequest) -> Answer<NewToken> {
    let TokenRequest { scope, name, expires, rights, read_only, agent, bound, admin } = request;
    let (maker, now) = (&call.grant, call.app.store.now());
    let expires = expires.map(|expiry| expiry.after(now)).transpose()?.or(maker.expires);
    if let Some(end) = maker.expires.filter(|end| expires > Some(*end)) {
        return Err(Failure::forbidden(format!(
            "that token would outlive this one, which ends {end}"
        )));
    }
    let mut grant = Grant { name, expires, agent, bound, admin, ..Grant::new(scope.parse()?, now) };
    grant.rights.clone_from(&maker.rights);
    grant.limit_to(rights, read_only)?;
    maker.check_includes(&grant)?;
    grant.maker = (!call.app.is_own_token(call.digest)).then(|| maker.id.clone());
    let token = call.app.tokens.create(&mut grant).await?;
    call.trail.note(|entry| entry.subject = Some(grant.id.clone()));
    let Grant { id, name, rights, read_only, created, .. } = grant;
    let rights = rights.into_iter().collect();
    Ok(NewToken {
        token,
        id,
        name,
        scope,
        rights,
        read_only,
        agent,
        bound,
        admin,
        created,
        expires,
    })
}

#[derive(Serialize, JsonSchema)]
struct TokenList {
    /// Oldest first.
    tokens: Vec<Grant>,
}

async fn list(call: Call, query: ScopeQuery) -> Answer<TokenList> {
    let (scope, mut tokens) = (query.within(&call)?, call.app.tokens.list().await?);
    tokens.retain(|grant| scope.includes(&grant.scope) && call.app.tokens.is_current(grant));
    Ok(TokenList { tokens })
}

async fn revoke(call: Call) -> Answer {
    let found = call.app.tokens.with_id(&call.item).await?;
    // A token outside the scope is not admitted to exist. Nor may more of a digest than the id be
    // tried out, since the digest is what signs the token's links.
    let found =
        found.filter(|(_, grant)| grant.id == call.item && call.grant.scope.includes(&grant.scope));
    let (_, grant) = found.ok_or_else(no_such_token)?;
    call.trail.note(|entry| entry.subject = Some(grant.id.clone()));
    call.grant.check_includes(&grant)?;
    call.app.tokens.revoke(&grant.id).await?;
    Ok(json(&Nothing {}))
}
