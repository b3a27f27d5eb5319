//! What every request passes through, in order: origin, token, scope, rights, headers, admission,
//! handler and log.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, RawPathParams, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use futures_util::{StreamExt, stream};
use headers::authorization::Bearer;
use headers::{Authorization, HeaderMapExt};
use serde_json::{Value, json};

use super::admission::{RequestClass, RequestPermit};
use super::app::{App, Settings};
use super::call::{Call, TOKEN_TRUSTED_FOR, check_right, check_scope};
use super::failure::{Answer, ErrorBody, Failure, FailureKind, json};
use super::review::assets;
use super::route::{Access, Nothing, Route};
use super::{guard, openapi, origin, routes};
use crate::model::{Hash, Namespace};
use crate::server::audit::Trail;
use crate::server::links::{self, Signature, Target};
use crate::server::tokens::{self, Grant};

/// What the log says of a request.
#[derive(Clone, Default)]
struct Logged {
    route: Option<&'static str>,
    namespace: Option<String>,
    token: Option<String>,
}

pub(super) fn router(app: Arc<App>) -> Router {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(|| openapi::document(&routes::all()));
    let mut router = Router::new();
    for route in routes::all().into_iter().map(Arc::new) {
        let Ok(method) = MethodFilter::try_from(route.method.clone()) else { continue };
        let path = route.path.replace("{path}", "{*path}");
        let handler = move |State(app), request| answer(app, route.clone(), request);
        router = router.route(&path, on(method, handler));
    }
    let asset = |name: &str| assets::file(name).ok_or_else(no_such_route);
    router = router
        .route("/", get(move || async move { asset("index.html") }))
        .route(
            "/assets/{*name}",
            get(move |request: Request| async move {
                asset(request.uri().path().trim_start_matches("/assets/"))
            }),
        )
        .route("/openapi.json", get(|| async { json(&*DOCUMENT) }))
        .route("/healthz", get(health))
        .fallback(|uri: Uri| async move { unmatched(uri.path()) })
        .method_not_allowed_fallback(|| async {
            let message = "this route takes another method; see /openapi.json";
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "unsupported", message)
        });
    if !app.settings.allowed_origins.is_empty() {
        router = router.layer(origin::cors(&app.settings.allowed_origins));
    }
    router.layer(middleware::from_fn_with_state(app.clone(), check_origin_and_log)).with_state(app)
}

fn unmatched(path: &str) -> Failure {
    // A client whose base URL has a path would take a 404 to mean that each file is missing.
    match path.find("/v1/namespaces/") {
        Some(1..) => {
            let message = "the routes start at /v1; give a client the server's URL with no path";
            Failure::new(StatusCode::BAD_REQUEST, "invalid_input", message)
        }
        _ => no_such_route(),
    }
}

fn no_such_route() -> Failure {
    let message =
        "there is no such route; see /openapi.json, and write a `/` in a namespace as %2F";
    Failure::new(StatusCode::NOT_FOUND, "not_found", message)
}

async fn health(State(app): State<Arc<App>>) -> Answer {
    // The cause stays in the log, since anyone may ask.
    app.tokens.check().await.map(|()| json(&Nothing {})).map_err(|error| {
        tracing::warn!(%error, "the store cannot be read");
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", "the store cannot be read")
    })
}

async fn check_origin_and_log(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Response {
    let (start, method) = (Instant::now(), request.method().clone());
    let has_body = !request.body().is_end_stream();
    let trail = Trail::new(app.settings.audit_log.as_ref(), app.store.now());
    request.extensions_mut().insert(trail.clone());
    let Settings { allowed_hosts, allowed_origins, .. } = &app.settings;
    let mut response = match origin::check(request.headers(), allowed_hosts, allowed_origins) {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    // A refusal may leave the body unread, and then the connection cannot be used again.
    if has_body && response.status().as_u16() >= 400 && response.status() != StatusCode::CONFLICT {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    let Logged { route, namespace, token } = response.extensions_mut().remove().unwrap_or_default();
    let (route, status) = (route.unwrap_or("other"), response.status().as_u16());
    let failure = response.extensions_mut().remove::<FailureKind>();
    trail.note(|entry| {
        entry.status = Some(status);
        entry.error = failure.map(|kind| kind.0).or(entry.error.take());
    });
    app.metrics.count(route, status, start.elapsed());
    let (method, ms) = (method.as_str(), start.elapsed().as_micros() as f64 / 1000.0);
    tracing::info!(method, route, namespace, token_id = token, status, ms, "request");
    response
}

async fn answer(app: Arc<App>, route: Arc<Route>, request: Request) -> Response {
    let mut logged = Logged { route: Some(route.name), ..Logged::default() };
    let mut response = authorize_and_run(app, &route, request, &mut logged).await.into_response();
    response.extensions_mut().insert(logged);
    response
}

async fn authorize_and_run(
    app: Arc<App>,
    route: &Route,
    request: Request,
    logged: &mut Logged,
) -> Answer {
    let (mut request, body) = request.into_parts();
    let parameters = RawPathParams::from_request_parts(&mut request, &()).await;
    let (mut namespace, mut item) = (None, String::new());
    for (name, value) in parameters.iter().flatten() {
        match name {
            "namespace" => namespace = Some(value.to_owned()),
            _ => value.clone_into(&mut item),
        }
    }
    let query = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    let mut query: Vec<_> = query.into_owned().collect();
    let is_signature = |pair: &(String, String)| pair.0 == links::PARAMETER;
    let signature =
        query.pop_if(|pair| is_signature(pair) && route.common.contains(&links::PARAMETER));
    let trail: Trail = request.extensions.get().cloned().unwrap_or_default();
    trail.note(|entry| {
        (entry.operation, entry.link) = (Some(route.name), signature.is_some());
        entry.namespace = namespace.clone().filter(|name| Namespace::parse(name).is_ok());
        let named = query.iter().filter(|(key, _)| key == "path").map(|(_, path)| path);
        named
            .chain(route.path.ends_with("{path}").then_some(&item))
            .for_each(|path| entry.add_path(path));
    });
    let (digest, grant) = match &signature {
        Some((_, signature)) => {
            let namespace = namespace.as_deref().unwrap_or_default();
            let target = Target { route: route.name, namespace, item: &item, query: &query };
            authenticate_link(&app, signature, &target).await?
        }
        None => authenticate(&app, &request.headers).await?,
    };
    let is_own = app.is_own_token(digest);
    let stored_as = (!is_own).then_some(digest);
    logged.token = Some(grant.id.clone());
    trail.note(|entry| {
        (entry.token, entry.token_name) = (Some(grant.id.clone()), grant.name.clone())
    });
    parameters.map_err(|_| Failure::invalid("the path is not UTF-8"))?;
    if let Some(namespace) = &namespace {
        check_scope(&grant, namespace)?;
        logged.namespace = Some(Namespace::parse(namespace)?.as_str().to_owned());
    }
    check_rights(&grant, route, is_own && app.settings.allows_folders)?;
    guard::check_headers(route, &request.headers)?;
    // Without a namespace, each token queues by itself. No namespace's name starts with a NUL.
    let queue = namespace.clone().unwrap_or_else(|| format!("\0{}", grant.id));
    let permit = Arc::new(match app.admission.admit(route.class, &queue) {
        Err(refusal) if route.may_cancel => app.admission.admit_overflow(&queue, refusal)?,
        admitted => admitted?,
    });
    // The routes for folders say for themselves what is saved, and as whose step.
    if let Some(namespace) = namespace.as_ref().filter(|_| route.access != Access::Folders) {
        app.store.workspace(namespace)?.sync_folder_or_warn().await;
    }
    let owner = (namespace.clone().unwrap_or_default(), digest);
    let (call, questions) = Call::new(
        app.clone(),
        &route.inputs(),
        (digest, grant),
        request,
        (namespace, item),
        &permit,
    )?;
    let token_ends = async {
        tokio::time::sleep(TOKEN_TRUSTED_FOR).await;
        token_ended(&app, stored_as).await
    };
    let response = tokio::select! {
        biased;
        answer = app.held.run(owner, (route.handler)(call, body), questions) => answer?,
        Some(()) = token_ends, if route.class == RequestClass::Slow => return Err(Failure::invalid_token()),
    };
    Ok(streamed(response, app, route.class, stored_as, permit))
}

/// The token's digest and grant.
async fn authenticate(app: &App, headers: &HeaderMap) -> Answer<(Hash, Grant)> {
    let given = headers.typed_get::<Authorization<Bearer>>().ok_or_else(|| {
        Failure::unauthenticated("send `Authorization: Bearer TOKEN`; see `cairn token create`")
    })?;
    let digest = tokens::digest(given.token());
    match &app.settings.own_token {
        Some((own, grant)) if *own == digest => Ok((digest, grant.clone())),
        _ => Ok((digest, app.tokens.find(digest).await?.ok_or_else(Failure::invalid_token)?)),
    }
}

/// The digest and grant of the token that signed a link to `target`.
async fn authenticate_link(
    app: &App,
    signature: &str,
    target: &Target<'_>,
) -> Answer<(Hash, Grant)> {
    let invalid =
        || Failure::unauthenticated("the link is altered or expired, or its token has ended");
    let signature: Signature = signature.parse().map_err(|()| invalid())?;
    let signer = match &app.settings.own_token {
        Some(own) if own.1.id == signature.token_id => Some(own.clone()),
        _ => app.tokens.with_id(&signature.token_id).await?,
    };
    let is_valid = |(digest, grant): &(Hash, Grant)| {
        signature.is_for(*digest, target)
            && signature.expires > app.store.now()
            && app.tokens.is_current(grant)
    };
    signer.filter(is_valid).ok_or_else(invalid)
}

fn check_rights(grant: &Grant, route: &Route, reaches_folders: bool) -> Answer<()> {
    match route.access {
        Access::Api | Access::Admin if grant.agent => {
            Err(Failure::forbidden("an agent's token reaches only the tools"))
        }
        Access::Admin if !grant.admin => {
            Err(Failure::forbidden("this needs a token from `cairn token create --admin`"))
        }
        Access::Folders if !reaches_folders => Err(Failure::forbidden(
            "real folders are only for the token that `cairn serve --allow-folders` prints",
        )),
        _ => route.rights.iter().try_for_each(|right| check_right(grant, *right)),
    }
}

/// Makes a streamed response keep its permit. An event stream also ends when its token does, and
/// the stream of a namespace's events, which has no end of its own, when the server stops.
fn streamed(
    response: Response,
    app: Arc<App>,
    class: RequestClass,
    token: Option<Hash>,
    permit: Arc<RequestPermit>,
) -> Response {
    if response.body().size_hint().exact().is_some() {
        return response;
    }
    let kind = response.headers().get(header::CONTENT_TYPE);
    let is_event_stream = kind.is_some_and(|kind| kind == "text/event-stream")
        && !response.headers().contains_key(header::CONTENT_LENGTH);
    let end = async move {
        let _permit = permit;
        if class == RequestClass::Events {
            app.stopping.run_until_cancelled(token_ended(&app, token)).await.flatten()
        } else if is_event_stream {
            token_ended(&app, token).await
        } else {
            std::future::pending().await
        }
    };
    response.map(|body| {
        let pieces = Some(body.into_data_stream().take_until(Box::pin(end)));
        Body::from_stream(stream::unfold(pieces, |pieces| async {
            let mut pieces = pieces?;
            if let Some(piece) = pieces.next().await {
                return Some((piece, Some(pieces)));
            }
            let error = json!(ErrorBody {
                error: pieces.take_result()?.map(|()| Failure::invalid_token())?
            });
            Some((Ok(format!("event: error\ndata: {error}\n\n").into()), None))
        }))
    })
}

/// Waits for a token to be revoked or to expire; `None` if that cannot be found out. `token` is
/// `None` for the server's own, which is not stored and does not end.
async fn token_ended(app: &App, token: Option<Hash>) -> Option<()> {
    match token {
        Some(token) => app.tokens.wait_until_invalid(token).await.ok(),
        None => std::future::pending().await,
    }
}
