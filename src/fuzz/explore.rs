//! Makes one call after another, learns from each, and keeps the failures that are new.

use std::collections::BTreeSet;
use std::rc::Rc;

use fastrand::Rng;

use super::budget::Budget;
use super::cost::Cost;
use super::failure::Failure;
use super::history::Step;
use super::judge::Call;
use super::options::Options;
use super::server::Server;
use super::subject::Subject;
use crate::client;
use crate::mcp::{ToolUse, unhandled};
use crate::schema::generate::{Clues, Draft, Focus, Optionals, Order, Recipe, Twist};
use crate::sys::text::{counted, excerpt};

/// Then the server is started anew, so that memory stays flat and no finding rests on more calls than this.
const LONGEST_HISTORY: usize = 1500;
/// A tool may need what another yields, which needs what a third yields, and so on this far.
const LONGEST_SUPPLY_CHAIN: usize = 3;
const MOST_CAUSES_OF_A_KIND: usize = 3;
const MOST_SUSPECTS: usize = 200;
const TURNS_FOR_ONE_SLOW: u8 = 20;

pub struct Explorer<'a, 's> {
    pub subjects: &'a [Subject],
    pub clues: Clues,
    pub rng: Rng,
    /// One for each subject.
    pub uses: Vec<ToolUse>,
    pub suspects: Vec<Suspect>,
    pub notes: BTreeSet<String>,
    server: &'a mut Server<'s>,
    options: &'a Options,
    budget: &'a Budget,
    /// Since the server was last started.
    history: Vec<Rc<Step>>,
    costs: Vec<Cost>,
    calls: u64,
}

/// A failure that has not been confirmed yet.
pub struct Suspect {
    pub failure: Failure,
    /// It ends with the call that failed.
    pub history: Vec<Rc<Step>>,
    /// The same for its latest time, in case the first cannot be sent again.
    pub latest: Vec<Rc<Step>>,
    pub count: u64,
    /// The other tools that failed of the same cause.
    pub also_in: BTreeSet<String>,
}

/// What kind of call to make. The default is one like the last that succeeded.
#[derive(Clone, Copy, Default)]
pub struct Plan<'p> {
    pub example: Option<&'p Recipe>,
    pub twist: Option<&'p Twist>,
    pub focus: Option<&'p Focus>,
    pub optionals: Optionals,
}

pub struct Called {
    pub draft: Draft,
    pub has_succeeded: bool,
    pub has_failed: bool,
    pub has_ended_server: bool,
    /// Empty unless it succeeded.
    pub focus: Focus,
}

/// Why no more calls are made.
pub enum Stop {
    Spent,
    Unreachable(client::Error),
}

impl<'a, 's> Explorer<'a, 's> {
    pub fn new(
        subjects: &'a [Subject],
        clues: Clues,
        server: &'a mut Server<'s>,
        options: &'a Options,
        budget: &'a Budget,
    ) -> Self {
        Self {
            subjects,
            clues,
            rng: Rng::with_seed(options.seed),
            uses: subjects.iter().map(|subject| ToolUse::new(subject.name())).collect(),
            suspects: Vec::new(),
            notes: BTreeSet::new(),
            server,
            options,
            budget,
            history: Vec::new(),
            costs: vec![Cost::default(); subjects.len()],
            calls: 0,
        }
    }

    pub fn is_given_up(&self, tool: usize) -> bool {
        self.costs[tool].is_too_high()
    }

    /// A slow tool leaves most of its turns to the others.
    pub fn has_turn(&mut self, tool: usize) -> bool {
        !self.is_given_up(tool) && (!self.costs[tool].is_slow() || self.rng.u8(..TURNS_FOR_ONE_SLOW) == 0)
    }

    /// First calls the tools that yield what this one lacks.
    pub async fn call(&mut self, tool: usize, plan: Plan<'_>) -> Result<Called, Stop> {
        self.call_supplied(tool, plan, LONGEST_SUPPLY_CHAIN).await
    }

    /// The very same arguments again.
    pub async fn repeat(&mut self, tool: usize, draft: &Draft) -> Result<Called, Stop> {
        self.send(tool, draft.again(), false).await
    }

    async fn call_supplied(&mut self, tool: usize, mut plan: Plan<'_>, depth: usize) -> Result<Called, Stop> {
        if self.history.len() >= LONGEST_HISTORY && plan.focus.is_none() {
            self.server.stop().await;
            self.begin_anew();
        }
        let mut draft = self.draft(tool, plan);
        // It would only cost the timeout again, and show nothing.
        if draft.asks_for_much && self.costs[tool].has_timed_out() {
            plan = Plan::default();
            draft = self.draft(tool, plan);
        }
        let suppliers =
            draft.suppliers.iter().filter_map(|name| self.subjects.iter().position(|one| one.name() == name));
        let suppliers: BTreeSet<usize> =
            suppliers.filter(|other| *other != tool && !self.is_given_up(*other)).collect();
        if depth > 0 && !suppliers.is_empty() {
            for supplier in suppliers {
                Box::pin(self.call_supplied(supplier, Plan::default(), depth - 1)).await?;
            }
            draft = self.draft(tool, plan);
        }
        self.send(tool, draft, plan.twist.is_some_and(|twist| twist.is_forbidden)).await
    }

    fn draft(&mut self, tool: usize, plan: Plan<'_>) -> Draft {
        let form = &self.subjects[tool].form;
        let order = Order {
            base: plan.example.or(self.clues.working(form)),
            twist: plan.twist.map(|twist| &twist.recipe),
            focus: plan.focus,
            optionals: plan.optionals,
            rng: Some(&mut self.rng),
        };
        self.clues.draft(form, order)
    }

    async fn send(&mut self, tool: usize, draft: Draft, is_forbidden: bool) -> Result<Called, Stop> {
        let subject = &self.subjects[tool];
        if !self.budget.allows_exploring(self.calls, self.failures() > 0) {
            return Err(Stop::Spent);
        }
        self.show_progress(subject.name());
        let call = Call { subject, arguments: &draft.arguments, is_forbidden, asks_for_much: draft.asks_for_much };
        let ending = self.server.call(call).await.map_err(Stop::Unreachable)?;
        self.calls += 1;
        self.costs[tool].count(&ending);
        self.uses[tool].count(Some(&ending.response));
        self.uses[tool].spent += ending.took;

        let has_succeeded = unhandled::has_succeeded(&ending.response);
        let step = Step::new(self.clues.calls(), tool, &subject.form, &draft);
        self.history.push(Rc::new(Step { is_forbidden, has_succeeded, attended: ending.attended.clone(), ..step }));
        let mut focus = self.clues.learn(&subject.form, &draft, &ending.response);
        let has_failed = ending.is_server_spent || ending.failure.as_ref().is_some_and(|one| !one.kind.is_warning());
        if let Some(remark) = ending.remark {
            self.notes.insert(format!("`{}` {remark}", excerpt(subject.name(), 80)));
        }
        if self.is_given_up(tool) {
            self.notes.insert(format!(
                "`{}` crashed or timed out so often that it was then left alone",
                excerpt(subject.name(), 80)
            ));
        }
        if let Some(failure) = ending.failure {
            self.keep(failure);
        }
        if ending.is_server_spent {
            self.begin_anew();
            focus = Focus::default();
        }
        Ok(Called { draft, has_succeeded, has_failed, has_ended_server: ending.is_server_spent, focus })
    }

    fn keep(&mut self, failure: Failure) {
        let is_alike = |known: &&Suspect| known.failure.tool == failure.tool && known.failure.kind == failure.kind;
        let has_room = self.suspects.iter().filter(is_alike).count() < MOST_CAUSES_OF_A_KIND;
        if let Some(known) = self.suspects.iter_mut().find(|known| known.failure.has_cause_of(&failure)) {
            known.count += 1;
            if known.failure.tool == failure.tool {
                known.latest.clone_from(&self.history);
            } else {
                known.also_in.insert(failure.tool);
            }
        } else if has_room && self.suspects.len() < MOST_SUSPECTS {
            self.suspects.push(Suspect {
                failure,
                history: self.history.clone(),
                latest: Vec::new(),
                count: 1,
                also_in: BTreeSet::new(),
            });
        } else {
            let (tool, kind) = (excerpt(&failure.tool, 80), failure.kind.name());
            self.notes.insert(format!("`{tool}` had more findings of the kind {kind} than are shown"));
        }
    }

    fn begin_anew(&mut self) {
        self.history.clear();
        self.clues.forget_values();
    }

    fn failures(&self) -> usize {
        self.suspects.iter().filter(|suspect| !suspect.failure.kind.is_warning()).count()
    }

    fn show_progress(&self, tool: &str) {
        let reached = self.uses.iter().filter(|used| used.succeeded > 0).count();
        let (calls, tools, failures) = (self.calls, self.uses.len(), counted(self.failures(), "failure"));
        let tool = excerpt(tool, 30);
        (self.options.on_progress)(format!("{calls} calls, {reached} of {tools} tools succeeded, {failures}; {tool}"));
    }
}
