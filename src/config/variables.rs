//! Fills in the variables of an entry, in its host's syntax.

use std::collections::HashMap;

use super::entry::{Entry, PROJECT, PROJECT_NAME, Variable};
use super::environment::Environment;
use super::fault::{MOST_MEBIBYTES, Missing};
use super::host::Host;
use super::input::Input;
use crate::sys::lang::tell;
use crate::sys::text::excerpt;

/// A default may name a variable that has a default, and so on.
const MOST_NESTING: usize = 8;
/// What stands before the name of a variable of the environment. The last two are of dev containers.
const ENVIRONMENT_PREFIXES: [&str; 3] = ["env", "localEnv", "containerEnv"];
const OF_OPEN_FILE: [&str; 6] = ["file", "fileBasename", "fileDirname", "relativeFile", "lineNumber", "selectedText"];
/// What stands before the name of something that VS Code looks up.
const EDITOR_PREFIXES: [&str; 6] =
    ["command", "config", "extensionInstallFolder", "workspaceFolder", "workspaceFolderBasename", "cwd"];

/// Where in an entry a text stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Argument,
    /// An argument that is a script for a shell, which has variables of its own.
    Script,
    /// A value of `env` or of `headers`.
    Value,
    Other,
}

/// A variable whose value has been put in.
pub struct Used {
    pub name: String,
    pub variable: Variable,
    pub is_secret: bool,
}

/// What filling in has brought to light.
#[derive(Default)]
pub struct Notes {
    pub used: Vec<Used>,
    pub missing: Vec<Missing>,
    /// The inputs that neither an answer nor a variable gives, whether or not they have a default.
    pub open_inputs: Vec<Input>,
    pub warnings: Vec<String>,
}

pub struct Filler<'a> {
    entry: &'a Entry,
    environment: &'a Environment,
    answers: &'a HashMap<String, String>,
    /// The variables of the entry's `envFile`, which serve if no other place has them.
    pub from_env_file: HashMap<String, Variable>,
    pub notes: Notes,
    bytes_filled: usize,
    nesting: usize,
}

impl<'a> Filler<'a> {
    pub fn new(entry: &'a Entry, environment: &'a Environment, answers: &'a HashMap<String, String>) -> Self {
        let (from_env_file, notes) = Default::default();
        Self { entry, environment, answers, from_env_file, notes, bytes_filled: 0, nesting: 0 }
    }

    /// A variable that has no value stays as it is written. If that is a fault, the notes have it.
    pub fn fill(&mut self, text: &str, field: Field) -> String {
        self.bytes_filled += text.len();
        if !self.entry.host.has_variables() || self.nesting > MOST_NESTING {
            return text.to_owned();
        }
        self.nesting += 1;
        let (mut filled, mut rest) = (String::new(), text);
        while let Some(at) = rest.find(['$', '%', '\\']).filter(|_| !self.is_exhausted()) {
            filled += &rest[..at];
            let (length, value) = self.reference_at_start(&rest[at..], field);
            self.bytes_filled += value.as_ref().map_or(0, String::len);
            filled += value.as_deref().unwrap_or(&rest[at..at + length]);
            rest = &rest[at + length..];
        }
        self.nesting -= 1;
        filled + rest
    }

    pub fn is_exhausted(&self) -> bool {
        self.bytes_filled > MOST_MEBIBYTES << 20
    }

    /// A variable of the environment that the host would have. It may be empty.
    pub fn lookup(&self, name: &str) -> Option<Variable> {
        let variable = |value: &str, file: Option<&str>| Variable {
            value: value.to_owned(),
            project_file: file.map(str::to_owned),
        };
        (self.entry.surroundings.variables.get(name).cloned())
            .or_else(|| self.environment.real(name).map(|value| variable(value, None)))
            .or_else(|| self.from_env_file.get(name).cloned())
            .or_else(|| self.environment.get(name).map(|value| variable(value, Some(".env"))))
    }

    /// The value of a variable that is set and not empty.
    pub fn take(&mut self, name: &str, is_secret: bool) -> Option<String> {
        let variable = self.lookup(name).filter(|variable| !variable.value.trim().is_empty())?;
        let value = variable.value.clone();
        self.notes.used.push(Used { name: name.to_owned(), variable, is_secret });
        Some(value)
    }

    /// How many bytes the reference takes up, and its value. A sign that begins none is one of no value.
    fn reference_at_start(&mut self, text: &str, field: Field) -> (usize, Option<String>) {
        let is_gemini = self.entry.host == Host::GeminiCli;
        let (sign, after) = text.split_at(1);
        let name = leading_name(after);
        match sign {
            "$" if after.starts_with('{') => match closing_brace(text) {
                Some(end) => (end + 1, self.in_braces(&text[2..end], field)),
                None => (text.len(), None),
            },
            "$" if is_gemini && self.is_bare_name(name, field) => (1 + name.len(), self.plain_name(name, field)),
            // Gemini CLI reads these values once more, with a richer syntax.
            "\\" if is_gemini && field == Field::Value && after.starts_with('$') => (2, Some("$".into())),
            "%" if cfg!(windows) && is_gemini && field == Field::Value && is_followed_by_percent(name, after) => {
                (2 + name.len(), self.required(name))
            }
            _ => (1, None),
        }
    }

    fn in_braces(&mut self, inside: &str, field: Field) -> Option<String> {
        let (prefix, after_prefix) = inside.split_once(':').unwrap_or_default();
        let is_environment = ENVIRONMENT_PREFIXES.contains(&prefix) && !after_prefix.starts_with('-');
        let reference = if is_environment { after_prefix } else { inside };
        let with_default = match reference.split_once(":-") {
            None if is_environment => reference.split_once(':'),
            split => split,
        };
        if let Some((name, default)) = with_default {
            let value = self.predefined(name).or_else(|| self.take(name, false));
            return value.or_else(|| Some(self.fill(default, field)));
        }
        if is_environment {
            return self.required(reference);
        }
        if prefix == "input" {
            return self.input(after_prefix);
        }
        if let Some(value) = self.predefined(inside) {
            // A setting may itself name the workspace.
            return Some(if prefix == "config" { self.fill(&value, field) } else { value });
        }
        if EDITOR_PREFIXES.contains(&prefix) && self.entry.host != Host::ClaudeDesktop {
            self.notes.missing.push(Missing::Editor(inside.to_owned()));
            return None;
        }
        // Anything else, such as `${1}` or `${file%.txt}`, is for a shell or a template.
        let is_name = !leading_name(inside).is_empty() && inside.split('.').all(|part| leading_name(part) == part);
        if is_name { self.plain_name(inside, field) } else { self.take(inside, false) }
    }

    /// Outside `env` and `headers`, Gemini CLI leaves `pa$word` whole. A name in capitals is surely meant as a variable.
    fn is_bare_name(&self, name: &str, field: Field) -> bool {
        let is_word = name.contains(|letter: char| letter.is_ascii_lowercase());
        !name.is_empty() && (field == Field::Value || !is_word || self.lookup(name).is_some())
    }

    fn predefined(&self, name: &str) -> Option<String> {
        self.entry.surroundings.predefined.get(name).cloned()
    }

    /// `${NAME}` or `$NAME`. Every host leaves it as it is if it is not set, and some entries count on that.
    fn plain_name(&mut self, name: &str, field: Field) -> Option<String> {
        let (host, is_set) = (self.entry.host, self.lookup(name).is_some());
        // The server fills in a variable of its own, as mcp-remote does. That keeps it off the command line.
        if matches!(field, Field::Argument | Field::Script)
            && let Some(own_value) = self.entry.fields["env"].get(name)
        {
            let passes_ours_on = own_value.as_str().is_some_and(|value| value.contains(name));
            if !is_set || (host.leaves_plain_names() && !passes_ours_on) {
                return None;
            }
        }
        if !is_set && (field == Field::Script || host == Host::ClaudeDesktop) {
            let warning = tell!(
                "the variable {} is not set, so it is passed on as written",
                "la variable {} no está definida, así que se pasa tal como está escrita",
                excerpt(name, 60)
            );
            self.notes.warnings.push(warning);
            return None;
        }
        self.required(name)
    }

    fn required(&mut self, name: &str) -> Option<String> {
        if let Some(value) = self.take(name, false) {
            return Some(value);
        }
        if let Some(blank) = self.lookup(name) {
            self.notes.warnings.push(tell!(
                "the variable {} is set, but empty",
                "la variable {} está definida, pero vacía",
                excerpt(name, 60)
            ));
            return Some(blank.value);
        }
        let is_project = PROJECT.contains(&name) || PROJECT_NAME.contains(&name);
        self.notes.missing.push(if is_project {
            Missing::Project(name.into())
        } else if OF_OPEN_FILE.contains(&name) && matches!(self.entry.host, Host::VsCode | Host::Cursor) {
            Missing::Editor(name.into())
        } else {
            Missing::Variable(name.into())
        });
        None
    }

    fn input(&mut self, id: &str) -> Option<String> {
        let declared = self.entry.surroundings.inputs.get(id);
        let input = declared.cloned().unwrap_or_else(|| Input::undeclared(id));
        self.bytes_filled += input.description.len() + input.options.len();
        let (name, is_secret) = (input.variable(), input.is_password);
        if let Some(value) = self.take(&name, is_secret) {
            return Some(value);
        }
        let is_answered = self.answers.contains_key(id);
        let answer = self.answers.get(id).filter(|answer| !answer.is_empty()).cloned();
        let value = answer.or_else(|| Some(self.fill(input.default.as_ref()?, Field::Other)));
        match &value {
            Some(value) => {
                let variable = Variable { value: value.clone(), project_file: None };
                self.notes.used.push(Used { name, variable, is_secret });
            }
            None => self.notes.missing.push(Missing::Input { id: id.to_owned(), variable: name }),
        }
        if !is_answered {
            self.notes.open_inputs.push(input);
        }
        value
    }
}

/// The name of a variable that the text begins with. It is empty for `5`, so that a price is no variable.
fn leading_name(text: &str) -> &str {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    if text.starts_with(|letter: char| letter.is_ascii_digit()) { "" } else { &text[..text.len() - rest.len()] }
}

fn is_followed_by_percent(name: &str, text: &str) -> bool {
    !name.is_empty() && text[name.len()..].starts_with('%')
}

/// The place of the `}` that closes the `${` at the start.
fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 0;
    for (at, sign) in text.match_indices(['{', '}']) {
        match sign {
            "{" => open += usize::from(text[..at].ends_with('$')),
            _ if open == 1 => return Some(at),
            _ => open -= 1,
        }
    }
    None
}
