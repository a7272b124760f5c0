//! The parts of a JSON schema, in the strict form that every provider takes.

use serde_json::{Value, json};

pub fn text() -> Value {
    json!({"type": "string"})
}

pub fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

pub fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
