//! `record`, `replay`, sessions, `diff` and `log`.
