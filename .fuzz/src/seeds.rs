//! The first inputs that come from the examples of the rules and of the hosts' limits. `.fuzz/seed` writes the rest.

use std::collections::BTreeSet;
use std::path::Path;

use mcp_lab::fuzzing::rules::{self, example, hosts};
use mcp_lab::fuzzing::*;
use serde_json::Value;

use crate::schema::JOBS;
use crate::transcripts::{read, stored};

/// The example of a limit on size would only be cut short.
const LONGEST: usize = 32 << 10;

/// Writes the seeds to the folder that `FUZZ_SEEDS` names, if it is set.
pub fn plant(seeds: fn() -> Vec<Vec<u8>>) {
    let Some(folder) = std::env::var_os("FUZZ_SEEDS") else { return };
    for (number, seed) in seeds().iter().filter(|seed| seed.len() <= LONGEST).enumerate() {
        std::fs::write(Path::new(&folder).join(format!("seed-example-{number}")), seed).expect("the folder exists");
    }
}

pub fn transcripts() -> Vec<Vec<u8>> {
    examples().iter().map(|records| stored(records)).collect()
}

/// Each schema of a tool, compared with itself, once for each job of the target.
pub fn schemas() -> Vec<Vec<u8>> {
    let demo = read(include_bytes!("../../fixtures/demo.ndjson")).expect("the fixture is a transcript");
    let records: Vec<_> = examples().into_iter().flatten().chain(demo).collect();
    let tools = records.iter().flat_map(Record::messages).filter_map(|message| message["result"]["tools"].as_array());
    let schemas = tools.flatten().flat_map(|tool| [&tool["inputSchema"], &tool["outputSchema"]]);
    let schemas: BTreeSet<_> = schemas.map(Value::to_string).collect();
    let for_each_job = |schema: String| (0..JOBS.len()).map(move |job| format!("{job}\n{schema}\n{schema}\n{{}}"));
    schemas.into_iter().flat_map(for_each_job).map(String::into_bytes).collect()
}

fn examples() -> Vec<Vec<Record>> {
    let mut all = Vec::new();
    for rule in rules::all() {
        all.extend(rule.tripping.iter().chain(rule.passing).map(|steps| example::records(rule, steps)));
    }
    for limit in hosts::all().iter().flat_map(|host| &host.limits) {
        let server = serde_json::from_str(&limit.example).expect("an example is JSON");
        all.extend(["stdio", "http"].map(|transport| served(&server, transport)));
    }
    all
}

/// The transcript of a server that is described as in the example of a host's limit.
fn served(server: &Value, transport: &str) -> Vec<Record> {
    // The steps open their own connection, so any rule will do.
    example::records(rules::all().next().expect("there are rules"), &hosts::example::play(server, transport))
}
