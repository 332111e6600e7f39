//! A whole run: lists the tools, explores, and triages.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::budget::Budget;
use super::explore::{Explorer, Stop};
use super::finding::Finding;
use super::options::Options;
use super::replay::Replayer;
use super::schedule::Schedule;
use super::secrets::Secrets;
use super::server::Server;
use super::subject::Subject;
use super::triage::Triage;
use crate::client::{self, Error, TaskUse};
use crate::mcp::{List, Revision, Selection, Tool, ToolUse};
use crate::schema::generate::Clues;
use crate::sys::text::excerpt;
use crate::transport::{Recorder, Target};

/// Shrinking ends this long before the run does, so that its last outcome can still be confirmed.
const LAST_CHECK: Duration = Duration::from_secs(2);
const NEEDS_TASK: &str = "it runs only as a task, and --no-tasks was given";
const UNTRIED_HANG: &str = "there was no time to tell a hang from a slow tool; raise --timeout or --time";
const NO_TURN: &str = "the run ended before its turn";

/// A server that has been reached, and whose tools have not been called yet.
pub struct Fuzzer<'a> {
    server: Server<'a>,
    recorder: &'a Recorder,
    options: Options,
    clues: Clues,
    revision: Revision,
    listed: Vec<Tool>,
    began: Instant,
}

pub struct Outcome {
    /// Every tool that the server listed.
    pub tools: Vec<ToolUse>,
    pub findings: Vec<Finding>,
    /// What was not looked at, or is no tool's fault.
    pub notes: Vec<String>,
    /// Why the run ended early, if it did.
    pub cut_short: Option<String>,
    pub elapsed: Duration,
}

impl<'a> Fuzzer<'a> {
    pub async fn connect(
        target: &'a Target,
        name: &'a str,
        recorder: &'a Recorder,
        mut clues: Clues,
        options: Options,
    ) -> Result<Self, Error> {
        let Options { revision, tasks, timeout, start_timeout, .. } = options;
        let mut server = Server::new(
            target,
            name,
            recorder,
            client::Options {
                revision,
                tasks,
                timeout,
                start_timeout,
                delegate: options.audience.clone(),
                ..Default::default()
            },
        );
        let client = server.client().await?;
        let listed = client.list_tools().await?;
        if client.server().capabilities.get(List::RESOURCES.capability).is_some() {
            // They only help to guess, so a list that fails is no loss.
            clues.add_resources(&client.list(List::RESOURCES).await.unwrap_or_default());
        }
        let revision = client.server().revision;
        Ok(Self { server, recorder, options, clues, revision, listed, began: Instant::now() })
    }

    pub fn listed(&self) -> &[Tool] {
        &self.listed
    }

    pub async fn run(self, selection: &Selection) -> Outcome {
        let Self { mut server, recorder, options, clues, revision, listed, began } = self;
        let secrets = Secrets::new(recorder, &clues);
        let (mut tools, mut subjects) = (Vec::new(), Vec::new());
        for (tool, decision) in selection.decide_all(&listed) {
            let reason = match decision {
                Err(withheld) => withheld.to_string(),
                Ok(()) if tool.runs_only_as_task() && options.tasks == TaskUse::Never => NEEDS_TASK.to_owned(),
                Ok(()) => {
                    subjects.push(Subject::new(tool, revision));
                    NO_TURN.to_owned()
                }
            };
            tools.push(ToolUse { not_called: Some(reason), ..ToolUse::new(tool.name()) });
        }
        let mut notes = BTreeSet::from_iter(
            server.fault_at_start.as_ref().map(|fault| format!("at its start, {fault}; `conform` judges that")),
        );

        notes.extend(subjects.iter().filter(|subject| subject.form.is_unreadable).map(|subject| {
            let name = excerpt(subject.name(), 80);
            format!("no arguments within mcp-lab's limits fit the schema of `{name}`; give it calls with --examples")
        }));

        let budget = Budget::new(options.amount, subjects.len(), began);
        let mut explorer = Explorer::new(&subjects, clues, &mut server, &options, &budget);
        let mut schedule = Schedule::new(&explorer);
        let mut lost = match options.interrupted.run_until_cancelled(schedule.run(&mut explorer)).await {
            Some(Err(Stop::Unreachable(error))) => Some(error),
            _ => None,
        };
        for used in explorer.uses.iter().filter(|used| used.calls > 0) {
            if let Some(entry) = tools.iter_mut().find(|entry| entry.name == used.name) {
                *entry = used.clone();
            }
        }
        notes.append(&mut explorer.notes);

        let mut triage = Triage::new(explorer.suspects);
        if lost.is_none() {
            let (mut replayer, end) = (Replayer::new(&mut server, &subjects, &secrets), budget.end_of_triage());
            let work = timeout_at(end, triage.run(&mut replayer, end - LAST_CHECK, &options.on_progress));
            if let Some(Ok(Err(error))) = options.interrupted.run_until_cancelled(work).await {
                lost = Some(error);
            }
        }
        if lost.is_some() {
            triage.mark_unreachable();
        }
        server.stop().await;

        let interrupted = options.interrupted.is_cancelled().then(|| "the run was interrupted".to_owned());
        let untried = triage.has_untried_hang().then(|| UNTRIED_HANG.to_owned());
        let cut_short =
            lost.map(|error| format!("the server could not be reached again: {error}")).or(interrupted).or(untried);
        let mut findings = triage.into_findings(&mut notes);
        for finding in &mut findings {
            secrets.hide(finding);
        }
        Outcome { tools, findings, notes: notes.into_iter().collect(), cut_short, elapsed: began.elapsed() }
    }
}
