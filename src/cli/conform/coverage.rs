//! Which tools a run has called, why it left the others, and the command that would reach them.

use itertools::Itertools;

use super::Args;
use crate::mcp::{Selection, Tool, ToolUse, Withheld};
use crate::report::tools::{Coverage, command_for_rest};
use crate::sys::text::{excerpt, short_list};
use crate::transcript::tools::ToolsSeen;

/// `target` holds the arguments that name the server. `None` if the run neither listed nor called a tool.
pub fn of(seen: &ToolsSeen, args: &Args, selection: &Selection, target: &str) -> Option<Coverage> {
    let Some(listed) = seen.listed() else {
        let tools: Vec<_> = seen.uses().cloned().sorted_by(|a, b| a.name.cmp(&b.name)).collect();
        return (!tools.is_empty()).then_some(Coverage { tools, is_unlisted: true, ..Coverage::default() });
    };
    // Whether --only has left the calls out shows in the traffic.
    let has_tried = args.probes_tools() && (args.only.is_empty() || seen.uses().next().is_some());
    let (mut tools, mut has_spared_admitted) = (Vec::new(), false);
    for (tool, decision) in selection.decide_all(listed) {
        let used = seen.use_of(tool.name());
        if used.calls > 0 {
            tools.push(used);
            continue;
        }
        has_spared_admitted |= decision.is_ok() && !has_tried;
        tools.push(ToolUse { not_called: Some(why_not_called(decision, args, has_tried)), ..used });
    }
    let is_within_reach = |tool: &&Tool| seen.use_of(tool.name()).calls == 0;
    let uncalled: Vec<_> = listed.iter().filter(is_within_reach).cloned().collect();
    let flags = if selection.patterns.is_empty() { Vec::new() } else { args.tools.to_words() };
    let plain_run = || ["mcp-lab conform".to_owned()].into_iter().chain(flags).chain([target.to_owned()]).join(" ");
    let rest = command_for_rest("conform", target, selection, &uncalled).or(has_spared_admitted.then(plain_run));
    Some(Coverage { tools, rest, is_unlisted: false, has_guessed: has_tried })
}

/// A note on the tools that the user has asked for, and that lack only `--allow-writes`.
pub fn lacking_permission(seen: &ToolsSeen, selection: &Selection) -> Option<String> {
    let decisions = selection.decide_all(seen.listed()?).into_iter();
    let lacking = decisions.filter(|(_, decision)| *decision == Err(Withheld::WritesNotAllowed));
    let names: Vec<_> = lacking.map(|(tool, _)| excerpt(tool.name(), 80)).collect();
    let list = short_list(names.iter());
    (!names.is_empty()).then(|| format!("without --allow-writes, these selected tools were not called: {list}"))
}

fn why_not_called(decision: Result<(), Withheld>, args: &Args, has_tried: bool) -> String {
    let reason = match decision {
        _ if args.log.is_some() => "the log has no call of it",
        _ if !args.runs_probes() => "no session calls it",
        _ if args.no_calls => "--no-calls is given",
        Err(withheld) => return withheld.to_string(),
        Ok(()) if !has_tried => "--only leaves out the checks that call tools",
        Ok(()) => "the run met a limit, or ended, before its turn",
    };
    reason.to_owned()
}
