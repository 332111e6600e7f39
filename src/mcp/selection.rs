//! Which of a server's tools may be called. `conform`, `fuzz` and `load` all ask here.

use std::collections::{HashMap, HashSet};

use wildmatch::WildMatch;

use super::Tool;
use crate::sys::text::{closest, excerpt};

/// The user's choice. The default is the tools that say they change nothing and reach nothing outside.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Names to add to the default, in which `*` is a wildcard. One that begins with `!` takes names away.
    pub patterns: Vec<String>,
    pub allow_writes: bool,
    /// No pattern overrides it.
    pub filter: ToolFilter,
}

/// The lists of tools in a server's configuration. The default leaves out none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolFilter {
    /// If there is such a list, no other tool is used.
    pub included: Option<Vec<String>>,
    /// These win, and `*` in them is a wildcard.
    pub excluded: Vec<String>,
    /// They also leave out a tool by the name that Claude Code makes of its own.
    pub has_rewritten_names: bool,
}

/// Why a tool is not called.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Withheld {
    #[error("it is excluded by --tools")]
    Excluded,
    #[error("the server's configuration leaves it out")]
    LeftOut,
    #[error("it is not marked `openWorldHint: false`, and --tools does not select it")]
    OpenWorld,
    #[error("it is not marked read-only, and --tools does not select it")]
    Writes,
    #[error("it is not marked read-only, and --allow-writes is not given")]
    WritesNotAllowed,
    /// A server may ignore case in a name, and of two tools with one name it may run either.
    #[error("the server may take its name for that of another tool, which may not be called")]
    Namesake,
}

/// A pattern that names none of the server's tools, which is most likely a slip.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("--tools: no tool matches `{}`{}", excerpt(.pattern, 100), hint(.nearest.as_deref()))]
pub struct Unmatched {
    pub pattern: String,
    pub nearest: Option<String>,
}

impl ToolFilter {
    pub fn leaves_out(&self, name: &str) -> bool {
        self.included.as_ref().is_some_and(|included| !included.iter().any(|tool| tool == name))
            || self.excluded.iter().any(|pattern| {
                matches(pattern, name) || (self.has_rewritten_names && matches(pattern, &Self::rewritten(name)))
            })
    }

    /// With `_` for each character but ASCII letters, digits and `-`.
    pub fn rewritten(name: &str) -> String {
        name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
    }

    pub fn is_empty(&self) -> bool {
        self.included.is_none() && self.excluded.is_empty()
    }
}

impl Selection {
    /// Judges one tool by itself. [`Self::decide_all`] also looks at the names of the others.
    pub fn decide(&self, tool: &Tool) -> Result<(), Withheld> {
        if self.filter.leaves_out(tool.name()) {
            return Err(Withheld::LeftOut);
        }
        if self.excludes(tool.name()) {
            return Err(Withheld::Excluded);
        }
        let is_selected = tool.is_safe_to_probe() || self.additions().any(|pattern| matches(pattern, tool.name()));
        match (is_selected, tool.is_read_only()) {
            (false, true) => Err(Withheld::OpenWorld),
            (false, false) => Err(Withheld::Writes),
            (true, false) if !self.allow_writes => Err(Withheld::WritesNotAllowed),
            (true, _) => Ok(()),
        }
    }

    /// The decision for each name in a list, in the list's order.
    ///
    /// A name that is listed twice comes once, with its first definition, or the first that writes.
    pub fn decide_all<'t>(&self, tools: &'t [Tool]) -> Vec<(&'t Tool, Result<(), Withheld>)> {
        let withheld = tools.iter().filter(|tool| self.decide(tool).is_err());
        let barred: HashSet<String> = withheld.map(|tool| tool.name().to_lowercase()).collect();
        let mut distinct: Vec<&Tool> = Vec::new();
        let mut places = HashMap::new();
        for tool in tools {
            let place = *places.entry(tool.name()).or_insert(distinct.len());
            match distinct.get_mut(place) {
                None => distinct.push(tool),
                Some(first) if first.is_read_only() && !tool.is_read_only() => *first = tool,
                Some(_) => {}
            }
        }
        let decide = |tool: &Tool| match self.decide(tool) {
            Ok(()) if barred.contains(&tool.name().to_lowercase()) => Err(Withheld::Namesake),
            decision => decision,
        };
        distinct.into_iter().map(|tool| (tool, decide(tool))).collect()
    }

    /// The tools of a list that may be called.
    pub fn admitted<'t>(&self, tools: &'t [Tool]) -> Vec<&'t Tool> {
        let decisions = self.decide_all(tools).into_iter();
        decisions.filter(|(_, decision)| decision.is_ok()).map(|(tool, _)| tool).collect()
    }

    /// Whether it can admit a tool that is not marked read-only.
    pub fn may_write(&self) -> bool {
        self.allow_writes && self.additions().next().is_some()
    }

    pub fn has_exclusions(&self) -> bool {
        !self.filter.is_empty() || self.patterns.iter().any(|pattern| pattern.starts_with('!'))
    }

    /// Exclusions count too, since a slip in one lets through the very tool that was to be spared.
    pub fn unmatched(&self, tools: &[Tool]) -> Vec<Unmatched> {
        let names = || tools.iter().map(Tool::name);
        let mut unmatched = Vec::new();
        for pattern in &self.patterns {
            let bare = pattern.strip_prefix('!').unwrap_or(pattern);
            // A bare `*` cannot be misspelled, and is right for a server with no tools as well.
            if bare != "*" && !names().any(|name| matches(bare, name)) {
                let nearest = closest(&bare.replace('*', ""), names()).map(str::to_owned);
                unmatched.push(Unmatched { pattern: pattern.clone(), nearest });
            }
        }
        unmatched
    }

    /// An exclusion wins in any order. Only a name in full beats a wildcard, so `'!*' search` means that tool alone.
    fn excludes(&self, name: &str) -> bool {
        let is_named = self.additions().any(|pattern| pattern == name);
        let mut exclusions = self.patterns.iter().filter_map(|pattern| pattern.strip_prefix('!'));
        exclusions.any(|pattern| pattern == name || (!is_named && matches(pattern, name)))
    }

    fn additions(&self) -> impl Iterator<Item = &str> {
        self.patterns.iter().map(String::as_str).filter(|pattern| !pattern.starts_with('!'))
    }
}

impl Withheld {
    /// Whether `--tools '*'` would reach the tool, with `--allow-writes` if it writes.
    pub fn is_for_want_of_flags(&self) -> bool {
        matches!(self, Self::OpenWorld | Self::Writes | Self::WritesNotAllowed)
    }

    pub fn needs_allow_writes(&self) -> bool {
        matches!(self, Self::Writes | Self::WritesNotAllowed)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    WildMatch::new(pattern).matches(name)
}

fn hint(nearest: Option<&str>) -> String {
    match nearest {
        Some(name) => format!("; did you mean `{}`?", excerpt(name, 100)),
        None => "; `mcp-lab call` lists a server's tools".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn tool(name: &str, annotations: Value) -> Tool {
        Tool::new(json!({"name": name, "annotations": annotations})).unwrap()
    }

    fn closed(name: &str) -> Tool {
        tool(name, json!({"readOnlyHint": true, "openWorldHint": false}))
    }

    fn selection(patterns: &[&str], allow_writes: bool) -> Selection {
        Selection { patterns: patterns.iter().map(ToString::to_string).collect(), allow_writes, ..Selection::default() }
    }

    #[test]
    fn no_pattern_reaches_a_tool_that_the_configuration_leaves_out() {
        let filter = ToolFilter {
            included: Some(vec!["get".into(), "drop".into()]),
            excluded: vec!["dr*".into()],
            ..Default::default()
        };
        let selection = Selection { filter, ..selection(&["*", "drop"], true) };
        let decisions = ["get", "drop", "put"].map(|name| selection.decide(&closed(name)));
        assert_eq!(decisions, [Ok(()), Err(Withheld::LeftOut), Err(Withheld::LeftOut)]);
    }

    #[test]
    fn patterns_add_to_the_default_and_writes_need_both_flags() {
        use Withheld::*;
        let tools = [closed("get"), tool("search", json!({"readOnlyHint": true})), tool("delete", Value::Null)];
        for (patterns, allow_writes, expected) in [
            (&[][..], false, [Ok(()), Err(OpenWorld), Err(Writes)]),
            (&[], true, [Ok(()), Err(OpenWorld), Err(Writes)]),
            (&["se*"], true, [Ok(()), Ok(()), Err(Writes)]),
            (&["*"], false, [Ok(()), Ok(()), Err(WritesNotAllowed)]),
            (&["*"], true, [Ok(()), Ok(()), Ok(())]),
            (&["!del*", "*", "!get"], true, [Err(Excluded), Ok(()), Err(Excluded)]),
            (&["!*", "search"], true, [Err(Excluded), Ok(()), Err(Excluded)]),
            (&["!delete", "delete"], true, [Ok(()), Err(OpenWorld), Err(Excluded)]),
        ] {
            let selection = selection(patterns, allow_writes);
            assert_eq!(tools.each_ref().map(|tool| selection.decide(tool)), expected, "{selection:?}");
        }
    }

    #[test]
    fn a_name_that_may_lead_to_a_withheld_tool_is_withheld() {
        let writer = |name| tool(name, Value::Null);
        let tools = [closed("a"), closed("a"), closed("b"), writer("B"), closed("c"), writer("c")];
        let decisions = Selection::default().decide_all(&tools);
        let decisions: Vec<_> = decisions.into_iter().map(|(tool, decision)| (tool.name(), decision.err())).collect();
        let (namesake, writes) = (Some(Withheld::Namesake), Some(Withheld::Writes));
        assert_eq!(decisions, [("a", None), ("b", namesake), ("B", writes.clone()), ("c", writes)]);
        assert_eq!(selection(&["c"], true).admitted(&tools), [&closed("a"), &writer("c")]);
    }

    #[test]
    fn a_slip_in_a_pattern_is_told_with_the_nearest_name() {
        let unmatched = selection(&["*", "list_*", "!list_room"], false).unmatched(&[closed("list_rooms")]);
        let messages: Vec<_> = unmatched.iter().map(ToString::to_string).collect();
        assert_eq!(messages, ["--tools: no tool matches `!list_room`; did you mean `list_rooms`?"]);
    }
}
