//! `render.yaml`, run the way that Render says it runs a Blueprint.

use std::io::Write;

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::harness::{Answer, Server, Site, booking, call, read_through};
use crate::support::{BINARY, project};

/// Generated values are base64.
const TOKEN: &str = "Zm9v+YmFy/YmF6cXV4cXV1eGNvcmdlZ3JhdWx0Z2FycGw=";

#[test]
fn the_blueprint_runs_without_its_database() {
    deploy(&Site::with_files());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_blueprint_runs_with_its_database() {
    let cluster = Cluster::start();
    deploy(&cluster.site());
    assert_eq!(cluster.sql("SELECT reservation_id FROM mcp_lab.reservations").stdout, "RES-0001\n");
}

fn deploy(site: &Site) {
    let blueprint: Value = serde_saphyr::from_str(&std::fs::read_to_string(project("render.yaml")).unwrap()).unwrap();
    let service = &blueprint["services"][0];
    assert_eq!(service["runtime"], "rust");
    std::fs::create_dir_all(site.lab.path("target/release")).unwrap();
    std::os::unix::fs::symlink(BINARY, site.lab.path("target/release/mcp-lab")).unwrap();

    let mut shell = site.lab.program("sh");
    shell.arg("-c").arg(format!("exec {}", service["startCommand"].as_str().unwrap()));
    shell.envs([("RENDER", "true"), ("PORT", "0"), ("RENDER_EXTERNAL_HOSTNAME", "rooms.example")]);
    for variable in service["envVars"].as_array().unwrap() {
        let value = if variable["generateValue"] == true {
            TOKEN
        } else if let Some(source) = variable.get("fromDatabase") {
            assert_eq!(*source, json!({"name": blueprint["databases"][0]["name"], "property": "connectionString"}));
            site.database_url.as_deref().unwrap_or_default()
        } else {
            variable["value"].as_str().unwrap()
        };
        assert_ne!(variable["key"], "PORT");
        shell.env(variable["key"].as_str().unwrap(), value);
    }
    let mut server = Server::start(shell);

    let health = server.send("GET", service["healthCheckPath"].as_str().unwrap(), &[("Host", "custom.example")], "");
    assert_eq!((health.status, health.json()), (200, json!({"status": "ok"})));
    let body = call(1, "create_reservation", booking("10:00", "11:00")).to_string();
    assert_eq!(server.post(&[("Host", "rooms.example")], &body).status, 401);

    // "100 Continue" shows that the request is in hand when the signal comes. A server on
    // loopback would refuse this Host.
    let (bearer, length) = (format!("Bearer {TOKEN}"), body.len().to_string());
    let headers = [
        ("Host", "custom.example"),
        ("Origin", "https://rooms.example"),
        ("Authorization", &bearer),
        ("Content-Length", &length),
        ("Expect", "100-continue"),
    ];
    let mut stream = server.begin("POST", "/mcp", &headers, "").unwrap();
    assert!(read_through(&mut stream, "\r\n\r\n").starts_with("HTTP/1.1 100"));
    server.terminate();
    stream.write_all(body.as_bytes()).unwrap();
    assert!(Answer::read(stream).unwrap().body.contains("RES-0001"));
    assert!(server.process.0.wait().unwrap().success());
}
