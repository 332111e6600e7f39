//! Gives each request to its client.
//!
//! A session id or a POST address of HTTP+SSE names the client. With neither, the request goes to the likeliest of the
//! clients that look like its sender. The rules know that this is a guess (`rules/view/crowds.rs`).

use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;

use http::HeaderValue;
use url::{Position, Url};

use super::client::Client;
use super::route::USUAL_PATH;
use super::sender::{Act, Sender};
use crate::transcript::TransportKind;
use crate::transport::Recorder;

/// Beyond these, the clients that have been silent for longest are forgotten.
const MOST_GROUPS: usize = 10_000;
const MOST_IN_GROUP: usize = 256;

pub struct Clients {
    recorder: Recorder,
    name: String,
    endpoint: Url,
    groups: HashMap<Mark, Group>,
    /// Counts the uses of groups.
    clock: u64,
}

/// What the clients of a group have in common. A careless server may give one session id or address to several.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Mark {
    Session(HeaderValue),
    /// The path and query that an `endpoint` event named.
    PostAddress(String),
    /// The same without the query.
    PostPath(String),
    Look {
        host: IpAddr,
        agent: Option<HeaderValue>,
        is_stateless: bool,
    },
}

#[derive(Default)]
struct Group {
    /// The latest to send is last.
    members: VecDeque<Client>,
    used_at: u64,
}

impl Clients {
    pub fn new(recorder: &Recorder, name: &str, endpoint: &Url) -> Self {
        let (recorder, name, endpoint) = (recorder.clone(), name.to_owned(), endpoint.clone());
        Self { recorder, name, endpoint, groups: HashMap::new(), clock: 0 }
    }

    /// The client of a request for this URL of the proxy's.
    pub fn find(&mut self, sender: &Sender, url: &Url) -> Client {
        let (mark, transport) = self.mark_of(sender, url);
        let opens = matches!(sender.act, Act::Initialize(_) | Act::Discover(_)) && matches!(mark, Mark::Look { .. });
        let known = if opens { None } else { self.likeliest(&mark, sender) };
        let client = known.unwrap_or_else(|| self.open(transport));
        self.add(mark, &client);
        client.note_request(sender);
        client
    }

    /// Whether a client of Streamable HTTP is due to send this GET.
    pub fn expects(&self, sender: &Sender) -> bool {
        self.members(&look_of(sender)).any(|client| client.fit(sender).is_some_and(|fit| fit.is_in_turn))
    }

    pub fn open(&self, transport: TransportKind) -> Client {
        Client::new(self.recorder.open(&self.name, transport, self.endpoint.as_str()))
    }

    pub fn add_session(&mut self, id: HeaderValue, client: &Client) {
        self.add(Mark::Session(id), client);
    }

    pub fn add_post_address(&mut self, url: &Url, client: &Client) {
        self.add(post_address(url), client);
        self.add(Mark::PostPath(url.path().to_owned()), client);
    }

    pub fn is_post_address(&self, url: &Url) -> bool {
        self.groups.contains_key(&post_address(url))
    }

    fn mark_of(&self, sender: &Sender, url: &Url) -> (Mark, TransportKind) {
        let posts = !matches!(sender.act, Act::Listen | Act::Visit);
        let path = Mark::PostPath(url.path().to_owned());
        // The bare usual path stands for the server's URL, even where its clients post there with a query.
        let is_given_url = url.path() == self.endpoint.path() || (url.path() == USUAL_PATH && url.query().is_none());
        let is_for_posts = !is_given_url && self.groups.contains_key(&path);
        match &sender.session {
            _ if posts && self.is_post_address(url) => (post_address(url), TransportKind::Sse),
            // Its client has dropped the query. With another query, it has a stream that we did not see.
            _ if posts && is_for_posts && url.query().is_none() => (path, TransportKind::Sse),
            _ if posts && is_for_posts => (post_address(url), TransportKind::Sse),
            Some(id) => (Mark::Session(id.clone()), TransportKind::Http),
            None => (look_of(sender), TransportKind::Http),
        }
    }

    /// Of equals, the latest to send.
    fn likeliest(&self, mark: &Mark, sender: &Sender) -> Option<Client> {
        let fits = self.members(mark).filter_map(|client| Some((client.fit(sender)?, client)));
        let best = fits.max_by_key(|(fit, _)| *fit);
        if !matches!(mark, Mark::Look { .. }) {
            // The request names its client, however badly it fits.
            return best.map(|(_, client)| client).or(self.members(mark).last()).cloned();
        }
        let (fit, client) = best?;
        // Where clients come with no handshake, a used id on a new socket is all that shows a further one.
        let is_newcomer =
            matches!(sender.act, Act::Ask(_)) && !(fit.is_in_turn || fit.has_used_socket || client.has_handshake());
        (!is_newcomer).then(|| client.clone())
    }

    fn members(&self, mark: &Mark) -> impl Iterator<Item = &Client> {
        self.groups.get(mark).into_iter().flat_map(|group| &group.members)
    }

    fn add(&mut self, mark: Mark, client: &Client) {
        self.clock += 1;
        if self.groups.len() >= MOST_GROUPS {
            let mut times: Vec<_> = self.groups.values().map(|group| group.used_at).collect();
            let median = *times.select_nth_unstable(MOST_GROUPS / 2).1;
            self.groups.retain(|_, group| group.used_at >= median);
        }
        let group = self.groups.entry(mark).or_default();
        group.used_at = self.clock;
        group.members.retain(|member| !member.is(client));
        group.members.push_back(client.clone());
        if group.members.len() > MOST_IN_GROUP {
            group.members.pop_front();
        }
    }
}

fn look_of(sender: &Sender) -> Mark {
    Mark::Look { host: sender.socket.ip(), agent: sender.agent.clone(), is_stateless: sender.is_stateless }
}

fn post_address(url: &Url) -> Mark {
    Mark::PostAddress(url[Position::BeforePath..Position::AfterQuery].to_owned())
}
