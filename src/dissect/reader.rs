//! Finds out what a connection speaks, whatever its port, and passes its bytes to that protocol.

use super::http::{self, Http};
use super::tls::{self, Session};
use super::{Piece, Sealed, SealedKind, Shared, Span, Stream, Warning, WireMessage};
use crate::mcp::Party;

/// How much of a connection that the capture began inside is searched for a known protocol.
/// Several TLS records fit in it.
const SEARCHED: u64 = 128 << 10;

pub struct Reader {
    state: State,
    /// Cleartext HTTP was cut by the snap length, so the segments' sizes are all there is to go by.
    cut: bool,
}

enum State {
    /// Nothing has been sent since the handshake.
    Fresh,
    /// The start is not in the capture. Until something else is recognised, it may be TLS.
    Searching(Option<Box<Session>>),
    Tls(Box<Session>),
    Http(Box<Http>),
    Other,
}

pub struct Outcome {
    pub stream: Stream,
    pub messages: Vec<WireMessage>,
    pub warnings: Vec<Warning>,
    pub relevance: Relevance,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relevance {
    #[default]
    None,
    /// A request for an event stream, which is MCP only if the server is known to speak it.
    IfSameServer,
    FailedAttempt,
    Unreadable,
    Mcp,
}

impl Reader {
    pub fn new(saw_handshake: bool) -> Self {
        Self { state: if saw_handshake { State::Fresh } else { State::Searching(Some(Box::default())) }, cut: false }
    }

    pub fn push(&mut self, mut sender: Party, piece: Piece<'_>, stream: &mut Stream, shared: &mut Shared) {
        match (&mut self.state, piece) {
            (State::Fresh, Piece::Data { bytes, .. }) => {
                self.state = match (sender, bytes.first()) {
                    (Party::Client, Some(&tls::HANDSHAKE)) => State::Tls(Box::new(Session::from_start())),
                    (Party::Client, Some(b'A'..=b'Z')) | (Party::Server, Some(0)) => {
                        State::Http(Box::new(Http::from_start(&shared.inflation)))
                    }
                    // The client's first segment may be missing.
                    _ => State::Searching(Some(Box::default())),
                };
                if matches!(self.state, State::Searching(_)) {
                    return self.push(sender, piece, stream, shared);
                }
            }
            (State::Fresh, Piece::Gap { .. } | Piece::Cut { .. }) => {
                self.state = State::Searching(Some(Box::default()))
            }
            (State::Searching(session), Piece::Data { bytes, .. }) => {
                let is_early = stream.from_client.bytes + stream.from_server.bytes <= SEARCHED + bytes.len() as u64;
                let http = http::recognise(bytes, is_early, &shared.inflation);
                let speaker = http.as_ref().map_or_else(|| tls::hello_sender(bytes), |(_, sender)| *sender);
                if let Some(speaker) = speaker.filter(|&speaker| speaker != sender && stream.syn_ack.is_none()) {
                    stream.swap_sides();
                    session.iter_mut().for_each(|session| **session = Session::default());
                    sender = speaker;
                }
                if http.is_some() || !is_early {
                    stream.forget_sealed();
                    self.state = http.map_or(State::Searching(None), |(http, _)| State::Http(Box::new(http)));
                }
            }
            _ => {}
        }
        self.read(sender, piece, stream, shared);
    }

    pub fn finish(self, mut stream: Stream) -> Outcome {
        let (http, relevance) = match self.state {
            State::Tls(session) => {
                let (facts, http) = session.finish();
                let relevance = if facts.is_decrypted() { Relevance::None } else { Relevance::Unreadable };
                stream.tls = Some(Box::new(facts));
                (http, relevance)
            }
            State::Http(http) if self.cut => (Some(*http), Relevance::Unreadable),
            State::Http(http) => {
                stream.forget_sealed();
                (Some(*http), Relevance::None)
            }
            State::Fresh if stream.syn_ack.is_none() => (None, Relevance::FailedAttempt),
            _ => (None, Relevance::None),
        };
        stream.from_client.sealed.shrink_to_fit();
        stream.from_server.sealed.shrink_to_fit();
        let mut outcome = Outcome { stream, messages: Vec::new(), warnings: Vec::new(), relevance };
        http.into_iter().for_each(|http| http.finish(&mut outcome));
        outcome
    }

    fn read(&mut self, sender: Party, piece: Piece<'_>, stream: &mut Stream, shared: &mut Shared) {
        match &mut self.state {
            State::Tls(session) => session.push(sender, piece, stream, shared),
            State::Searching(search @ Some(_)) => {
                search.iter_mut().for_each(|session| session.push(sender, piece, stream, shared));
                if let Some(session) = search.take_if(|session| session.found_records()) {
                    self.state = State::Tls(session);
                }
            }
            State::Http(http) => {
                http.push(sender, piece);
                if http.is_tunnel() {
                    *self = Self::new(true);
                    stream.forget_sealed();
                } else if http.is_something_else() {
                    self.state = State::Other;
                } else {
                    self.note_segment(sender, piece, stream);
                }
            }
            State::Fresh | State::Searching(None) | State::Other => {}
        }
    }

    /// Until a segment is cut, only the latest is remembered.
    fn note_segment(&mut self, sender: Party, piece: Piece<'_>, stream: &mut Stream) {
        let sealed = &mut stream.flow_mut(sender).sealed;
        let (length, span, pushed) = match piece {
            Piece::Data { bytes, span, pushed } => (bytes.len() as u32, span.clone(), pushed),
            Piece::Cut { length, at, pushed } => {
                self.cut = true;
                let before = sealed.pop_if(|last| last.span.end() == Some(at)).map_or(0, |last| last.length);
                (before + length, Span::from(at), pushed)
            }
            Piece::Gap { .. } | Piece::End(_) => return,
        };
        if !self.cut {
            sealed.clear();
        }
        sealed.push(Sealed { kind: SealedKind::Unframed, length, span, pushed, incomplete: false });
    }
}
