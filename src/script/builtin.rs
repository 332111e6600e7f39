//! The reservation server's own suite, from `conformance/`.

use super::model::Script;
use super::scenario::{Baseline, Scenario};

macro_rules! embedded {
    ($name:literal) => {
        (
            $name,
            include_str!(concat!("../../conformance/", $name, ".yaml")),
            include_str!(concat!("../../conformance/", $name, ".snap.json")),
        )
    };
}

/// The first one calls read-only tools alone.
const SUITE: [(&str, &str, &str); 4] =
    [embedded!("read-only"), embedded!("booking"), embedded!("overlaps"), embedded!("bad-input")];

pub fn all() -> Vec<Scenario> {
    SUITE.into_iter().map(scenario).collect()
}

pub fn read_only() -> Vec<Scenario> {
    vec![scenario(SUITE[0])]
}

fn scenario((name, script, snapshot): (&str, &str, &str)) -> Scenario {
    let file = format!("conformance/{name}.yaml");
    let script = Script::parse(script, &file, name).expect("the built-in scripts are valid");
    let baseline = Baseline::BuiltIn(serde_json::from_str(snapshot).expect("the built-in snapshots are valid"));
    Scenario::new(file, script, baseline)
}
