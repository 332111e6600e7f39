//! How a run spells its headers. A server that takes one spelling only gets that one, so that the rest is still checked.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::transport::HttpRequest;

#[derive(Default)]
pub struct Spelling {
    /// Names go out as `Mcp-Method` rather than `mcp-method`.
    has_capitals: AtomicBool,
    /// A header of every POST, in place of our own.
    demanded_header: OnceLock<(&'static str, &'static str)>,
}

impl Spelling {
    pub fn has_capitals(&self) -> bool {
        self.has_capitals.load(Relaxed)
    }

    pub fn use_capitals(&self) {
        self.has_capitals.store(true, Relaxed);
    }

    pub fn use_header(&self, name: &'static str, value: &'static str) {
        self.demanded_header.get_or_init(|| (name, value));
    }

    pub(super) fn apply(&self, request: HttpRequest) -> HttpRequest {
        let request = HttpRequest { capitalized: self.has_capitals(), ..request };
        match self.demanded_header.get() {
            Some((name, value)) if !request.body.is_empty() => request.header(name, value),
            _ => request,
        }
    }
}
