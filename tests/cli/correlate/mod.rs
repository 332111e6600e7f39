//! `correlate` and `capture-demo`.
