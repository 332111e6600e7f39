//! The reservation server.
