//! The `mcpServers` JSON that editors and desktop clients use.

use std::path::Path;

use http::{HeaderMap, HeaderName, HeaderValue};
use jsonc_parser::ParseOptions;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::environment::{Environment, SettingError};
use crate::net::{self, url::BadUrl};
use crate::sys::process::ProcessSpec;
use crate::sys::text::{excerpt, text_of};

const WORKSPACE: &str = "workspaceFolder";
const BACKSLASHES: &str = r"write each \ in a path as \\ or /";

pub struct ServerEntry {
    pub name: String,
    /// One entry's fault, such as an unset variable, leaves the others usable.
    pub launch: Result<Launch, ServerError>,
}

#[derive(Debug)]
pub enum Launch {
    Command(ProcessSpec),
    Url { url: Url, headers: HeaderMap },
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{}", excerpt(.0, 200))]
    Syntax(String),
    #[error("{}; {BACKSLASHES}", excerpt(.0, 200))]
    BadEscape(String),
    #[error(r#"it lists no servers; expected {{"mcpServers": {{"NAME": {{"command": "…", "args": […]}}}}}}"#)]
    NoServers,
}

#[derive(Debug, thiserror::Error)]
#[error("server `{}`: {fault}", excerpt(name, 60))]
pub struct ServerError {
    name: String,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("`command`, `cwd` and `url` must be strings, `args` a list, and `env` and `headers` objects")]
    WrongType,
    #[error("it has both `command` and `url`; keep one")]
    CommandAndUrl,
    #[error("it needs a `command` or a `url`")]
    NoCommandOrUrl,
    #[error("a path holds a control character; {BACKSLASHES}")]
    ControlInPath,
    #[error("the header `{}` has characters that HTTP does not allow", excerpt(.0, 60))]
    BadHeader(String),
    #[error("`url`: {0}")]
    BadUrl(BadUrl),
    #[error("this file belongs to no project; set the variable {WORKSPACE} to the folder that you mean")]
    NoProject,
    #[error("the variable {} is not set; set it in the environment or in .env", excerpt(.0, 60))]
    Unset(String),
    #[error(transparent)]
    Setting(#[from] SettingError),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    command: Option<String>,
    /// Values and not strings, since people write ports and flags without quotes.
    args: Vec<Value>,
    env: Map<String, Value>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: Map<String, Value>,
}

/// Reads one server's entry.
struct EntryReader<'a> {
    environment: &'a Environment,
    project: Option<&'a Path>,
    /// The variables whose values have been put in so far.
    used: Vec<String>,
}

/// The enabled servers, in the file's order. Comments and trailing commas are allowed, and the
/// list may be called `servers`, as VS Code has it. `project` is the folder that the file belongs to.
pub fn parse_servers(
    json: &str,
    environment: &Environment,
    project: Option<&Path>,
) -> Result<Vec<ServerEntry>, FileError> {
    // JSON5's escapes would silently turn `C:\Users` into `C:Users`.
    let options = ParseOptions { allow_extended_string_escapes: false, ..ParseOptions::default() };
    let file: Value = jsonc_parser::parse_to_serde_value(json, &options).map_err(|error| {
        let cause = error.to_string();
        let is_escape = cause.contains("escape") || cause.contains("hex");
        if is_escape { FileError::BadEscape(cause) } else { FileError::Syntax(cause) }
    })?;
    let list = [&file["mcpServers"], &file["servers"], &file["mcp"]["servers"]].into_iter().find_map(Value::as_object);
    let mut servers = Vec::new();
    for (name, entry) in list.ok_or(FileError::NoServers)? {
        if entry["disabled"] != true && entry["enabled"] != false {
            let launch = EntryReader { environment, project, used: Vec::new() }.read(entry);
            let launch = launch.map_err(|fault| ServerError { name: name.clone(), fault });
            servers.push(ServerEntry { name: name.clone(), launch });
        }
    }
    Ok(servers)
}

impl EntryReader<'_> {
    fn read(mut self, entry: &Value) -> Result<Launch, Fault> {
        // serde's own message would quote the value, which may be a credential.
        let fields = Fields::deserialize(entry).map_err(|_| Fault::WrongType)?;
        match (&fields.command, &fields.url) {
            (Some(command), None) => self.process(command, &fields).map(Launch::Command),
            (None, Some(url)) => self.remote(url, &fields),
            (Some(_), Some(_)) => Err(Fault::CommandAndUrl),
            (None, None) => Err(Fault::NoCommandOrUrl),
        }
    }

    fn process(&mut self, command: &str, fields: &Fields) -> Result<ProcessSpec, Fault> {
        let args = fields.args.iter().map(|arg| self.expand_path(&text_of(arg))).collect::<Result<Vec<_>, _>>()?;
        let mut process = ProcessSpec::new(self.expand_path(command)?, args);
        for (name, value) in &fields.env {
            process.env.push((name.clone(), self.expand_path(&text_of(value))?.into()));
        }
        if let Some(folder) = &fields.cwd {
            process.folder = Some(self.expand_path(folder)?.into());
        }
        Ok(process)
    }

    fn remote(&mut self, url: &str, fields: &Fields) -> Result<Launch, Fault> {
        let url = self.expand(url)?;
        let url_variables = self.used.clone();
        let mut headers = HeaderMap::new();
        for (name, value) in &fields.headers {
            let fault = || Fault::BadHeader(name.clone());
            let value = HeaderValue::try_from(self.expand(&text_of(value))?).map_err(|_| fault())?;
            headers.try_append(HeaderName::try_from(name).map_err(|_| fault())?, value).map_err(|_| fault())?;
        }
        let url = net::url::parse(&url).map_err(Fault::BadUrl)?;
        for url_name in url_variables.iter().filter(|name| self.chooses_host(name, &url)) {
            for name in &self.used {
                self.environment.credential_for(name, url_name)?;
            }
        }
        Ok(Launch::Url { url, headers })
    }

    /// Whether the variable's value stands ahead of the path, where it decides who receives the credentials.
    fn chooses_host(&self, variable: &str, url: &Url) -> bool {
        let value = self.environment.get(variable).unwrap_or_default().to_lowercase();
        let before_path = value.split('/').next().unwrap_or_default();
        value.contains(url.host_str().unwrap_or_default()) || url.authority().contains(before_path)
    }

    fn expand_path(&mut self, text: &str) -> Result<String, Fault> {
        // `C:\new\temp` is valid JSON, with a line break and a tab in it.
        if text.chars().nth(1) == Some(':') && text.contains(char::is_control) {
            return Err(Fault::ControlInPath);
        }
        self.expand(text)
    }

    /// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-default}`.
    fn expand(&mut self, text: &str) -> Result<String, Fault> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${")
            && let Some((inside, after)) = after.split_once('}')
        {
            expanded += before;
            expanded += &self.value_of(inside.strip_prefix("env:").unwrap_or(inside))?;
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn value_of(&mut self, reference: &str) -> Result<String, Fault> {
        let (name, default) = reference.split_once(":-").unzip();
        let name = name.unwrap_or(reference);
        let project = self.project.and_then(Path::to_str).filter(|_| name == WORKSPACE);
        match (project, self.environment.get(name), default) {
            (Some(value), _, _) | (None, None, Some(value)) => Ok(value.into()),
            (None, Some(value), _) => {
                self.used.push(name.into());
                Ok(value.into())
            }
            _ if name == WORKSPACE => Err(Fault::NoProject),
            _ => Err(Fault::Unset(name.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(json: &str) -> Result<Vec<ServerEntry>, FileError> {
        let environment = Environment::new([("KEY".into(), "k1".into())], "SITE=b.example.test\nTEAM=red").unwrap();
        parse_servers(json, &environment, None)
    }

    #[test]
    fn an_editors_file_is_read_with_its_variables() {
        let servers = parse(
            r#"{ // mine
              "mcpServers": {
                "off": {"command": "x", "disabled": true},
                "files": {"command": "npx", "args": ["${DIR:-C:\\año}", 8], "env": {"K": "${env:KEY}"},},
                "web": {"url": "a.example.test/${TEAM}", "headers": {"Authorization": "Bearer ${KEY}"}},
              },
            }"#,
        )
        .unwrap();
        assert_eq!(servers.len(), 2);
        let Ok(Launch::Command(files)) = &servers[0].launch else { panic!("no command") };
        let Ok(Launch::Url { url, headers }) = &servers[1].launch else { panic!("no URL") };
        assert_eq!(files.args, [r"C:\año", "8"]);
        assert_eq!(files.env, [("K".into(), "k1".into())]);
        assert_eq!(url.as_str(), "https://a.example.test/red");
        assert_eq!(headers["authorization"], "Bearer k1");
    }

    #[test]
    fn a_faulty_entry_names_its_cause() {
        for (entry, cause) in [
            (r#"{"command": "${NOPE}"}"#, "the variable NOPE is not set"),
            (r#"{"command": "a", "args": ["C:\new\temp"]}"#, "write each"),
            (r#"{"args": []}"#, "needs a `command` or a `url`"),
            (r#"{"command": "a", "args": "b"}"#, "`args` a list"),
            (r#"{"url": "https://${SITE}/mcp", "headers": {"X-Key": "${KEY}"}}"#, "SITE only in .env"),
            (r#"{"url": "https://${SITE}/mcp?key=${KEY}"}"#, "SITE only in .env"),
        ] {
            let error = parse(&format!(r#"{{"servers": {{"s": {entry}}}}}"#)).unwrap().remove(0).launch.unwrap_err();
            assert!(error.to_string().starts_with("server `s`: ") && error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn a_faulty_file_names_its_line() {
        let error = parse("{\n\"mcpServers\": {\"a\": {\"command\": \"C:\\Users\"}}}").err().unwrap().to_string();
        assert!(error.contains("line 2") && error.contains("write each"), "{error}");
    }
}
