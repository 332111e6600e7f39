//! The commands that begin with a slash. None of them needs the model.

use std::time::Instant;

use anyhow::{Context as _, anyhow, bail, ensure};
use itertools::Itertools;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::completion::COMMANDS;
use super::screen::ERROR_EXCERPT;
use super::state::{Chat, LOG};
use crate::chat::{Arguments, Catalogue, Entry, Host, State};
use crate::cli::call::parse_arguments;
use crate::jsonrpc::parse_within_limits;
use crate::report::kit::style::{BOLD, DIM};
use crate::report::traffic::{self, Detail, Filter, Printer, Summary};
use crate::schema::{Document, Merged};
use crate::sys::text::closest;

/// How many exchanges `/log` shows unless told.
const LOG_LENGTH: usize = 20;

/// The command and the rest of its line. A message may begin with a path, such as `/etc/hosts`.
pub fn split(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = first_word(line);
    name.strip_prefix('/')?.chars().all(|c| c.is_alphabetic() || c == '?').then_some((name, rest))
}

impl Chat {
    pub async fn run_command(&self, name: &str, rest: &str, host: Option<&mut Host>) -> anyhow::Result<()> {
        // A script should get the same answer however fast the servers start.
        if !self.screen.is_interactive() && matches!(name, "/servers" | "/log") {
            self.wait_for_servers("").await;
        }
        let result = match name.to_lowercase().as_str() {
            "/tools" => self.tools(rest, host.and_then(|host| host.catalogue())).await?,
            "/servers" => self.servers(),
            "/call" => self.call(rest).await?,
            "/log" => self.log(rest)?,
            "/usage" => self.usage(host.as_deref()),
            "/clear" => {
                if let Some(host) = host {
                    host.clear();
                }
                self.has_begun.set(false);
                self.manager.refresh();
                "The context is cleared.\n".into()
            }
            "/help" | "/?" | "/" | "/ayuda" => help(),
            _ => bail!("there is no command {name}; {}", suggest(name, COMMANDS.map(|(name, ..)| name), "/help")),
        };
        self.screen.print(&result);
        Ok(())
    }

    async fn tools(&self, wanted: &str, fixed: Option<&Catalogue>) -> anyhow::Result<String> {
        let catalogue = match fixed {
            Some(catalogue) => catalogue.clone(),
            None => {
                self.wait_for_servers("").await;
                self.manager.catalogue().await
            }
        };
        let entries = catalogue.entries().iter().filter(|entry| wanted.is_empty() || entry.server == wanted);
        let entries: Vec<_> = entries.map(|entry| (self.screen.excerpt(&entry.full_name(), 200), entry)).collect();
        if entries.is_empty() && !wanted.is_empty() {
            return Ok(self.describe_tool(find(&catalogue, wanted)?));
        }
        for warning in &catalogue.warnings {
            self.screen.warn(warning);
        }
        let Some(column) = entries.iter().map(|(name, _)| name.chars().count().min(40)).max() else {
            return Ok("There are no tools; /servers says why.\n".into());
        };
        let room = self.screen.width().saturating_sub(column + 4).max(20);
        let mut text = String::new();
        for (name, entry) in entries {
            let mark = if entry.tool.is_read_only() { ' ' } else { '*' };
            let description = self.screen.excerpt(entry.tool.description(), room);
            text += &format!("{mark} {name:column$}  {DIM}{description}{DIM:#}\n");
        }
        Ok(format!("{text}{DIM}* may change something{DIM:#}\n"))
    }

    fn describe_tool(&self, entry: &Entry) -> String {
        let effect = if entry.tool.is_read_only() { "read-only" } else { "may change something" };
        let name = self.screen.excerpt(&entry.full_name(), 200);
        let mut text = format!("{BOLD}{name}{BOLD:#} ({effect}; the model calls it {})\n", entry.api_name);
        text += &self.screen.paragraph(entry.tool.description());
        let document = Document::new(entry.tool.input_schema());
        let schema = Merged::root(&document);
        let required = schema.required();
        for name in schema.property_names() {
            let property = schema.property(name);
            let need = if required.contains(name) { "" } else { ", optional" };
            let types = property.types().into_iter().filter(|kind| *kind != "null").join(" or ");
            let description = property.values("description").find_map(Value::as_str).unwrap_or_default();
            let line = format!("{name} ({}{need}) {description}", if types.is_empty() { "JSON" } else { &types });
            text += &self.screen.paragraph(&format!("  {}", self.screen.excerpt(&line, 400)));
        }
        text
    }

    fn servers(&self) -> String {
        let mut text = String::new();
        for (spec, state) in self.manager.servers() {
            let state = match state {
                State::Starting => "starting".into(),
                State::Failed(why) => format!("not available: {why}"),
                State::Started { client, .. } if client.is_closed() => "stopped; its next call starts it again".into(),
                State::Started { client, tools } => {
                    let server = client.server();
                    let identity = self.screen.excerpt(&format!("{} {}", server.name, server.version), 80);
                    format!("ready, {} tools, MCP {}, {identity}", tools.len(), server.revision)
                }
            };
            text += &format!("{BOLD}{}{BOLD:#}: {}\n", self.screen.excerpt(&spec.name, 80), self.screen.clean(&state));
            if let Ok(target) = &spec.target {
                text += &format!("  {DIM}{}{DIM:#}\n", self.screen.clean(&self.recorder.redact(&target.to_string())));
            }
        }
        if text.is_empty() { "There are no servers.\n".into() } else { text }
    }

    /// Typing the call is the approval. The guards still apply, and the model is not told.
    async fn call(&self, line: &str) -> anyhow::Result<String> {
        let (name, rest) = first_word(line);
        ensure!(!name.is_empty(), "name a tool, as in: /call reservations.list_rooms");
        self.wait_for_servers(name.split_once('.').unwrap_or_default().0).await;
        let catalogue = self.manager.catalogue_so_far();
        let entry = find(&catalogue, name)?;
        let arguments = if rest.starts_with('{') {
            serde_json::from_str(rest).context("the arguments are not JSON")?
        } else {
            parse_arguments(&words(rest)?, Some(&entry.tool))?
        };
        let mut arguments = if let Value::Object(arguments) = arguments { arguments } else { Arguments::new() };
        self.manager.guard(entry, &mut arguments).map_err(|why| anyhow!("not run: {why}"))?;
        self.screen.spin(&entry.full_name());
        let started = Instant::now();
        let result = self.manager.call(entry, &arguments).await;
        self.screen.tool_line(&entry.full_name(), &arguments, &result, Some(started.elapsed()));
        let mut text = result.text();
        // A short error has been shown whole on the tool's line.
        if result.is_error && text.len() <= ERROR_EXCERPT {
            return Ok(String::new());
        }
        // Compact JSON is laid out for a person, unless parsing would change it.
        if self.screen.is_interactive()
            && let Some(json) = parse_within_limits(&text)
            && serde_json::to_string(&json).is_ok_and(|again| again == text)
        {
            text = format!("{json:#}");
        }
        Ok(format!("{}\n", self.screen.clean(text.trim_end())))
    }

    fn log(&self, options: &str) -> anyhow::Result<String> {
        let (mut length, mut detail, mut filter) = (LOG_LENGTH, Detail::Brief, Filter::default());
        for option in options.split_whitespace() {
            let server = self.manager.servers().find(|(spec, _)| spec.name == option || spec.log_name == option);
            match (option, server) {
                ("all", _) => length = usize::MAX,
                ("full", _) => detail = Detail::Full,
                (_, Some((spec, _))) => filter.server = Some(spec.log_name.clone()),
                _ => length = option.parse().ok().context("/log takes a number, all, full or a server's name")?,
            }
        }
        let records = self.recent.records();
        let exchanges = traffic::exchanges(&records, &filter);
        let shown = &exchanges[exchanges.len().saturating_sub(length)..];
        let mut printer = Printer::new(self.zone.clone(), detail);
        let text: String = shown.iter().map(|exchange| printer.exchange(exchange)).collect();
        Ok(format!("{text}{DIM}The last {} of {}. Everything is in {LOG}.{DIM:#}\n", shown.len(), exchanges.len()))
    }

    fn usage(&self, host: Option<&Host>) -> String {
        let tokens = host.map(Host::tokens).unwrap_or_default();
        let total = tokens.total();
        let text = format!(
            "Model requests: {}\nInput tokens:   {} ({} read from the cache, {} written to it)\n\
             Output tokens:  {}\nContext:        {} tokens\n",
            tokens.requests,
            total.input(),
            total.cache_read,
            total.cache_written,
            total.output,
            tokens.latest.input().saturating_add(tokens.latest.output),
        );
        let records = self.recent.records();
        format!("{text}\n{}", Summary::of(&traffic::exchanges(&records, &Filter::default())).to_text())
    }
}

fn help() -> String {
    let mut text = String::new();
    for (name, arguments, purpose) in COMMANDS {
        text += &format!("{BOLD}{name}{BOLD:#} {arguments:room$} {purpose}\n", room = 32 - name.len());
    }
    let keys = "Anything else goes to the model. Tab completes, Up and Ctrl-R recall,\n\
        Alt-Enter adds a line, and Ctrl-C stops a reply or a tool.";
    format!("{text}\n{keys}\n")
}

fn find<'a>(catalogue: &'a Catalogue, name: &str) -> anyhow::Result<&'a Entry> {
    match catalogue.matching(name)[..] {
        [entry] => Ok(entry),
        [] => {
            let bare = name.rsplit('.').next().unwrap_or(name);
            let known = catalogue.entries().iter().map(|entry| entry.tool.name());
            bail!("there is no tool {name}; {}", suggest(bare, known, "/tools"))
        }
        ref several => bail!("say which: {}", several.iter().map(|entry| entry.full_name()).join(" or ")),
    }
}

fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>, list: &str) -> String {
    closest(typed, known).map_or_else(|| format!("{list} lists them"), |near| format!("did you mean {near}?"))
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim_start()))
}

/// Splits at spaces. A quote that opens a word or a value holds it together, and JSON after `:=`
/// needs none. A backslash is itself, as Windows paths need.
fn words(mut line: &str) -> anyhow::Result<Vec<String>> {
    let mut words = Vec::new();
    while !line.is_empty() {
        let word = first_word(line).0;
        let (key, value) = match word.find('=') {
            Some(sign) if !word.starts_with(['"', '\'']) => line.split_at(sign + 1),
            _ => ("", line),
        };
        let (value, rest) = match value.chars().next() {
            Some('[' | '{' | '"') if key.ends_with(":=") => {
                let mut values = serde_json::Deserializer::from_str(value).into_iter::<IgnoredAny>();
                values.next().transpose().with_context(|| format!("what follows {key} is not JSON"))?;
                value.split_at(values.byte_offset())
            }
            Some(quote @ ('"' | '\'')) => value[1..].split_once(quote).context("a quote is not closed")?,
            _ => first_word(value),
        };
        words.push(format!("{key}{value}"));
        line = rest.trim_start();
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_be_quoted_or_json() {
        let line = r#"a="dos más" b=O'Neil c:=["x y", 1] d=C:\x e= 'f=g h' i:=2"#;
        assert_eq!(
            words(line).unwrap(),
            ["a=dos más", "b=O'Neil", r#"c:=["x y", 1]"#, r"d=C:\x", "e=", "f=g h", "i:=2"]
        );
        assert!(words("a='open").is_err());
        assert!(words("a:=[1").is_err());
    }

    #[test]
    fn a_path_is_no_command() {
        assert_eq!(split("/call  a b"), Some(("/call", "a b")));
        assert_eq!(split("/etc/hosts is what?"), None);
    }
}
