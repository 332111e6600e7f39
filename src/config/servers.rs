//! The `mcpServers` JSON that editors and desktop clients use.

use std::path::Path;

use http::{HeaderMap, HeaderName, HeaderValue};
use jsonc_parser::ParseOptions;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::{ConfigError, Environment};
use crate::net;
use crate::sys::process::ProcessSpec;
use crate::sys::text;

const WORKSPACE: &str = "workspaceFolder";
const BACKSLASHES: &str = r"write each \ in a path as \\ or /";

pub struct ServerEntry {
    pub name: String,
    /// One entry's fault, such as an unset variable, leaves the others usable.
    pub launch: Result<Launch, ConfigError>,
}

#[derive(Debug)]
pub enum Launch {
    Command(ProcessSpec),
    Url { url: Url, headers: HeaderMap },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    command: Option<String>,
    args: Vec<Value>,
    env: Map<String, Value>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: Map<String, Value>,
}

/// The enabled servers, in the file's order. Comments and trailing commas are allowed, and the
/// list may be called `servers`, as VS Code has it. `project` is the folder that the file belongs to.
pub fn parse_servers(
    json: &str,
    environment: &Environment,
    project: Option<&Path>,
) -> Result<Vec<ServerEntry>, ConfigError> {
    // JSON5's escapes would silently turn `C:\Users` into `C:Users`.
    let options = ParseOptions { allow_extended_string_escapes: false, ..ParseOptions::default() };
    let file: Value = jsonc_parser::parse_to_serde_value(json, &options).map_err(|error| {
        let cause = error.to_string();
        let hint =
            if cause.contains("escape") || cause.contains("hex") { format!("; {BACKSLASHES}") } else { String::new() };
        ConfigError(format!("{}{hint}", text::excerpt(&cause, 200)))
    })?;
    let list = [&file["mcpServers"], &file["servers"], &file["mcp"]["servers"]].into_iter().find_map(Value::as_object);
    let list = list.ok_or_else(|| {
        ConfigError(r#"it lists no servers; expected {"mcpServers": {"NAME": {"command": "…", "args": […]}}}"#.into())
    })?;
    let enabled = list.iter().filter(|(_, entry)| entry["disabled"] != true && entry["enabled"] != false);
    let entry = |(name, entry): (&String, &Value)| {
        let named = |cause| ConfigError(format!("server `{}`: {cause}", text::excerpt(name, 60)));
        ServerEntry { name: name.clone(), launch: launch(entry, environment, project).map_err(named) }
    };
    Ok(enabled.map(entry).collect())
}

fn launch(entry: &Value, environment: &Environment, project: Option<&Path>) -> Result<Launch, String> {
    // serde's own message would quote the value, which may be a credential.
    let fields = Fields::deserialize(entry)
        .map_err(|_| "`command`, `cwd` and `url` must be strings, `args` a list, and `env` and `headers` objects")?;
    let expand = |text: &str| match text.chars().nth(1) == Some(':') && text.contains(char::is_control) {
        // `C:\new\temp` is valid JSON, with a line break and a tab in it.
        true => Err(format!("a path holds a control character; {BACKSLASHES}")),
        false => expand(text, environment, project).map(|(text, _)| text),
    };
    match (fields.command, fields.url) {
        (Some(command), None) => {
            let args = fields.args.iter().map(|arg| expand(&scalar(arg))).collect::<Result<Vec<_>, _>>()?;
            let mut process = ProcessSpec::new(expand(&command)?, args);
            for (name, value) in fields.env {
                process.env.push((name, expand(&scalar(&value))?.into()));
            }
            process.folder = fields.cwd.as_deref().map(expand).transpose()?.map(Into::into);
            Ok(Launch::Command(process))
        }
        (None, Some(url)) => remote(&url, &fields.headers, environment, project),
        (Some(_), Some(_)) => Err("it has both `command` and `url`; keep one".into()),
        (None, None) => Err("it needs a `command` or a `url`".into()),
    }
}

fn remote(
    url: &str,
    listed: &Map<String, Value>,
    environment: &Environment,
    project: Option<&Path>,
) -> Result<Launch, String> {
    let (url, url_variables) = expand(url, environment, project)?;
    let mut sent_variables = url_variables.clone();
    let mut headers = HeaderMap::new();
    for (name, value) in listed {
        let (value, variables) = expand(&scalar(value), environment, project)?;
        sent_variables.extend(variables);
        let fault = || format!("the header `{}` has characters that HTTP does not allow", text::excerpt(name, 60));
        let value = HeaderValue::try_from(value).map_err(|_| fault())?;
        headers.try_append(HeaderName::try_from(name).map_err(|_| fault())?, value).map_err(|_| fault())?;
    }
    // Only a variable ahead of the path can choose the host.
    let url = net::url::parse(&url).map_err(|error| format!("`url`: {error}"))?;
    let names_host = |name: &&String| {
        let (value, host) = (environment.get(name).unwrap_or_default().to_lowercase(), url.authority());
        value.contains(url.host_str().unwrap_or_default()) || host.contains(value.split('/').next().unwrap_or_default())
    };
    for url_name in url_variables.iter().filter(names_host) {
        for name in &sent_variables {
            environment.credential_for(name, url_name).map_err(|error| error.to_string())?;
        }
    }
    Ok(Launch::Url { url, headers })
}

/// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-default}`, and lists the names that had a value.
fn expand(text: &str, environment: &Environment, project: Option<&Path>) -> Result<(String, Vec<String>), String> {
    let (mut expanded, mut used, mut rest) = (String::new(), Vec::new(), text);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let inside = inside.strip_prefix("env:").unwrap_or(inside);
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let value = project.filter(|_| name == WORKSPACE).and_then(Path::to_str);
        let value = value.or_else(|| environment.get(name).inspect(|_| used.push(name.to_owned())));
        let value = value.or(default).ok_or_else(|| match name {
            WORKSPACE => {
                format!("this file belongs to no project; set the variable {WORKSPACE} to the folder that you mean")
            }
            _ => format!("the variable {} is not set; set it in the environment or in .env", text::excerpt(name, 60)),
        })?;
        expanded.extend([before, value]);
        rest = after;
    }
    Ok((expanded + rest, used))
}

/// People write ports and flags without quotes.
fn scalar(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(json: &str) -> Result<Vec<ServerEntry>, ConfigError> {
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
        let [
            ServerEntry { launch: Ok(Launch::Command(files)), .. },
            ServerEntry { launch: Ok(Launch::Url { url, headers }), .. },
        ] = &servers[..]
        else {
            panic!("wrong entries")
        };
        assert_eq!(files.args, [r"C:\año", "8"]);
        assert_eq!(files.env, [("K".into(), "k1".into())]);
        assert_eq!(
            (url.as_str(), headers["authorization"].as_bytes()),
            ("https://a.example.test/red", &b"Bearer k1"[..])
        );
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
