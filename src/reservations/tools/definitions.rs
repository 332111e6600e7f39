//! The tools as clients see them.

use serde_json::{Value, json};

use super::arguments::{LIST_LIMIT, TEXT_LIMIT};
use crate::reservations::domain::Reservation;

pub const USUAL_PER_PAGE: u16 = 50;
pub const MOST_PER_PAGE: u16 = 200;

pub fn all() -> Vec<Value> {
    vec![
        list_rooms(),
        check_availability(),
        create_reservation(),
        cancel_reservation(),
        list_reservations(),
        find_rooms(),
    ]
}

fn list_rooms() -> Value {
    json!({
        "name": "list_rooms",
        "title": "List rooms",
        "description": "List every meeting room with its id, name, capacity, location and features.",
        "inputSchema": input(&[], &[]),
        "outputSchema": output(&["rooms"], &[]),
        "annotations": read_only(),
    })
}

fn check_availability() -> Value {
    json!({
        "name": "check_availability",
        "title": "Check availability",
        "description": "Say whether one room is free for a time. If it is not, the result has the reservations in the \
                        way and the nearest free slots. There is no need to call this before create_reservation.",
        "inputSchema": input(&["room_id", "date", "start_time", "end_time"], &[]),
        "outputSchema": output(&["room_id", "date", "start_time", "end_time", "available"], &["conflicts", "free_slots"]),
        "annotations": read_only(),
    })
}

fn create_reservation() -> Value {
    json!({
        "name": "create_reservation",
        "title": "Book a room",
        "description": "Book a room and return the reservation with its id. Bookings may touch but not overlap, and \
                        may not lie in the past. If the time is taken, the error names the nearest free slots.",
        "inputSchema": input(&["room_id", "date", "start_time", "end_time", "reserved_by", "title"], &["idempotency_key"]),
        "outputSchema": output(&Reservation::MEMBERS, &[]),
        "annotations": {"readOnlyHint": false, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false},
    })
}

fn cancel_reservation() -> Value {
    json!({
        "name": "cancel_reservation",
        "title": "Cancel a reservation",
        "description": "Delete a reservation for good, and return what it was.",
        "inputSchema": input(&["reservation_id"], &[]),
        "outputSchema": output(&Reservation::MEMBERS, &[]),
        "annotations": {"readOnlyHint": false, "destructiveHint": true, "idempotentHint": true, "openWorldHint": false},
    })
}

fn list_reservations() -> Value {
    json!({
        "name": "list_reservations",
        "title": "List reservations",
        "description": "List reservations in order of time, past ones too: all, or those of one day or one room. A \
                        long answer comes in pages; pass its next_cursor as cursor for the next.",
        "inputSchema": input(&[], &["date", "room_id", "limit", "cursor"]),
        "outputSchema": output(&["reservations", "total"], &["next_cursor", "note"]),
        "annotations": read_only(),
    })
}

fn find_rooms() -> Value {
    let mut found = output(&["rooms", "date"], &["note"]);
    found["properties"]["rooms"]["items"]["properties"]["free_slots"] = result_member("free_slots");
    json!({
        "name": "find_available_rooms",
        "title": "Find available rooms",
        "description": "Find the rooms that are free on a day, smallest first, each with its free time. For a fixed \
                        time give start_time with end_time or duration_minutes. To search, give duration_minutes \
                        alone, or with both times as the bounds of the search.",
        "inputSchema": input(&["date"], &["start_time", "end_time", "duration_minutes", "min_capacity", "features"]),
        "outputSchema": found,
        "annotations": read_only(),
    })
}

fn read_only() -> Value {
    json!({"readOnlyHint": true, "openWorldHint": false})
}

/// Takes the names of the arguments.
fn input(required: &[&str], optional: &[&str]) -> Value {
    let properties: Value = required.iter().chain(optional).map(|name| (*name, argument(name))).collect();
    let mut schema = json!({"type": "object", "properties": properties, "additionalProperties": false});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

fn output(required: &[&str], optional: &[&str]) -> Value {
    let properties: Value = required.iter().chain(optional).map(|name| (*name, result_member(name))).collect();
    json!({"type": "object", "properties": properties, "required": required})
}

/// An argument has the same schema in every tool that takes it.
fn argument(name: &str) -> Value {
    let text = |about, example| json!({"type": "string", "maxLength": TEXT_LIMIT, "description": about, "examples": [example]});
    let moment = |about, example| json!({"type": "string", "description": about, "examples": [example]});
    let count = |about: &str, most| json!({"type": "integer", "minimum": 1, "maximum": most, "description": about});
    match name {
        "room_id" => text("A room's id, as list_rooms gives it.", "room-001"),
        "date" => moment("The day, as YYYY-MM-DD.", "2099-12-15"),
        "start_time" => moment("The start, as 24-hour HH:MM.", "10:00"),
        "end_time" => moment("The end, as 24-hour HH:MM; 24:00 at the latest.", "11:00"),
        "reserved_by" => text("The name of the person who books.", "Ana López"),
        "title" => text("What the meeting is about.", "Sprint planning"),
        "idempotency_key" => text(
            "Any unique text, such as a UUID. Sending the same call again with the same key returns the same \
             reservation instead of a refusal, so a retry after a lost reply is safe.",
            "7f3c9a52-1b4e-4d6a-9c08-5e2f71d0b3aa",
        ),
        "reservation_id" => text("The id from create_reservation or list_reservations.", "RES-0001"),
        "limit" => count(
            &format!("The most reservations on one page, up to {MOST_PER_PAGE}; {USUAL_PER_PAGE} if left out."),
            MOST_PER_PAGE,
        ),
        "cursor" => {
            json!({"type": "string", "description": "The next_cursor of the page before, with the same filters."})
        }
        "duration_minutes" => count("How long the room is needed, up to a day.", 24 * 60),
        "min_capacity" => count("The number of people.", u16::MAX),
        "features" => json!({
            "type": "array",
            "items": {"type": "string", "maxLength": TEXT_LIMIT},
            "maxItems": LIST_LIMIT,
            "description": "What the room must have, as list_rooms names it. Case and accents do not count.",
        }),
        _ => unreachable!("the argument {name} has no schema"),
    }
}

fn result_member(name: &str) -> Value {
    let array = |items: Value| json!({"type": "array", "items": items});
    match name {
        "rooms" => array(output(&["room_id", "name", "location", "capacity", "features"], &[])),
        "reservations" | "conflicts" => array(output(&Reservation::MEMBERS, &[])),
        "free_slots" => array(output(&["date", "start_time", "end_time"], &[])),
        "features" => array(json!({"type": "string"})),
        "available" => json!({"type": "boolean"}),
        "capacity" => json!({"type": "integer"}),
        "total" => json!({"type": "integer", "description": "On all pages."}),
        _ => json!({"type": "string"}),
    }
}
