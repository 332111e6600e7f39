//! The report's formats and languages.

use super::Case;
use crate::support::Lab;

#[test]
fn every_format_has_every_part_in_both_languages() {
    let lab = Lab::new();
    let english = ["Where the time went", "Link layer", "Network layer", "Transport layer", "Application layer"];
    let spanish =
        ["En qué se fue el tiempo", "Capa de enlace", "Capa de red", "Capa de transporte", "Capa de aplicación"];
    let formats: [(_, &[_]); 3] = [
        ("text", &[]),
        ("markdown", &["sequenceDiagram", "gantt"]),
        ("html", &["<svg class=\"step\"", "<svg class=\"chart\""]),
    ];
    for (format, drawings) in formats {
        for (lang, headings, foreign) in [("en", english, " trama"), ("es", spanish, " the ")] {
            let report = Case::demo().without_keys().report(&lab, &["--format", format, "--lang", lang]);
            for part in headings.iter().chain(drawings).chain(&["frame.number", "list_rooms", "TLS 1.3"]) {
                assert!(report.contains(part), "{part} is not in:\n{report}");
            }
            // The appendix quotes the messages, which are in English.
            let body = report.rsplit_once("Anexo").map_or(&*report, |(body, _)| body);
            assert!(!body.contains(foreign), "{report}");
        }
    }
}

#[test]
fn the_html_needs_no_other_file() {
    let report = Case::demo().report(&Lab::new(), &["--format", "html"]);
    for outside in ["<script", "<link", "<img", " src=", "url(", "@import", "href=\"http"] {
        assert!(!report.contains(outside), "{outside}");
    }
}

#[test]
fn the_extension_of_out_chooses_the_format() {
    let (lab, case) = (Lab::new(), Case::demo());
    for (name, start) in [("a/r.HTML", "<!doctype"), ("r.md", "# MCP"), ("r.json", "{"), ("r.txt", "MCP traffic")] {
        assert_eq!(case.report(&lab, &["--out", name]), "");
        assert!(lab.read(name).starts_with(start) && !lab.read(name).contains('\u{1b}'), "{name}");
    }
}

#[test]
fn a_calls_time_is_the_same_with_and_without_keys() {
    let lab = Lab::new();
    let [read, inferred] = [Case::demo(), Case::demo().without_keys()].map(|case| case.json(&lab)["calls"].clone());
    for phase in ["dns_ms", "tcp_ms", "tls_ms", "waiting_ms", "total_ms"] {
        assert!(read[0][phase].as_f64().unwrap() > 0.0, "{phase}: {read}");
        assert_eq!(read[0][phase], inferred[0][phase], "{phase}");
    }
    assert!(read[1]["tls_ms"].is_null() && inferred[1]["tls_ms"].is_null());
}
