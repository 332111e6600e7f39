//! `--host`, and the hosts' part of a report.

use anyhow::{anyhow, ensure};
use itertools::Itertools;

use super::Args;
use super::args::strictness;
use crate::net::url::looks_like_url;
use crate::report::conformance::{Entry, Grounds, Report};
use crate::report::hosts::Outlook;
use crate::rules::HOSTS;
use crate::rules::hosts::{self, Forecast, Host, Limit};
use crate::sys::text::{closest, excerpt, printable};

/// Stands for every host that a report speaks of unasked.
const ALL: &str = "all";

/// Checks the names after `--host`, and makes sure that the hosts are judged.
pub fn settle(args: &mut Args) -> anyhow::Result<()> {
    // The flag takes several names, so it has also taken a URL that follows them.
    if args.url.is_none() && args.log.is_none() {
        args.url = args.hosts.pop_if(|last| looks_like_url(last) || last.contains('.'));
        ensure!(args.url.is_none() || !args.hosts.is_empty(), "--host takes the name of a host, such as `codex`");
    }
    if let Some(typed) = args.hosts.iter().find(|name| *name != ALL && hosts::find(name).is_none()) {
        let ids = hosts::all().iter().map(|host| host.id.as_str());
        let way_out =
            match ids.clone().find(|id| id.starts_with(typed.as_str())).or_else(|| closest(typed, ids.clone())) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("name `{ALL}`, or one of {}", ids.into_iter().join(", ")),
            };
        return Err(anyhow!("--host: there is no host `{}`; {way_out}", excerpt(typed, 80)));
    }
    if !args.hosts.is_empty() && !args.only.is_empty() && !args.is_about_hosts() {
        args.only.push(HOSTS.into());
    }
    Ok(())
}

/// In the order of the table.
pub fn asked(args: &Args) -> Vec<&'static Host> {
    let is_named = |host: &&Host| args.hosts.iter().any(|name| *name == host.id || (name == ALL && host.is_usual()));
    hosts::all().iter().filter(is_named).collect()
}

/// `source` holds the arguments that name the server or the log.
pub fn add(report: &mut Report, forecasts: Vec<Forecast>, grounds: Grounds<'_>, args: &Args, source: &str) {
    let grounds = Grounds { recognised: None, transport: None, ..grounds };
    let command =
        |flags: String| printable(format!("mcp-lab conform --only {HOSTS} {flags}{source}").trim_end()).into();
    let named = args.hosts.iter().map(|host| format!("--host={host} ")).collect();
    let outlook =
        Outlook { forecasts, asked: asked(args), is_detailed: args.is_about_hosts(), command: command(named) };
    for forecast in outlook.telling() {
        for prediction in forecast.predictions.iter().filter(|prediction| outlook.is_asked(prediction.host)) {
            let host = prediction.host;
            let title = host.title.clone() + &outlook.of_server(forecast);
            let repeat: String = command(format!("--host={} {}", host.id, strictness(args.fail_on)));
            for check in hosts::checks(forecast, prediction) {
                let is_about_calls = hosts::limit(check.rule.id).is_some_and(Limit::is_about_calls);
                let mut entry = Entry::new(check, grounds, repeat.clone());
                // The start of a long list would say nothing of the tool at fault.
                entry.evidence.retain(|_| is_about_calls);
                report.entries.push(Entry { host: Some(title.clone()), ..entry });
            }
        }
    }
    let is_wanted = outlook.is_detailed || !outlook.asked.is_empty();
    if is_wanted && outlook.telling().next().is_none() {
        report.incomplete.get_or_insert("no list of tools and no result was seen, so no host could be judged".into());
    }
    report.notes.extend(outlook.gaps());
    report.hosts = outlook;
}
