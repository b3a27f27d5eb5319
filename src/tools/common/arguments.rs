//! One table of parameters gives a tool both its strict schema and its lenient parser.

use serde_json::{Map, Value, json};

use super::choice::unknown;
use crate::model::{Error, Result, limits, quoted};

#[derive(Debug, Clone, Copy)]
pub(in crate::tools) enum Kind {
    /// A string that is not empty.
    Text,
    /// Any string.
    TextOrEmpty,
    /// Any string. An empty one counts as given even where the argument is optional.
    Verbatim,
    /// One of these strings.
    Choice(&'static [&'static str]),
    /// Two integers.
    Range,
    /// A list of objects that have these fields.
    Objects(&'static [Parameter]),
    /// Any JSON value. The schema says string, since strict clients refuse an untyped property.
    Content,
    /// A whole number, from this one up.
    Integer(u64),
    Number,
    Object,
    /// A list of strings.
    Texts,
    Flag,
}

#[derive(Debug)]
pub(in crate::tools) struct Parameter {
    name: &'static str,
    kind: Kind,
    required: bool,
    description: &'static str,
}

impl Parameter {
    pub const fn required(name: &'static str, kind: Kind, description: &'static str) -> Self {
        Self { name, kind, required: true, description }
    }

    pub const fn optional(name: &'static str, kind: Kind, description: &'static str) -> Self {
        Self { name, kind, required: false, description }
    }

    fn schema(&self) -> Value {
        let description = self.description;
        match self.kind {
            Kind::Text | Kind::TextOrEmpty | Kind::Verbatim | Kind::Content => {
                json!({"type": "string", "description": description})
            }
            Kind::Choice(names) => {
                json!({"type": "string", "enum": names, "description": description})
            }
            Kind::Range => {
                json!({"type": "array", "items": {"type": "integer"}, "description": description})
            }
            Kind::Objects(fields) => {
                json!({"type": "array", "items": schema(fields), "description": description})
            }
            Kind::Integer(least) => {
                json!({"type": "integer", "minimum": least, "description": description})
            }
            Kind::Number => json!({"type": "number", "description": description}),
            Kind::Object => json!({"type": "object", "description": description}),
            Kind::Texts => {
                json!({"type": "array", "items": {"type": "string"}, "description": description})
            }
            Kind::Flag => json!({"type": "boolean", "description": description}),
        }
    }

    /// Models that must fill in every property send `null` or `""` for those they do not want.
    fn is_absent(&self, value: &Value) -> bool {
        value.is_null() || (!self.required && value == "" && !matches!(self.kind, Kind::Verbatim))
    }

    /// `value` as the type that the schema states.
    fn coerce(&self, value: Value) -> Result<Value> {
        let expected = match (self.kind, &value) {
            (Kind::Content, _) | (Kind::TextOrEmpty | Kind::Verbatim, Value::String(_)) => {
                return Ok(value);
            }
            (Kind::Text, Value::String(text)) if !text.is_empty() => return Ok(value),
            (Kind::Text, _) => "a string that is not empty".to_owned(),
            (Kind::TextOrEmpty | Kind::Verbatim, _) => "a string".to_owned(),
            (Kind::Choice(names), _) if names.iter().any(|name| value == *name) => {
                return Ok(value);
            }
            (Kind::Choice(names), _) => format!("one of {}", names.join(", ")),
            (Kind::Range, _) => match serde_json::from_value::<[i64; 2]>(unquoted(&value)) {
                Ok(range) => return Ok(json!(range)),
                Err(_) => "a list of two whole numbers".to_owned(),
            },
            (Kind::Objects(fields), _) => match unquoted(&value) {
                Value::Array(items) => return self.coerce_each(fields, items),
                _ => "a list of objects".to_owned(),
            },
            (Kind::Integer(least), _) => match whole_number(&value) {
                Some(number) if number >= least => return Ok(number.into()),
                _ => format!("a whole number from {least} up"),
            },
            (Kind::Number, _) => match unquoted(&value) {
                number @ Value::Number(_) => return Ok(number),
                _ => "a number".to_owned(),
            },
            (Kind::Object, _) => match unquoted(&value) {
                object @ Value::Object(_) => return Ok(object),
                _ => "a JSON object".to_owned(),
            },
            (Kind::Texts, _) => match unquoted(&value) {
                list @ Value::Array(_) => return Ok(list),
                _ => "a list of strings".to_owned(),
            },
            (Kind::Flag, _) => match flag(&value) {
                Some(flag) => return Ok(flag.into()),
                None => "true or false".to_owned(),
            },
        };
        let (name, given) = (self.name, quoted(&value.to_string()));
        Err(Error::invalid(format!("the argument '{name}' must be {expected}, not {given}")))
    }

    fn coerce_each(&self, fields: &[Parameter], items: Vec<Value>) -> Result<Value> {
        let checked = items.into_iter().zip(1..).map(|(item, number): (Value, usize)| {
            let place =
                |error: Error| error.prefixed(&format!("item {number} of '{}': ", self.name));
            Ok(Value::Object(Arguments::parse(fields, item).map_err(place)?.0))
        });
        checked.collect()
    }
}

/// `value`, or the JSON that it spells if it is a string.
fn unquoted(value: &Value) -> Value {
    value.as_str().map_or_else(|| value.clone(), |text| text.parse().unwrap_or_default())
}

fn whole_number(value: &Value) -> Option<u64> {
    let number = match value {
        Value::String(text) => text.trim().parse().ok()?,
        _ => value.as_number()?.clone(),
    };
    let whole_float = number.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0);
    number.as_u64().or(whole_float.map(|n| n as u64))
}

fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.trim().to_ascii_lowercase().parse().ok())
}

pub(in crate::tools) fn schema(parameters: &[Parameter]) -> Value {
    let properties: Map<_, _> =
        parameters.iter().map(|p| (p.name.to_owned(), p.schema())).collect();
    let required: Vec<_> = parameters.iter().filter(|p| p.required).map(|p| p.name).collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

/// A call's arguments, checked against its tool's parameters.
#[derive(Debug, Clone, Default)]
pub(in crate::tools) struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn parse(parameters: &[Parameter], arguments: Value) -> Result<Self> {
        limits::REQUEST.check(least_size(&arguments))?;
        let mut given = into_object(arguments)?;
        // Passing over a misspelt argument would do something other than what was asked.
        if let Some(name) = given.keys().find(|name| parameters.iter().all(|p| p.name != *name)) {
            return Err(unknown("argument", name, parameters.iter().map(|p| p.name)));
        }
        let mut checked = Map::new();
        for parameter in parameters {
            match given.remove(parameter.name).filter(|value| !parameter.is_absent(value)) {
                Some(value) => {
                    checked.insert(parameter.name.to_owned(), parameter.coerce(value)?);
                }
                None if parameter.required => return Err(missing(parameter.name)),
                None => {}
            }
        }
        Ok(Self(checked))
    }

    pub fn take(&mut self, name: &str) -> Result<Value> {
        self.0.remove(name).ok_or_else(|| missing(name))
    }

    /// The items of a list of objects; none if it is absent.
    pub fn take_objects(&mut self, name: &str) -> Vec<Self> {
        let items = self.0.remove(name).and_then(|items| serde_json::from_value(items).ok());
        items.map_or_else(Vec::new, |items: Vec<Map<String, Value>>| {
            items.into_iter().map(Self).collect()
        })
    }

    /// The items of a list of strings; none if it is absent.
    pub fn take_texts(&mut self, name: &str) -> Result<Vec<String>> {
        let items = self.0.remove(name).map_or(Ok(Vec::new()), serde_json::from_value);
        items.map_err(|_| Error::invalid(format!("the argument '{name}' must hold only strings")))
    }

    /// The names of the arguments that hold anything.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, value)| **value != "").map(|(name, _)| name.as_str())
    }

    pub fn range(&self, name: &str) -> Option<[i64; 2]> {
        serde_json::from_value(self.0.get(name)?.clone()).ok()
    }

    pub fn text(&self, name: &str) -> Result<&str> {
        self.optional_text(name).ok_or_else(|| missing(name))
    }

    pub fn optional_text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn integer(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.as_f64()
    }

    pub fn object(&self, name: &str) -> Option<&Map<String, Value>> {
        self.0.get(name)?.as_object()
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        self.integer(name).map(|number| usize::try_from(number).unwrap_or(usize::MAX))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.flag_or(name, false)
    }

    pub fn flag_or(&self, name: &str, default: bool) -> bool {
        self.0.get(name).and_then(Value::as_bool).unwrap_or(default)
    }
}

fn missing(name: &str) -> Error {
    Error::invalid(format!("the argument '{name}' is required"))
}

/// Some APIs hand over a call's arguments as JSON text.
fn into_object(arguments: Value) -> Result<Map<String, Value>> {
    let arguments = match arguments {
        Value::String(text) if text.trim().is_empty() => Value::Null,
        Value::String(text) => serde_json::from_str(&text)
            .map_err(|e| Error::invalid(format!("the arguments are not valid JSON: {e}")))?,
        other => other,
    };
    match arguments {
        Value::Object(object) => Ok(object),
        Value::Null => Ok(Map::new()),
        _ => Err(Error::invalid("the arguments must be a JSON object")),
    }
}

/// A lower bound on the length of `value` as JSON text.
fn least_size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(|item| 1 + least_size(item)).sum(),
        Value::Object(fields) => fields.iter().map(|(key, v)| key.len() + least_size(v)).sum(),
        _ => 1,
    }
}
