//! One server of a configuration, as it is written.

use std::collections::HashMap;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;

use super::document::{members, strings};
use super::folders::Folders;
use super::host::Host;
use super::input::Input;
use super::source::{Scope, Source};
use crate::client;
use crate::mcp::ToolFilter;
use crate::sys::lang::tell;

/// The variables that mean the project's folder, and those that mean its name.
pub const PROJECT: [&str; 4] = ["workspaceFolder", "workspaceRoot", "localWorkspaceFolder", "containerWorkspaceFolder"];
pub const PROJECT_NAME: [&str; 4] = [
    "workspaceFolderBasename",
    "workspaceRootFolderName",
    "localWorkspaceFolderBasename",
    "containerWorkspaceFolderBasename",
];
/// A longer wait is a way to say "never", and the clock cannot count that far.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

pub struct Entry {
    pub name: String,
    pub host: Host,
    pub scope: Scope,
    pub file: PathBuf,
    /// Why the host does not start it.
    pub disabled: Option<String>,
    pub tools: ToolFilter,
    pub timeouts: Timeouts,
    pub(super) fields: Value,
    pub(super) surroundings: Rc<Surroundings>,
}

/// How long the entry has its host wait. Zero if it does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timeouts {
    pub start: Duration,
    pub call: Duration,
}

/// What the host gives all the servers of one file.
#[derive(Default)]
pub struct Surroundings {
    /// Where a server starts. `None` is the current folder.
    pub folder: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// The host's own variables, such as `userHome`.
    pub predefined: HashMap<String, String>,
    /// What the host adds to its environment from its other files.
    pub variables: HashMap<String, Variable>,
    pub inputs: HashMap<String, Input>,
}

#[derive(Clone)]
pub struct Variable {
    pub value: String,
    /// The file that sets it, if that came with a project and so may be a stranger's.
    pub project_file: Option<String>,
}

impl Surroundings {
    pub fn new(source: &Source, folders: &Folders) -> Self {
        let mut surroundings = Self { home: folders.home.clone(), ..Self::default() };
        surroundings.define(&["pathSeparator", "/"], MAIN_SEPARATOR_STR);
        if let Some(home) = &folders.home {
            surroundings.define(&["userHome"], home);
        }
        if let Some(project) = &source.project {
            surroundings.set_project(project);
            // An editor starts its servers in the project. A terminal program starts them where it runs itself.
            let is_in_project = match source.host {
                Host::Generic | Host::ClaudeDesktop => false,
                Host::VsCode | Host::Cursor | Host::Zed | Host::GeminiCli => true,
                Host::ClaudeCode | Host::Codex => !folders.here.starts_with(project),
            };
            surroundings.folder = is_in_project.then(|| project.clone());
        }
        surroundings
    }

    pub fn set_project(&mut self, project: &Path) {
        self.define(&PROJECT, project);
        self.define(&PROJECT_NAME, project.file_name().unwrap_or_default());
    }

    pub fn define(&mut self, names: &[&str], value: impl AsRef<Path>) {
        let value = value.as_ref().to_string_lossy();
        self.predefined.extend(names.iter().map(|name| (name.to_string(), value.to_string())));
    }
}

impl Entry {
    /// The entries of a list, in its order.
    pub(super) fn all_in(list: &Value, source: &Source, surroundings: Surroundings) -> Vec<Self> {
        let surroundings = Rc::new(surroundings);
        let entry = |(name, fields): (&String, &Value)| Self {
            name: name.clone(),
            host: source.host,
            scope: source.scope,
            file: source.path.clone(),
            disabled: (fields["disabled"] == true || fields["enabled"] == false)
                .then(|| tell!("its entry says so", "así lo indica su entrada")),
            tools: ToolFilter {
                included: tool_names(fields, &["includeTools", "enabled_tools"]),
                excluded: tool_names(fields, &["excludeTools", "disabled_tools", "disabledTools"]).unwrap_or_default(),
                has_rewritten_names: source.host == Host::ClaudeCode,
            },
            timeouts: Timeouts::of(fields, source.host),
            fields: fields.clone(),
            surroundings: surroundings.clone(),
        };
        members(list).map(entry).collect()
    }

    /// Marks it as disabled by this setting of its host.
    pub(super) fn disable(&mut self, setting: &str, file: &Path) {
        self.disabled
            .get_or_insert_with(|| tell!("{setting} in {} says so", "así lo indica {setting} en {}", file.display()));
    }

    /// The URL as it is written. Gemini CLI prefers `httpUrl`.
    pub(super) fn url(&self) -> Option<&Value> {
        ["httpUrl", "url", "serverUrl"].into_iter().map(|name| &self.fields[name]).find(|url| !url.is_null())
    }

    /// The entry's `type`, if it agrees with the other fields. `None` if it has neither a command nor a URL.
    pub fn transport(&self) -> Option<&'static str> {
        let has_command = !self.fields["command"].is_null();
        match (self.fields["type"].as_str(), self.url()) {
            (Some("stdio"), _) | (_, None) if has_command => Some("stdio"),
            (_, None) => None,
            (Some("sse"), Some(_)) => Some("sse"),
            (_, Some(_)) => Some("http"),
        }
    }

    /// The program and its arguments as they are written. They may hold credentials.
    pub fn words(&self) -> Vec<String> {
        // A path such as `C:\Program Files\nodejs\npx.cmd` is one word.
        let is_program = |text: &str| Path::new(text).is_absolute() && Path::new(text).is_file();
        let split = |text| if is_program(text) { vec![text] } else { text.split_whitespace().collect() };
        let command = strings(&self.fields["command"]).flat_map(split);
        command.chain(strings(&self.fields["args"])).map(str::to_owned).collect()
    }
}

impl Timeouts {
    /// A client's waits: `asked` if the user has given one, and otherwise the longer of `default` and the entry's.
    pub fn options(self, asked: Option<Duration>, default: Duration) -> client::Options {
        let (usual, timeout) = (client::Options::default(), asked.unwrap_or(default.max(self.call)));
        let start_timeout = usual.start_timeout.max(timeout).max(self.start);
        client::Options {
            timeout,
            start_timeout,
            task_timeout: asked.unwrap_or(usual.task_timeout.max(timeout)),
            ..usual
        }
    }

    fn of(fields: &Value, host: Host) -> Self {
        let read = |name: &str, per_second: f64| {
            let seconds = fields[name].as_f64().unwrap_or_default() / per_second;
            Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT.as_secs_f64())).unwrap_or_default()
        };
        match host {
            Host::GeminiCli => Self { start: read("timeout", 1000.0), call: read("timeout", 1000.0) },
            Host::ClaudeCode => Self { call: read("timeout", 1000.0), ..Self::default() },
            Host::Zed => Self { call: read("timeout", 1.0), ..Self::default() },
            Host::Codex => Self {
                start: read("startup_timeout_sec", 1.0).max(read("startup_timeout_ms", 1000.0)),
                call: read("tool_timeout_sec", 1.0),
            },
            // Other hosts disagree on the unit of `timeout`.
            _ => Self::default(),
        }
    }
}

/// `None` if the entry has none of these lists.
fn tool_names(fields: &Value, lists: &[&str]) -> Option<Vec<String>> {
    let list = lists.iter().map(|name| &fields[name]).find(|list| !list.is_null())?;
    // Gemini CLI allows `name(arguments)`, and its `mcp add` leaves `a,b` as one item.
    let names = strings(list).flat_map(|item| item.split('(').next().unwrap_or(item).split(','));
    Some(names.map(|name| name.trim().to_owned()).collect())
}
