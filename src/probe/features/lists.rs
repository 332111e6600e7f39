//! Reads every page of every list, and tries their cursors and a second connection.

use std::collections::{BTreeSet, HashSet};

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::listening::announces;
use super::{client_capabilities, declares};
use crate::jsonrpc::ErrorObject;
use crate::mcp::{List, meta};
use crate::probe::session::Session;
use crate::rules::features::{ABSENT, MOST_IDLE_PAGES};
use crate::sys::text::excerpt;

const MOST_PAGES: usize = 200;
/// What one list may take in memory.
const MOST_WEIGHT: usize = 16 << 20;
/// A longer or heavier list is read only once.
const MOST_PAGES_REREAD: usize = 20;
const MOST_WEIGHT_REREAD: usize = 2 << 20;

/// What the server lists, in the order of [`List::ALL`].
pub struct Offer(Vec<Listed>);

#[derive(Clone)]
struct Listed {
    list: List,
    entries: Vec<Value>,
    cursors: Vec<Value>,
    weight: usize,
    is_served: bool,
    is_complete: bool,
}

impl Offer {
    /// Also asks for what the server did not declare, since it may have forgotten to.
    pub async fn list(session: &Session) -> Self {
        let session = session.probe("listing");
        Self(join_all(List::ALL.map(|list| Listed::read(&session, list))).await)
    }

    pub fn entries(&self, list: List) -> &[Value] {
        self.0.iter().find(|listed| listed.list == list).map_or(&[], |listed| &listed.entries)
    }

    pub fn serves(&self, list: List) -> bool {
        self.0.iter().any(|listed| listed.list == list && listed.is_served)
    }

    pub fn is_complete(&self, list: List) -> bool {
        self.0.iter().any(|listed| listed.list == list && listed.is_complete)
    }

    /// Uses cursors a second time, elsewhere, and made up. Gives the lists as they are afterwards.
    pub async fn check_cursors(self, session: &Session) -> Self {
        let (listing, session) = (session.probe("listing"), session.probe("cursors"));
        let check = async |listed: Listed| {
            let (method, page) = (listed.list.method, |cursor: &Value| json!({"cursor": cursor}));
            if listed.is_served {
                session.ask(method, page(&ABSENT.into())).await;
            }
            if listed.weight > MOST_WEIGHT {
                return listed;
            }
            for cursor in listed.cursors.iter().rev().step_by(listed.cursors.len().div_ceil(3).max(1)) {
                session.ask(method, page(cursor)).await;
            }
            let again = listed.reread(&listing).await.unwrap_or(listed);
            if session.revision.is_stateless()
                && !again.cursors.is_empty()
                && let Some(second) = session.second().await
                && let Some(first) = session.ask(method, Value::Null).await.result()
                && first["nextCursor"].is_string()
            {
                second.request(method, as_main_client(&second, page(&first["nextCursor"]))).send().await;
            }
            again
        };
        Self(join_all(self.0.into_iter().map(check)).await)
    }

    /// Lists again after all else, here and on a connection that has done nothing. Gives the lists that changed.
    pub async fn compare(&self, session: &Session) -> Vec<List> {
        let session = session.probe("listing");
        let compare = async |before: &Listed| {
            let must_not_vary = session.revision.is_stateless() && before.list != List::TEMPLATES;
            if !must_not_vary && !announces(&session, before.list) {
                return None;
            }
            let after = before.reread(&session).await?;
            if must_not_vary
                && let Some(second) = session.second().await
                && Listed::read(&second, before.list).await.names() != after.names()
            {
                // If each keeps its own version, time is not what changed the list.
                Listed::read(&session, before.list).await;
                Listed::read(&second, before.list).await;
            }
            (after.names() != before.names()).then_some(before.list)
        };
        join_all(self.0.iter().map(compare)).await.into_iter().flatten().collect()
    }
}

impl Listed {
    async fn read(session: &Session, list: List) -> Self {
        let mut listed =
            Self { list, entries: Vec::new(), cursors: Vec::new(), weight: 0, is_served: false, is_complete: false };
        let (mut names, mut pages, mut idle) = (HashSet::new(), HashSet::new(), 0);
        while idle < MOST_IDLE_PAGES {
            if listed.cursors.len() >= MOST_PAGES || listed.weight > MOST_WEIGHT {
                let limit = format!("the limit of {MOST_PAGES} pages or {} MiB", MOST_WEIGHT >> 20);
                session.run.note(format!("`{}` went on past {limit}, and the rest was not read", list.method));
                break;
            }
            let params = listed.cursors.last().map_or(Value::Null, |cursor| json!({"cursor": cursor}));
            let reply = session.ask(list.method, as_main_client(session, params)).await;
            if let Some(error) = reply.error().filter(|_| list != List::TEMPLATES && declares(session, list.capability))
            {
                let error = excerpt(&ErrorObject::lenient(error).to_string(), 120);
                session
                    .run
                    .note(format!("`{}` got \"{error}\", so what it would have listed was not checked", list.method));
            }
            let Some(page) = reply.result() else { break };
            listed.weight += reply.weight();
            let known = listed.entries.len();
            let is_new = |entry: &&Value| entry[list.key].as_str().is_some_and(|name| names.insert(name.to_owned()));
            listed.entries.extend(list.entries(page).iter().filter(is_new).cloned());
            idle = if listed.entries.len() > known { 0 } else { idle + 1 };
            let cursor = &page["nextCursor"];
            (listed.is_served, listed.is_complete) = (true, cursor.is_null());
            if !cursor.is_string()
                || !pages.insert((cursor.clone(), list.names(page).map(str::to_owned).collect::<Vec<_>>()))
            {
                break;
            }
            listed.cursors.push(cursor.clone());
        }
        listed
    }

    async fn reread(&self, session: &Session) -> Option<Self> {
        if self.is_served && self.cursors.len() < MOST_PAGES_REREAD && self.weight <= MOST_WEIGHT_REREAD {
            Some(Self::read(session, self.list).await)
        } else {
            None
        }
    }

    fn names(&self) -> BTreeSet<&str> {
        self.entries.iter().filter_map(|entry| entry[self.list.key].as_str()).collect()
    }
}

/// A list may depend on what the client can do, so every connection declares the same.
fn as_main_client(session: &Session, mut params: Value) -> Value {
    if session.revision.is_stateless() {
        meta::add(&mut params, meta::CLIENT_CAPABILITIES, client_capabilities(session.revision));
    }
    params
}
