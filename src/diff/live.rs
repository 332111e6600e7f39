//! Asks a running server what it offers, and sends it the calls of the other side.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::resent::{Fate, Obstacle, Resent};
use super::side::{Side, calls, is_repeat};
use crate::client::{self, Client, Options};
use crate::mcp::{List, Revision, Tool, ToolFilter};
use crate::script::{Action, Pass, PassError, RecordedStep, Respondent, Scenario, Step, holds_hidden_value};
use crate::transcript::mask::{self, Call, Comparison, Effect, Mask, Moment, Stale};
use crate::transport::{Recorder, Target};

/// After this many calls with no answer, the rest are not waited for.
const MOST_UNANSWERED: usize = 5;

pub struct Setup<'a> {
    pub target: &'a Target,
    /// The server's name in the transcript.
    pub server: &'a str,
    pub recorder: &'a Recorder,
    pub options: Options,
    pub masks: &'a [&'a Mask],
    pub allows_writes: bool,
    pub tools: &'a ToolFilter,
    /// The traffic is to be compared with later, so it must show all that it can.
    pub is_for_keeping: bool,
}

struct Asker<'a> {
    setup: &'a Setup<'a>,
    respondent: Respondent,
    client: Client,
    /// The `connect` step that the client was opened for.
    opened_as: Action,
    /// No call has been made on this connection.
    is_fresh: bool,
    /// The server has gone or hangs, and a call has been blamed for it.
    must_reopen: bool,
    unanswered: usize,
    read_only: HashSet<String>,
    /// The tools that only the other side lists.
    removed: HashSet<String>,
    stale: Stale,
    spoken: HashSet<Revision>,
    resent: Resent,
}

/// The traffic goes to the recorder. With `other`, the server is asked what that side shows; with none, all it offers.
pub async fn ask(setup: &Setup<'_>, other: Option<&Side<'_>>) -> Result<Resent, client::Error> {
    let scenario = Scenario::of_answers(other.map(|other| &other.recording));
    let respondent = Respondent::of(&scenario);
    let began = Instant::now();
    let opened_as = opening_for_lists(other);
    let client = open(setup, &respondent, &opened_as).await?;
    let start_took = began.elapsed();
    let mut asker = Asker {
        setup,
        respondent,
        spoken: HashSet::from([client.server().revision]),
        client,
        opened_as,
        is_fresh: true,
        must_reopen: false,
        unanswered: 0,
        read_only: HashSet::new(),
        removed: HashSet::new(),
        stale: Stale::default(),
        resent: Resent::default(),
    };
    asker.read_lists(other).await?;
    if let Some((other, pass)) = other.zip(Pass::begin(&scenario, "", setup.recorder).ok()) {
        Box::pin(asker.send_calls(other, pass)).await;
    }
    asker.client.close().await;
    let is_wanted = |revision: &Revision| {
        other.is_none_or(|other| setup.is_for_keeping || other.contract.revisions.contains_key(revision))
    };
    for revision in
        Revision::ALL.into_iter().rev().filter(|revision| is_wanted(revision) && !asker.spoken.contains(revision))
    {
        try_revision(setup, revision, start_took).await;
    }
    Ok(asker.resent)
}

/// How long the slowest call of a side took.
pub fn slowest_call(side: &Side<'_>) -> Duration {
    let took = |Moment { asked, answered, .. }| answered.duration_since(asked).try_into().unwrap_or_default();
    calls(&side.recording).map(|(_, draft)| took(draft.moment)).max().unwrap_or_default()
}

/// The lists are asked for as the other side's client did.
fn opening_for_lists(other: Option<&Side<'_>>) -> Action {
    let listing = other.and_then(|other| List::ALL.into_iter().find_map(|list| other.contract.best_listing(list)));
    let first_step = other.and_then(|other| other.recording.calls.first()).map(|draft| &draft.action);
    match (listing, first_step) {
        (Some((revision, listing)), _) => Action::Connect {
            revision,
            capabilities: Some(listing.client_capabilities.clone()).filter(Value::is_object),
        },
        (None, Some(connect @ Action::Connect { .. })) => connect.clone(),
        _ => Action::Connect { revision: None, capabilities: None },
    }
}

/// If the server no longer speaks that revision, the transcript shows it, and any other will do.
async fn open(setup: &Setup<'_>, respondent: &Respondent, connect: &Action) -> Result<Client, client::Error> {
    let options = respondent.options_for(Some(&Step::new(String::new(), None, connect.clone())), &setup.options);
    let connect = |options| Client::connect(setup.target, setup.recorder, setup.server, options);
    match connect(options.clone()).await {
        Err(error) if options.revision.is_some() && !matches!(error, client::Error::Timeout { .. }) => {
            connect(Options { revision: None, ..options }).await
        }
        opened => opened,
    }
}

async fn try_revision(setup: &Setup<'_>, revision: Revision, start_took: Duration) {
    // Some servers leave an opening that they do not know unanswered.
    let start_timeout = setup.options.start_timeout.min(setup.options.timeout + 3 * start_took);
    let options = Options { revision: Some(revision), start_timeout, ..setup.options.clone() };
    if let Ok(client) = Client::connect(setup.target, setup.recorder, setup.server, options).await {
        client.close().await;
    }
}

impl Asker<'_> {
    /// A list that cannot be read shows in the transcript as that.
    async fn read_lists(&mut self, other: Option<&Side<'_>>) -> Result<(), client::Error> {
        for list in List::ALL {
            let listing = other.and_then(|other| other.contract.best_listing(list));
            let earlier = || listing.into_iter().flat_map(|(_, listing)| &listing.entries);
            let was_listed = earlier().next().is_some();
            let is_declared = !self.client.server().capabilities[list.capability].is_null();
            if !is_declared && !was_listed && list != List::TOOLS {
                continue;
            }
            if self.client.is_closed() {
                self.reopen().await?;
            }
            if list != List::TOOLS {
                let _ = self.client.list(list).await;
                continue;
            }
            let listed = self.client.list_tools().await;
            self.resent.failed_listing = listed.as_ref().err().filter(|_| is_declared).map(ToString::to_string);
            if let Ok(tools) = listed {
                self.read_only =
                    tools.iter().filter(|tool| tool.is_read_only()).map(Tool::name).map(Into::into).collect();
                self.removed = earlier().filter(|(_, entry)| !entry.is_late).map(|(name, _)| name.clone()).collect();
                for tool in &tools {
                    self.removed.remove(tool.name());
                }
            }
        }
        self.must_reopen = self.client.is_closed();
        Ok(())
    }

    async fn send_calls(&mut self, other: &Side<'_>, mut pass: Pass) {
        let (mut connect, mut has_called) = (None, false);
        for (index, recorded) in other.recording.steps(self.setup.masks).enumerate() {
            let action = &recorded.step.action;
            has_called |= action.tool().is_some();
            match action {
                Action::Connect { .. } => connect = Some(action.clone()),
                // The lists have just been read.
                Action::Request { method, .. } if !has_called && List::of(method).is_some() => {}
                _ => {
                    let call = other.recording.call(recorded.draft);
                    let is_asked_twice = is_repeat(&other.recording, index) || is_repeat(&other.recording, index + 1);
                    let may_repeat = call.effect == Effect::Reads && !is_asked_twice;
                    let Err(fate) = self.try_call(&mut pass, &recorded, &mut connect, call, may_repeat).await else {
                        continue;
                    };
                    if call.effect.can_mint() && matches!(fate, Fate::NotSent(_)) {
                        self.resent.first_unsent_write.get_or_insert(index);
                    }
                    self.resent.fates.insert(index, fate);
                }
            }
        }
    }

    async fn try_call(
        &mut self,
        pass: &mut Pass,
        recorded: &RecordedStep<'_>,
        connect: &mut Option<Action>,
        call: Call<'_>,
        may_repeat: bool,
    ) -> Result<(), Fate> {
        let step = &recorded.step;
        if self.unanswered >= MOST_UNANSWERED {
            return Err(Fate::NotSent(Obstacle::GivenUp));
        }
        if step.action.tool().is_some_and(|tool| self.removed.contains(tool)) {
            return Err(Fate::NotSent(Obstacle::Removed));
        }
        if step.action.tool().is_some_and(|tool| self.setup.tools.leaves_out(tool)) {
            return Err(Fate::NotSent(Obstacle::LeftOut));
        }
        if call.effect.can_mint() && self.stale.is_in(step.action.params()) {
            return Err(Fate::NotSent(Obstacle::StaleValue));
        }
        if step.action.tool().is_some_and(|tool| !self.setup.allows_writes && !self.read_only.contains(tool)) {
            return Err(Fate::NotSent(Obstacle::Writes));
        }
        if holds_hidden_value(step) {
            return Err(Fate::NotSent(Obstacle::HiddenValue));
        }
        let sent = match self.prepare(connect.take()).await {
            Ok(()) => self.send(pass, recorded, call, may_repeat).await,
            Err(error) => Err(PassError::Client(error.into())),
        };
        match sent {
            Ok(()) => Ok(()),
            Err(PassError::NotCaptured(_)) => Err(Fate::NotSent(Obstacle::MissingValue)),
            Err(error) => {
                self.unanswered += 1;
                self.must_reopen = true;
                Err(Fate::Unanswered(self.setup.recorder.redact(&error.to_string())))
            }
        }
    }

    /// `connect` is the step that has come since the last call, if one has.
    async fn prepare(&mut self, connect: Option<Action>) -> Result<(), client::Error> {
        let is_another = connect.as_ref().is_some_and(|connect| !self.is_fresh || *connect != self.opened_as);
        if let Some(connect) = connect {
            self.opened_as = connect;
        }
        if is_another || self.must_reopen {
            self.reopen().await?;
        }
        self.is_fresh = false;
        self.client.why_closed().cloned().map_or(Ok(()), Err)
    }

    async fn reopen(&mut self) -> Result<(), client::Error> {
        self.client.close().await;
        self.client = open(self.setup, &self.respondent, &self.opened_as).await?;
        self.spoken.insert(self.client.server().revision);
        self.must_reopen = false;
        Ok(())
    }

    /// With `may_repeat`, it asks a second time if that could show a value to vary.
    async fn send(
        &mut self,
        pass: &mut Pass,
        recorded: &RecordedStep<'_>,
        call: Call<'_>,
        may_repeat: bool,
    ) -> Result<(), PassError> {
        let answered = pass.send(&recorded.step, &self.client, &self.respondent, None).await?;
        let call = Call { moment: Moment::at(jiff::Timestamp::now()), ..call };
        let differences = |expected| Comparison::default().answers(expected, answered.json(), &call, self.setup.masks);
        let differences = recorded.answer.as_ref().map(differences).unwrap_or_default();
        if call.effect.can_mint() {
            self.stale.add(&differences);
        }
        if may_repeat && (self.setup.is_for_keeping || !mask::suggestions(&differences).is_empty()) {
            pass.send(&recorded.step, &self.client, &self.respondent, None).await?;
        }
        // Only the captures are wanted. The answer is judged from the transcript.
        let _ = pass.judge(&recorded.step, answered);
        Ok(())
    }
}
