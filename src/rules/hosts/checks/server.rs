//! The checks that look at a server's opening, or at its whole list of tools.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use super::measure::Budget;
use super::names::{Keeps, Rename};
use super::node::within;
use super::tool::in_definition;
use crate::jsonrpc::number;
use crate::mcp::method;
use crate::rules::hosts::passage::{Passage, Trip};
use crate::rules::hosts::served::{Page, Served};
use crate::rules::view::{show, show_text};
use crate::schema::hosts::Condition;
use crate::transcript::TransportKind;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ServerCheck {
    /// In seconds.
    LongestStartup(f64),
    /// In UTF-16 code units.
    LongestInstructions(usize),
    /// Over these transports, the host cannot speak the stateless era.
    NeedsHandshake(Vec<TransportKind>),
    /// What the result of `initialize` must look like.
    InitializeMust(Condition),
    NeedsToolsCapability,
    /// What the name must look like under which the user configures the server.
    ConfiguredNameMust(Condition),
    /// The host never asks for the pages after these.
    ReadsPages(usize),
    /// The host takes such a `nextCursor` for the end of the list.
    StopsAtCursor(Condition),
    MostPages(usize),
    CursorMust(Condition),
    NoRepeatedCursor,
    NoNullCursor,
    /// What one tool at least must look like, on each page that has any.
    OneOnEachPageMust(Condition),
    /// What a tool must look like in a session with a handshake.
    InHandshakeEraMust(Condition),
    /// For all tools together.
    Budget(Budget),
    Rename(Rename),
    Collision(Keeps),
}

impl ServerCheck {
    pub fn apply<'a>(&self, served: &Served<'a>, passage: &mut Passage<'a>) -> Vec<Trip<'a>> {
        match self {
            Self::ReadsPages(count) => unread(served, passage, *count),
            Self::StopsAtCursor(condition) => {
                let last = served.pages.iter().position(|page| condition.holds(page.next_cursor));
                last.map(|last| on_later_pages(passage, last + 1)).unwrap_or_default()
            }
            Self::InHandshakeEraMust(condition) => {
                let tools = passage.remaining().filter(|_| served.revision().has_handshake());
                let breaches = tools.filter_map(|(index, tool)| Some((index, condition.breach(tool.definition)?)));
                breaches.map(|(index, breach)| passage.trip(index, in_definition(&breach))).collect()
            }
            Self::Rename(rename) => rename.apply(passage),
            Self::Collision(keeps) => keeps.losers(passage),
            _ => Vec::from_iter(self.trip_of_the_whole(served, passage)),
        }
    }

    /// Whether it can be judged with no list of tools.
    pub fn is_about_opening(&self) -> bool {
        matches!(
            self,
            Self::LongestStartup(_) | Self::LongestInstructions(_) | Self::NeedsHandshake(_) | Self::InitializeMust(_)
        )
    }

    fn trip_of_the_whole<'a>(&self, served: &Served<'a>, passage: &Passage<'a>) -> Option<Trip<'a>> {
        let mut pages = served.pages.iter();
        let cursor_of =
            |page: &Page<'a>| (page.request, format!("a page has the nextCursor {}", show(page.next_cursor)));
        let (evidence, cause) = match self {
            Self::LongestStartup(most) => {
                let (request, seconds) = served.startup().filter(|(_, seconds)| seconds > most)?;
                (request, format!("it took {seconds:.1} s to start, and {most} s are allowed"))
            }
            Self::LongestInstructions(most) => {
                let length = served.opening?.result()?["instructions"].as_str()?.encode_utf16().count();
                let cause = format!("its instructions have {length} characters, and {most} are kept");
                (served.opening.filter(|_| length > *most)?, cause)
            }
            Self::NeedsHandshake(over) => {
                let is_concerned = served.transport().is_none_or(|transport| over.contains(&transport));
                let opening = served.opening.filter(|opening| is_concerned && opening.server().is_stateless_only())?;
                (opening, "it refuses `initialize`".into())
            }
            Self::InitializeMust(condition) => {
                let opening = served.opening.filter(|opening| opening.method == method::INITIALIZE)?;
                let result = opening.result().filter(|result| !number::holds_one_beyond_floats(result))?;
                (opening, within("result", &condition.breach(result)?))
            }
            Self::NeedsToolsCapability => {
                let opening = served.opening.filter(|_| !passage.tools.is_empty())?;
                let is_missing = opening.result()?["capabilities"].get("tools").is_none();
                (is_missing.then_some(opening)?, "it does not declare the capability `tools`".into())
            }
            Self::ConfiguredNameMust(condition) => {
                let name = passage.configured.as_deref().filter(|name| !condition.holds(&(*name).into()))?;
                (served.first, format!("it is configured as {}", show_text(name)))
            }
            Self::MostPages(most) => {
                let last = served.pages.get(most - 1).filter(|last| last.next_cursor.is_string())?;
                (last.request, format!("its list has more than {most} pages"))
            }
            Self::CursorMust(condition) => cursor_of(pages.find(|page| !condition.holds(page.next_cursor))?),
            Self::NoNullCursor => cursor_of(
                pages
                    .find(|page| page.request.result().is_some_and(|it| it.get("nextCursor") == Some(&Value::Null)))?,
            ),
            Self::NoRepeatedCursor => {
                let mut seen = HashSet::new();
                let (request, cause) = cursor_of(pages.find(|page| !seen.insert(page.next_cursor))?);
                (request, cause + " again")
            }
            Self::OneOnEachPageMust(condition) => {
                let is_bad =
                    |page: &&Page<'a>| !page.tools.is_empty() && !page.tools.iter().any(|it| condition.holds(it));
                (pages.find(is_bad)?.request, "no tool of one page can be used".into())
            }
            Self::Budget(budget) => {
                (pages.next_back()?.request, budget.excess(passage.remaining().map(|(_, tool)| &tool.offer))?)
            }
            _ => return None,
        };
        Some(Trip { tool: None, cause, evidence })
    }
}

/// A log may end before the pages that its last cursor promises.
fn unread<'a>(served: &Served<'a>, passage: &Passage<'a>, count: usize) -> Vec<Trip<'a>> {
    let promises_more = |page: &&Page<'a>| page.next_cursor.as_str().is_some_and(|cursor| !cursor.is_empty());
    match served.pages.last().filter(promises_more) {
        Some(last) if served.pages.len() == count => {
            vec![Trip { tool: None, cause: format!("the list goes on after page {count}"), evidence: last.request }]
        }
        _ => on_later_pages(passage, count),
    }
}

fn on_later_pages<'a>(passage: &Passage<'a>, count: usize) -> Vec<Trip<'a>> {
    let later = passage.remaining().filter(|(_, tool)| tool.page >= count);
    later.map(|(index, tool)| passage.trip(index, format!("it is on page {}", tool.page + 1))).collect()
}
