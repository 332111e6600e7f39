//! Holds the structure that `docs/architecture.md` describes.

#![allow(clippy::unwrap_used)]

#[path = "architecture/imports.rs"]
mod imports;

use std::path::Path;

use imports::Imports;
use regex::Regex;

const ROWS: [&[&str]; 10] = [
    &["jsonrpc", "framing", "sys"],
    &["mcp", "net"],
    &["transcript"],
    &["schema", "oauth"],
    &["transport", "rules", "dissect"],
    &["client", "server", "proxy", "capture", "sdk"],
    &["reservations", "chat", "replay", "probe", "script"],
    &["diff", "fuzz", "load"],
    &["report", "config"],
    &["cli"],
];
const PURE: [&str; 8] = ["jsonrpc", "framing", "mcp", "schema", "transcript", "rules", "dissect", "sdk"];

/// A source file without its tests.
struct Source {
    /// Such as `rules/view` for `src/rules/view/mod.rs`. Empty for the crate's root.
    module: String,
    code: String,
}

impl Source {
    fn is_in(&self, folder: &str) -> bool {
        Path::new(&self.module).starts_with(folder)
    }
}

/// Every file that the program is built from, found by its `mod` line.
fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let tests = Regex::new(r"#\[cfg\((a(ll|ny)\()?(test|fuzzing)\b[^{;]*mod \w+(;| \{(?s:.*))").unwrap();
    let declaration = Regex::new(r"(?m)^(pub\S* )?mod (?<name>\w+);").unwrap();
    let mut waiting = vec![String::new()];
    let mut sources = Vec::new();
    while let Some(module) = waiting.pop() {
        let places = [root.join(&module).join("mod.rs"), root.join(format!("{module}.rs")), root.join("lib.rs")];
        let whole = places.iter().find_map(|place| std::fs::read_to_string(place).ok()).unwrap();
        let code = tests.replace_all(&whole, "").into_owned();
        for child in declaration.captures_iter(&code) {
            waiting.push(format!("{module}/{}", &child["name"]).trim_start_matches('/').to_owned());
        }
        sources.push(Source { module, code });
    }
    assert!(sources.len() > ROWS.concat().len());
    sources
}

fn imports() -> Imports {
    Imports::read(sources().iter().map(|source| (source.module.as_str(), source.code.as_str())))
}

/// Fails if one of the files that `is_bound` picks has the pattern.
#[track_caller]
fn assert_absent(pattern: &str, is_bound: impl Fn(&Source) -> bool) {
    let pattern = Regex::new(pattern).unwrap();
    let mut wrong = Vec::new();
    for source in sources().into_iter().filter(is_bound) {
        if let Some(found) = pattern.find(&source.code) {
            wrong.push(format!("{}: {}", source.module, found.as_str()));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_module_imports_only_from_earlier_rows() {
    let top = |file: &str| file.split('/').next().unwrap().to_owned();
    let row = |file: &str| {
        ROWS.iter().position(|row| row.contains(&&*top(file))).unwrap_or_else(|| panic!("{file} has no row"))
    };
    let mut wrong = Vec::new();
    for (file, imported) in imports().edges().into_iter().filter(|(file, _)| !file.is_empty()) {
        for other in imported.iter().filter(|other| !other.is_empty()) {
            if top(other) != top(&file) && row(other) >= row(&file) {
                wrong.push(format!("{file} imports {other}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = imports().circles();
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_found_however_it_is_spelled() {
    let circles = |parent: &str, first: &str, second: &str| {
        let files = [("", "mod m;"), ("m", parent), ("m/a", first), ("m/b", second)];
        Vec::from_iter(Imports::read(files).circles())
    };
    let uses_b = "use super::b::B; pub struct A(B);";
    for uses_a in ["use super::{a::{self}}; fn f(_: a::A) {}", "fn f() { vec![crate::m::a::A] }", "use super::a::*;"] {
        assert_eq!(circles("mod a; mod b;", uses_b, uses_a), ["m/a -> m/b"], "{uses_a}");
    }
    assert_eq!(circles("pub use a::A as Renamed;", uses_b, "use super::Renamed;"), ["m/a -> m/b"]);
    assert_eq!(circles("struct Shared(a::A);", "use super::Shared;", ""), ["m -> m/a"]);
    assert!(circles("pub use a::A; pub use b::B;", "use super::B;", "// super::a::A").is_empty());
}

#[test]
fn pure_modules_have_no_socket_clock_file_or_runtime() {
    let impure = r"tokio|reqwest|hyper::|::now\(\)|std::fs|sys::files|TcpStream::connect";
    assert_absent(impure, |source| PURE.iter().any(|module| source.is_in(module)));
}

#[test]
fn only_the_command_line_reads_the_environment_and_prints() {
    assert_absent(r"env::var|\b(io|anstream)::std(out|err)\(\)", |source| !source.is_in("cli"));
}

#[test]
fn only_schema_follows_a_reference() {
    assert_absent(r#""\$(ref|dynamicRef|recursiveRef)""#, |source| !source.is_in("schema"));
}

#[test]
fn the_client_and_the_probes_send_only_through_a_link() {
    assert_absent(r"reqwest|\.spawn\(\)", |source| {
        ["client", "probe", "script", "fuzz", "load"].iter().any(|module| source.is_in(module))
    });
}

#[test]
fn the_client_knows_no_flag_of_the_command_line() {
    assert_absent(r"\s--[a-z]", |source| source.is_in("client") || source.is_in("transport"));
}

#[test]
fn the_driver_and_detection_know_no_case() {
    for (file, imported) in imports().edges() {
        let knows_case = imported.iter().any(|other| other.starts_with("probe/case"));
        assert!(!(knows_case && (file.starts_with("probe/driver") || file.starts_with("probe/detect"))), "{file}");
    }
}

#[test]
fn only_mcp_spells_the_name_of_a_method() {
    let areas = "server|tools|resources|prompts|notifications|logging|completion|sampling|elicitation|roots";
    // A rule's id may have the same form.
    let name = format!(r#"(?<rule>(must|should)\(\s*)?"(initialize|ping|subscriptions/listen|({areas})/[a-zA-Z_/]+)""#);
    let name = Regex::new(&name).unwrap();
    let mut wrong = Vec::new();
    for source in sources().iter().filter(|source| !source.is_in("mcp")) {
        let spelled = name.captures_iter(&source.code).filter(|found| found.name("rule").is_none());
        wrong.extend(spelled.map(|found| format!("{}: {}", source.module, &found[0])));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_code_on_the_architecture_page_is_in_the_source() {
    let without_spaces = |code: &str| code.split_whitespace().collect::<String>();
    let source: String = sources().iter().map(|source| without_spaces(&source.code)).collect();
    let blocks: Vec<_> = include_str!("../docs/architecture.md").split("```rust").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let (code, _) = block.split_once("```").unwrap();
        assert!(source.contains(&without_spaces(code)), "{code}");
    }
}
