//! The shapes of MCP's messages in each revision, and where a value departs from them.
//!
//! Members that a revision does not define are allowed, as they are in the specification.

mod check;
mod fault;
mod notation;
#[cfg(test)]
mod official;

use std::sync::OnceLock;

use serde_json::{Map, Value};

pub use self::fault::{Fault, Part};
use crate::mcp::Revision;

/// The faults in the params of a request or notification; null stands for no params.
/// `None` if the revision has no such method, or only as part of tasks.
pub fn params(revision: Revision, method: &str, params: &Value) -> Option<Vec<Fault>> {
    let none = Value::Object(Map::new());
    message(revision, &format!("params {method}"), if params.is_null() { &none } else { params })
}

/// The faults in the result of a request. `None` if the revision has no such method, or if an
/// extension defines this `resultType`.
pub fn result(revision: Revision, method: &str, result: &Value) -> Option<Vec<Fault>> {
    match result["resultType"].as_str().filter(|_| revision.is_stateless()) {
        None | Some("complete") => message(revision, &format!("result {method}"), result),
        Some("input_required") => message(revision, "InputRequired", result),
        Some(_) => None,
    }
}

/// The faults of a value against a definition in `messages.shapes`, such as `ClientCapabilities`.
pub fn named(revision: Revision, name: &str, value: &Value) -> Vec<Fault> {
    check::faults(definitions(revision).get(name).expect("the name of a definition"), value)
}

fn message(revision: Revision, name: &str, value: &Value) -> Option<Vec<Fault>> {
    let shape = definitions(revision).get(name)?;
    let faults = check::faults(shape, value).into_iter();
    Some(faults.map(|fault| if value.is_object() { fault } else { Fault { part: Part::Envelope, ..fault } }).collect())
}

fn definitions(revision: Revision) -> &'static notation::Definitions {
    static READ: [OnceLock<notation::Definitions>; Revision::ALL.len()] = [const { OnceLock::new() }; _];
    READ[revision as usize].get_or_init(|| notation::read(include_str!("messages.shapes"), revision))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::mcp::Revision::*;

    fn told(revision: Revision, method: &str, value: Value) -> Vec<String> {
        let faults = result(revision, method, &value).unwrap();
        faults.iter().map(|fault| format!("{:?} {fault}", fault.part)).collect()
    }

    #[test]
    fn a_fault_has_its_path_and_its_part() {
        let tools = json!({"nextCursor": null, "tools": [
            {"name": "a", "inputSchema": {"type": "object"}, "icons": [{}]},
            {"name": "b"},
            {"name": "c", "inputSchema": {"type": "array"}},
            {"name": "d", "inputSchema": {"type": "object", "properties": {"odd name": 1}}},
        ]});
        assert_eq!(
            told(V2025_11_25, "tools/list", tools),
            [
                "Own nextCursor: expected a string, found null",
                "Icon tools[0].icons[0].src: missing, expected a string",
                "Own tools[1].inputSchema: missing, expected an object",
                r#"InputSchema tools[2].inputSchema.type: expected "object", found "array""#,
                r#"Own tools[3].inputSchema.properties["odd name"]: expected an object, found 1"#,
            ]
        );
    }

    #[test]
    fn a_block_is_judged_as_the_type_it_names() {
        let content = json!({"content": [
            {"type": "image", "data": "data:image/png;base64,AA==", "mimeType": "image/png"},
            {"type": "text", "annotations": {"priority": 2}},
            {"type": "json"},
            {"type": "audio", "data": "", "mimeType": "audio/wav"},
            {"type": "resource", "resource": {"uri": "a:b", "blob": 5}},
        ]});
        assert_eq!(
            told(V2024_11_05, "tools/call", content),
            [
                r#"Base64 content[0].data: expected base64 text, found "data:image/png;base64,AA==""#,
                "Block content[1].text: missing, expected a string",
                "Annotations content[1].annotations.priority: expected a number from 0 to 1, found 2",
                r#"Block content[2].type: expected "text", "image" or "resource", found "json""#,
                r#"TooNew content[3].type: expected "text", "image" or "resource", found "audio""#,
                "Block content[4].resource.blob: expected a string, found 5",
            ]
        );
    }

    #[test]
    fn the_result_type_chooses_the_shape() {
        let waiting = json!({"resultType": "input_required", "requestState": "s"});
        assert_eq!(told(V2026_07_28, "tools/call", waiting.clone()), [""; 0]);
        assert_eq!(told(V2025_11_25, "tools/call", waiting), ["Own content: missing, expected an array"]);
        assert_eq!(result(V2026_07_28, "tools/call", &json!({"resultType": "task"})), None);
        assert_eq!(told(V2025_11_25, "ping", json!([])), ["Envelope expected an object, found an array"]);
    }

    #[test]
    fn a_revision_knows_its_own_methods() {
        let known = |method| Revision::ALL.map(|revision| params(revision, method, &Value::Null).is_some());
        assert_eq!(known("ping"), [true, true, true, true, false]);
        assert_eq!(known("elicitation/create"), [false, false, true, true, true]);
        assert_eq!(known("Tool"), [false; 5]);
    }

    #[test]
    fn redacted_text_is_not_evidence() {
        let image = json!({"type": "image", "data": "AA[REDACTED]", "mimeType": "image/png"});
        let prompt = json!({"messages": [{"role": "[REDACTED]", "content": image}]});
        assert_eq!(told(V2025_11_25, "prompts/get", prompt), [""; 0]);
    }
}
