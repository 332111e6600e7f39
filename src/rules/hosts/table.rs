//! The list of all hosts.

use std::sync::LazyLock;

use serde::Deserialize;

use super::limit::{Host, Limit};

const SHAPES: &str = include_str!("limits/shapes.yaml");
/// In the order of a report: the programs that people use, then the model APIs, then the SDKs' clients.
const FILES: &[&str] = &[
    include_str!("limits/claude-code.yaml"),
    include_str!("limits/codex.yaml"),
    include_str!("limits/gemini-cli.yaml"),
    include_str!("limits/vscode.yaml"),
    include_str!("limits/claude-desktop.yaml"),
    include_str!("limits/cursor.yaml"),
    include_str!("limits/chatgpt.yaml"),
    include_str!("limits/copilot-studio.yaml"),
    include_str!("limits/anthropic-api.yaml"),
    include_str!("limits/anthropic-strict.yaml"),
    include_str!("limits/openai-api.yaml"),
    include_str!("limits/openai-strict.yaml"),
    include_str!("limits/gemini-api.yaml"),
    include_str!("limits/gemini-parameters.yaml"),
    include_str!("limits/bedrock.yaml"),
    include_str!("limits/ts-sdk.yaml"),
    include_str!("limits/ts-sdk-1.yaml"),
    include_str!("limits/ts-sdk-2.yaml"),
    include_str!("limits/py-sdk.yaml"),
];

pub fn all() -> &'static [Host] {
    static HOSTS: LazyLock<Vec<Host>> = LazyLock::new(read);
    &HOSTS
}

pub fn find(id: &str) -> Option<&'static Host> {
    all().iter().find(|host| host.id == id)
}

pub fn limit(id: &str) -> Option<&'static Limit> {
    find(id.split('/').next()?)?.limits.iter().find(|limit| limit.id == id)
}

impl Host {
    /// Its own limits, and then those of the host that it includes.
    pub fn applied_limits(&'static self) -> impl Iterator<Item = &'static Limit> {
        let included = self.includes.as_deref().and_then(find);
        self.limits.iter().chain(included.into_iter().flat_map(|host| &host.limits))
    }

    pub fn model_api(&self) -> Option<&'static Self> {
        find(self.api.as_deref()?)
    }
}

/// The files are read as one document, so that each can name the anchors of the shapes.
fn read() -> Vec<Host> {
    #[derive(Deserialize)]
    struct Table {
        hosts: Vec<Host>,
    }

    let mut yaml = format!("{SHAPES}hosts:\n");
    for file in FILES {
        yaml += "  -\n";
        yaml += &textwrap::indent(file, "    ");
    }
    // By way of JSON, since much of the YAML reader is compiled again for each type that it reads.
    let table = serde_saphyr::from_str(&yaml).expect("valid YAML");
    let Table { mut hosts } = serde_json::from_value(table).expect("a valid table of limits");
    for host in &mut hosts {
        for limit in host.limits.iter_mut().filter(|limit| limit.version.is_empty()) {
            limit.version.clone_from(&host.version);
        }
    }
    hosts
}
