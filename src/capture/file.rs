//! Reads pcap and pcapng files.
