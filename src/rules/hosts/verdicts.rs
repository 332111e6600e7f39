//! The limits of a host that the user asked for, as rules with verdicts. So they can fail a run, and be excused.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::checks::ServerCheck;
use super::limit::{Limit, Reach};
use super::predict::{Forecast, Prediction};
use super::table;
use crate::rules::audience::SERVER;
use crate::rules::judge::{Check, Status};
use crate::rules::rule::{Level, Rule};

pub fn rule(id: &str) -> Option<&'static Rule> {
    static RULES: LazyLock<HashMap<&str, Rule>> = LazyLock::new(|| {
        let limits = table::all().iter().flat_map(|host| &host.limits);
        limits.map(|limit| (limit.id.as_str(), as_rule(limit))).collect()
    });
    RULES.get(id)
}

/// A lost tool or a failed call is a failure, and a silent change is a warning.
pub fn checks(forecast: &Forecast, prediction: &Prediction) -> Vec<Check> {
    let host = prediction.host;
    let of_api = host.model_api().into_iter().flat_map(|api| &api.limits).filter(|limit| !limit.is_about_calls());
    let limits = host.applied_limits().chain(of_api).filter(|limit| limit.reach != Reach::Intended);
    limits.filter_map(|limit| check(limit, forecast, prediction)).collect()
}

fn as_rule(limit: &'static Limit) -> Rule {
    let source = limit.sources.first().map_or("the host itself, run against a server that trips it", String::as_str);
    Rule { level: Level::Host, ..Rule::must(&limit.id, SERVER, source).says(&limit.says, &limit.fix) }
}

fn check(limit: &'static Limit, forecast: &Forecast, prediction: &Prediction) -> Option<Check> {
    let found = prediction.findings.iter().filter(|finding| finding.limit.id == limit.id);
    let faults: Vec<_> = found.map(|finding| finding.fault.clone()).collect();
    let needs_list = !limit.tool.is_empty() || limit.server.iter().any(ServerCheck::needs_list);
    let (status, message) = match faults.first() {
        Some(fault) if limit.effect.is_loss() => (Status::Fail, fault.message.clone()),
        Some(fault) => (Status::Warn, fault.message.clone()),
        None if prediction.doubts.iter().any(|doubt| doubt.id == limit.id) => {
            (Status::Skip, "it holds for one transport, and the transcript names none".into())
        }
        None if limit.is_about_calls() && forecast.answered() == 0 => {
            (Status::Skip, "not seen: a tool's result".into())
        }
        None if needs_list && forecast.tools.is_none() => (Status::Skip, "not seen: a list of tools".into()),
        None => (Status::Pass, String::new()),
    };
    let count = faults.len().max(usize::from(status == Status::Pass));
    let (rule, revision) = (rule(&limit.id)?, prediction.revision);
    Some(Check { rule, revision, status, message, faults, count, left_out: None, judged: Vec::new() })
}
