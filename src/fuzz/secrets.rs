//! Hides the secrets in a finding, and leaves what the run made up as it is, so that the steps can be sent again.

use serde_json::Value;

use super::finding::Finding;
use crate::transcript::mask::walk;
use crate::transport::Recorder;

/// A shorter piece of a secret gives nothing away.
const SHORTEST_PIECE: usize = 4;

/// `given` holds the texts of the user's examples.
pub fn hide(finding: &mut Finding, given: &[String], recorder: &Recorder) {
    finding.message = recorder.redact(&finding.message);
    for step in &mut finding.steps {
        let mut hidden = step.arguments.clone();
        recorder.redact_value(&mut hidden);
        let mut secret = Vec::new();
        walk::each_scalar(&step.arguments, |place, value| {
            let is_servers = step.picks.iter().any(|pick| pick.value == *value && pick.is_from_shelf);
            let piece = value.as_str().filter(|text| text.len() >= SHORTEST_PIECE);
            if is_servers || piece.is_some_and(|piece| given.iter().any(|text| text.contains(piece))) {
                secret.push(place.pointer());
            }
        });
        for pointer in secret {
            if let Some(place) = step.arguments.pointer_mut(&pointer) {
                *place = hidden.pointer(&pointer).cloned().unwrap_or(Value::Null);
            }
        }
    }
}
