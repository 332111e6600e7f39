//! Which packets belong to a server, as a capture filter.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use itertools::Itertools;
use url::{Host, Url};

use super::error::Error;

/// The traffic of one URL.
#[derive(Clone, Debug)]
pub struct Traffic {
    pub addresses: Vec<IpAddr>,
    port: u16,
    /// The name to be looked up, if the URL has one.
    name: Option<String>,
}

impl Traffic {
    pub async fn of(url: &Url) -> Result<Self, Error> {
        let port = url.port_or_known_default().unwrap_or_default();
        let name = match url.host() {
            Some(Host::Ipv4(address)) => return Ok(Self { addresses: vec![address.into()], port, name: None }),
            Some(Host::Ipv6(address)) => return Ok(Self { addresses: vec![address.into()], port, name: None }),
            _ => url.host_str().unwrap_or_default(),
        };
        let found = tokio::net::lookup_host((name, port)).await.into_iter().flatten();
        let addresses = found.map(|address| address.ip()).dedup().collect_vec();
        if addresses.is_empty() {
            return Err(Error::UnknownHost(name.to_owned()));
        }
        let traffic = Self { addresses, port, name: None };
        Ok(Self { name: (!traffic.is_loopback()).then(|| name.to_owned()), ..traffic })
    }

    pub fn is_loopback(&self) -> bool {
        self.addresses.iter().all(|address| address.is_loopback() || address.is_unspecified())
    }

    /// A capture filter short enough to type. It takes in every DNS lookup.
    pub fn filter(&self) -> String {
        match self.name {
            Some(_) => format!("({}) or udp port 53", self.tcp_filter()),
            None => self.tcp_filter(),
        }
    }

    /// A capture filter that takes in no lookup but this name's: the others are the user's own business.
    pub(super) fn strict_filter(&self) -> String {
        // The question follows the UDP header and the DNS header. For IPv6, `udp[]` does not work.
        const QUESTION: usize = 8 + 12;
        const IPV6_HEADER: usize = 40;
        let Some(name) = &self.name else { return self.tcp_filter() };
        let mut question = Vec::new();
        for label in name.split('.').filter(|label| !label.is_empty()).chain([""]) {
            question.push(label.len() as u8);
            question.extend(label.bytes());
        }
        let over_ipv4 = bytes_filter("udp", QUESTION, &question);
        let over_ipv6 = bytes_filter("ip6", IPV6_HEADER + QUESTION, &question);
        format!("({}) or (udp port 53 and ((ip and {over_ipv4}) or (ip6 and {over_ipv6})))", self.tcp_filter())
    }

    fn tcp_filter(&self) -> String {
        let hosts: Vec<_> = self.addresses.iter().map(|address| format!("host {address}")).collect();
        match &hosts[..] {
            _ if self.addresses.iter().any(IpAddr::is_unspecified) => format!("tcp port {}", self.port),
            [host] => format!("tcp port {} and {host}", self.port),
            _ => format!("tcp port {} and ({})", self.port, hosts.join(" or ")),
        }
    }

    /// Our own address on the way there. Connecting a UDP socket sends nothing.
    pub(super) fn local_address(&self) -> Option<IpAddr> {
        self.addresses.iter().find_map(|&address| {
            let any: IpAddr =
                if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
            let socket = UdpSocket::bind((any, 0)).ok()?;
            socket.connect(SocketAddr::new(address, self.port)).ok()?;
            Some(socket.local_addr().ok()?.ip())
        })
    }
}

/// A capture filter for packets that have these bytes at this offset in a layer.
fn bytes_filter(layer: &str, start: usize, bytes: &[u8]) -> String {
    let pairs = (start..).step_by(2).zip(bytes.chunks(2));
    pairs.map(|(at, pair)| format!("{layer}[{at}:{}] = 0x{:02x}", pair.len(), pair.iter().format(""))).join(" and ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_capture_takes_one_lookup_only() {
        let addresses = vec!["192.0.2.1".parse().unwrap(), "2001:db8::1".parse().unwrap()];
        let traffic = Traffic { addresses, port: 443, name: Some("a.bc".into()) };
        let tcp = "(tcp port 443 and (host 192.0.2.1 or host 2001:db8::1))";
        assert_eq!(traffic.filter(), format!("{tcp} or udp port 53"));
        assert_eq!(
            traffic.strict_filter(),
            format!(
                "{tcp} or (udp port 53 and ((ip and udp[20:2] = 0x0161 and udp[22:2] = 0x0262 and udp[24:2] = 0x6300) \
                 or (ip6 and ip6[60:2] = 0x0161 and ip6[62:2] = 0x0262 and ip6[64:2] = 0x6300)))"
            )
        );
    }
}
