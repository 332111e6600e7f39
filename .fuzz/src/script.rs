//! The target that reads the files of a regression test.
//!
//! The input is YAML, which is read as a script and as a baseline. After a line `@answers` stands a snapshot, whose
//! steps serve as a server's answers.

use jiff::Timestamp;
use mcp_lab::fuzzing::mask::{Call, Comparison, Effect, Hints, Mask, Masker, Moment};
use mcp_lab::fuzzing::*;
use serde_json::Value;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

pub fn script(input: &[u8]) {
    let Ok(text) = decode(input) else { return };
    let (yaml, answers) = text.split_once("\n@answers\n").unwrap_or((&text, ""));
    if let Ok(baseline) = Baseline::parse(yaml) {
        let written = baseline.to_yaml();
        let read = Baseline::parse(&written).unwrap_or_else(|error| panic!("{error} in {written}"));
        assert_eq!(read.to_yaml(), written);
    }
    let script = Script::parse(yaml, "a.yaml", "a").inspect(reads_back).map_err(|error| error.to_string());
    let script = script.unwrap_or_default();
    let Ok(snapshot) = serde_json::from_str::<Snapshot>(answers) else { return };
    let written = printable(&serde_json::to_string_pretty(&snapshot).expect("it has string keys")).into_owned();
    assert_eq!(serde_json::from_str::<Snapshot>(&written).ok().as_ref(), Some(&snapshot), "{written}");

    let answers = Vec::from_iter(snapshot.steps.values().filter(|answer| answer.is_object()));
    let of_steps = script.steps.iter().flat_map(|step| &step.masks);
    compare(&answers, &Vec::from_iter(script.masks.iter().chain(of_steps)));
    for expectation in script.steps.iter().flat_map(|step| &step.expectations) {
        if let Ok(condition) = expectation.condition(&Default::default()) {
            std::hint::black_box(answers.iter().filter(|answer| condition.holds(answer)).count());
        }
    }
}

fn reads_back(script: &Script) {
    let written = script.to_yaml().expect("a script can be written");
    let read = Script::parse(&written, "b.yaml", "").unwrap_or_else(|error| panic!("{error} in\n{written}"));
    assert_eq!(read.to_json(), script.to_json(), "{written}");
}

/// A server that gives the same answers again must pass the snapshot that was made of them.
fn compare(answers: &[&Value], masks: &[&Mask]) {
    let moment = Moment { run_began: NOW, asked: NOW, answered: NOW };
    let call = Call { subject: "add", params: &Value::Null, effect: Effect::Writes, moment };
    let (mut masker, mut comparison) = (Masker::default(), Comparison::default());
    for (answer, next) in answers.iter().zip(answers.iter().cycle().skip(1)) {
        // Here the answer is taken for a stored one, with whatever placeholders it has.
        for difference in Comparison::default().answers(answer, next, &call, masks) {
            std::hint::black_box(difference.to_string());
        }
        let masked = masker.apply((*answer).clone(), &call, Hints { masks, ..Hints::default() });
        comparison.add_values(answer, masks);
        let differences = comparison.answers(&masked, answer, &call, masks);
        assert!(differences.is_empty(), "{answer} does not match {masked}: {differences:?}");
    }
}
