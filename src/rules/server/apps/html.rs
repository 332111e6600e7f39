//! Tells what is surely no HTML document.
//!
//! A browser makes a page of nearly anything, and a frame's `srcdoc` needs neither a doctype nor a title. So whatever
//! begins with markup passes, however its bundle goes on.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::de::IgnoredAny;

use crate::transcript::REDACTED;

const UTF_8_BOM: &[u8] = b"\xef\xbb\xbf";
const UTF_16_BOMS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[a-zA-Z!/]").expect("the pattern is valid"));

/// How a module or a bundle of JavaScript begins, and no sentence does.
static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    let start = r#"^(["']use strict["']|[(!]function\b|\((async ?)?\(\) ?=>|(var|let|const) [\w$]+ ?=|import ?[{*"']|import \w+ from ["'])"#;
    Regex::new(start).expect("the pattern is valid")
});

/// What it is instead, to follow "got". `None` if it may be HTML.
pub fn other_kind(page: &[u8]) -> Option<&'static str> {
    let page = page.strip_prefix(UTF_8_BOM).unwrap_or(page).trim_ascii();
    let is_unreadable = UTF_16_BOMS.iter().chain([&REDACTED.as_bytes()]).any(|start| page.starts_with(start));
    if page.starts_with(b"<") || is_unreadable {
        None
    } else if page.is_empty() {
        Some("an empty page")
    } else if page.contains(&0) {
        Some("binary data, and not HTML")
    } else if serde_json::from_slice::<IgnoredAny>(page).is_ok() {
        Some("JSON, and not HTML")
    } else if SCRIPT.is_match(page) {
        Some("a script with no page around it")
    } else if !TAG.is_match(page) {
        Some("text with no HTML tag in it")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_a_frame_could_show_as_markup_passes() {
        let pages: [&[u8]; 7] = [
            b"<!DOCTYPE html><html><script>if(a<b){x='</div>\0'}</script>",
            b"\xef\xbb\xbf\n <!-- built --><html>",
            b"<div id=root></div><script type=module src=a.js></script>",
            b"<svg/>",
            b"let us <b>begin</b>",
            b"\xff\xfe<\0p\0>\0",
            b"[REDACTED][1]",
        ];
        for page in pages {
            assert_eq!(other_kind(page), None, "{}", page.escape_ascii());
        }
    }

    #[test]
    fn the_usual_slips_are_named() {
        let slips: [(&[u8], &str); 9] = [
            (b" \n", "an empty page"),
            (b"\x89PNG\r\n\x1a\n\0<x:xmpmeta>", "binary data"),
            (br#"{"html": "<p>a</p>"}"#, "JSON"),
            (br#""<!DOCTYPE html>\n<p>""#, "JSON"),
            (b"(()=>{document.body.innerHTML='<p>a</p>'})()", "a script"),
            (b"var e=document.body;e.innerHTML='<p>'", "a script"),
            (b"https://example.com/app", "text with no HTML tag"),
            (b"PCFET0NUWVBFIGh0bWw+", "text with no HTML tag"),
            (b"&lt;!DOCTYPE html&gt;", "text with no HTML tag"),
        ];
        for (page, kind) in slips {
            assert!(other_kind(page).is_some_and(|found| found.starts_with(kind)), "{}", page.escape_ascii());
        }
    }
}
