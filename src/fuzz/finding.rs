//! A failure as it is reported.

use std::collections::BTreeSet;

use super::failure::Kind;
use super::history::Step;

pub struct Finding {
    pub tool: String,
    pub kind: Kind,
    pub message: String,
    /// The failing one last.
    pub steps: Vec<Step>,
    /// It may show only some time after the last answer.
    pub comes_late: bool,
    /// Where in the server's code, if its stderr says.
    pub place: Option<String>,
    pub stderr: Vec<String>,
    /// How many calls of the run failed so.
    pub count: u64,
    /// The other tools that failed of the same cause.
    pub also_in: BTreeSet<String>,
    /// Why the steps are not known to show it again, if they are not.
    pub doubt: Option<&'static str>,
}
