//! A host and its limits, as the files in `limits/` spell them.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::checks::{CallCheck, ServerCheck, ToolCheck};
use crate::mcp::Revision;
use crate::transcript::TransportKind;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Host {
    pub id: String,
    pub title: String,
    /// The release, or the date of the documents, for which its limits hold.
    pub version: String,
    #[serde(default)]
    pub kind: Kind,
    /// What it puts before a tool's name. `{server}` is the name under which its user configures the server.
    #[serde(default)]
    pub prefix: String,
    /// What it puts before the prefix, unless that begins so.
    #[serde(default)]
    pub lead: String,
    /// How much of the server's name goes into the prefix.
    pub longest_server: Option<usize>,
    /// The keywords whose subschemas it looks into, if not all.
    #[serde(default)]
    pub reads: Vec<String>,
    /// The transports over which it speaks the stateless era with a server that has both.
    #[serde(default)]
    pub stateless_over: Vec<TransportKind>,
    /// A host whose limits are this one's too.
    pub includes: Option<String>,
    /// The model API that it sends its tools on to.
    pub api: Option<String>,
    /// In the order in which the host applies them.
    pub limits: Vec<Limit>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Usual,
    /// A mode that its user must turn on.
    OptIn,
    /// What several hosts share, and no program by itself.
    Shared,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// `host/name`. Baselines hold these, so they never change.
    pub id: String,
    pub effect: Effect,
    #[serde(default)]
    pub reach: Reach,
    /// What the host does, and what to do about it so that every host is served.
    pub says: String,
    pub fix: String,
    /// That release was run against a server which trips the limit.
    #[serde(default)]
    pub observed: bool,
    /// The host's, unless the row gives another.
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub confidence: Confidence,
    #[serde(default)]
    pub sources: Vec<String>,
    /// A server that trips it, as JSON in the notation that `docs/verify-hosts.md` explains.
    pub example: String,
    /// It holds only in this era, or only over this transport.
    pub(super) era: Option<Era>,
    pub(super) over: Option<TransportKind>,
    /// Any one of these checks trips it.
    #[serde(default)]
    pub(super) server: Vec<ServerCheck>,
    #[serde(default)]
    pub(super) tool: Vec<ToolCheck>,
    #[serde(default)]
    pub(super) call: Vec<CallCheck>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Era {
    Handshake,
    Stateless,
}

/// From worst to mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub enum Effect {
    #[serde(rename = "whole request refused")]
    RequestRefused,
    #[serde(rename = "server refused")]
    ServerRefused,
    #[serde(rename = "tool dropped")]
    Dropped,
    #[serde(rename = "call fails")]
    CallFails,
    #[serde(rename = "schema silently changed")]
    SchemaChanged,
    #[serde(rename = "truncated")]
    Truncated,
    #[serde(rename = "result silently changed")]
    ResultChanged,
    #[serde(rename = "tool renamed")]
    Renamed,
}

/// Which reports a limit is worth a place in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    #[default]
    Usual,
    /// It catches almost every schema, so it counts only for a host that was asked for.
    Common,
    /// The author asked for it, so it never counts.
    Intended,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    #[default]
    High,
    Medium,
    Low,
}

impl Host {
    /// Whether a report speaks of it unasked.
    pub fn is_usual(&self) -> bool {
        self.kind == Kind::Usual
    }

    /// Whether it only holds the limits that others share.
    pub fn is_shared(&self) -> bool {
        self.kind == Kind::Shared
    }

    /// Whether a report counts this limit against it unasked.
    pub fn counts_by_default(&self, limit: &Limit) -> bool {
        limit.reach == Reach::Usual && self.kind != Kind::OptIn
    }

    /// Whether its release was ever run.
    pub fn is_observed(&self) -> bool {
        self.limits.iter().any(|limit| limit.observed)
    }

    pub fn prefix_for(&self, server: &str) -> String {
        let server: String = server.chars().take(self.longest_server.unwrap_or(usize::MAX)).collect();
        let prefix = self.prefix.replace("{server}", &server);
        if prefix.starts_with(&self.lead) { prefix } else { format!("{}{prefix}", self.lead) }
    }

    pub fn owns(&self, limit: &Limit) -> bool {
        limit.id.split('/').next() == Some(&self.id)
    }
}

impl Limit {
    /// Such as "observed in 0.177.3", or "only read: 2026-08, with low confidence".
    pub fn grounds(&self) -> String {
        Self::grounds_of(&[self])
    }

    /// The same for several at once, with the confidence of the surest.
    pub fn grounds_of(limits: &[&Self]) -> String {
        let doubt = match limits.iter().map(|limit| limit.confidence).min() {
            Some(Confidence::Medium) => ", with medium confidence",
            Some(Confidence::Low) => ", with low confidence",
            _ => "",
        };
        let part = |(observed, how): (bool, &str)| {
            let versions = limits.iter().filter(|limit| limit.observed == observed).map(|limit| &limit.version);
            Some(versions.unique().join(", ")).filter(|versions| !versions.is_empty()).map(|it| format!("{how} {it}"))
        };
        [(true, "observed in"), (false, "only read:")].into_iter().filter_map(part).join("; ") + doubt
    }

    pub(super) fn holds_in(&self, revision: Revision, transport: Option<TransportKind>) -> bool {
        let era = if revision.is_stateless() { Era::Stateless } else { Era::Handshake };
        self.era.is_none_or(|only| only == era) && (self.over.is_none() || self.over == transport)
    }

    pub fn is_about_calls(&self) -> bool {
        !self.call.is_empty()
    }
}

impl Effect {
    /// A tool is lost or a call fails, which is worse than a silent change.
    pub fn is_loss(self) -> bool {
        self <= Self::CallFails
    }

    /// None of the server's tools reaches the model.
    pub fn is_refusal(self) -> bool {
        self <= Self::ServerRefused
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
