//! Which call comes next: getting each tool to succeed, varying what has, and following a thing through its life.

use std::collections::VecDeque;

use super::explore::{Called, Explorer, Plan, Stop};
use crate::schema::generate::{Effect, Focus, Optionals, Twist};

/// The first rounds only look for calls that succeed, for as long as they find some.
const FRUITLESS_ROUNDS: usize = 2;
/// A tool that has refused this many calls gets fewer turns, and is varied even so.
const PATIENCE: usize = 45;
const ATTEMPTS_IN_A_TURN: usize = 3;
/// After this many refusals in a row, a plain call shows whether the variations were to blame.
const REFUSALS_BEFORE_CHECK: usize = 4;
const MOST_PAGES: usize = 20;
const WRITERS_FOR_EACH_SEQUENCE: usize = 5;

pub struct Schedule {
    tools: Vec<Progress>,
    /// The tools' numbers, in the order of their turns.
    order: Vec<usize>,
    sequences: usize,
}

/// How far one tool has been taken.
#[derive(Default)]
struct Progress {
    attempts: usize,
    /// `None` until it is first varied.
    untried: Option<VecDeque<Twist>>,
    /// Those that it has taken without harm, which are later tried together.
    harmless: Vec<Twist>,
    /// Those refused since the last success.
    refused: Vec<Twist>,
    has_been_paged: bool,
}

impl Schedule {
    pub fn new(explorer: &Explorer<'_, '_>) -> Self {
        let mut order = Vec::from_iter(0..explorer.subjects.len());
        order.sort_by_key(|tool| explorer.subjects[*tool].form.turn());
        Self { tools: order.iter().map(|_| Progress::default()).collect(), order, sequences: 0 }
    }

    /// Returns when every tool has been given up, and else runs until it is stopped.
    pub async fn run(&mut self, explorer: &mut Explorer<'_, '_>) -> Result<(), Stop> {
        self.send_examples(explorer).await?;
        let mut fruitless = 0;
        while fruitless < FRUITLESS_ROUNDS {
            fruitless += 1;
            for tool in self.live_tools(explorer) {
                if explorer.uses[tool].succeeded == 0 && self.attempt(explorer, tool).await? {
                    fruitless = 0;
                }
            }
        }
        while !self.live_tools(explorer).is_empty() {
            self.round(explorer).await?;
        }
        Ok(())
    }

    fn live_tools(&self, explorer: &Explorer<'_, '_>) -> Vec<usize> {
        self.order.iter().copied().filter(|tool| !explorer.is_given_up(*tool)).collect()
    }

    async fn send_examples(&mut self, explorer: &mut Explorer<'_, '_>) -> Result<(), Stop> {
        for tool in self.order.clone() {
            for example in explorer.clues.examples(&explorer.subjects[tool].form) {
                if !explorer.is_given_up(tool) {
                    explorer.call(tool, Plan { example: Some(&example), ..Plan::default() }).await?;
                }
            }
        }
        Ok(())
    }

    async fn round(&mut self, explorer: &mut Explorer<'_, '_>) -> Result<(), Stop> {
        let is_any_untried = self.tools.iter().any(|tool| tool.untried.as_ref().is_some_and(|left| !left.is_empty()));
        for tool in self.live_tools(explorer) {
            if !explorer.has_turn(tool) {
                continue;
            }
            let is_done = self.tools[tool].untried.as_ref().is_some_and(VecDeque::is_empty);
            if is_working(explorer, tool) {
                // A tool with few arguments leaves most of its turns to those with many.
                if !(is_done && is_any_untried) || explorer.rng.u8(..4) == 0 {
                    self.vary(explorer, tool).await?;
                }
            } else if self.tools[tool].attempts < PATIENCE {
                for _ in 0..ATTEMPTS_IN_A_TURN {
                    if explorer.is_given_up(tool) || self.attempt(explorer, tool).await? {
                        break;
                    }
                }
            } else if explorer.rng.bool() {
                self.attempt(explorer, tool).await?;
            } else {
                self.vary(explorer, tool).await?;
            }
        }
        let mut writers = self.live_tools(explorer);
        writers.retain(|tool| {
            matches!(effect(explorer, *tool), Effect::Creates | Effect::Changes) && is_working(explorer, *tool)
        });
        for _ in 0..writers.len().div_ceil(WRITERS_FOR_EACH_SEQUENCE) {
            self.sequences += 1;
            let writer = writers[self.sequences % writers.len()];
            if explorer.has_turn(writer) {
                follow_life(explorer, writer).await?;
            }
        }
        Ok(())
    }

    /// One call that is meant to succeed. Says whether it did.
    async fn attempt(&mut self, explorer: &mut Explorer<'_, '_>, tool: usize) -> Result<bool, Stop> {
        let progress = &mut self.tools[tool];
        let optionals = [Optionals::None, Optionals::All, Optionals::None, Optionals::Some, Optionals::Some];
        let plan = Plan { optionals: optionals[progress.attempts % optionals.len()], ..Plan::default() };
        progress.attempts += 1;
        let called = explorer.call(tool, plan).await?;
        if called.has_succeeded {
            progress.attempts = 0;
            self.turn_pages(explorer, tool, &called, None).await?;
        }
        Ok(called.has_succeeded)
    }

    async fn vary(&mut self, explorer: &mut Explorer<'_, '_>, tool: usize) -> Result<(), Stop> {
        let form = &explorer.subjects[tool].form;
        let progress = &mut self.tools[tool];
        let untried = progress.untried.get_or_insert_with(|| Twist::all(form, explorer.clues.working(form)).into());
        for advised in Twist::advised(&mut explorer.clues, form) {
            untried.push_front(advised);
        }
        let single = untried.pop_front();
        let Some(twist) = single.clone().or_else(|| several(explorer, &progress.harmless)) else {
            return self.attempt(explorer, tool).await.map(drop);
        };
        let called = explorer.call(tool, Plan { twist: Some(&twist), ..Plan::default() }).await?;
        if let Some(single) = single.filter(|single| !called.has_failed && !single.is_forbidden) {
            if called.has_succeeded {
                progress.refused.clear();
                // The tools that read what it has stored may not have worked yet, so it gets a second turn at the end.
                match single.clone().retried().filter(|_| effect(explorer, tool) != Effect::Reads) {
                    Some(again) => progress.untried.get_or_insert_default().push_back(again),
                    None => progress.harmless.push(single),
                }
            } else {
                progress.refused.push(single);
            }
        }
        if progress.refused.len() >= REFUSALS_BEFORE_CHECK {
            let refused = std::mem::take(&mut progress.refused);
            let had_worked = is_working(explorer, tool);
            // They were refused for something else, so they get one more turn.
            if !explorer.call(tool, Plan::default()).await?.has_succeeded && had_worked {
                progress.untried.get_or_insert_default().extend(refused.into_iter().filter_map(Twist::retried));
            }
        }
        self.turn_pages(explorer, tool, &called, Some(&twist)).await?;
        // What an awkward call has stored often breaks the tools that read it.
        if effect(explorer, tool) != Effect::Reads {
            let mut focus = called.focus;
            call_some(explorer, &mut focus, &[Effect::Reads], 4).await?;
            if explorer.rng.u8(..3) == 0 {
                call_some(explorer, &mut focus, &[Effect::Changes, Effect::Creates, Effect::Deletes], 1).await?;
            }
        }
        Ok(())
    }

    /// To the end the first time, and after that now and then for one page.
    async fn turn_pages(
        &mut self,
        explorer: &mut Explorer<'_, '_>,
        tool: usize,
        first: &Called,
        twist: Option<&Twist>,
    ) -> Result<(), Stop> {
        let mut focus = first.focus.clone();
        let pages = if self.tools[tool].has_been_paged { usize::from(explorer.rng.bool()) } else { MOST_PAGES };
        for _ in 0..pages {
            let Some(next) = Twist::next_page(&explorer.clues, &explorer.subjects[tool].form, &focus) else { break };
            self.tools[tool].has_been_paged = true;
            let next = twist.cloned().map_or(next.clone(), |twist| twist.and(&next));
            focus =
                explorer.call(tool, Plan { twist: Some(&next), focus: Some(&focus), ..Plan::default() }).await?.focus;
        }
        Ok(())
    }
}

/// Two or three changes at once.
fn several(explorer: &mut Explorer<'_, '_>, harmless: &[Twist]) -> Option<Twist> {
    let mut twist = explorer.rng.choice(harmless)?.clone();
    for _ in 0..explorer.rng.usize(1..=2) {
        twist = twist.and(explorer.rng.choice(harmless)?);
    }
    Some(twist)
}

/// Makes or changes a thing. Then reads, changes and deletes it or what it refers to, and tries all that again.
async fn follow_life(explorer: &mut Explorer<'_, '_>, writer: usize) -> Result<(), Stop> {
    let Called { draft, mut focus, .. } = explorer.call(writer, Plan::default()).await?;
    if !focus.is_empty() && explorer.rng.bool() {
        explorer.repeat(writer, &draft).await?;
    }
    call_some(explorer, &mut focus, &[Effect::Reads], 1).await?;
    let changes = explorer.rng.usize(..3);
    call_some(explorer, &mut focus, &[Effect::Changes, Effect::Creates], changes).await?;
    // A name does not always tell that a tool deletes.
    if call_some(explorer, &mut focus, &[Effect::Deletes], 1).await? == 0 {
        call_some(explorer, &mut focus, &[Effect::Changes], 1).await?;
    }
    call_some(explorer, &mut focus, &[Effect::Reads], 4).await?;
    call_some(explorer, &mut focus, &[Effect::Changes, Effect::Creates, Effect::Deletes], 2).await?;
    Ok(())
}

/// Calls up to `most` of the tools that take something in the focus, and adds what they make to it. Says how many.
async fn call_some(
    explorer: &mut Explorer<'_, '_>,
    focus: &mut Focus,
    effects: &[Effect],
    most: usize,
) -> Result<usize, Stop> {
    let mut tools = Vec::from_iter(0..explorer.subjects.len());
    tools.retain(|tool| effects.contains(&effect(explorer, *tool)) && explorer.has_turn(*tool));
    explorer.rng.shuffle(&mut tools);
    let mut count = 0;
    for tool in tools {
        if count == most || focus.is_empty() {
            break;
        }
        if explorer.clues.can_take(&explorer.subjects[tool].form, focus) {
            count += 1;
            let called = explorer.call(tool, Plan { focus: Some(focus), ..Plan::default() }).await?;
            if called.has_ended_server {
                *focus = Focus::default();
            } else if effect(explorer, tool) == Effect::Creates || effect(explorer, tool) == Effect::Changes {
                focus.add(called.focus);
            }
        }
    }
    Ok(count)
}

fn effect(explorer: &Explorer<'_, '_>, tool: usize) -> Effect {
    explorer.subjects[tool].form.effect
}

fn is_working(explorer: &Explorer<'_, '_>, tool: usize) -> bool {
    explorer.clues.working(&explorer.subjects[tool].form).is_some()
}
