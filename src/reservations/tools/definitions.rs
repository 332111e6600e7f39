//! The tools as clients see them.

use serde_json::{Value, json};

use super::arguments::{LIST_LIMIT, TEXT_LIMIT};
use super::{MOST_PER_PAGE, USUAL_PER_PAGE};
use crate::reservations::domain::Reservation;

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
        "inputSchema": input(json!({}), &[]),
        "outputSchema": output(json!({"rooms": array(room())}), &[]),
        "annotations": read_only(),
    })
}

fn check_availability() -> Value {
    json!({
        "name": "check_availability",
        "title": "Check availability",
        "description": "Say whether one room is free for a time. If it is not, the result has the reservations in the \
                        way and the nearest free slots. There is no need to call this before create_reservation.",
        "inputSchema": input(
            json!({"room_id": room_id(), "date": date(), "start_time": start_time(), "end_time": end_time()}),
            &["room_id", "date", "start_time", "end_time"],
        ),
        "outputSchema": output(
            with(strings(&["room_id", "date", "start_time", "end_time"]), json!({
                "available": {"type": "boolean"},
                "conflicts": array(reservation()),
                "free_slots": array(slot()),
            })),
            &["conflicts", "free_slots"],
        ),
        "annotations": read_only(),
    })
}

fn create_reservation() -> Value {
    json!({
        "name": "create_reservation",
        "title": "Book a room",
        "description": "Book a room and return the reservation with its id. Bookings may touch but not overlap, and \
                        may not lie in the past. If the time is taken, the error names the nearest free slots.",
        "inputSchema": input(
            json!({
                "room_id": room_id(),
                "date": date(),
                "start_time": start_time(),
                "end_time": end_time(),
                "reserved_by": text("The name of the person who books.", "Ana López"),
                "title": text("What the meeting is about.", "Sprint planning"),
                "idempotency_key": text(
                    "Any unique text, such as a UUID. Sending the same call again with the same key returns the same \
                     reservation instead of a refusal, so a retry after a lost reply is safe.",
                    "7f3c9a52-1b4e-4d6a-9c08-5e2f71d0b3aa",
                ),
            }),
            &["room_id", "date", "start_time", "end_time", "reserved_by", "title"],
        ),
        "outputSchema": reservation(),
        "annotations": {"readOnlyHint": false, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false},
    })
}

fn cancel_reservation() -> Value {
    json!({
        "name": "cancel_reservation",
        "title": "Cancel a reservation",
        "description": "Delete a reservation for good, and return what it was.",
        "inputSchema": input(
            json!({"reservation_id": text("The id from create_reservation or list_reservations.", "RES-0001")}),
            &["reservation_id"],
        ),
        "outputSchema": reservation(),
        "annotations": {"readOnlyHint": false, "destructiveHint": true, "idempotentHint": true, "openWorldHint": false},
    })
}

fn list_reservations() -> Value {
    json!({
        "name": "list_reservations",
        "title": "List reservations",
        "description": "List reservations in order of time, past ones too: all, or those of one day or one room. A \
                        long answer comes in pages; pass its next_cursor as cursor for the next.",
        "inputSchema": input(
            json!({
                "date": date(),
                "room_id": room_id(),
                "limit": count(&format!("The most reservations on one page; {USUAL_PER_PAGE} if left out."), MOST_PER_PAGE),
                "cursor": {"type": "string", "description": "The next_cursor of the page before, with the same filters."},
            }),
            &[],
        ),
        "outputSchema": output(
            with(
                json!({"reservations": array(reservation()), "total": {"type": "integer", "description": "On all pages."}}),
                strings(&["next_cursor", "note"]),
            ),
            &["next_cursor", "note"],
        ),
        "annotations": read_only(),
    })
}

fn find_rooms() -> Value {
    let mut free_room = room();
    free_room["properties"]["free_slots"] = array(slot());
    json!({
        "name": "find_available_rooms",
        "title": "Find available rooms",
        "description": "Find the rooms that are free on a day, smallest first, each with its free time. For a fixed \
                        time give start_time with end_time or duration_minutes. To search, give duration_minutes \
                        alone, or with both times as the bounds of the search.",
        "inputSchema": input(
            json!({
                "date": date(),
                "start_time": start_time(),
                "end_time": end_time(),
                "duration_minutes": count("How long the room is needed.", 24 * 60),
                "min_capacity": count("The number of people.", u16::MAX),
                "features": {
                    "type": "array",
                    "items": {"type": "string", "maxLength": TEXT_LIMIT},
                    "maxItems": LIST_LIMIT,
                    "description": "What the room must have, as list_rooms names it. Case and accents do not count.",
                },
            }),
            &["date"],
        ),
        "outputSchema": output(with(json!({"rooms": array(free_room)}), strings(&["date", "note"])), &["note"]),
        "annotations": read_only(),
    })
}

fn read_only() -> Value {
    json!({"readOnlyHint": true, "openWorldHint": false})
}

fn input(properties: Value, required: &[&str]) -> Value {
    let mut schema = json!({"type": "object", "properties": properties, "additionalProperties": false});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

fn output(properties: Value, optional: &[&str]) -> Value {
    let names = properties.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let required: Value = names.filter(|name| !optional.contains(name)).collect();
    json!({"type": "object", "properties": properties, "required": required})
}

fn room_id() -> Value {
    text("A room's id, as list_rooms gives it.", "room-001")
}

fn date() -> Value {
    json!({"type": "string", "description": "The day, as YYYY-MM-DD.", "examples": ["2099-12-15"]})
}

fn start_time() -> Value {
    json!({"type": "string", "description": "The start, as 24-hour HH:MM.", "examples": ["10:00"]})
}

fn end_time() -> Value {
    json!({"type": "string", "description": "The end, as 24-hour HH:MM; 24:00 at the latest.", "examples": ["11:00"]})
}

fn text(description: &str, example: &str) -> Value {
    json!({"type": "string", "maxLength": TEXT_LIMIT, "description": description, "examples": [example]})
}

fn count(description: &str, most: u16) -> Value {
    json!({"type": "integer", "minimum": 1, "maximum": most, "description": description})
}

fn room() -> Value {
    let others = json!({"capacity": {"type": "integer"}, "features": array(json!({"type": "string"}))});
    output(with(strings(&["room_id", "name", "location"]), others), &[])
}

fn reservation() -> Value {
    output(strings(&Reservation::MEMBERS), &[])
}

fn slot() -> Value {
    output(strings(&["date", "start_time", "end_time"]), &[])
}

fn array(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn strings(names: &[&str]) -> Value {
    names.iter().map(|name| (*name, json!({"type": "string"}))).collect()
}

fn with(first: Value, second: Value) -> Value {
    [first, second].iter().filter_map(Value::as_object).flatten().map(|(name, schema)| (name, schema.clone())).collect()
}
