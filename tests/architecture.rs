//! Holds the order of the modules that `docs/architecture.md` describes.

#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};

use regex::Regex;

const ROWS: [&[&str]; 8] = [
    &["jsonrpc", "framing", "sys"],
    &["mcp", "net"],
    &["transcript"],
    &["transport", "rules", "dissect"],
    &["client", "server", "proxy", "capture"],
    &["reservations", "chat", "replay", "conformance", "session"],
    &["report", "config"],
    &["cli"],
];
const PURE: [&str; 6] = ["jsonrpc", "framing", "mcp", "transcript", "rules", "dissect"];

/// Each source file's module, path and code, without its tests.
fn sources() -> Vec<(String, PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let inline_tests = Regex::new(r"(?s)#\[cfg\((all\()?test\b[^{;]*mod \w+ \{.*").unwrap();
    let test_module = Regex::new(r"#\[cfg\((all\()?test\b[^{;]*mod (?<name>\w+);").unwrap();
    let (mut folders, mut files) = (vec![root.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        let parents = [folder.join("mod.rs"), folder.with_extension("rs")];
        let parent = parents.iter().find_map(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let test_modules: Vec<_> = test_module.captures_iter(&parent).map(|found| found["name"].to_owned()).collect();
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let is_test = test_modules.iter().any(|name| path.file_stem().unwrap() == name.as_str());
            if path.is_dir() && !is_test {
                folders.push(path);
            } else if !is_test && folder != root && path.extension().is_some_and(|extension| extension == "rs") {
                let module = path.strip_prefix(&root).unwrap().iter().next().unwrap().to_string_lossy().into_owned();
                let code = inline_tests.replace(&std::fs::read_to_string(&path).unwrap(), "").into_owned();
                files.push((module, path, code));
            }
        }
    }
    assert!(files.len() > ROWS.concat().len());
    files
}

fn uses(pattern: &str, is_bound: impl Fn(&str) -> bool) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let bound = sources().into_iter().filter(|(module, ..)| is_bound(module));
    bound.filter_map(|(_, path, code)| Some(format!("{}: {}", path.display(), pattern.find(&code)?.as_str()))).collect()
}

#[test]
fn a_module_imports_only_from_earlier_rows() {
    let row = |module: &str| {
        ROWS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} has no row"))
    };
    let import = Regex::new(r"crate::(\{[^;]*|\w+)").unwrap();
    let mut wrong = Vec::new();
    for (module, path, code) in sources() {
        for found in import.captures_iter(&code) {
            let is_named = |other: &&&str| found[1].split(|c: char| !c.is_alphanumeric()).any(|word| word == **other);
            let later = ROWS[row(&module)..].iter().copied().flatten().filter(|other| **other != module);
            wrong.extend(later.filter(is_named).map(|other| format!("{} imports {other}", path.display())));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn pure_modules_have_no_socket_clock_file_or_runtime() {
    let wrong =
        uses(r"tokio|reqwest|hyper::|::now\(\)|std::fs|sys::files|TcpStream::connect", |module| PURE.contains(&module));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn only_the_command_line_reads_the_environment_and_prints() {
    let wrong = uses(r"env::var|\b(io|anstream)::std(out|err)\(\)", |module| module != "cli");
    assert!(wrong.is_empty(), "{wrong:#?}");
}
