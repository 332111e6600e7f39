//! `--list` and `--explain`.

use anyhow::{anyhow, bail};

use super::Args;
use crate::cli::{Status, output};
use crate::report::conformance::{Format, reference};
use crate::rules::{self, Rule, Scope};
use crate::sys::text;

pub fn show(args: &Args, format: Format) -> anyhow::Result<Status> {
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
        Format::Junit | Format::Sarif | Format::Html => bail!("rules are listed as text, json or markdown"),
    };
    output::deliver(&shown, args.out.as_deref())?;
    Ok(Status::Fine)
}

pub fn no_such_rule(typed: &str) -> String {
    let by_name = rules::all().map(|rule| rule.id).find(|id| id.split('/').nth(1) == Some(typed));
    match by_name.or_else(|| text::closest(typed, rules::all().map(|rule| rule.id))) {
        Some(meant) => format!("there is no rule `{typed}`; did you mean `{meant}`?"),
        None => format!("there is no rule `{typed}`; see `mcp-lab conform --list`"),
    }
}
