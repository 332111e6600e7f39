//! One run, from opening the sessions to closing them.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::drive::{Lane, drive};
use super::figures::{Figures, Progress};
use super::meter::{Cut, Meter};
use super::one_call::{Call, CallLane};
use super::plan::{Plan, Work};
use super::scripted::{ScriptLane, Scripted};
use super::sessions::{Server, Session, close_all};
use super::strain::Strain;
use super::tool_counts::ToolCounts;
use crate::mcp::Tool;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// An outage at the very end is taken for the server's death once it has lasted this long.
const LAST_OUTAGE: Duration = Duration::from_millis(50);

/// The user's side of a run.
pub struct Controls<'a> {
    /// No more turns begin, and the calls in flight are waited for.
    pub stop: &'a CancellationToken,
    /// Nothing is waited for any longer.
    pub abandon: &'a CancellationToken,
    pub on_progress: &'a dyn Fn(&Progress),
}

/// `first` has listed the tools. `None` if the run was stopped before the load began.
pub async fn run(
    server: Server,
    first: Session,
    listed: &[Tool],
    work: Work,
    plan: Plan,
    controls: &Controls<'_>,
) -> Option<Figures> {
    let mut sessions = vec![Arc::new(first)];
    let figures = match controls.stop.run_until_cancelled(server.open_rest(&mut sessions, plan.sessions)).await {
        Some(cause) => {
            let openings = server.openings(&sessions, plan.sessions, cause);
            Some(Figures { openings, ..measure(server, &sessions, listed, work, plan, controls).await })
        }
        None => None,
    };
    controls.abandon.run_until_cancelled(close_all(&sessions)).await;
    figures
}

async fn measure(
    server: Server,
    sessions: &[Arc<Session>],
    listed: &[Tool],
    work: Work,
    mut plan: Plan,
    controls: &Controls<'_>,
) -> Figures {
    if !work.can_share_a_session() && sessions.len() < plan.sessions {
        plan.lanes = sessions.len();
    }
    let recorder = server.recorder.clone();
    let step_names: Vec<_> = work.step_names().iter().map(|name| recorder.redact(name)).collect();
    let tools = Arc::new(ToolCounts::new(listed, recorder.clone()));
    let meter = Arc::new(Meter::start(step_names.len(), recorder.clone()));
    let strain = Strain::begin();
    for session in sessions {
        session.client.measure(meter.measuring());
    }
    let lanes_sessions = sessions.iter().cycle().take(plan.lanes).cloned();
    match work {
        Work::Call { tool, arguments } => {
            let call = Arc::new(Call::new(&sessions[0].client, &tool, &arguments));
            let lane = |session| CallLane { call: call.clone(), session, meter: meter.clone(), tools: tools.clone() };
            supervise(lanes_sessions.map(lane).collect(), &plan, &meter, controls).await;
        }
        Work::Script { scenario, admitted } => {
            let shared = Arc::new(Scripted { scenario, admitted, server, meter: meter.clone(), tools: tools.clone() });
            let lane = |session| ScriptLane { shared: shared.clone(), session };
            supervise(lanes_sessions.map(lane).collect(), &plan, &meter, controls).await;
        }
    }
    let busy_share = strain.busy_share();

    let outage = meter.tally().outage.clone();
    if let Some((_, cause)) = outage.filter(|(began, _)| began.elapsed() >= LAST_OUTAGE) {
        meter.cut(Cut::ServerGone(cause));
    }
    let mut figures =
        Figures { busy_share, tools: tools.uses(), doubts: tools.doubts(), ..Figures::of(&meter, plan, step_names) };
    if let Some(Cut::ServerGone(cause)) = &mut figures.cut {
        // The call that noticed may have heard only that the connection is closed.
        let fuller = sessions.iter().find_map(|session| session.client.why_closed()).map(ToString::to_string);
        *cause = recorder.redact(fuller.as_ref().unwrap_or(cause));
    }
    figures
}

/// Drives the lanes, and meanwhile shows the progress and listens to the user.
async fn supervise(lanes: Vec<impl Lane>, plan: &Plan, meter: &Arc<Meter>, controls: &Controls<'_>) {
    let watch = async {
        loop {
            tokio::select! {
                () = controls.stop.cancelled(), if !meter.stop.is_cancelled() => meter.cut(Cut::Interrupted),
                () = sleep(PROGRESS_INTERVAL) => (controls.on_progress)(&Progress::of(meter)),
            }
        }
    };
    tokio::select! {
        biased;
        _ = watch => {}
        () = drive(lanes, plan, meter, controls.abandon) => {}
    }
}
