//! `log --format har`, on transcripts that the other commands wrote.

use serde_json::{Value, json};

use super::{ping_log, read_json};
use crate::support::{Lab, start_listening};

fn entries(lab: &Lab, args: &[&str]) -> Vec<Value> {
    lab.run(&[&["log", "--out", "a.har"], args].concat()).exits(0);
    read_json(lab, "a.har")["log"]["entries"].as_array().unwrap().clone()
}

#[test]
fn a_client_and_a_proxy_give_the_same_exchange_with_no_secret() {
    let (lab, token) = (Lab::new(), "k7Qz81LmVb20XcPa93Rt");
    let (_server, url) = lab.serve_http_with_token(token);
    let (proxy, proxy_url) = start_listening(lab.command(&["record", &url, "--listen", "0", "--out", "proxy.log"]));
    let header = format!("Authorization: Bearer {token}");
    lab.run(&["call", &proxy_url, "list_rooms", "--header", &header, "--transcript", "client.log"]).exits(0);
    // The proxy writes a moment after it has answered.
    let has_answer =
        |line: &str| line.contains("SERVER_TO_CLIENT") && line.contains("tools/call") && line.ends_with('\n');
    assert!((0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        lab.read("proxy.log").split_inclusive('\n').any(has_answer)
    }));
    drop(proxy);
    for (log, url) in [("client.log", &proxy_url), ("proxy.log", &url)] {
        let [entry] = &entries(&lab, &[log, "--tool", "list_rooms"])[..] else { panic!("{}", lab.read("a.har")) };
        let (request, response) = (&entry["request"], &entry["response"]);
        assert_eq!(
            (&request["method"], &request["url"], &response["status"]),
            (&json!("POST"), &json!(url), &json!(200))
        );
        assert!(request["postData"]["text"].as_str().unwrap().contains("list_rooms"));
        assert!(response["content"]["text"].as_str().unwrap().contains("structuredContent"));
        assert!(lab.read("a.har").contains("authorization") && !lab.read("a.har").contains(token));
    }
}

#[test]
fn every_exchange_of_conform_is_an_entry() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    lab.run(&["conform", &url, "--timeout", "120", "--revision", "2025-11-25", "--transcript", "a.log"]).exits(0);
    let requests = lab.read_lines("a.log").into_iter().filter(|line| line["http"]["verb"].is_string());
    let entries = entries(&lab, &["a.log"]);
    let verbs: Vec<Value> = entries.iter().map(|entry| entry["request"]["method"].clone()).collect();
    assert_eq!(verbs, requests.map(|line| line["http"]["verb"].clone()).collect::<Vec<_>>());
}

#[test]
fn what_makes_no_archive_is_refused_and_an_empty_choice_is_one() {
    let lab = Lab::new();
    lab.write("a.log", ping_log(&json!({})));
    lab.run(&["log", "a.log", "--format", "har", "--follow"]).exits(2).says("leave out --follow");
    lab.run(&["log", "a.log", "--format", "har", "--summary"]).exits(2).says("leave out --summary");
    assert_eq!(entries(&lab, &["a.log", "--errors"]).len(), 0);
    assert_eq!(entries(&lab, &["a.log", "--method", "ping", "--run", "last"])[0]["time"], 1000.0);
}
