use std::error::Error as _;

use serde_json::json;

use super::*;
use crate::model::codec;

#[test]
fn an_error_comes_back_equal_from_json_and_from_bincode() {
    let full = io::Error::from(io::ErrorKind::StorageFull);
    for error in [
        Error::invalid("no; never"),
        Error::not_found("/a", Some("/A"), Some("/b")).prefixed("first: ").suffixed(" (-f)"),
        Error::storage("write", &full).in_file("/a").in_doubt(),
    ] {
        assert_eq!(serde_json::from_value::<Error>(json!(error)).unwrap(), error);
        let bytes = codec::encode(&error).unwrap();
        assert_eq!(codec::decode::<Error>(&bytes, "an error").unwrap(), error);
    }
}

#[test]
fn json_has_the_whole_message_and_only_the_fields_that_are_set() {
    let plain = json!({"kind": "invalid_input", "message": "no", "paths": []});
    assert_eq!(json!(Error::invalid("no")), plain);
    assert_eq!(
        json!(Error::not_found("/a", Some("/A"), None)),
        json!({
            "kind": "not_found",
            "message": "'/a' not found; did you mean '/A'?",
            "paths": [],
            "detail": {"not_found": {"path": "/a", "similar": "/A", "leads_to": null}},
            "hint": "did you mean '/A'?",
        })
    );
}

#[test]
fn doubt_is_said_once_and_keeps_the_source() {
    let error = Error::storage("write", &io::ErrorKind::BrokenPipe.into());
    assert!(!error.is_in_doubt());
    let error = error.in_doubt().prefixed("postgres: ");
    assert!(error.is_in_doubt());
    assert_eq!(error.clone().in_doubt(), error);
    let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
    assert_eq!(source.kind(), io::ErrorKind::BrokenPipe);
}
