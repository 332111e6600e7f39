//! The first calls, which are meant to succeed.

use std::time::Duration;

use super::{Calls, SLOW};
use crate::probe::case::*;
use crate::schema::generate::{Draft, Form, Order, Style};

const LATER_ROUNDS: usize = 2;
const CALLS_IN_A_LATER_ROUND: usize = 2;

impl Calls<'_> {
    /// Tries to make each tool succeed. Gives those that may be called again, with the time that a call took.
    pub(super) async fn reach(&self, tools: Vec<&Tool>) -> Vec<(Tool, Duration)> {
        let (last, first) = tools.into_iter().partition(|tool| Form::of_tool(tool).may_destroy());
        let mut timed = self.reach_in_turn(first).await;
        timed.extend(self.reach_in_turn(last).await);
        timed
    }

    async fn reach_in_turn(&self, tools: Vec<&Tool>) -> Vec<(Tool, Duration)> {
        let mut turns = Vec::from_iter(tools.into_iter().map(|tool| (Form::of_tool(tool).turn(), tool)));
        turns.sort_by(|(first, _), (second, _)| first.cmp(second));
        let mut timed = Vec::new();
        for alike in turns.chunk_by(|(first, _), (second, _)| first == second) {
            timed.extend(self.each(alike.iter().map(|(_, tool)| *tool), Self::first).await);
        }
        // What a later tool has returned may be what an earlier one lacked.
        for _ in 0..LATER_ROUNDS {
            let (quick, slow): (Vec<_>, Vec<_>) = timed.into_iter().partition(|(_, took)| *took < SLOW);
            let again = async |calls: &Self, tool: &Tool| {
                let before = quick.iter().find(|(known, _)| known == tool)?.1;
                Some((tool.clone(), calls.again(tool, before).await?))
            };
            timed = self.each(quick.iter().map(|(tool, _)| tool), again).await;
            timed.extend(slow);
        }
        timed
    }

    async fn first(&self, tool: &Tool) -> Option<(Tool, Duration)> {
        let form = Form::of_tool(tool);
        let drafts = {
            let clues = self.clues.borrow();
            let examples = clues.examples(&form);
            let given =
                examples.iter().map(|example| clues.draft(&form, Order { base: Some(example), ..Order::default() }));
            Vec::from_iter(given.chain([Style::Full, Style::Least].map(|style| clues.styled(&form, style))))
        };
        let mut took = Duration::ZERO;
        self.offer_tasks(tool);
        for draft in drafts {
            self.attempt(&form, &draft, &mut took).await?;
            if self.clues.borrow().working(&form).is_some() {
                break;
            }
        }
        Some((tool.clone(), self.choose_manner(tool, took).await?))
    }

    /// For a tool that has only refused so far. Gives the time of its latest call.
    async fn again(&self, tool: &Tool, mut took: Duration) -> Option<Duration> {
        let form = Form::of_tool(tool);
        for _ in 0..CALLS_IN_A_LATER_ROUND {
            if self.clues.borrow().working(&form).is_some() || took >= SLOW {
                break;
            }
            let draft = self.clues.borrow().draft(&form, Order::default());
            self.attempt(&form, &draft, &mut took).await?;
        }
        Some(took)
    }

    /// Calls, times the call and learns from it, unless the same has been refused before.
    async fn attempt(&self, form: &Form, draft: &Draft, took: &mut Duration) -> Option<()> {
        let params = json!({"name": form.tool, "arguments": draft.arguments});
        if self.refused.borrow().contains(&params) {
            return Some(());
        }
        let clock = self.session.run.clock();
        let call = self.call(with_progress_and_logs(self.session, params.clone(), "debug"));
        let reply = with_ping_beside(self.session, call).await?;
        *took = clock.elapsed();
        let response = reply.response.as_deref().unwrap_or(&Value::Null);
        self.clues.borrow_mut().learn(form, draft, response);
        if self.clues.borrow().working(form).is_none() {
            self.refused.borrow_mut().push(params);
        }
        (!(reply.is_bulky() || reply.is_rate_limited() || reply.is_beyond_limits)).then_some(())
    }
}
