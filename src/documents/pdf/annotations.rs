//! The values of a page's form fields, and its comments. Neither is part of its drawing.

use hayro_interpret::RectExt;
use hayro_interpret::hayro_syntax::object::{self, Array, Dict, Name, Rect};
use hayro_interpret::hayro_syntax::page::Page;

use super::lines::Lines;

const MAX_ANNOTATIONS: usize = 10_000;
const MAX_FIELD_DEPTH: usize = 32;
const MAX_VALUE_BYTES: usize = 32 << 10;
/// Flags of an annotation, and of a field.
const HIDDEN: u32 = 1 << 1;
const PUSH_BUTTON: u32 = 1 << 16;

/// Puts values beside their labels in `lines`, and returns the rest as lines of their own.
pub(super) fn add(page: &Page<'_>, lines: &mut Lines) -> Vec<String> {
    let Some(annotations) = page.raw().get::<Array<'_>>("Annots") else { return Vec::new() };
    let mut remarks = Vec::new();
    for annotation in annotations.filter_iter::<Dict<'_>>().take(MAX_ANNOTATIONS) {
        let subtype = annotation.get::<Name<'_>>("Subtype");
        match subtype.as_ref().map(Name::as_str) {
            _ if annotation.get::<u32>("F").unwrap_or(0) & HIDDEN != 0 => {}
            Some("Widget") => remarks.extend(field(&annotation, lines)),
            Some("Link" | "Popup") => {}
            _ => remarks.extend(comment(&annotation)),
        }
    }
    remarks
}

fn comment(annotation: &Dict<'_>) -> Option<String> {
    let text = text_of(annotation, "Contents").filter(|text| !text.trim().is_empty())?;
    let author = text_of(annotation, "T").map(|name| format!(" by {name}"));
    Some(format!("[Comment{}: {text}]", author.unwrap_or_default()))
}

fn field(widget: &Dict<'_>, lines: &mut Lines) -> Option<String> {
    let parents = std::iter::successors(Some(widget.clone()), |field| field.get("Parent"));
    let fields: Vec<Dict<'_>> = parents.take(MAX_FIELD_DEPTH).collect();
    let holder = |key: &str| fields.iter().find(|field| field.contains_key(key));
    let name = ["TU", "T"].into_iter().find_map(|key| text_of(holder(key)?, key));
    let name = name.unwrap_or_default();
    let kind = holder("FT").and_then(|field| field.get::<Name<'_>>("FT"));
    let value = match kind.as_ref().map(Name::as_str) {
        Some("Btn") => {
            let flags = holder("Ff").and_then(|field| field.get::<u32>("Ff")).unwrap_or(0);
            let state = widget.get::<Name<'_>>("AS").or_else(|| holder("V")?.get("V"));
            // A box's label may be on either side of it, so it goes by its own name.
            return (flags & PUSH_BUTTON == 0).then(|| match state.as_ref().map(Name::as_str) {
                None | Some("Off") => format!("[Field {name}: not checked]"),
                Some(state) => format!("[Field {name}: checked ({state})]"),
            });
        }
        Some("Sig") => return holder("V").map(|_| format!("[Field {name}: a signature]")),
        _ => value(holder("V")?).filter(|value| !value.trim().is_empty())?,
    };
    let place = widget.get::<Rect>("Rect").map(|rect| rect.to_kurbo());
    let is_placed = value.len() < 200 && place.is_some_and(|at| lines.put_beside(at, &value));
    (!is_placed).then(|| format!("[Field {name}: {value}]"))
}

/// A field's text, or the choices of a list.
fn value(field: &Dict<'_>) -> Option<String> {
    text_of(field, "V").or_else(|| {
        let choices = field.get::<Array<'_>>("V")?;
        let choices = choices.filter_iter::<object::String<'_>>().take(100);
        Some(choices.map(|choice| decoded(&choice)).collect::<Vec<_>>().join(", "))
    })
}

pub(super) fn text_of(dict: &Dict<'_>, key: &str) -> Option<String> {
    dict.get::<object::String<'_>>(key).map(|text| decoded(&text))
}

fn decoded(text: &object::String<'_>) -> String {
    let bytes = text.as_bytes();
    let kept = lopdf::Object::string_literal(&bytes[..bytes.len().min(MAX_VALUE_BYTES)]);
    let text = match kept.as_str().map(str::from_utf8) {
        // lopdf would drop the line breaks.
        Ok(Ok(text)) if text.is_ascii() => text.to_owned(),
        _ => lopdf::decode_text_string(&kept).unwrap_or_else(|_| "\u{fffd}".to_owned()),
    };
    let cut = if bytes.len() > MAX_VALUE_BYTES { "…" } else { "" };
    text.trim_start_matches('\u{feff}').replace(char::is_control, " ") + cut
}
