//! Opens the sessions, and times that.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use super::figures::Openings;
use super::latencies::Latencies;
use crate::client::{self, Client, Options};
use crate::script::{Respondent, Scenario, Step};
use crate::sys::text::excerpt;
use crate::transport::{Recorder, Target};

/// More at once would measure a stampede, and not the cost of one session.
const OPENED_AT_ONCE: usize = 4;
const CLOSED_AT_ONCE: usize = 64;

/// How sessions are opened.
pub struct Server {
    pub target: Target,
    pub name: String,
    /// It must keep no records, or memory would grow with the run.
    pub recorder: Recorder,
    pub options: Options,
    /// The script that answers the server's questions, if there is one.
    pub scenario: Option<Arc<Scenario>>,
}

pub struct Session {
    pub client: Client,
    pub(super) respondent: Respondent,
    opening: Duration,
}

impl Server {
    /// The session that finds the server's era, and waits for it to start or wake.
    pub async fn open_first(&self) -> Result<Session, client::Error> {
        let first_step = self.scenario.as_ref().and_then(|scenario| scenario.script.steps.first());
        let (respondent, options) = self.options_for(first_step);
        let began = Instant::now();
        let client = Client::connect(&self.target, &self.recorder, &self.name, options).await?;
        respondent.greet(&client).await;
        Ok(Session { client, respondent, opening: began.elapsed() })
    }

    /// `step` is a script's `connect` step, if that is what asks for the session.
    pub(super) async fn open_another(&self, first: &Client, step: Option<&Step>) -> Result<Session, client::Error> {
        let (respondent, mut options) = self.options_for(step);
        // The server is awake by now, but each process has to start.
        if let Target::Http(_) = self.target {
            options.start_timeout = options.timeout;
        }
        let began = Instant::now();
        let client = first.another(&self.target, &self.recorder, &self.name, options).await?;
        respondent.greet(&client).await;
        Ok(Session { client, respondent, opening: began.elapsed() })
    }

    /// Adds to the first session until there are `wanted`. After a failure it opens no more, and counts them as failed.
    pub(super) async fn open_rest(&self, sessions: &mut Vec<Arc<Session>>, wanted: usize) -> Option<client::Error> {
        let first = sessions.first()?.clone();
        while sessions.len() < wanted {
            let batch = (sessions.len()..wanted).take(OPENED_AT_ONCE).map(|_| self.open_another(&first.client, None));
            let mut failure = None;
            for opened in futures_util::future::join_all(batch).await {
                match opened {
                    Ok(session) => sessions.push(Arc::new(session)),
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
            if failure.is_some() {
                return failure;
            }
        }
        None
    }

    pub(super) fn openings(&self, sessions: &[Arc<Session>], wanted: usize, cause: Option<client::Error>) -> Openings {
        let mut latencies = Latencies::fine();
        for session in sessions.iter().skip(usize::from(sessions.len() > 1)) {
            latencies.add(session.opening, 1);
        }
        Openings {
            opened: sessions.len(),
            failed: if cause.is_some() { wanted - sessions.len() } else { 0 },
            cause: cause.map(|error| excerpt(&self.recorder.redact(&error.to_string()), 300)),
            first: sessions.first().map_or(Duration::ZERO, |first| first.opening),
            latency: latencies.percentiles(),
        }
    }

    fn options_for(&self, step: Option<&Step>) -> (Respondent, Options) {
        let Some(scenario) = &self.scenario else { return (Respondent::default(), self.options.clone()) };
        let respondent = Respondent::of(scenario);
        let options = respondent.options_for(step, &self.options);
        (respondent, options)
    }
}

pub async fn close_all(sessions: &[Arc<Session>]) {
    stream::iter(sessions).for_each_concurrent(CLOSED_AT_ONCE, |session| session.client.close()).await;
}
