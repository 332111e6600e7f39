//! Reads every page of a list.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::{Reply, Session, client_capabilities};
use crate::jsonrpc::ErrorObject;
use crate::mcp::{List, apps, meta};
use crate::rules::probes::MOST_IDLE_PAGES;
use crate::sys::text::excerpt;

const MOST_PAGES: usize = 200;
/// What one list may take in memory.
const MOST_WEIGHT: usize = 16 << 20;
/// A longer or heavier list is read only once.
const MOST_PAGES_REREAD: usize = 20;
const MOST_WEIGHT_REREAD: usize = 2 << 20;

/// All that the server lists.
#[derive(Default)]
pub struct Offer(pub Vec<Listed>);

#[derive(Clone)]
pub struct Listed {
    pub list: List,
    pub entries: Vec<Value>,
    /// Those that led to its second and later pages.
    pub cursors: Vec<Value>,
    pub is_served: bool,
    pub is_complete: bool,
    weight: usize,
}

impl Offer {
    pub fn get(&self, list: List) -> Option<&Listed> {
        self.0.iter().find(|listed| listed.list == list)
    }

    pub fn entries(&self, list: List) -> &[Value] {
        self.get(list).map_or(&[], |listed| &listed.entries)
    }
}

impl Listed {
    pub async fn read(session: &Session, list: List) -> Self {
        let mut listed =
            Self { list, entries: Vec::new(), cursors: Vec::new(), is_served: false, is_complete: false, weight: 0 };
        let (mut names, mut pages, mut idle_pages) = (HashSet::new(), HashSet::new(), 0);
        while idle_pages < MOST_IDLE_PAGES {
            if listed.cursors.len() >= MOST_PAGES || listed.is_too_heavy() {
                let limit = format!("the limit of {MOST_PAGES} pages or {} MiB", MOST_WEIGHT >> 20);
                session.run.gaps.note(format!("`{}` went on past {limit}, and the rest was not read", list.method));
                break;
            }
            let params = listed.cursors.last().map_or(Value::Null, |cursor| json!({"cursor": cursor}));
            let reply = session.ask(list.method, as_main_client(session, params)).await;
            let Some(page) = reply.result() else {
                note_refusal(session, list, &reply);
                break;
            };
            let known = listed.entries.len();
            for entry in list.entries(page) {
                if entry[list.key].as_str().is_some_and(|name| names.insert(name.to_owned())) {
                    listed.entries.push(entry.clone());
                }
            }
            idle_pages = if listed.entries.len() > known { 0 } else { idle_pages + 1 };
            let cursor = &page["nextCursor"];
            listed.weight += reply.weight();
            (listed.is_served, listed.is_complete) = (true, cursor.is_null());
            let is_new_page = pages.insert((cursor.clone(), list.names(page).map(str::to_owned).collect::<Vec<_>>()));
            if !cursor.is_string() || !is_new_page {
                break;
            }
            listed.cursors.push(cursor.clone());
        }
        listed
    }

    /// `None` if it is not served, or too large to be read twice.
    pub async fn read_again(&self, session: &Session) -> Option<Self> {
        let is_small = self.cursors.len() < MOST_PAGES_REREAD && self.weight <= MOST_WEIGHT_REREAD;
        if self.is_served && is_small { Some(Self::read(session, self.list).await) } else { None }
    }

    pub fn is_too_heavy(&self) -> bool {
        self.weight > MOST_WEIGHT
    }

    pub fn names(&self) -> BTreeSet<&str> {
        self.entries.iter().filter_map(|entry| entry[self.list.key].as_str()).collect()
    }
}

/// A list may depend on what the client can do, so every client declares the same when it asks for one.
/// The one with MCP Apps is there to see the difference.
pub fn as_main_client(session: &Session, mut params: Value) -> Value {
    if session.is_stateless() && apps::settings(session.own_capabilities()).is_none() {
        meta::add(&mut params, meta::CLIENT_CAPABILITIES, client_capabilities(session.revision));
    }
    params
}

fn note_refusal(session: &Session, list: List, reply: &Reply) {
    if let Some(error) = reply.error().filter(|_| list != List::TEMPLATES && session.declares(list.capability)) {
        let error = excerpt(&ErrorObject::lenient(error).to_string(), 120);
        let note = format!("`{}` got \"{error}\", so what it would have listed was not checked", list.method);
        session.run.gaps.note(note);
    }
}
