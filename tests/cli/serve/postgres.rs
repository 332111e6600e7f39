//! What only the database does, and moving data to it and back.

use std::thread;

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::files::with_stored;
use super::harness::{Site, booking, certificate, with};
use crate::support::Lab;

fn insert(id: &str, start: &str, end: &str) -> String {
    format!("INSERT INTO mcp_lab.reservations VALUES ('{id}', 'room-001', '2099-12-15', '{start}', '{end}', 'a', 'b')")
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn instances_that_start_together_migrate_once() {
    let cluster = Cluster::start().with_pooler();
    let site = cluster.site();
    site.lab.write("data/rooms.json", r#"[{"room_id": "aula", "name": "Aula", "capacity": 30}]"#);
    let runs = thread::scope(|scope| [(); 8].map(|()| scope.spawn(|| site.run(&["serve"]))).map(|run| run.join()));
    for ran in runs {
        assert_eq!(ran.unwrap().exits(0).stderr, "");
    }
    assert_eq!(cluster.sql("SELECT room_id, version FROM mcp_lab.rooms, mcp_lab.migrations").stdout, "aula|1\n");

    cluster.sql("INSERT INTO mcp_lab.migrations VALUES (2)").exits(0);
    site.start().refuses("list_rooms", json!({}), &["needs a newer mcp-lab"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_written_by_hand_are_picked_up_and_cannot_overlap() {
    let cluster = Cluster::start();
    let server = cluster.site().start();
    server.book("10:00", "11:00");
    cluster.sql(&insert("RES-0002", "10:59", "12:00")).exits(1).says("no_overlap");
    cluster.sql(&insert("RES-0002", "11:00", "12:00")).exits(0);
    server.refuses("create_reservation", booking("11:00", "12:00"), &["RES-0002"]);
    assert_eq!(server.book("12:00", "13:00"), "RES-0003");

    cluster.sql(&insert("RES-0040", "13:00", "14:00")).exits(0);
    server.call("cancel_reservation", json!({"reservation_id": "RES-0040"}));
    assert_eq!(server.book("13:00", "14:00"), "RES-0041");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_server_outlasts_a_database_that_is_down() {
    let cluster = Cluster::start();
    cluster.halt();
    let site = cluster.site();
    let server = site.start();
    for (start, end, id) in [("10:00", "11:00", "RES-0001"), ("11:00", "12:00", "RES-0002")] {
        server.refuses("create_reservation", booking(start, end), &["database is unavailable"]);
        server.refuses("list_rooms", json!({}), &["database is unavailable"]);
        assert_eq!(server.health_and_readiness(), [200, 503]);
        assert_eq!(server.health().json(), json!({"status": "unavailable", "reason": "the database is unavailable"}));

        cluster.resume();
        assert_eq!(server.health_and_readiness(), [200, 200]);
        assert_eq!(server.book(start, end), id);
        cluster.halt();
    }
    cluster.resume();
    assert_eq!(server.ids(), ["RES-0001", "RES-0002"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_crash_under_load_loses_nothing_and_retries_book_once() {
    let cluster = Cluster::start();
    let server = cluster.site().start();
    let wish = |day| {
        with(booking("10:00", "11:00"), json!({"date": format!("{day}-01-01"), "idempotency_key": format!("{day}")}))
    };
    let (report, reports) = std::sync::mpsc::channel();
    let outcomes: Vec<_> = thread::scope(|scope| {
        scope.spawn(|| {
            let report = report;
            for year in 2100..9999 {
                let outcome = server.try_call("create_reservation", wish(year)).unwrap();
                let failed = outcome.is_err();
                report.send((year, outcome)).unwrap();
                if failed {
                    break;
                }
            }
        });
        let before: Vec<_> = reports.iter().take(10).collect();
        cluster.halt();
        before.into_iter().chain(reports).collect()
    });
    cluster.resume();
    assert!(outcomes.last().unwrap().1.is_err());
    for (year, outcome) in &outcomes {
        let retried = server.call("create_reservation", wish(*year));
        assert!(outcome.as_ref().map_or(true, |booked| *booked == retried), "{outcome:?} became {retried}");
    }
    assert_eq!(server.ids().len(), outcomes.len());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_fails_is_an_error_and_changes_nothing() {
    let cluster = Cluster::start();
    let server = cluster.site().start();
    server.book("10:00", "11:00");
    let fail_at_commit = "
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
        CREATE CONSTRAINT TRIGGER fail AFTER INSERT OR DELETE ON mcp_lab.reservations
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail()";
    cluster.sql(fail_at_commit).exits(0);
    server.refuses("create_reservation", booking("11:00", "12:00"), &["not confirmed", "disk_full"]);
    server.refuses("cancel_reservation", json!({"reservation_id": "RES-0001"}), &["not confirmed"]);
    assert_eq!(server.ids(), ["RES-0001"]);
    cluster.sql("DROP FUNCTION fail CASCADE").exits(0);
    assert_eq!(server.book("11:00", "12:00"), "RES-0002");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn prefer_encrypts_and_the_stricter_modes_verify() {
    let (pem, key) = certificate();
    let cluster = Cluster::start_with_tls(&pem, &key);
    let start = |password: &str, query: &str| {
        let site = Site { lab: Lab::new(), database_url: Some(cluster.tcp_url(password, query)) };
        site.lab.write("root.pem", &pem);
        site.lab.write("other.pem", certificate().0);
        (site.start(), site)
    };
    for (name, query, encrypted) in [
        ("full", "sslmode=verify-full&sslrootcert=root.pem", "t\n"),
        ("plain", "sslmode=disable", "f\n"),
        ("unverified", "", "t\n"),
    ] {
        let (server, _site) = start("hunter2-secret", &format!("?application_name={name}&{query}"));
        server.call("list_rooms", json!({}));
        let ask = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name";
        assert_eq!(cluster.sql(&format!("{ask} = '{name}'")).stdout, encrypted, "{name}");
    }
    for query in ["?sslmode=require", "?sslrootcert=other.pem"] {
        start("hunter2-secret", query).0.refuses("list_rooms", json!({}), &["certificate", "sslrootcert"]);
    }
    let (server, site) = start("wrong-secret", "");
    server.refuses("list_rooms", json!({}), &["password authentication failed"]);
    assert!(!site.run(&["serve"]).says("password authentication failed").stderr.contains("wrong-secret"));

    let (server, _site) = start("hunter2-secret", "");
    server.call("list_rooms", json!({}));
    cluster.sql("ALTER SYSTEM SET ssl = off").exits(0);
    cluster.halt();
    cluster.resume();
    // The first call may still meet the old connection.
    server.refuses("list_rooms", json!({}), &["unavailable"]);
    server.refuses("list_rooms", json!({}), &["does not support TLS"]);
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn data_moves_to_the_database_and_back_with_its_ids() {
    let cluster = Cluster::start().with_pooler();
    let (site, copy) = (cluster.site(), cluster.site());
    with_stored(&site, "reservations-v1");
    for (file, member) in [("data/rooms.json", "\"name\""), ("data/reservations.json", "\"title\"")] {
        site.lab.write(file, site.lab.read(file).replacen(member, &format!("\"note\": [1, \"ñ\"], {member}"), 1));
    }
    site.run(&["data", "to-postgres"]).exits(0).prints("Copied 3 rooms and 3 reservations");
    copy.run(&["data", "to-files"]).exits(0);
    for file in ["data/rooms.json", "data/reservations.json", "data/state.json"] {
        let [sent, back] = [&site, &copy].map(|site| serde_json::from_str::<Value>(&site.lab.read(file)).unwrap());
        assert_eq!(sent, back);
    }

    let server = site.start();
    let retry = with(booking("10:00", "11:00"), json!({"idempotency_key": "first-try"}));
    assert_eq!(server.call("create_reservation", retry)["reservation_id"], "RES-0003");
    assert_eq!(server.book("11:00", "12:00"), "RES-0008");
    site.run(&["data", "to-postgres"]).exits(2).says("holds 4 reservations; pass --replace");
    site.run(&["data", "to-files"]).exits(2).says("holds 3 reservations");

    site.lab.write("data/rooms.json", site.lab.read("data/rooms.json").replace("Atitlán", "Izabal"));
    site.run(&["data", "to-postgres", "--rooms-only"]).exits(0);
    assert_eq!(server.call("list_rooms", json!({}))["rooms"][0]["name"], "Sala Izabal");
    assert_eq!(server.ids().len(), 4);

    // The id of the reservation that is discarded stays used.
    site.run(&["data", "to-postgres", "--replace"]).exits(0);
    assert_eq!(server.book("11:00", "12:00"), "RES-0009");

    let clash = site.lab.read("data/reservations.json").replace("room-003", "room-001").replace("23:00", "10:30");
    site.lab.write("data/reservations.json", clash);
    site.run(&["data", "to-postgres", "--replace"]).exits(2).says("RES-0003 and RES-0004 overlap");
    assert_eq!(server.ids().len(), 4);
}
