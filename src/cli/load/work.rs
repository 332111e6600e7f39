//! What the user asks to have sent, checked against the server's tools.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};
use itertools::Itertools;

use super::Args;
use crate::cli::Context;
use crate::cli::call::parse_arguments;
use crate::cli::script_file::{is_recording, read_script};
use crate::client::{self, Client};
use crate::load::Work;
use crate::mcp::{Selection, Tool, ToolFilter};
use crate::script::{Pass, Scenario};
use crate::sys::text::{closest, excerpt, short_list};

/// What the command line says, before the server has been asked.
pub enum Asked<'a> {
    Call {
        tool: &'a str,
        words: &'a [String],
    },
    Script(Arc<Scenario>),
    /// The server's tools are then named in the error.
    Nothing,
}

impl<'a> Asked<'a> {
    /// With the server's URL, if the words begin with one.
    pub fn read(args: &'a Args, context: &Context) -> anyhow::Result<(Option<&'a str>, Self)> {
        let (url, words) = args.target.split_url(&args.words);
        // Secrets are learnt before anything is sent. A mistake is reported once the tool's schema is known.
        for word in words.chunks(1) {
            context.redactor().learn_from_arguments(&parse_arguments(word, None).unwrap_or_default());
        }
        let asked = match (words.split_first(), &args.session) {
            (Some(_), Some(_)) => bail!("give a tool or --session, and not both"),
            (Some((tool, words)), None) => Self::Call { tool, words },
            (None, Some(path)) => Self::Script(Arc::new(read_session(path, context)?)),
            (None, None) => Self::Nothing,
        };
        Ok((url, asked))
    }

    pub fn scenario(&self) -> Option<Arc<Scenario>> {
        if let Self::Script(scenario) = self { Some(scenario.clone()) } else { None }
    }

    pub fn tools_named(&self) -> BTreeSet<String> {
        match self {
            Self::Call { tool, .. } => [tool.to_string()].into(),
            Self::Script(scenario) => Pass::tools_named(scenario),
            Self::Nothing => BTreeSet::new(),
        }
    }

    pub async fn list_tools(&self, client: &Client) -> anyhow::Result<Vec<Tool>> {
        match client.list_tools().await {
            // A script may read only resources, from a server that has no tools.
            Err(client::Error::Rpc(_)) if matches!(self, Self::Script(_)) => Ok(Vec::new()),
            listed => listed.context("the server's tools could not be listed"),
        }
    }

    pub fn into_work(self, tools: &[Tool], allow_writes: bool, filter: ToolFilter) -> anyhow::Result<Work> {
        // Whatever is called has been named by the user, so every tool counts as selected.
        let selection = Selection { patterns: vec!["*".into()], allow_writes, filter };
        match self {
            Self::Nothing => {
                bail!("name a tool, or give --session FILE; the server's tools are: {}", names(tools, &selection))
            }
            Self::Call { tool, words } => one_call(tool, words, tools, &selection),
            Self::Script(scenario) => script(scenario, tools, &selection),
        }
    }
}

fn read_session(path: &Path, context: &Context) -> anyhow::Result<Scenario> {
    let name = path.display();
    ensure!(!path.is_dir(), "{name} is a folder; --session takes one script");
    ensure!(
        !is_recording(path),
        "{name} is a transcript; make a script of it with `mcp-lab script {name} --out NAME.yaml`"
    );
    let scenario = read_script(path, context)?;
    Pass::check(&scenario).with_context(|| name.to_string())?;
    Ok(scenario)
}

fn one_call(name: &str, words: &[String], tools: &[Tool], selection: &Selection) -> anyhow::Result<Work> {
    let shown = excerpt(name, 100);
    let Some((tool, decision)) = selection.decide_all(tools).into_iter().find(|(tool, _)| tool.name() == name) else {
        match closest(name, tools.iter().map(Tool::name)) {
            Some(meant) => bail!("the server has no tool `{shown}`; did you mean `{}`?", excerpt(meant, 100)),
            None => bail!("the server has no tool `{shown}`; its tools are: {}", names(tools, selection)),
        }
    };
    if let Err(withheld) = decision {
        bail!("`{shown}` was not called: {withheld}\nadd --allow-writes if it may change this server, many times over");
    }
    Ok(Work::Call { tool: name.to_owned(), arguments: parse_arguments(words, Some(tool))? })
}

fn script(scenario: Arc<Scenario>, tools: &[Tool], selection: &Selection) -> anyhow::Result<Work> {
    let mut admitted: HashSet<_> = selection.admitted(tools).into_iter().map(|tool| tool.name().to_owned()).collect();
    // A script may call a tool that is not listed, to see it refused.
    if selection.allow_writes {
        admitted.extend(Pass::tools_named(&scenario));
        return Ok(Work::Script { scenario, admitted: (!selection.filter.is_empty()).then_some(admitted) });
    }
    let withheld = Pass::tools_named(&scenario).into_iter().filter(|name| !admitted.contains(name)).join(", ");
    ensure!(
        withheld.is_empty(),
        "{} calls tools that the server does not mark as read-only: {}\nadd --allow-writes if it may change this \
         server, many times over; none of them was called",
        scenario.file,
        excerpt(&withheld, 400)
    );
    Ok(Work::Script { scenario, admitted: Some(admitted) })
}

fn names(tools: &[Tool], selection: &Selection) -> String {
    let offered: Vec<_> = tools.iter().filter(|tool| !selection.filter.leaves_out(tool.name())).collect();
    short_list(offered.iter().map(|tool| excerpt(tool.name(), 80)))
}
