//! What our client and server send, against the official schema of each revision.

use serde_json::{Value, json};

use super::BOOKING;
use crate::support::{Lab, project};

struct Schema {
    document: Value,
    section: &'static str,
}

impl Schema {
    fn of(revision: &str) -> Self {
        let text = std::fs::read_to_string(project(&format!("../shared/spec/schema/{revision}.json"))).unwrap();
        let document: Value = serde_json::from_str(&text).unwrap();
        Self { section: if document.get("$defs").is_some() { "$defs" } else { "definitions" }, document }
    }

    /// The root accepts anything, so each message is held to its own type.
    fn check(&self, name: &str, value: &Value) {
        let mut schema = self.document.clone();
        schema["$ref"] = format!("#/{}/{name}", self.section).into();
        let faults: Vec<_> =
            jsonschema::validator_for(&schema).unwrap().iter_errors(value).map(|fault| fault.to_string()).collect();
        assert!(faults.is_empty(), "{value} is no {name}: {faults:?}");
    }

    fn type_of(&self, method: &Value) -> &str {
        let mut types = self.document[self.section].as_object().unwrap().iter();
        types.find(|(_, shape)| shape["properties"]["method"]["const"] == *method).unwrap().0
    }

    fn check_line(&self, line: &Value) {
        let Some(message) = line.get("message") else { return };
        self.check("JSONRPCMessage", message);
        let request = self.type_of(&line["method"]);
        match (message.get("method"), message.get("result")) {
            (Some(_), _) => self.check(request, message),
            (_, Some(result)) if request == "PingRequest" => self.check("EmptyResult", result),
            (_, Some(result)) => self.check(&request.replace("Request", "Result"), result),
            _ => assert!(message["error"].is_object()),
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_message_is_valid_under_the_shared_official_schemas() {
    let slot = ["room_id=room-001", "date=2099-12-15", "start_time=09:30", "end_time=11:00"];
    let conversations = [
        &BOOKING[1..],
        &BOOKING[1..],
        &[&["check_availability"], &slot[..]].concat(),
        &[&["find_available_rooms"], &slot[1..]].concat(),
        &["list_rooms", "--yes"],
        &["list_reservations"],
        &["cancel_reservation", "reservation_id=RES-0001"],
        &["--method", "tools/call", "name=nothing"],
    ];
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"] {
        let lab = Lab::new();
        let (_server, url) = lab.serve_http();
        for target in [&[][..], &[url.as_str()]] {
            for words in conversations {
                let ran =
                    lab.run(&[&["call", "--revision", revision, "--transcript", "a.log"], target, words].concat());
                assert!(matches!(ran.status, Some(0 | 1)), "{ran:?}");
            }
        }
        let (schema, lines) = (Schema::of(revision), lab.read_lines("a.log"));
        lines.iter().for_each(|line| schema.check_line(line));
        let results =
            lines.iter().filter(|line| line["method"] == "tools/call" && line["message"]["result"].is_object());
        assert_eq!(results.clone().count(), 14);
        assert!(results.clone().any(|line| line["message"]["result"]["isError"] == json!(true)));
    }
}
