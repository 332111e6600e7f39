//! Routes, access, limits, HTTPS and logs.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::harness::*;
use crate::support::Running;

fn ping() -> Value {
    request(1, "ping", json!({}))
}

#[test]
fn a_client_of_the_original_program_needs_no_session_or_version() {
    let site = Site::with_files();
    let server = site.start();
    let json_only = [("Accept", "application/json")];
    let opened = server.post(&json_only, initialize("2024-11-05"));
    assert_eq!(opened.json()["result"]["protocolVersion"], "2024-11-05");
    assert!(!opened.head.contains("mcp-session-id"));

    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    for (accept, status) in [(json_only, 204), ([ACCEPT_BOTH], 202)] {
        let answer = server.post(&accept, &initialized);
        assert_eq!((answer.status, answer.body.as_str()), (status, ""));
    }
    let booked = server.post(&json_only, call(1, "create_reservation", booking("10:00", "11:00")));
    assert!(booked.json()["result"]["content"][0]["text"].as_str().unwrap().contains("RES-0001"));
}

#[test]
fn only_two_routes_exist() {
    let site = Site::with_files();
    let server = site.start();
    assert_eq!(server.health().body, r#"{"status":"ok"}"#);
    for (verb, path, status) in
        [("GET", "/mcp", 405), ("DELETE", "/mcp", 405), ("POST", "/health", 405), ("GET", "/", 404)]
    {
        assert_eq!(server.send(verb, path, &[], "").status, status, "{verb} {path}");
    }
}

#[test]
fn the_token_guards_mcp_but_not_health() {
    let site = Site::with_files();
    site.lab.write(".env", "MCP_AUTH_TOKEN=open+sesame/42=");
    let server = site.start();
    assert_eq!(server.health().status, 200);
    for headers in [&[][..], &[("Authorization", "Bearer open")]] {
        let refused = server.post(headers, call(1, "create_reservation", booking("10:00", "11:00")));
        assert_eq!(refused.status, 401);
        assert!(refused.head.contains("www-authenticate: bearer"));
    }
    assert_eq!(site.lab.read("data/reservations.json"), "[]\n");
    assert_eq!(server.post(&[("Authorization", "Bearer open+sesame/42=")], ping()).codes(), (200, 0));
}

#[test]
fn foreign_sites_are_refused_unless_they_are_allowed() {
    let site = Site::with_files();
    site.lab.write(".env", "MCP_ALLOWED_HOSTS=a.example, b.example\nRENDER_EXTERNAL_HOSTNAME=c.example");
    let server = Server::start(site.command(&["serve", "--http", "--port=0", "--allow-origin=https://app.example"]));
    for (header, status) in [
        (("Host", "evil.example"), 403),
        (("Origin", "http://evil.example"), 403),
        (("Host", "b.example:443"), 200),
        (("Host", "c.example"), 200),
        (("Origin", "https://c.example"), 200),
        (("Origin", "http://localhost:6274"), 200),
    ] {
        let answer = server.post(&[header], ping());
        assert_eq!((answer.status, answer.head.contains("access-control")), (status, false), "{header:?}");
    }
    let asking = [("Origin", "https://app.example"), ("Access-Control-Request-Headers", "mcp-method")];
    let granted = server.send("OPTIONS", "/mcp", &asking, "").head;
    assert!(granted.contains("allow-origin: https://app.example") && granted.contains("allow-headers: mcp-method"));
}

#[test]
fn listening_beyond_loopback_without_a_token_is_warned_of() {
    let site = Site::with_files();
    for (host, token, warns) in [("0.0.0.0", "", true), ("0.0.0.0", "secret-token", false), ("127.0.0.1", "", false)] {
        let mut command = site.command(&["serve", "--http", "--port=0"]);
        command.envs([("HOST", host), ("MCP_AUTH_TOKEN", token)]).stderr(Stdio::piped());
        let mut server = Running(command.spawn().unwrap());
        let first_line = BufReader::new(server.0.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        assert_eq!(first_line.starts_with("warning: anyone who can reach"), warns, "{first_line}");
    }
}

#[test]
fn a_bad_setting_is_named() {
    let site = Site::with_files();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    site.run(&["serve", "--http", "--port", &port]).exits(2).says("choose another with --port");
    site.run(&["serve", "--http", "--port=0", "--allow-origin=*"]).exits(2).says("is not an origin");
    site.lab.write(".env", "PORT=eighty");
    site.run(&["serve", "--http"]).exits(2).says("PORT is `eighty`");
}

#[test]
fn oversized_input_is_refused_and_the_server_goes_on() {
    let site = Site::with_files();
    let server = site.start();
    // The body never comes: the announcement is enough.
    assert_eq!(server.post(&[("Content-Length", "1048577")], "").codes(), (413, -32600));
    let mut chunked = std::net::TcpStream::connect(server.url.split('/').nth(2).unwrap()).unwrap();
    let head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n";
    write!(chunked, "{head}100001\r\n{}", " ".repeat(0x10_0001)).unwrap();
    assert_eq!(Answer::read(chunked).unwrap().status, 413);
    assert_eq!(server.post(&[("Cookie", &"x".repeat(140_000))], "").status, 431);

    let deep =
        format!(r#"{{"jsonrpc":"2.0","id":5,"method":"ping","params":{}{}}}"#, "[".repeat(9999), "]".repeat(9999));
    let refused = server.post(&[], deep);
    assert_eq!((refused.codes(), &refused.json()["id"]), ((400, -32600), &json!(5)));
    assert_eq!(server.post(&[], json!(vec![ping(); 101])).codes(), (400, -32600));
    assert_eq!(server.post(&[], json!(vec![ping(); 100])).json().as_array().unwrap().len(), 100);

    let replies = site.pipe(&["x".repeat((1 << 20) + 1), ping().to_string()]);
    assert_eq!((&replies[0]["error"]["code"], &replies[1]["result"]), (&json!(-32600), &json!({})));
}

#[test]
fn subscriptions_are_limited_and_end_with_the_server() {
    let site = Site::with_files();
    let server = site.start();
    let listen =
        stateless(request("watch", "subscriptions/listen", json!({"notifications": {"toolsListChanged": true}})));
    let open = |_| {
        let mut stream = server.begin("POST", "/mcp", &mirror(&listen), &listen.to_string()).unwrap();
        let start = read_through(&mut stream, r#""notifications":{}}}"#);
        assert!(start.contains("x-accel-buffering: no") && start.contains(r#"subscriptionId":"watch""#), "{start}");
        stream
    };
    let mut streams: Vec<_> = (0..100).map(open).collect();
    assert_eq!(server.post(&mirror(&listen), &listen).status, 429);

    // A client that leaves gives its place back, once the server has noticed.
    streams.pop();
    let is_admitted = |_| {
        let mut stream = server.begin("POST", "/mcp", &mirror(&listen), &listen.to_string()).unwrap();
        read_through(&mut stream, "\r\n").contains("200")
    };
    assert!((0..10_000).any(is_admitted));
    #[cfg(unix)]
    {
        server.terminate();
        for mut stream in streams {
            read_through(&mut stream, r#""resultType":"complete""#);
        }
    }
}

#[tokio::test]
async fn https_speaks_both_http_versions() {
    let site = Site::with_files();
    let (pem, key) = certificate();
    site.lab.write("cert.pem", format!("\u{feff}{}", pem.replace('\n', "\r\n")));
    site.lab.write("key.pem", key);
    site.lab.write("other.pem", certificate().1);
    let serve = |key| ["serve", "--http", "--port=0", "--tls-cert=cert.pem", "--tls-key", key];
    site.run(&serve("other.pem")).exits(2).says("belong together");
    site.run(&serve("cert.pem")).exits(2).says("no unencrypted private key");

    let (secure, plain) = (Server::start(site.command(&serve("key.pem"))), site.start());
    let root = reqwest::Certificate::from_pem(pem.as_bytes()).unwrap();
    let client = || reqwest::Client::builder().no_proxy().tls_certs_only([root.clone()]);
    for (client, url, version) in [
        (client(), &secure.url, reqwest::Version::HTTP_2),
        (client().http1_only(), &secure.url, reqwest::Version::HTTP_11),
        (client().http2_prior_knowledge(), &plain.url, reqwest::Version::HTTP_2),
    ] {
        let response = client.build().unwrap().post(url).json(&ping()).send().await.unwrap();
        assert_eq!(response.version(), version);
        assert_eq!(response.json::<Value>().await.unwrap()["result"], json!({}));
    }
}

#[test]
fn the_logs_show_each_request_and_no_token() {
    let site = Site::with_files();
    let mut command = site.command(&["serve", "--http", "--port=0", "--log-requests", "--log=logs/server.log"]);
    let mut process = Running(command.env("MCP_AUTH_TOKEN", "open-sesame").stderr(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let client = Client { url: lines.next().unwrap().split(' ').nth(1).unwrap().to_owned() };

    client.post(&[("Authorization", "Bearer list_rooms")], ping());
    client.post(&[("Authorization", "Bearer open-sesame")], call(7, "list_rooms", json!({})));
    assert!(lines.next().unwrap().contains(" POST /mcp HTTP/1.1 401 "));
    assert!(lines.next().unwrap().ends_with("ms tools/call list_rooms"));

    assert!(!site.lab.read("logs/server.log").contains("open-sesame"));
    let records = site.lab.read_lines("logs/server.log");
    let [.., asked, answered] = &records[..] else { panic!("{records:?}") };
    assert_eq!(
        (&asked["direction"], &asked["message"]),
        (&json!("CLIENT_TO_SERVER"), &call(7, "list_rooms", json!({})))
    );
    assert_eq!((&answered["method"], &answered["http"]["status"]), (&json!("tools/call"), &json!(200)));
}
