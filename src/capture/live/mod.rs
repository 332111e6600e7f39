//! Captures one server's traffic with dumpcap or tcpdump, so that we need no libpcap of our own.

mod error;
mod interface;
mod sniffer;
mod traffic;

pub use interface::loopback_title;
pub use sniffer::Sniffer;
pub use traffic::Traffic;
