//! The Wireshark report.
