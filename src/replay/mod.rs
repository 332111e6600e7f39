//! Serves a transcript as a mock.
