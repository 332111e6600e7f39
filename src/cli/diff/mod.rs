//! `mcp-lab diff`.

mod args;
mod source;
mod update;

use anyhow::{bail, ensure};

pub use args::Args;
use source::{Source, Traffic};

use super::{Context, Signals, Status, ci, output, signals};
use crate::diff::{Diff, Side};
use crate::report::diff::{self, Format, Report};
use crate::transcript::mask::Mask;

/// It takes the signals itself if it starts a server.
pub const SIGNALS: Signals = Signals::Default;

pub async fn run(mut args: Args, context: &Context) -> anyhow::Result<Status> {
    let format = args.output.claim(context)?;
    args.live.transcript.claim(context)?;
    args.summary.claim(context)?;
    let (old, new) = args.sources(context)?;
    let signals = if old.is_live() || new.is_live() { Signals::EndCommand } else { Signals::Default };
    signals::guard(signals, Box::pin(compare(&args, &old, &new, format, context))).await
}

async fn compare(args: &Args, old: &Source, new: &Source, format: Format, context: &Context) -> anyhow::Result<Status> {
    let masks = args.masks.masks();
    let masks: Vec<&Mask> = masks.iter().collect();
    if args.live.update && !old.exists() {
        let Traffic { records, resent } = new.traffic(None, false, &args.live, &masks, context).await?;
        return update::write(old, &records, &Side::new(&records, &masks, resent), context);
    }
    // A live server is asked what the other side shows, so a transcript is read first.
    let is_reversed = old.is_live() && !new.is_live();
    let (first, second) = if is_reversed { (new, old) } else { (old, new) };
    let leading = first.traffic(None, second.is_live(), &args.live, &masks, context).await?;
    let leader = Side::new(&leading.records, &masks, leading.resent);
    if args.live.update {
        update::check_nothing_is_lost(&leader)?;
    }
    let following = second.traffic(Some(&leader), false, &args.live, &masks, context).await?;
    let follower = Side::new(&following.records, &masks, following.resent);
    let (before, after) = if is_reversed { (&follower, &leader) } else { (&leader, &follower) };

    let diff = Diff::between(before, after, &masks, context.redactor().markers_of_seen_values());
    let has_outcome = diff.has_findings() || !diff.has_compared_nothing() || args.live.update;
    if let Some(failure) = after.failed_listing().or(before.failed_listing()).filter(|_| !has_outcome) {
        anyhow::bail!("nothing was compared, since {failure}");
    }
    ensure!(
        has_outcome,
        "nothing was compared: no call is answered on both sides, and they do not both list a tool, prompt or \
         resource; record the same calls against each server, or write a contract with `mcp-lab diff FILE --update`"
    );
    let report = Report { diff: &diff, old: old.origin(context), new: new.origin(context) };
    output::deliver(&diff::render(&report, format, &ci::repository()), args.output.path())?;
    args.summary.add(|| diff::render(&report, Format::Markdown, &ci::repository()))?;
    if args.live.update {
        return update::accept(old, &following.records, [before, after], &diff, context);
    }
    ci::annotate(&diff::diagnostics(&report));
    if let Some(cause) = diff::incomplete(&diff) {
        bail!(cause);
    }
    Ok(if diff.has_findings() { Status::Findings } else { Status::Fine })
}
