//! One operation: its address, who may call it, its shapes and its handler.
//!
//! The router, the access checks and the OpenAPI document all come from these.

use axum::body::Body;
use axum::http::Method;
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::admission::RequestClass;
pub(super) use super::call::IDEMPOTENCY_KEY;
use super::call::{Call, Inputs};
use super::failure::{Answer, Failure, json};
pub(super) use super::wire::Nothing;
use super::wire::Step;
use crate::Workspace;
use crate::model::FileInfo;
use crate::server::tokens::Right;

pub(super) const NAMESPACE: &str = "/v1/namespaces/{namespace}";
pub(super) const STEP_PARAMETERS: &[&str] =
    &["actor", "turn", "message", "dry_run", "diff", "if_head"];

pub(super) type Shape = fn(&mut SchemaGenerator) -> Schema;
type Handler = Box<dyn Fn(Call, Body) -> BoxFuture<'static, Answer> + Send + Sync>;

/// Which kinds of token may call a route, if they have its rights.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// Any token, an agent's included.
    Tools,
    /// Any but an agent's.
    Api,
    Admin,
    /// The token that the server printed, if it was started with `--allow-folders`.
    Folders,
}

#[derive(Clone, Copy)]
pub(super) enum Content {
    None,
    Json(Shape),
    /// Of this media type.
    Other(&'static str),
    /// Server-sent events of these names.
    Events(&'static [(&'static str, Shape)]),
}

pub(super) struct Route {
    pub method: Method,
    pub path: String,
    /// The operation's id.
    pub name: &'static str,
    pub summary: &'static str,
    pub access: Access,
    /// A token needs all of these. By default a GET needs `Read`, and anything else `Write`.
    pub rights: Vec<Right>,
    pub class: RequestClass,
    /// Whether a request to it may cancel another. Its handler must then heed the permit's `refusal`.
    pub may_cancel: bool,
    /// Which of the [`Common`](super::call::Common) parameters it takes.
    pub common: Vec<&'static str>,
    /// Its own parameters. Without any, it refuses all others.
    pub query: Option<Shape>,
    pub headers: &'static [&'static str],
    pub body: Content,
    pub reply: Content,
    pub handler: Handler,
}

impl Route {
    /// A route whose handler reads the body and builds the response itself. `path` is relative to
    /// the namespace, unless it starts with `/`.
    pub fn raw<F: Future<Output = Answer> + Send + 'static>(
        method: Method,
        path: &str,
        (name, summary): (&'static str, &'static str),
        handler: impl Fn(Call, Body) -> F + Send + Sync + 'static,
    ) -> Self {
        Self {
            path: match path {
                "" => NAMESPACE.to_owned(),
                _ if path.starts_with('/') => path.to_owned(),
                _ => format!("{NAMESPACE}/{path}"),
            },
            access: Access::Api,
            rights: vec![if method == Method::GET { Right::Read } else { Right::Write }],
            method,
            name,
            summary,
            class: RequestClass::Quick,
            may_cancel: false,
            common: Vec::new(),
            query: None,
            headers: &[],
            body: Content::None,
            reply: Content::None,
            handler: Box::new(move |call, body| Box::pin(handler(call, body))),
        }
    }

    /// A GET that takes a query and gives JSON.
    pub fn read<Q, R, F>(
        path: &str,
        about: (&'static str, &'static str),
        handler: fn(Call, Q) -> F,
    ) -> Self
    where
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + JsonSchema,
        F: Future<Output = Answer<R>> + Send + 'static,
    {
        let route = Self::raw(Method::GET, path, about, move |call, _| async move {
            let (query, _running) = (call.query()?, call.permit.wait_to_run().await);
            Ok(json(&handler(call, query).await?))
        });
        route.query::<Q>().reply::<R>()
    }

    /// A POST that takes JSON and gives JSON.
    pub fn post<B, R, F>(
        path: &str,
        about: (&'static str, &'static str),
        handler: impl Fn(Call, B) -> F + Copy + Send + Sync + 'static,
    ) -> Self
    where
        B: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + JsonSchema,
        F: Future<Output = Answer<R>> + Send + 'static,
    {
        let route = Self::raw(Method::POST, path, about, move |call, body| async move {
            let (bytes, _held) = call.read_body(body).await?;
            let _running = call.permit.wait_to_run().await;
            let body = call.json(bytes).await?;
            Ok(json(&handler(call, body).await?))
        });
        Self { body: Content::Json(SchemaGenerator::subschema_for::<B>), ..route.reply::<R>() }
    }

    /// A POST that makes one step, and may name the file that it leaves.
    pub fn change<B, F>(
        path: &str,
        about: (&'static str, &'static str),
        change: fn(Workspace, B) -> F,
    ) -> Self
    where
        B: DeserializeOwned + JsonSchema + Send + 'static,
        F: Future<Output = Answer<Option<FileInfo>>> + Send + 'static,
    {
        let handler = move |call: Call, body: B| async move {
            call.step(change(call.writer()?, body).await).await
        };
        Self::post(path, about, handler).step()
    }

    pub fn inputs(&self) -> Inputs<'_> {
        let (has_query, headers) = (self.query.is_some(), self.headers);
        Inputs { operation: self.name, common: &self.common, has_query, headers }
    }

    /// Declares that the route makes a step: it takes a step's parameters, and replies with it.
    pub fn step(self) -> Self {
        self.reply::<Step>().common(STEP_PARAMETERS).headers(&[IDEMPOTENCY_KEY])
    }

    /// [`step`](Self::step) for a route whose preview can be confirmed with `if_change`.
    pub fn confirmable(self) -> Self {
        let mut route = self.step();
        route.common.push("if_change");
        route
    }

    pub fn query<Q: JsonSchema>(self) -> Self {
        Self { query: Some(Q::json_schema), ..self }
    }

    pub fn reply<R: JsonSchema>(self) -> Self {
        Self { reply: Content::Json(SchemaGenerator::subschema_for::<R>), ..self }
    }

    pub fn common(self, common: &'static [&'static str]) -> Self {
        Self { common: common.to_vec(), ..self }
    }

    /// Declares that a request may be the model's, and adds to its common parameters. Its handler
    /// must get the files from [`Call::access`].
    pub fn under_policy(mut self) -> Self {
        self.common.extend(["policy", "approved", "refused"]);
        self
    }

    pub fn headers(self, headers: &'static [&'static str]) -> Self {
        Self { headers, ..self }
    }

    pub fn access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    /// A command can read and change any file, so `Exec` is needed along with those two rights.
    pub fn needs(self, right: Right) -> Self {
        match right {
            Right::Exec => self.needs_all(&[Right::Read, Right::Write, Right::Exec]),
            _ => self.needs_all(&[right]),
        }
    }

    pub fn needs_all(self, rights: &[Right]) -> Self {
        Self { rights: rights.to_vec(), ..self }
    }

    pub fn class(self, class: RequestClass) -> Self {
        Self { class, ..self }
    }
}

/// How many items one answer holds.
pub(super) fn page_size(asked: Option<usize>, default: usize) -> Answer<usize> {
    match asked.unwrap_or(default) {
        size @ 1..=10_000 => Ok(size),
        _ => Err(Failure::invalid("a limit is 1 to 10000; ask for the rest page by page")),
    }
}
