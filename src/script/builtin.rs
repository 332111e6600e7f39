//! The reservation server's own suite, from `conformance/`.

use super::{Baseline, Script, Session};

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

pub fn all() -> Vec<Session> {
    SUITE.into_iter().map(session).collect()
}

pub fn read_only() -> Vec<Session> {
    vec![session(SUITE[0])]
}

fn session((name, script, snapshot): (&str, &str, &str)) -> Session {
    let file = format!("conformance/{name}.yaml");
    Session {
        script: Script::parse(script, &file, name).expect("the built-in scripts are valid"),
        baseline: Baseline::BuiltIn(serde_json::from_str(snapshot).expect("the built-in snapshots are valid")),
        file,
        environment: Vec::new(),
        left_out: 0,
    }
}
