//! The OpenAPI document, from the routes and their types.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::call::Common;
use super::failure::ErrorBody;
use super::policy::Policy;
use super::route::{Access, Content, Route, Shape};

pub(super) fn document(routes: &[Route]) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    // An optional field may be left out of a request, and is always there in a reply.
    let mut requests = settings.clone().for_deserialize().into_generator();
    let mut replies = settings.for_serialize().into_generator();
    let error = content(Content::Json(SchemaGenerator::subschema_for::<ErrorBody>), &mut replies);
    let mut paths = json!({});
    for route in routes {
        let mut operation = json!({
            "operationId": route.name,
            "summary": route.summary,
            "description": who_may_call(route),
            "x-rights": route.rights,
            "x-admin": route.access == Access::Admin,
            "parameters": parameters(route, &mut requests),
            "responses": {
                "200": {"description": "Done.", "content": content(route.reply, &mut replies)},
                "4XX": {"description": "Refused; nothing changed.", "content": error},
                "5XX": {"description": "The store failed or is busy.", "content": error},
            },
        });
        if let Content::Events(events) = route.reply {
            for (name, shape) in events {
                operation["responses"]["200"]["x-events"][*name] = json!(shape(&mut replies));
            }
        }
        if route.headers.contains(&"Range") {
            let part = content(route.reply, &mut replies);
            operation["responses"]["206"] = json!({"description": "The range.", "content": part});
            operation["responses"]["304"] = json!({"description": "It has not changed."});
        }
        if !matches!(route.body, Content::None) {
            operation["requestBody"] = json!({"content": content(route.body, &mut requests)});
        }
        paths[&route.path][route.method.as_str().to_lowercase()] = operation;
    }
    // It travels as the text of a parameter, so nothing refers to it.
    requests.subschema_for::<Policy>();
    let mut schemas = requests.take_definitions(true);
    schemas.extend(replies.take_definitions(true));
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Cairn", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas,
        },
    })
}

fn who_may_call(route: &Route) -> String {
    let who = match route.access {
        Access::Tools => "An agent's token may call it too.",
        Access::Api => "An agent's token may not call it.",
        Access::Admin => "Only an admin's token may call it.",
        Access::Folders => "Only the token that `cairn serve --allow-folders` prints may call it.",
    };
    let rights: Vec<_> = route.rights.iter().map(|right| format!("`{right}`")).collect();
    if rights.is_empty() {
        who.to_owned()
    } else {
        format!("{who} It needs {}.", rights.join(" and "))
    }
}

fn content(content: Content, generator: &mut SchemaGenerator) -> Value {
    match content {
        Content::None => json!({}),
        Content::Json(shape) => json!({"application/json": {"schema": shape(generator)}}),
        Content::Other(kind) => json!({kind: {"schema": {"type": "string", "format": "binary"}}}),
        Content::Events(_) => self::content(Content::Other("text/event-stream"), generator),
    }
}

fn parameters(route: &Route, generator: &mut SchemaGenerator) -> Vec<Value> {
    let text = json!({"type": "string", "minLength": 1});
    let in_path =
        route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_path =
        in_path.map(|name| json!({"name": name, "in": "path", "required": true, "schema": text}));
    let headers = route.headers.iter();
    let headers = headers.map(|name| json!({"name": name, "in": "header", "schema": text}));
    let mut in_query = fields(<Common as schemars::JsonSchema>::json_schema, generator);
    in_query.retain(|field| route.common.iter().any(|name| field["name"] == *name));
    in_query.extend(route.query.into_iter().flat_map(|shape| fields(shape, generator)));
    in_path.chain(in_query).chain(headers).collect()
}

/// A struct's fields as the parameters of a query, which has no null.
fn fields(shape: Shape, generator: &mut SchemaGenerator) -> Vec<Value> {
    let whole = shape(generator).to_value();
    let properties = whole["properties"].as_object().cloned().unwrap_or_else(Map::new);
    let describe = |(name, mut schema): (String, Value)| {
        let description = schema["description"].as_str().unwrap_or_default().to_owned();
        if let Some(kind) = schema["type"].get(0).cloned() {
            schema["type"] = kind;
        } else if let Some(first) = schema["anyOf"].get(0).cloned() {
            schema = first;
        }
        let required = whole["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        json!({
            "name": name,
            "in": "query",
            "description": description,
            "required": required,
            "schema": schema,
        })
    };
    properties.into_iter().map(describe).collect()
}
