//! `--list` and `--explain`.

use anyhow::{anyhow, bail};

use super::Args;
use crate::cli::{Status, output};
use crate::report::conformance::{Format, reference};
use crate::report::hosts::reference as limits;
use crate::report::kit::{Text, markdown, terminal};
use crate::rules::{self, Rule, Scope, hosts};
use crate::sys::text;

const FORMATS: &str = "rules are listed as text, json or markdown";

pub fn show(args: &Args, format: Format) -> anyhow::Result<Status> {
    if let Some(shown) = of_hosts(args, format)? {
        output::deliver(&shown, args.output.path())?;
        return Ok(Status::Fine);
    }
    let scope = Scope { only: args.only.clone(), ..Scope::default() };
    let is_in_revision = |rule: &Rule| args.only_revision().is_none_or(|revision| rule.applies_to(revision));
    let listed = match &args.explain {
        Some(id) => vec![rules::find(id).ok_or_else(|| anyhow!(no_such_rule(id)))?],
        None => rules::all().filter(|rule| scope.includes(rule) && is_in_revision(rule)).collect(),
    };
    let shown = match format {
        Format::Text if args.explain.is_some() => listed.into_iter().map(reference::explain).collect(),
        Format::Text => reference::list_text(&listed),
        Format::Json => output::json(&reference::list_json(&listed)),
        Format::Markdown => reference::list_markdown(&listed),
        Format::Junit | Format::Sarif | Format::Html => bail!(FORMATS),
    };
    output::deliver(&shown, args.output.path())?;
    Ok(Status::Fine)
}

/// `None` unless the user asks about limits.
fn of_hosts(args: &Args, format: Format) -> anyhow::Result<Option<String>> {
    let mut listed = super::hosts::asked(args);
    let explained = args.explain.as_deref().and_then(hosts::limit);
    if listed.is_empty() && args.is_about_hosts() {
        listed = hosts::all().iter().collect();
    }
    if explained.is_none() && (listed.is_empty() || args.explain.is_some()) {
        return Ok(None);
    }
    Ok(Some(match (format, explained) {
        (Format::Text, Some(limit)) => terminal::render(&limits::explain(limit, |words| words.into())),
        (Format::Markdown, Some(limit)) => markdown::render(&limits::explain(limit, |words| Text::marked(words))),
        (Format::Json, Some(limit)) => output::json(&limits::fields(limit)),
        (Format::Text, None) => limits::list_text(&listed),
        (Format::Markdown, None) => limits::list_markdown(&listed),
        (Format::Json, None) => output::json(&limits::list_json(&listed)),
        (Format::Junit | Format::Sarif | Format::Html, _) => bail!(FORMATS),
    }))
}

pub fn no_such_rule(typed: &str) -> String {
    if let Some(host) = typed.split('/').next().and_then(hosts::find) {
        return format!("`{0}` is a host; use `--only hosts --host {0}`, or add `--list` to see its limits", host.id);
    }
    let by_name = rules::all().map(|rule| rule.id).find(|id| id.split('/').nth(1) == Some(typed));
    match by_name.or_else(|| text::closest(typed, rules::all().map(|rule| rule.id))) {
        Some(meant) => format!("there is no rule `{typed}`; did you mean `{meant}`?"),
        None => format!("there is no rule `{typed}`; see `mcp-lab conform --list`"),
    }
}
