//! One change in what a server offers.

use serde_json::Value;

use crate::mcp::List;
use crate::schema::compare::Change;
use crate::transcript::mask;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Tool,
    Prompt,
    Resource,
    Template,
    Capability,
    Revision,
    /// Its name and instructions.
    Server,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ContractChange {
    pub part: Part,
    /// Which tool, prompt and so on. For a list that can no longer be read, its method.
    pub name: String,
    pub change: String,
    pub is_breaking: bool,
    pub example: Option<Example>,
    /// Where the old side shows it.
    pub line: Option<usize>,
}

/// A value that shows a change of a schema.
#[derive(Clone, Debug, PartialEq)]
pub enum Example {
    /// They were accepted, and are now refused.
    Arguments(Value),
    /// It was ruled out, and may now come.
    Result(Value),
}

#[derive(Debug, Default)]
pub struct Coverage {
    /// Each part that both sides show, with how many things of it they have between them.
    pub compared: Vec<(Part, usize)>,
    /// What was not compared, and why.
    pub unchecked: Vec<String>,
}

impl Part {
    pub const LISTED: [(Self, List); 4] = [
        (Self::Tool, List::TOOLS),
        (Self::Prompt, List::PROMPTS),
        (Self::Resource, List::RESOURCES),
        (Self::Template, List::TEMPLATES),
    ];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Tool => List::TOOLS.noun,
            Self::Prompt => List::PROMPTS.noun,
            Self::Resource => List::RESOURCES.noun,
            Self::Template => List::TEMPLATES.noun,
            Self::Capability => "capability",
            Self::Revision => "revision",
            Self::Server => "server",
        }
    }

    pub fn is_listed(self) -> bool {
        Self::LISTED.iter().any(|(part, _)| *part == self)
    }

    /// A change of the thing of this name. An example that it brings is one of arguments.
    pub fn changed(self, name: &str, line: Option<usize>, change: Change) -> ContractChange {
        let Change { is_breaking, words, example } = change;
        let example = example.map(Example::Arguments);
        ContractChange { part: self, name: name.to_owned(), change: words, is_breaking, example, line }
    }
}

/// For what is written for people and models to read, which no client relies on.
pub fn in_wording(old: &Value, new: &Value) -> Vec<Change> {
    let describe = |difference: mask::Difference| {
        let (was, is) = difference.sides();
        let [was, is] = [was, is].map(|side| side.unwrap_or_else(|| "nothing".into()));
        Change::additive(format!("{} was {was}, is now {is}", difference.path.trim_start_matches("$.")))
    };
    mask::differences(old, new).into_iter().map(describe).collect()
}

/// A definition without these members.
pub fn without(definition: &Value, members: &[&str]) -> Value {
    let mut rest = definition.as_object().cloned().unwrap_or_default();
    rest.retain(|key, _| !members.contains(&key.as_str()));
    rest.into()
}
