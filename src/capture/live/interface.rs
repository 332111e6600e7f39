//! The network interface that a server's packets pass.

use std::net::IpAddr;

use serde_json::Value;
use tokio::io::AsyncReadExt;

use super::traffic::Traffic;
use crate::sys::process::ProcessSpec;

/// As dumpcap and tcpdump take it.
pub fn loopback_interface() -> &'static str {
    match std::env::consts::OS {
        "windows" => r"\Device\NPF_Loopback",
        "linux" => "lo",
        _ => "lo0",
    }
}

/// As Wireshark's start page lists it.
pub fn loopback_title() -> &'static str {
    if cfg!(windows) { "Adapter for loopback traffic capture" } else { loopback_interface() }
}

/// The interface that leads to the server. Unlike `any`, it shows the link layer as it is.
pub async fn routed_interface(list: ProcessSpec, traffic: &Traffic) -> Option<String> {
    let local = traffic.local_address()?;
    let (_process, mut pipes) = list.spawn().ok()?;
    let mut listed = Vec::new();
    pipes.stdout.read_to_end(&mut listed).await.ok()?;
    interface_with(&String::from_utf8_lossy(&listed), local)
}

/// `dumpcap -D -M` lists interfaces as tab-separated lines, or in later releases as JSON.
fn interface_with(listed: &str, address: IpAddr) -> Option<String> {
    let is_ours = |text: &str| text.parse() == Ok(address);
    if let Ok(Value::Array(interfaces)) = serde_json::from_str(listed) {
        let has_ours =
            |facts: &Value| facts["addrs"].as_array().into_iter().flatten().filter_map(Value::as_str).any(is_ours);
        let mut named = interfaces.iter().filter_map(Value::as_object).flatten();
        return named.find(|(_, facts)| has_ours(facts)).map(|(name, _)| name.clone());
    }
    let line = listed.lines().find(|line| line.split(['\t', ',']).any(is_ours))?;
    Some(line.split('\t').next()?.split_once(". ")?.1.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interface_is_found_in_either_form_of_list() {
        let address = "192.0.2.1".parse().unwrap();
        let lines = "1. eth0\t\t\t0\t192.0.2.10\tnetwork\t\n2. \\Device\\NPF_{7}\tIntel\tWi-Fi\t5\tfe80::1,192.0.2.1\tnetwork\t\n";
        assert_eq!(interface_with(lines, address).as_deref(), Some(r"\Device\NPF_{7}"));
        let json = r#"[{"lo":{"addrs":["127.0.0.1"]}},{"wlan0":{"addrs":["fe80::1","192.0.2.1"]}}]"#;
        assert_eq!(interface_with(json, address).as_deref(), Some("wlan0"));
        assert_eq!(interface_with("", address), None);
    }
}
