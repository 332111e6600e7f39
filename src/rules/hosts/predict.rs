//! Takes what a server gave through the limits of each host.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::limit::{Effect, Host, Limit};
use super::passage::{Offer, Passage, Passing, Trip};
use super::served::{self, Served};
use super::table;
use crate::mcp::{Party, Revision};
use crate::rules::findings::Fault;
use crate::rules::view::{Index, View, show_text};
use crate::schema::Reader;
use crate::schema::clients::Validators;
use crate::schema::hosts::first_difference;
use crate::transcript::TransportKind;

/// What every host will do with one server.
#[derive(Debug)]
pub struct Forecast {
    /// The name from which the hosts make their prefixes.
    pub server: String,
    /// What tells it from the transcript's other servers.
    pub label: String,
    /// Each name once, as it was listed. `None` if no listing was seen.
    pub tools: Option<Vec<Offer>>,
    /// For each tool that was called, whether it ever gave a result.
    pub calls: HashMap<String, bool>,
    /// The transcript has calls of earlier runs too, which are not judged.
    pub has_earlier_calls: bool,
    pub predictions: Vec<Prediction>,
}

#[derive(Debug)]
pub struct Prediction {
    pub host: &'static Host,
    /// The one whose traffic stands for what the host would see.
    pub revision: Revision,
    /// For each of the forecast's tools, what the model is offered, if anything.
    pub offers: Vec<Option<Offer>>,
    /// At most one for each limit and tool.
    pub findings: Vec<Finding>,
    /// The limits that a call would trip over one transport, where the transcript names none.
    pub doubts: Vec<&'static Limit>,
}

#[derive(Debug)]
pub struct Finding {
    pub limit: &'static Limit,
    pub tool: Option<String>,
    /// Its message names the tool and the cause.
    pub fault: Fault,
}

impl Forecast {
    /// How many tools were seen to give a result.
    pub fn answered(&self) -> usize {
        self.calls.values().filter(|has_result| **has_result).count()
    }
}

/// One for each server. `name` is the one that the user knows it by, if they gave one.
pub fn forecasts(index: &Index<'_>, name: Option<&str>) -> Vec<Forecast> {
    let Some(view) = View::new(index, Revision::NEWEST_STATELESS, Party::Server, None) else { return Vec::new() };
    served::of_each_server(view).iter().map(|eras| forecast(eras, name)).collect()
}

fn forecast<'a>([with_handshake, stateless]: &[Served<'a>; 2], configured: Option<&str>) -> Forecast {
    let server = configured.unwrap_or(with_handshake.name());
    // An entry with no name is no tool, though it may cost the server its others.
    let named = with_handshake.tools.iter().chain(&stateless.tools).filter(|tool| tool.definition["name"].is_string());
    let tools: Vec<_> = named.unique_by(|tool| tool.listed_name()).map(|tool| tool.offer.clone()).collect();
    let transport = with_handshake.transport().unwrap_or(TransportKind::Stdio);
    let mut validators = Validators::default();
    let predict = |host: &'static Host| {
        let served = if host.stateless_over.contains(&transport) { stateless } else { with_handshake };
        let passage = Passage::new(&served.tools, host.prefix_for(server), configured, Reader(&host.reads));
        let mut journey = Journey { host, served, passage, findings: Vec::new(), doubts: Vec::new() };
        for limit in host.applied_limits().filter(|limit| limit.holds_in(served.revision(), served.transport())) {
            journey.pass_tools(limit);
            journey.pass_calls(limit, &mut validators);
        }
        journey.end(&tools)
    };
    let mut calls = HashMap::new();
    for call in &with_handshake.calls {
        *calls.entry(call.tool.to_owned()).or_default() |= !call.result.is_null();
    }
    Forecast {
        server: server.to_owned(),
        label: with_handshake.label.to_owned(),
        calls,
        has_earlier_calls: with_handshake.has_earlier_calls,
        predictions: table::all().iter().map(predict).collect(),
        tools: (!with_handshake.pages.is_empty()).then_some(tools),
    }
}

/// One host's work on one server.
struct Journey<'s, 'a> {
    host: &'static Host,
    served: &'s Served<'a>,
    passage: Passage<'a>,
    /// Each with the index of the tool that it is about.
    findings: Vec<(Option<usize>, Finding)>,
    doubts: Vec<&'static Limit>,
}

impl<'a> Journey<'_, 'a> {
    fn pass_tools(&mut self, limit: &'static Limit) {
        let mut trips = Vec::new();
        for check in &limit.server {
            trips.extend(check.apply(self.served, &mut self.passage));
        }
        let reader = self.passage.reader;
        for (index, tool) in self.passage.tools.iter_mut().enumerate().filter(|(_, tool)| !tool.is_dropped) {
            if let Some(cause) = pass_tool(limit, tool, reader) {
                trips.push(Trip { tool: Some(index), cause, evidence: tool.listed_in });
            }
        }
        for Trip { tool: index, cause, evidence } in trips.into_iter().unique_by(|trip| trip.tool) {
            let mut tool = index.map(|index| &mut self.passage.tools[index]);
            if let Some(tool) = &mut tool {
                tool.is_dropped |= limit.effect == Effect::Dropped;
            }
            let name = tool.map(|tool| tool.listed_name());
            let fault = Fault::new(evidence, &message(limit.effect, name, &cause));
            self.findings.push((index, Finding { limit, tool: name.map(str::to_owned), fault }));
        }
    }

    fn pass_calls(&mut self, limit: &'static Limit, validators: &mut Validators<'a>) {
        let mut reported = HashSet::new();
        for call in self.served.calls.iter().filter(|_| limit.is_about_calls()) {
            if reported.contains(call.tool) {
                continue;
            }
            if let Some(cause) = limit.call.iter().find_map(|check| check.apply(call, self.served.view, validators)) {
                if call.request.conversation().transport.is_none()
                    && limit.call.iter().any(|it| it.depends_on_transport())
                {
                    self.doubts.push(limit);
                    return;
                }
                reported.insert(call.tool);
                let fault = Fault::new(call.request, &message(limit.effect, Some(call.tool), &cause));
                self.findings.push((None, Finding { limit, tool: Some(call.tool.to_owned()), fault }));
            }
        }
    }

    fn end(mut self, tools: &[Offer]) -> Prediction {
        // A result that is refused has been asked for, so its tool was offered.
        let is_refused = self.findings.iter().any(|(_, it)| it.limit.effect.is_refusal() && !it.limit.is_about_calls());
        // The tools are sent, whatever the API then says of them.
        for limit in self.host.model_api().into_iter().flat_map(|api| &api.limits) {
            self.pass_tools(limit);
        }
        let kept: HashMap<_, _> = self.passage.remaining().map(|(_, tool)| (tool.listed_name(), &tool.offer)).collect();
        let lost: HashSet<_> =
            tools.iter().map(|tool| tool.name.as_str()).filter(|it| !kept.contains_key(it)).collect();
        // What else would have happened to a tool that is dropped is of no interest.
        let matters = |(index, finding): &(Option<usize>, Finding)| {
            let is_dropped = match index {
                Some(index) => self.passage.tools[*index].is_dropped,
                None => finding.tool.as_deref().is_some_and(|name| lost.contains(name)),
            };
            !is_dropped || finding.limit.effect <= Effect::Dropped
        };
        let offer_of = |tool: &Offer| kept.get(tool.name.as_str()).copied().filter(|_| !is_refused).cloned();
        Prediction {
            host: self.host,
            doubts: self.doubts,
            revision: self.served.revision(),
            offers: tools.iter().map(offer_of).collect(),
            findings: self.findings.into_iter().filter(matters).map(|(_, finding)| finding).collect(),
        }
    }
}

/// The cause that the first check gives, or else what the edits have changed.
fn pass_tool(limit: &Limit, tool: &mut Passing<'_>, reader: Reader<'_>) -> Option<String> {
    let before = tool.offer.schema.clone();
    let mut cause = None;
    for check in &limit.tool {
        cause = cause.or(check.apply(tool, reader));
    }
    if cause.is_some() || Arc::ptr_eq(&before, &tool.offer.schema) {
        return cause;
    }
    first_difference(&before, &tool.offer.schema).map(|difference| format!("inputSchema{difference}"))
}

fn message(effect: Effect, tool: Option<&str>, cause: &str) -> String {
    let Some(tool) = tool.map(show_text) else {
        let outcome = match effect {
            Effect::RequestRefused => "every request to the model is refused",
            Effect::ServerRefused => "the server is refused",
            Effect::Dropped => "tools are dropped",
            _ => "a text is cut short",
        };
        return format!("{outcome}: {cause}");
    };
    let outcome = match effect {
        Effect::RequestRefused => format!("the whole request to the model is refused over {tool}"),
        Effect::ServerRefused => format!("the whole server is refused over {tool}"),
        Effect::Dropped => format!("{tool} is dropped"),
        Effect::CallFails => format!("a call of {tool} fails"),
        Effect::SchemaChanged => format!("the schema of {tool} is changed"),
        Effect::Truncated => format!("{tool} is cut short"),
        Effect::ResultChanged => format!("a result of {tool} is changed"),
        Effect::Renamed => format!("{tool} is renamed"),
    };
    format!("{outcome}: {cause}")
}
