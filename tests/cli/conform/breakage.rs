//! Breaks each exchange of a good run in turn. Whatever a probe provokes must be judged.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::desk::{Answer, Asked, Body};
use super::findings;
use super::library::{self, HANDSHAKE, STATELESS};
use crate::support::Lab;

/// Most runs only wait for a reply that does not come.
const RUNS_AT_ONCE: usize = 6;

type Twist = Box<dyn Fn(&Asked, &mut Answer) + Send + Sync>;
type Start = fn(&'static str, Twist) -> Vec<String>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Damage {
    Dropped,
    MadeAnError,
    Killed,
}

/// The same in every run, though the requests of a run come in no fixed order.
#[derive(Clone, Debug, PartialEq)]
struct Exchange {
    /// What was asked and how the server takes it, without what differs from run to run.
    kind: String,
    /// How many of that kind came before it.
    number: usize,
}

#[derive(Default)]
struct Counter(Mutex<HashMap<String, usize>>);

impl Counter {
    fn identify(&self, asked: &Asked, answer: &Answer) -> Exchange {
        let mut params = asked.message["params"].clone();
        for varying in ["/_meta/progressToken", "/_meta/com.example~1padding", "/requestId"] {
            params.pointer_mut(varying).map(Value::take);
        }
        let code = if let Body::Json(response) = &answer.body { &response["error"]["code"] } else { &Value::Null };
        let kind = format!("{} {} {params} -> {} {code}", asked.verb, asked.message["method"], answer.status);
        let mut counts = self.0.lock().unwrap();
        let count = counts.entry(kind.clone()).or_default();
        *count += 1;
        Exchange { kind, number: *count - 1 }
    }
}

impl Damage {
    /// Whether it makes a good answer into one that no server may give.
    fn spoils(self, asked: &Asked, answer: &Answer) -> bool {
        let is_over_http = !asked.path.is_empty();
        let has_reply = is_over_http || matches!(answer.body, Body::Json(_));
        let is_success = match &answer.body {
            Body::Json(response) => response.get("result").is_some(),
            _ => is_over_http && answer.status < 300,
        };
        match self {
            // No client waits for the refusal of a GET or the like that it should not have sent.
            Self::Dropped => has_reply && (is_success || asked.verb == "POST"),
            Self::MadeAnError => is_success,
            Self::Killed => true,
        }
    }

    fn apply(self, asked: &Asked, answer: &mut Answer) {
        match self {
            Self::Dropped => answer.body = Body::Withheld,
            Self::MadeAnError if matches!(answer.body, Body::Json(_)) => *answer = asked.error(-32603, "Oops"),
            Self::MadeAnError => *answer = Answer::status(500),
            Self::Killed => answer.body = Body::Crash,
        }
    }
}

fn run(revision: &'static str, target: &[String], timeout: &str) -> (Option<Value>, Lab) {
    let lab = Lab::new();
    let args = ["conform", "--format", "json", "--revision", revision, "--timeout", timeout, "--transcript", "a.log"];
    let ran = lab.run(&args.into_iter().chain(target.iter().map(String::as_str)).collect::<Vec<_>>());
    (serde_json::from_str(&ran.stdout).ok(), lab)
}

fn all_breaks(revision: &'static str, start: Start) -> Vec<(Exchange, Damage)> {
    let (counter, breaks) = (Counter::default(), Arc::new(Mutex::new(Vec::new())));
    let collected = breaks.clone();
    let target = start(
        revision,
        Box::new(move |asked, answer| {
            let exchange = counter.identify(asked, answer);
            let damages = [Damage::Dropped, Damage::MadeAnError, Damage::Killed].into_iter();
            let damages = damages.filter(|damage| damage.spoils(asked, answer));
            collected.lock().unwrap().extend(damages.map(|damage| (exchange.clone(), damage)));
        }),
    );
    let report = run(revision, &target, "120").0.unwrap();
    assert_eq!((findings(&report), &report["verdict"]), (vec![], &json!("pass")), "{}", report["conclusion"]);
    std::mem::take(&mut breaks.lock().unwrap())
}

/// Runs with this one break, and says what is wrong with the report. `None` if the run had no such exchange.
fn try_break(revision: &'static str, start: Start, victim: Exchange, damage: Damage) -> Option<Result<(), String>> {
    let (counter, broken) = (Counter::default(), Arc::new(Mutex::new(None)));
    let (noted, wanted) = (broken.clone(), victim.clone());
    let target = start(
        revision,
        Box::new(move |asked, answer| {
            if counter.identify(asked, answer) == wanted {
                *noted.lock().unwrap() = Some(asked.message.clone());
                damage.apply(asked, answer);
            }
        }),
    );
    let (report, lab) = run(revision, &target, "2");
    let message = broken.lock().unwrap().take()?;
    let records = lab.read_lines("a.log");
    let probe = records.iter().find(|record| record["message"] == message).and_then(|record| record["probe"].as_str());
    // With no report, the server could not even be opened, and the command has failed with an error.
    let found = report.as_ref().map_or(vec!["an error"], findings);
    if found.len() == 1 || (found.is_empty() && is_left_open(probe, &message, damage)) {
        return Some(Ok(()));
    }
    Some(Err(format!("{damage:?} {victim:?} of {probe:?}: {found:?}")))
}

/// A huge request may be refused. Anything but a crash is allowed for a second `initialize` and a subscription to nothing.
fn is_left_open(probe: Option<&str>, message: &Value, damage: Damage) -> bool {
    let is_second_opening = message["params"]["protocolVersion"] == "2999-01-01";
    if probe == Some("large-request") {
        return damage == Damage::MadeAnError;
    }
    damage != Damage::Killed && (is_second_opening || message["method"] == "subscriptions/listen")
}

fn each_break_is_found(revision: &'static str, start: Start) {
    let mut breaks = all_breaks(revision, start);
    assert!(breaks.len() > 150, "there are only {} breaks", breaks.len());
    if let Ok(most) = std::env::var("MOST_BREAKS") {
        fastrand::shuffle(&mut breaks);
        breaks.truncate(most.parse().unwrap());
    }
    let count = breaks.len();
    let (breaks, outcomes) = (Mutex::new(breaks), Mutex::new(Vec::new()));
    let next = || breaks.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..RUNS_AT_ONCE {
            scope.spawn(|| {
                while let Some((victim, damage)) = next() {
                    let outcome = try_break(revision, start, victim, damage);
                    outcomes.lock().unwrap().extend(outcome);
                }
            });
        }
    });
    let outcomes = outcomes.into_inner().unwrap();
    // On a busy machine, the good run may have had a ping or two that others have no need of.
    assert!(outcomes.len() + 10 >= count, "{} of {count} breaks were made", outcomes.len());
    let complaints: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
}

#[test]
#[ignore = "needs bash, and takes minutes"]
fn with_a_handshake_over_stdio() {
    each_break_is_found(HANDSHAKE, library::over_stdio);
}

#[test]
#[ignore = "needs bash, and takes minutes"]
fn stateless_over_stdio() {
    each_break_is_found(STATELESS, library::over_stdio);
}

#[test]
#[ignore = "takes minutes"]
fn with_a_handshake_over_http() {
    each_break_is_found(HANDSHAKE, library::over_http);
}

#[test]
#[ignore = "takes minutes"]
fn stateless_over_http() {
    each_break_is_found(STATELESS, library::over_http);
}
