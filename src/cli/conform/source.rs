//! Chooses the file that a finding on a live server points at, since a CI system wants one.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::cli::ci;
use crate::cli::target::Named;
use crate::report::kit::Place;
use crate::sys::files;
use crate::sys::process::ProcessSpec;
use crate::transcript::Record;
use crate::transport::Target;

/// Other files in a command are more likely the server's data.
const SOURCE_EXTENSIONS: [&str; 18] = [
    "py", "js", "mjs", "cjs", "ts", "mts", "cts", "sh", "ps1", "rb", "php", "go", "java", "kts", "cs", "csproj", "exs",
    "dart",
];

/// The server's script, or else its entry in the configuration file, if the repository holds that.
pub fn of_server(server: &Named) -> Option<Place> {
    let scripts = match &server.target {
        Target::Stdio(process) => scripts(process),
        Target::Http(_) => Vec::new(),
    };
    let root = ci::repository().root;
    let mut places = scripts.into_iter().map(|script| Place::new(script, None)).chain(configured(server));
    places.find(|place| place.path_from(&root).is_some())
}

/// Gives each record of one run its line in the transcript, which may hold other runs too.
pub fn number_lines(records: &mut [Record], transcript: &Path) {
    let Some(run) = records.first().and_then(|record| record.run.clone()) else { return };
    let Ok(file) = File::open(transcript) else { return };
    let mark = format!(r#""run":"{run}""#);
    let lines = (1..).zip(BufReader::new(file).split(b'\n').map_while(Result::ok));
    let own_lines = lines.filter(|(_, line)| memmem::find(line, mark.as_bytes()).is_some());
    for (record, (number, _)) in records.iter_mut().zip(own_lines) {
        record.line = Some(number);
    }
}

fn scripts(process: &ProcessSpec) -> Vec<PathBuf> {
    let folder = process.folder.clone().unwrap_or_default();
    let is_source =
        |path: &PathBuf| path.extension().is_some_and(|end| SOURCE_EXTENSIONS.iter().any(|known| end == *known));
    let named = [&process.program].into_iter().chain(&process.args).map(|word| folder.join(word));
    named.filter(|path| is_source(path) && path.is_file()).collect()
}

/// The line of its key in JSON, or of its table in TOML.
fn configured(server: &Named) -> Option<Place> {
    let (path, key) = (server.file.as_deref()?, serde_json::Value::from(&*server.name).to_string());
    let has_key = |line: &str| line.split(&key).skip(1).any(|after| after.trim_start().starts_with([':', ']']));
    let table = format!("[mcp_servers.{}]", server.name);
    // A pipe has been read already.
    let text = path.is_file().then(|| files::read_text(path))?.ok()?;
    let index = text.lines().position(|line| has_key(line) || line.contains(&table))?;
    Some(Place::new(path, Some(index + 1)))
}
