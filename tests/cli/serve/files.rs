//! The JSON files: old ones, edited ones, damaged ones, and ones that cannot be written.

use serde_json::json;

use super::harness::{Site, booking, slot, with};
use crate::support::project;

const RESERVATIONS: &str = "data/reservations.json";
const BY_HAND: &str = r#"{"reservation_id": "RES-0040", "room_id": "room-001", "date": "2099-12-15",
        "start_time": "8:00", "end_time": "09:00", "reserved_by": "José", "title": "A mano", "cost": 1.50}"#;

pub fn with_stored(site: &Site, name: &str) {
    for file in std::fs::read_dir(project(&format!("tests/stored/{name}"))).unwrap().map(Result::unwrap) {
        site.lab.write(&format!("data/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
}

#[test]
fn the_files_of_the_original_program_open_unchanged() {
    let site = Site::with_files();
    with_stored(&site, "reservations-original");
    let before = site.lab.read(RESERVATIONS);
    let server = site.start();
    assert_eq!(json!(server.all_reservations()), serde_json::from_str::<serde_json::Value>(&before).unwrap());
    assert_eq!(site.lab.read(RESERVATIONS), before);

    server.call("cancel_reservation", json!({"reservation_id": "RES-0003"}));
    drop(server);
    assert_eq!(site.start().book("10:00", "11:00"), "RES-0004");
    assert_eq!(site.lab.read(RESERVATIONS), before.replace("RES-0003", "RES-0004") + "\n");
}

#[test]
fn the_files_of_version_1_open() {
    let site = Site::with_files();
    with_stored(&site, "reservations-v1");
    let server = site.start();
    let retry = with(booking("10:00", "11:00"), json!({"idempotency_key": "first-try"}));
    assert_eq!(server.call("create_reservation", retry)["reservation_id"], "RES-0003");
    assert_eq!(server.book("11:00", "12:00"), "RES-0008");

    std::fs::remove_file(site.lab.path("data/state.json")).unwrap();
    assert_eq!(site.start().book("12:00", "13:00"), "RES-0009");
}

#[test]
fn nothing_is_granted_while_the_reservations_are_gone() {
    let site = Site::with_files();
    let server = site.start();
    std::fs::remove_file(site.lab.path(RESERVATIONS)).unwrap();
    assert_eq!(server.book("10:00", "11:00"), "RES-0001");

    std::fs::remove_file(site.lab.path(RESERVATIONS)).unwrap();
    let gone = "reservations.json is gone";
    server.refuses("create_reservation", booking("10:00", "11:00"), &[gone]);
    server.refuses("list_reservations", json!({}), &[gone]);
    server.refuses("cancel_reservation", json!({"reservation_id": "RES-0001"}), &[gone]);
    assert_eq!(server.health_and_readiness(), [200, 503]);
    site.run(&["serve"]).exits(2).says(gone).says("write []");
    assert!(!site.lab.path(RESERVATIONS).exists());

    site.lab.write(RESERVATIONS, "[]");
    assert_eq!(server.book("10:00", "11:00"), "RES-0002");
}

#[test]
fn a_retry_is_answered_even_when_its_booking_has_become_past() {
    let site = Site::with_files();
    let keyed = with(booking("10:00", "11:00"), json!({"idempotency_key": "k"}));
    let server = site.start();
    server.call("create_reservation", keyed.clone());
    site.lab.write(RESERVATIONS, site.lab.read(RESERVATIONS).replace("2099", "2001"));
    let retried = server.call("create_reservation", with(keyed, json!({"date": "2001-12-15"})));
    assert_eq!(retried["reservation_id"], "RES-0001");
}

#[test]
fn an_edit_by_hand_is_picked_up_and_its_form_survives() {
    let site = Site::with_files();
    let server = site.start();
    assert_eq!(server.call("check_availability", slot("08:00", "09:00"))["available"], true);
    let edited = format!("\u{feff}[\n    {BY_HAND}\n]\n").replace('\n', "\r\n");
    site.lab.write(RESERVATIONS, &edited);
    assert_eq!(server.call("check_availability", slot("08:00", "09:00"))["available"], false);

    assert_eq!(server.book("10:00", "11:00"), "RES-0041");
    let written = site.lab.read(RESERVATIONS);
    assert!(written.starts_with(edited.trim_end_matches(['\r', '\n', ']'])), "{written}");
    assert!(!written.replace("\r\n", "").contains('\n'), "{written:?}");
    server.call("cancel_reservation", json!({"reservation_id": "RES-0041"}));
    assert_eq!(site.lab.read(RESERVATIONS), edited);
}

#[test]
fn an_edit_that_keeps_the_size_is_seen_at_once() {
    let site = Site::with_files();
    let server = site.start();
    for digit in 0..10 {
        let room = json!({"room_id": "r", "name": "Sala", "capacity": digit, "floor": 2});
        site.lab.write("data/rooms.json", json!([room]).to_string());
        let listed = with(room, json!({"location": "", "features": []}));
        assert_eq!(server.call("list_rooms", json!({})), json!({"rooms": [listed]}));
    }
}

#[test]
fn a_file_saved_by_powershell_stays_utf_16() {
    let site = Site::with_files();
    let utf16: Vec<_> = format!("\u{feff}[\n  {BY_HAND}\n]\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let path = site.lab.write(RESERVATIONS, &utf16);
    let server = site.start();
    assert_eq!(server.all_reservations()[0]["reserved_by"], "José");
    server.call("cancel_reservation", json!({"reservation_id": server.book("10:00", "11:00")}));
    assert_eq!(std::fs::read(path).unwrap(), utf16);
}

#[test]
fn a_damaged_file_is_named_with_its_line_and_never_overwritten() {
    let site = Site::with_files();
    let server = site.start();
    for (file, damaged, words) in [
        (RESERVATIONS, format!("[\n{BY_HAND},\n]"), "reservations.json, line 4: trailing comma"),
        (RESERVATIONS, format!("[\n{BY_HAND},\n{BY_HAND}]"), "line 4: the id RES-0040 is used twice"),
        (RESERVATIONS, format!("[\n{}]", BY_HAND.replace("\"José\"", "7")), "line 3: invalid type"),
        (RESERVATIONS, format!("[\n{}]", BY_HAND.replace("8:00", "8h")), "line 2: in RES-0040, start_time"),
        (RESERVATIONS, String::new(), "line 1: the file is empty"),
        ("data/rooms.json", "[\n{\"room_id\": \"r\"}]".into(), "rooms.json, line 2: missing field `name`"),
        ("data/state.json", "{\n\"version\": 1,".into(), "state.json, line 2"),
        ("data/state.json", r#"{"version": 2, "highest_id": 0}"#.into(), "needs a newer mcp-lab"),
    ] {
        let sound = site.lab.read(file);
        site.lab.write(file, &damaged);
        server.refuses("create_reservation", booking("10:00", "11:00"), &[words]);
        assert_eq!(server.health_and_readiness(), [200, 503]);
        site.run(&["serve"]).exits(2).says(words);
        assert_eq!(site.lab.read(file), damaged);
        site.lab.write(file, sound);
    }
    assert_eq!(server.health_and_readiness(), [200, 200]);
    assert_eq!(server.book("10:00", "11:00"), "RES-0001");
}

/// A limit on file size fails a write part of the way through, as a full disk does.
#[cfg(unix)]
#[test]
fn a_write_that_runs_out_of_space_is_an_error_and_changes_nothing() {
    let site = Site::with_files();
    let mut shell = site.lab.program("sh");
    shell.args(["-c", r#"trap '' XFSZ; ulimit -f 2; exec "$0" serve --http --port 0"#, crate::support::BINARY]);
    let server = super::harness::Server::start(shell);
    let book = |hour| server.try_call("create_reservation", booking(&format!("{hour}:00"), &format!("{hour}:30")));
    let (hour, reason) = (0..24).find_map(|hour| Some((hour, book(hour).unwrap().err()?))).unwrap();
    assert!(reason.contains("reservations.json could not be written"), "{reason}");
    assert_eq!(server.ids().len(), hour);
    assert_eq!(server.all_reservations(), site.start().all_reservations());
    assert_eq!(std::fs::read_dir(site.lab.path("data")).unwrap().count(), 4, "a draft was left behind");

    server.call("cancel_reservation", json!({"reservation_id": "RES-0001"}));
    book(hour).unwrap().unwrap();
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_can_be_read_and_refuses_changes_until_it_is_writable() {
    use std::os::unix::fs::PermissionsExt;

    use super::harness::{Server, unprivileged};

    let site = Site::with_files();
    let set_mode = |name, mode| std::fs::set_permissions(site.lab.path(name), PermissionsExt::from_mode(mode)).unwrap();
    // The user nobody may not be able to reach the build folder.
    assert!(site.lab.program("cp").args([crate::support::BINARY, "mcp-lab"]).status().unwrap().success());
    set_mode("mcp-lab", 0o755);
    let start = || {
        let mut command = site.lab.program(site.lab.path("mcp-lab"));
        unprivileged(command.args(["serve", "--http", "--port", "0"]), &site.lab.path(""));
        Server::start(command)
    };
    let server = start();
    server.book("10:00", "11:00");

    set_mode("data", 0o555);
    server.refuses("create_reservation", booking("11:00", "12:00"), &["could not be written"]);
    server.refuses("cancel_reservation", json!({"reservation_id": "RES-0001"}), &["could not be written"]);
    assert_eq!([server.ids(), start().ids()], [["RES-0001"], ["RES-0001"]]);
    set_mode("data", 0o755);
    assert_eq!(server.book("11:00", "12:00"), "RES-0002");
}

#[test]
fn data_says_what_it_lacks() {
    let site = Site::with_files();
    site.run(&["data", "to-files"]).exits(2).says("DATABASE_URL is not set");
    site.lab.write(".env", "DATABASE_URL=mysql://ana:hunter2@localhost/rooms");
    site.run(&["data", "to-postgres"]).exits(2).says("no rooms.json");
    assert!(!site.run(&["data", "to-files"]).exits(2).says("postgres://USER").stderr.contains("hunter2"));
    assert!(!site.lab.path("data").exists());
}
