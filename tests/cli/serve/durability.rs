//! No booking is lost or made twice, on either store.

use std::collections::{HashMap, HashSet};
use std::sync::{Barrier, mpsc};
use std::thread;

use serde_json::{Value, json};

use super::harness::{Client, Site, booking, with};

super::on_both_stores!(
    of_200_clients_on_two_processes_one_wins_the_slot,
    racing_retries_make_one_booking,
    every_acknowledged_change_survives_kill_9,
);

/// Sends the booking from many clients at once, through two servers that start together.
fn race(site: &Site, clients: usize, booking: &Value) -> Vec<Result<Value, String>> {
    let servers = thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| site.start())).map(|one| one.join().unwrap()));
    let go = &Barrier::new(clients);
    let outcomes = thread::scope(|scope| {
        let racers: Vec<_> = (servers.iter().cycle().take(clients))
            .map(|server| {
                scope.spawn(move || {
                    go.wait();
                    server.try_call("create_reservation", booking.clone()).unwrap()
                })
            })
            .collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    assert!(servers.iter().all(|server| server.ids() == ["RES-0001"]));
    outcomes
}

fn of_200_clients_on_two_processes_one_wins_the_slot(site: &Site) {
    let refusals: Vec<_> = race(site, 200, &booking("10:00", "11:00")).into_iter().filter_map(Result::err).collect();
    assert_eq!(refusals.len(), 199);
    assert_eq!(refusals.iter().find(|reason| !reason.contains("overlaps RES-0001")), None);
}

fn racing_retries_make_one_booking(site: &Site) {
    let keyed = with(booking("10:00", "11:00"), json!({"idempotency_key": "same"}));
    assert!(race(site, 20, &keyed).into_iter().all(|outcome| outcome.unwrap()["reservation_id"] == "RES-0001"));
}

enum Step {
    Booked(Value),
    /// Until the answer comes, the reservation may be there or not.
    Cancelling(Value),
    Cancelled(Value),
}

/// `KILL_ROUNDS=100` is the full trial.
fn every_acknowledged_change_survives_kill_9(site: &Site) {
    let rounds = std::env::var("KILL_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(7);
    let (mut given, mut kept, mut gone) = (HashSet::new(), HashMap::new(), HashSet::new());
    for round in 0..=rounds {
        let server = site.start();
        let stored = server.all_reservations();
        let by_id: HashMap<_, _> = stored.iter().map(|one| (&one["reservation_id"], one)).collect();
        assert_eq!(by_id.len(), stored.len(), "an id is stored twice");
        assert_eq!(kept.iter().find(|(id, booked)| by_id.get(id) != Some(booked)), None, "lost in round {round}");
        assert_eq!(gone.iter().find(|id| by_id.contains_key(id)), None, "back in round {round}");
        assert_no_overlap(&stored);
        if round == rounds {
            break;
        }

        let (report, steps) = mpsc::channel();
        for _ in 0..4 {
            let (client, report, random) = (server.client.clone(), report.clone(), random.fork());
            thread::spawn(move || write_until_killed(&client, round, random, &report));
        }
        drop(report);
        let mut happened: Vec<_> = steps.iter().take(random.usize(3..20)).collect();
        // Not to synchronise: it moves the kill to any point of the write that has just begun.
        thread::sleep(std::time::Duration::from_micros(random.u64(..8000)));
        drop(server);
        happened.extend(steps);
        for step in happened {
            match step {
                Step::Booked(booked) => {
                    assert!(given.insert(booked["reservation_id"].clone()), "{booked} has a used id");
                    kept.insert(booked["reservation_id"].clone(), booked);
                }
                Step::Cancelling(id) => drop(kept.remove(&id)),
                Step::Cancelled(id) => drop(gone.insert(id)),
            }
        }
    }
    assert!(!kept.is_empty() && !gone.is_empty(), "the trial made too few changes to show anything");
    let mut files = std::fs::read_dir(site.lab.path("data")).into_iter().flatten().flatten().map(|file| file.path());
    assert_eq!(files.find(|path| path.extension().is_some_and(|extension| extension == "tmp")), None);
}

/// The hours are random, so that many tries collide.
fn write_until_killed(client: &Client, round: u32, mut random: fastrand::Rng, report: &mpsc::Sender<Step>) {
    for _ in 0..1000 {
        let (hour, date) = (random.u8(..22), format!("{}-01-0{}", 2100 + round, random.u8(1..=4)));
        let wish = with(booking(&format!("{hour}:00"), &format!("{}:30", hour + 1)), json!({"date": date}));
        let Ok(outcome) = client.try_call("create_reservation", wish) else { return };
        let Ok(booked) = outcome else { continue };
        let id = booked["reservation_id"].clone();
        report.send(Step::Booked(booked)).unwrap();
        if random.u8(..3) == 0 {
            report.send(Step::Cancelling(id.clone())).unwrap();
            if let Ok(Ok(_)) = client.try_call("cancel_reservation", json!({"reservation_id": id})) {
                report.send(Step::Cancelled(id)).unwrap();
            }
        }
    }
}

/// All are in one room, and in order of time.
fn assert_no_overlap(stored: &[Value]) {
    for [first, second] in stored.array_windows() {
        let apart = first["date"] != second["date"] || first["end_time"].as_str() <= second["start_time"].as_str();
        assert!(apart, "{first} overlaps {second}");
    }
}
