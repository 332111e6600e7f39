//! The checks that look at a server's opening, or at its whole list of tools.

use serde::Deserialize;

use super::measure::Budget;
use super::names::{Keeps, Rename};
use super::node::within;
use super::pages::Pages;
use crate::mcp::method;
use crate::rules::hosts::passage::{Passage, Trip};
use crate::rules::hosts::served::Served;
use crate::rules::view::{Msg, show_text};
use crate::schema::hosts::Condition;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ServerCheck {
    Opening(Opening),
    Pages(Pages),
    /// For all tools together.
    Budget(Budget),
    Rename(Rename),
    Collision(Keeps),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Opening {
    /// What the name must look like under which the user configures the server.
    ConfiguredNameMust(Condition),
    /// In seconds.
    LongestStartup(f64),
    NeedsHandshake,
    /// What the result of `initialize` must look like.
    InitializeMust(Condition),
    NeedsToolsCapability,
    /// In UTF-16 code units.
    LongestInstructions(usize),
}

impl ServerCheck {
    pub fn apply<'a>(&self, served: &Served<'a>, passage: &mut Passage<'a>) -> Vec<Trip<'a>> {
        let of_the_whole = |(evidence, cause)| Trip { tool: None, cause, evidence };
        match self {
            Self::Opening(opening) => Vec::from_iter(opening.fault(served, passage).map(of_the_whole)),
            Self::Pages(pages) => pages.apply(served, passage),
            Self::Budget(budget) => {
                let excess = budget.excess(passage.remaining().map(|(_, tool)| &tool.offer));
                Vec::from_iter(excess.map(|cause| of_the_whole((served.first, cause))))
            }
            Self::Rename(rename) => rename.apply(passage),
            Self::Collision(keeps) => keeps.losers(passage),
        }
    }

    pub fn needs_list(&self) -> bool {
        !matches!(self, Self::Opening(_))
    }
}

impl Opening {
    /// The request that shows it, and the cause.
    fn fault<'a>(&self, served: &Served<'a>, passage: &Passage<'a>) -> Option<(Msg<'a>, String)> {
        let result = served.opening.and_then(Msg::result);
        let cause = match self {
            Self::ConfiguredNameMust(condition) => {
                let name = passage.configured.as_deref().filter(|name| !condition.holds(&(*name).into()))?;
                format!("it is configured as {}", show_text(name))
            }
            Self::LongestStartup(most) => {
                let (request, seconds) = served.startup().filter(|(_, seconds)| seconds > most)?;
                return Some((request, format!("it took {seconds:.1} s to start, and {most} s are allowed")));
            }
            Self::NeedsHandshake => {
                served.first.server().is_stateless_only().then_some("it refuses `initialize`")?.into()
            }
            Self::InitializeMust(condition) => {
                let result = result.filter(|_| served.opening.is_some_and(|it| it.method == method::INITIALIZE))?;
                within("result", &condition.breach(result)?)
            }
            Self::NeedsToolsCapability => {
                let is_missing = !passage.tools.is_empty() && result?["capabilities"].get("tools").is_none();
                is_missing.then_some("it does not declare the capability `tools`")?.into()
            }
            Self::LongestInstructions(most) => {
                let length = result?["instructions"].as_str()?.encode_utf16().count();
                (length > *most).then(|| format!("its instructions have {length} characters, and {most} are kept"))?
            }
        };
        Some((served.opening.unwrap_or(served.first), cause))
    }
}
