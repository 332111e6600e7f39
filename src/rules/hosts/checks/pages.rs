//! How far a host follows the pages of a list of tools, and what it demands of those that it reads.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use crate::mcp::List;
use crate::rules::hosts::passage::{Passage, Trip};
use crate::rules::hosts::served::{Page, Served};
use crate::rules::view::show;
use crate::schema::hosts::Condition;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Pages {
    /// The host never asks for the pages after these.
    Reads(usize),
    /// It takes such a `nextCursor` for the end of the list.
    StopsAtCursor(Condition),
    StopsAtRepeatedCursor,
    Most(usize),
    /// What a `nextCursor` must look like, if it is there.
    CursorMust(Condition),
    NoRepeatedCursor,
    /// Each cursor must lead to a page.
    NoFailedPage,
    /// What one tool at least must look like, on each page that has any.
    OneToolMust(Condition),
}

impl Pages {
    pub fn apply<'a>(&self, served: &Served<'a>, passage: &mut Passage<'a>) -> Vec<Trip<'a>> {
        let read = &served.pages[..passage.pages_read.min(served.pages.len())];
        let count = match self {
            Self::Reads(count) => Some(*count),
            Self::StopsAtCursor(condition) => {
                read.iter().position(|page| condition.holds(page.next_cursor)).map(|it| it + 1)
            }
            Self::StopsAtRepeatedCursor => repeated_cursor(read).map(|index| index + 1),
            _ => return Vec::from_iter(self.refusal(served, read, passage.pages_read)),
        };
        let Some(count) = count.filter(|count| *count < passage.pages_read) else { return Vec::new() };
        passage.pages_read = count;
        // A log may end before the pages that its last cursor promises.
        if let (Self::Reads(_), Some(last)) = (self, read.last().filter(|_| read.len() == count))
            && last.next_cursor.as_str().is_some_and(|cursor| !cursor.is_empty())
        {
            return vec![Trip {
                tool: None,
                cause: format!("the list goes on after page {count}"),
                evidence: last.request,
            }];
        }
        let later = passage.remaining().filter(|(_, tool)| tool.page >= count);
        later.map(|(index, tool)| passage.trip(index, format!("it is on page {}", tool.page + 1))).collect()
    }

    fn refusal<'a>(&self, served: &Served<'a>, read: &[Page<'a>], most_read: usize) -> Option<Trip<'a>> {
        let cursor_of = |page: &Page<'a>| format!("a page has the nextCursor {}", show(page.next_cursor));
        let (page, cause) = match self {
            Self::Most(most) => {
                let last = read.get(most - 1).filter(|last| last.next_cursor.is_string())?;
                (last, format!("its list has more than {most} pages"))
            }
            Self::CursorMust(condition) => {
                let is_wrong = |page: &&Page<'a>| written_cursor(page).is_some_and(|cursor| !condition.holds(cursor));
                read.iter().find(is_wrong).map(|page| (page, cursor_of(page)))?
            }
            Self::NoRepeatedCursor => repeated_cursor(read).map(|at| (&read[at], cursor_of(&read[at]) + " again"))?,
            Self::NoFailedPage => {
                let last = read.last().filter(|last| read.len() < most_read && last.next_cursor.is_string())?;
                let asks_for_next = |params: &Value| params["cursor"] == *last.next_cursor;
                let mut requests =
                    served.view.calls(List::TOOLS.method).filter(|it| it.probe() == last.request.probe());
                requests.find(|request| asks_for_next(request.params()) && request.error().is_some())?;
                (last, cursor_of(last) + ", which leads to an error")
            }
            Self::OneToolMust(condition) => {
                let mut pages = served.tools.chunk_by(|one, other| one.page == other.page);
                let useless = pages.find(|tools| !tools.iter().any(|tool| condition.holds(&tool.definition)))?;
                let page = read.get(useless[0].page)?;
                (page, "no tool of one page can be used".into())
            }
            Self::Reads(_) | Self::StopsAtCursor(_) | Self::StopsAtRepeatedCursor => return None,
        };
        Some(Trip { tool: None, cause, evidence: page.request })
    }
}

/// The index of the first page whose cursor an earlier page has too.
fn repeated_cursor(pages: &[Page<'_>]) -> Option<usize> {
    let mut seen = HashSet::new();
    pages.iter().position(|page| !seen.insert(page.next_cursor))
}

/// Unlike the page's own member, this tells null from none.
fn written_cursor<'a>(page: &Page<'a>) -> Option<&'a Value> {
    page.request.result()?.get("nextCursor")
}
