//! `conform` on the protocol and the transports.
