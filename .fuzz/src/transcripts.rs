//! The targets that read a whole log.

use jiff::Timestamp;
use mcp_lab::fuzzing::*;

/// A transcript file, through all that `log`, `replay`, `diff` and `script` begin with.
pub fn transcript(input: &[u8]) {
    let Some(mut records) = read(input) else { return };
    let mut redactor = Redactor::default();
    for record in &mut records {
        redactor.record(record);
    }
    assert_eq!(stored_and_read(&records).len(), records.len());

    let whole = Side::new(&records, &[], None);
    let with_itself = Diff::between(&whole, &whole, &[], Default::default());
    assert!(!with_itself.has_findings(), "it differs from itself: {with_itself:?}");
    let second_half = Side::new(&records[records.len() / 2..], &[], None);
    for answer in Diff::between(&whole, &second_half, &[], Default::default()).answers.changed {
        std::hint::black_box(answer.differences.iter().map(ToString::to_string).count());
    }

    let recorded = Recording::new(&turns(&records)).to_script(Vec::new());
    if recorded.has_requests() {
        let yaml = recorded.script.to_yaml().expect("a recording can be written");
        // `script` refuses what does not read back, but must not write something else.
        if let Ok(script) = Script::parse(&yaml, "", "") {
            assert_eq!(script.to_json(), recorded.script.to_json(), "{yaml}");
        }
    }
    let _ = Selection::default().one(records);
}

/// Another program's log. Whatever is taken for a message must be JSON, on a line that the file has.
pub fn foreign_log(input: &[u8]) {
    let Ok(text) = decode_log(input) else { return };
    let hint = foreign::Hint::Modified(Timestamp::constant(1_800_000_000, 0));
    let Ok(mut reading) = foreign::read(&text, &foreign::Setting { zone: jiff::tz::TimeZone::UTC, hint }) else {
        return;
    };
    reading.teach(&mut Redactor::default());
    let lines = 1..=text.split('\n').count();
    for record in &reading.records {
        assert!(record.line.is_some_and(|line| lines.contains(&line)));
        if let Some(payload) = record.payload() {
            assert!(serde_json::from_slice::<&serde_json::value::RawValue>(payload.bytes()).is_ok(), "{payload:?}");
        }
    }
    assert_eq!(stored_and_read(&reading.records).len(), reading.records.len());
    foreign::evidence(reading.records, &reading.account);
}

/// A transcript file, as `conform --log` judges it. Each fault must point into the file, and be safe to print.
pub fn rules(input: &[u8]) {
    let Some(records) = read(input) else { return };
    let assessment = assess(&records, &Scope::default());
    let of_rules = assessment.checks.iter().flat_map(|check| &check.faults);
    let predictions = assessment.forecasts.iter().flat_map(|forecast| &forecast.predictions);
    let of_hosts = predictions.flat_map(|prediction| &prediction.findings).map(|finding| &finding.fault);
    for fault in of_rules.chain(of_hosts) {
        assert!(fault.evidence.iter().all(|at| *at < records.len()) && fault.evidence.is_sorted(), "{fault:?}");
        assert!(!fault.message.contains(char::is_control), "{fault:?}");
    }
    let sdk = recognise(&records);
    for check in &assessment.checks {
        blame(check, &records, sdk.as_ref());
    }
}

pub(crate) fn read(file: &[u8]) -> Option<Vec<Record>> {
    Reader::new(file).collect::<Result<_, _>>().ok()
}

pub(crate) fn stored(records: &[Record]) -> Vec<u8> {
    let (mut encoder, mut file) = (Encoder::default(), Vec::new());
    for record in records {
        encoder.encode(record, &mut file);
    }
    file
}

pub(crate) fn stored_and_read(records: &[Record]) -> Vec<Record> {
    read(&stored(records)).expect("what we write, we read")
}
