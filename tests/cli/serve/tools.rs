//! What the tools do, on either store.

use serde_json::{Value, json};

use super::harness::{DAY, Site, booking, call, slot, with};

super::on_both_stores!(
    a_room_is_booked_listed_and_cancelled,
    bookings_may_touch_but_not_overlap,
    a_refusal_names_the_field,
    an_id_is_never_given_twice,
    a_retry_with_its_key_returns_the_same_booking,
    a_long_list_comes_in_pages,
    free_rooms_are_found_in_one_call,
    calls_piped_to_stdio_take_effect_in_order,
);

const CREATE: &str = "create_reservation";

fn a_room_is_booked_listed_and_cancelled(site: &Site) {
    let server = site.start();
    let rooms = server.call("list_rooms", json!({}));
    assert_eq!(rooms["rooms"].as_array().unwrap().len(), 3);
    assert_eq!(rooms["rooms"][0]["name"], "Sala Atitlán");
    assert_eq!(server.call("check_availability", slot("9:00", "24:00"))["available"], true);

    let title = "'); DROP TABLE mcp_lab.reservations; -- \"🏢\" \\";
    let booked = server.call(CREATE, with(booking("9:00", "24:00"), json!({"title": format!("  {title} ")})));
    assert_eq!(booked, with(booking("09:00", "24:00"), json!({"reservation_id": "RES-0001", "title": title})));
    assert_eq!(server.call("list_reservations", json!({"date": DAY})), json!({"reservations": [booked], "total": 1}));
    for elsewhere in [json!({"date": "2001-01-01"}), json!({"room_id": "room-002"})] {
        assert_eq!(server.call("list_reservations", elsewhere), json!({"reservations": [], "total": 0}));
    }

    assert_eq!(server.call("cancel_reservation", json!({"reservation_id": "RES-0001"})), booked);
    server.refuses("cancel_reservation", json!({"reservation_id": "RES-0001"}), &["no reservation", "RES-0001"]);
    assert!(server.ids().is_empty());
}

fn bookings_may_touch_but_not_overlap(site: &Site) {
    let server = site.start();
    server.book("10:00", "11:00");
    for (start, end) in
        [("10:00", "11:00"), ("09:00", "10:01"), ("10:59", "12:00"), ("10:15", "10:30"), ("9:00", "12:00")]
    {
        server.refuses(CREATE, booking(start, end), &["RES-0001"]);
    }
    server.refuses(CREATE, booking("10:30", "11:30"), &["free slots: 2099-12-15 11:00-12:00, 2099-12-15 09:00-10:00"]);
    let checked = server.call("check_availability", slot("10:30", "11:30"));
    assert_eq!(
        (&checked["available"], &checked["conflicts"][0]["reservation_id"]),
        (&json!(false), &json!("RES-0001"))
    );
    assert_eq!(checked["free_slots"][0], json!({"date": DAY, "start_time": "11:00", "end_time": "12:00"}));

    assert_eq!([server.book("00:00", "10:00"), server.book("11:00", "24:00")], ["RES-0002", "RES-0003"]);
    server.refuses(CREATE, booking("10:00", "11:00"), &["free slots: 2099-12-16 10:00-11:00"]);
    server.call(CREATE, with(booking("10:00", "11:00"), json!({"room_id": "room-002"})));
}

fn a_refusal_names_the_field(site: &Site) {
    let server = site.start();
    for (change, words) in [
        (json!({"room_id": "Maya"}), &["room_id", "room-003 (Sala Maya)"][..]),
        (json!({"date": "03/04/2099"}), &["date", "YYYY-MM-DD"]),
        (json!({"date": "2099-02-30"}), &["date", "real date"]),
        (json!({"date": "2001-01-01"}), &["date", "in the past"]),
        (json!({"start_time": "2 pm"}), &["start_time", "HH:MM"]),
        (json!({"end_time": 11}), &["end_time", "HH:MM"]),
        (json!({"end_time": "10:00"}), &["start_time", "earlier than end_time"]),
        (json!({"title": "  "}), &["title", "blank"]),
        (json!({"title": null, "reserved_by": ""}), &["reserved_by, title"]),
        (json!({"title": "é".repeat(201)}), &["title", "200 characters"]),
        (json!({"reserved_by": "a\0b"}), &["reserved_by", "control"]),
        (json!({"tittle": "x"}), &["tittle", "Did you mean title?"]),
    ] {
        server.refuses(CREATE, with(booking("10:00", "11:00"), change), words);
    }
    server.refuses("list_reservations", json!({"room_id": "room-9"}), &["no room"]);
    server.refuses("list_reservations", json!({"cursor": "page 2"}), &["cursor"]);
    server.refuses("list_reservations", json!({"limit": 201}), &["limit", "1 to 200"]);
    assert!(server.ids().is_empty());
}

fn an_id_is_never_given_twice(site: &Site) {
    let server = site.start();
    server.book("10:00", "11:00");
    server.call("cancel_reservation", json!({"reservation_id": server.book("11:00", "12:00")}));
    drop(server);
    assert_eq!(site.start().book("11:00", "12:00"), "RES-0003");
}

fn a_retry_with_its_key_returns_the_same_booking(site: &Site) {
    let keyed = |start| with(booking(start, "12:00"), json!({"idempotency_key": "first-try"}));
    let booked = site.start().call(CREATE, keyed("09:00"));
    let server = site.start();
    assert_eq!(server.call(CREATE, keyed("9:00")), booked);
    server.refuses(CREATE, keyed("10:00"), &["idempotency_key", "RES-0001"]);
    assert_eq!(server.ids(), ["RES-0001"]);

    server.call("cancel_reservation", json!({"reservation_id": "RES-0001"}));
    assert_eq!(server.call(CREATE, keyed("10:00"))["reservation_id"], "RES-0002");
}

fn a_long_list_comes_in_pages(site: &Site) {
    let server = site.start();
    for number in (0..60).rev() {
        let (room, day, hour) = (number % 3 + 1, number / 30 + 10, number / 3 % 10);
        let place = json!({"room_id": format!("room-00{room}"), "date": format!("2099-12-{day}")});
        server.call(CREATE, with(booking(&format!("{hour}:00"), &format!("{hour}:30")), place));
    }
    let first = server.call("list_reservations", json!({}));
    assert!(first["note"].as_str().unwrap().contains("50 of 60"), "{first}");
    let mut seen = first["reservations"].as_array().unwrap().clone();
    // The cursor outlives the reservation that it was made from.
    server.call("cancel_reservation", json!({"reservation_id": seen[49]["reservation_id"]}));
    let second = server.call("list_reservations", json!({"cursor": first["next_cursor"]}));
    assert_eq!((&second["total"], second.get("next_cursor")), (&json!(59), None));
    seen.extend(second["reservations"].as_array().unwrap().clone());

    let position = |one: &Value| format!("{} {} {}", one["date"], one["start_time"], one["reservation_id"]);
    assert_eq!(seen.len(), 60);
    assert!(seen.iter().map(position).is_sorted_by(|earlier, later| earlier < later));
    let filtered = server.call("list_reservations", json!({"room_id": "room-002", "date": "2099-12-10", "limit": 10}));
    assert_eq!((&filtered["total"], filtered.get("next_cursor")), (&json!(10), None));
}

fn free_rooms_are_found_in_one_call(site: &Site) {
    let server = site.start();
    server.book("10:00", "11:00");
    let find = |wish| server.call("find_available_rooms", with(json!({"date": DAY}), wish));
    let free = |wish| -> Vec<String> {
        let describe = |room: &Value| {
            let slots = room["free_slots"].as_array().unwrap().iter();
            let slots: String = slots.map(|slot| format!(" {}-{}", slot["start_time"], slot["end_time"])).collect();
            format!("{}{slots}", room["room_id"]).replace('"', "")
        };
        find(wish)["rooms"].as_array().unwrap().iter().map(describe).collect()
    };
    let at_half_past = ["room-002 10:30-11:30", "room-003 10:30-11:30"];
    assert_eq!(free(json!({"start_time": "10:30", "end_time": "11:30"})), at_half_past);
    assert_eq!(free(json!({"start_time": "10:30", "duration_minutes": 60})), at_half_past);
    assert_eq!(
        free(json!({"start_time": "9:30", "end_time": "13:00", "duration_minutes": 60, "min_capacity": 12})),
        ["room-001 11:00-13:00", "room-003 09:30-13:00"]
    );
    assert_eq!(free(json!({"duration_minutes": 30, "features": ["MICROFONOS"]})), ["room-003 00:00-24:00"]);

    assert!(find(json!({"features": ["whiteboard"]}))["note"].as_str().unwrap().contains("pizarra"));
    server.call(CREATE, with(booking("10:00", "11:00"), json!({"room_id": "room-003"})));
    let none = find(json!({"start_time": "10:30", "end_time": "11:30", "min_capacity": 20}));
    assert!(none["note"].as_str().unwrap().contains("room-003 2099-12-15 11:00-12:00"), "{none}");
    let too_late = json!({"date": DAY, "start_time": "23:30", "duration_minutes": 60});
    server.refuses("find_available_rooms", too_late, &["duration_minutes", "24:00"]);
    server.refuses("find_available_rooms", json!({"date": "2001-01-01"}), &["in the past"]);
}

fn calls_piped_to_stdio_take_effect_in_order(site: &Site) {
    let replies = site.pipe(&[
        call(1, CREATE, booking("10:00", "11:00")),
        call(2, "cancel_reservation", json!({"reservation_id": "RES-0001"})),
        call(3, CREATE, booking("10:00", "11:00")),
        call(4, "list_reservations", json!({})),
    ]);
    assert!(replies.iter().all(|reply| reply["result"].get("isError").is_none()), "{replies:?}");
    let listed = &replies.iter().find(|reply| reply["id"] == 4).unwrap()["result"]["content"][0]["text"];
    assert!(listed.as_str().unwrap().contains("RES-0002"), "{listed}");
}

#[test]
fn the_time_zone_decides_what_is_past() {
    // At any moment, the date at UTC-12 is one that has passed at UTC+14.
    let date = jiff::tz::TimeZone::get("Etc/GMT+12").unwrap().to_datetime(jiff::Timestamp::now()).date();
    let late = with(slot("23:59", "24:00"), json!({"date": date}));
    let site = Site::with_files();
    site.lab.write(".env", "MCP_TIMEZONE=Pacific/Kiritimati");
    site.start().refuses("check_availability", late, &["in the past", "Pacific/Kiritimati"]);
    site.lab.write(".env", "MCP_TIMEZONE=Etc/GMT+12");
    let early = with(slot("01:00", "02:00"), json!({"date": date.tomorrow().unwrap()}));
    assert_eq!(site.start().call("check_availability", early)["available"], true);
    site.lab.write(".env", "MCP_TIMEZONE=Guatemala City");
    site.run(&["serve"]).exits(2).says("MCP_TIMEZONE");
}
