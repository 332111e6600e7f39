//! Each host's files, in a scratch home folder with the project `app` in it.

mod common;
mod editors;
mod terminals;

use std::collections::HashMap;
use std::path::PathBuf;

use http::HeaderMap;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Entry, Environment, Folders, Found, Given, Launch, Resolved};
use crate::sys::process::ProcessSpec;
use crate::sys::{files, paths};

struct Home {
    folder: TempDir,
    /// Where the command runs, from the home folder.
    here: &'static str,
    environment: Environment,
}

impl Home {
    fn new() -> Self {
        let real = [("KEY", "k1"), ("EMPTY", ""), ("PATH", "/bin"), ("INPUT_API_KEY", "i1")];
        let real = real.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let environment = Environment::new(real, "SITE=b.example.test\nTEAM=red").unwrap();
        Self { folder: tempfile::tempdir().unwrap(), here: "app", environment }
    }

    fn path(&self, name: &str) -> PathBuf {
        let root = if cfg!(windows) { self.folder.path().to_owned() } else { paths::real_path(self.folder.path()) };
        paths::absolute(&root.join(name))
    }

    fn text(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    fn write(&self, name: &str, text: impl ToString) -> &Self {
        files::create_folder_of(&self.path(name)).unwrap();
        std::fs::write(self.path(name), text.to_string()).unwrap();
        self
    }

    /// A file whose one server is named `s`.
    fn write_entry(&self, name: &str, entry: Value) -> &Self {
        self.write(name, json!({"mcpServers": {"s": entry}}))
    }

    fn folders(&self) -> Folders {
        Folders::new(self.path(self.here), Some(&self.path("")), &self.environment)
    }

    fn found(&self) -> Found {
        Found::everywhere(&self.folders(), &self.environment)
    }

    fn names_in_use(&self) -> Vec<String> {
        self.found().in_use().map(|entry| entry.name.clone()).collect()
    }

    fn resolve(&self, entry: &Entry) -> Resolved {
        entry.resolve(&Given {
            environment: &self.environment,
            answers: &HashMap::new(),
            replaced_headers: &[],
            read: &files::read_text,
        })
    }

    /// The server `s`.
    fn resolved(&self) -> Resolved {
        self.resolve(self.found().in_use().find(|entry| entry.name == "s").unwrap())
    }

    fn process(&self) -> ProcessSpec {
        let Launch::Command(process) = self.resolved().launch.unwrap() else { panic!("no command") };
        process
    }

    fn remote(&self) -> (String, HeaderMap) {
        let Launch::Url { url, headers, .. } = self.resolved().launch.unwrap() else { panic!("no URL") };
        (url.into(), headers)
    }

    fn fault(&self) -> String {
        self.resolved().launch.unwrap_err().to_string()
    }

    /// What the server gets for these arguments, from this file.
    fn arguments(&self, file: &str, args: &[&str]) -> Vec<String> {
        self.write_entry(file, json!({"command": "x", "args": args, "env": {"OWN": "o1"}}));
        self.process().words().split_off(1)
    }
}

fn variable<'p>(process: &'p ProcessSpec, name: &str) -> Option<&'p str> {
    process.env.iter().rfind(|(set, _)| set == name)?.1.to_str()
}
