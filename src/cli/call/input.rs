//! The arguments of a call, from the command line, from files and from stdin.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context as _, bail, ensure};
use serde_json::{Map, Value};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::arguments::{check_name, parse_arguments, parse_for_schema};
use crate::cli::{Context, output};
use crate::framing::{MESSAGE_LIMIT, TooLong};
use crate::jsonrpc::{MOST_WEIGHT, weight};
use crate::schema::{Document, Merged, type_name};
use crate::sys::encoding;
use crate::sys::text::excerpt;

const STDIN: &str = "-";

/// The arguments before a schema has given them their types.
pub struct Input {
    from_json: Map<String, Value>,
    /// `key=text` and `key:=json`, which win over the others.
    words: Vec<String>,
}

impl Input {
    /// Reads what `--arguments` and each `--from-file` name, and has the secrets among the arguments hidden.
    pub async fn read(
        words: &[String],
        json: Option<&str>,
        files: &[String],
        context: &Context,
    ) -> anyhow::Result<Self> {
        let files: Vec<_> = files.iter().map(|word| split_file_word(word)).collect::<anyhow::Result<_>>()?;
        let sources = json.into_iter().chain(files.iter().map(|(_, source)| *source));
        ensure!(sources.filter(|source| *source == STDIN).count() < 2, "standard input can be read only once");
        let mut input = Self { from_json: Map::new(), words: words.to_vec() };
        if let Some(source) = json {
            input.from_json = read_object(source, context).await?;
        }
        for (key, source) in files {
            input.words.push(format!("{key}={}", read_text(source, context).await?.replace("\r\n", "\n")));
        }
        context.redactor().learn_from_arguments(&input.from_json.clone().into());
        // A mistake in a word is reported once the schema is known.
        for word in input.words.chunks(1) {
            context.redactor().learn_from_arguments(&parse_arguments(word, None).unwrap_or_default());
        }
        Ok(input)
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.from_json.is_empty()
    }

    /// `schema` is null if there is none.
    pub fn to_object(&self, schema: &Value) -> anyhow::Result<Value> {
        let document = Document::new(schema);
        let root = Merged::root(&document);
        self.from_json.keys().try_for_each(|key| check_name(key, &root))?;
        let mut arguments = self.from_json.clone();
        if let Value::Object(typed) = parse_for_schema(&self.words, schema)? {
            arguments.extend(typed);
        }
        Ok(arguments.into())
    }
}

fn split_file_word(word: &str) -> anyhow::Result<(&str, &str)> {
    let parts = word.split_once('=').filter(|(key, source)| !key.is_empty() && !source.is_empty());
    parts.with_context(|| format!("--from-file takes key=FILE, and `{}` is not that", excerpt(word, 60)))
}

async fn read_object(source: &str, context: &Context) -> anyhow::Result<Map<String, Value>> {
    let is_inline = source.trim_start().starts_with('{') && !Path::new(source).exists();
    let (text, name) = match is_inline {
        true => (source.to_owned(), "the value of --arguments"),
        false => (read_text(source, context).await?, name_of(source)),
    };
    ensure!(!text.trim().is_empty(), "{name} is empty; --arguments takes a JSON object, such as {{\"key\": \"text\"}}");
    ensure!(
        weight(text.as_bytes()) <= MOST_WEIGHT,
        "{name} would take more than {} MiB when parsed",
        MOST_WEIGHT >> 20
    );
    match serde_json::from_str(&text).with_context(|| format!("{name} is not JSON"))? {
        Value::Object(members) => Ok(members),
        other => {
            bail!("{name} holds a JSON {}; --arguments takes an object, with a member for each", type_name(&other))
        }
    }
}

async fn read_text(source: &str, context: &Context) -> anyhow::Result<String> {
    let bytes = if source == STDIN {
        context.files().reads_stdin()?;
        if io::stdin().is_terminal() {
            output::note(format!(
                "Reading standard input; {} ends it.",
                if cfg!(windows) { "Ctrl-Z" } else { "Ctrl-D" }
            ));
        }
        read_limited(tokio::io::stdin()).await
    } else {
        context.files().reads(Path::new(source))?;
        async { read_limited(tokio::fs::File::open(source).await?).await }.await
    };
    let text = bytes.and_then(|bytes| Ok(encoding::decode(&bytes)?));
    text.with_context(|| format!("{} could not be read", name_of(source)))
}

async fn read_limited(source: impl AsyncRead + Unpin) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MESSAGE_LIMIT as u64 + 1).read_to_end(&mut bytes).await?;
    ensure!(bytes.len() <= MESSAGE_LIMIT, TooLong { limit: MESSAGE_LIMIT });
    Ok(bytes)
}

fn name_of(source: &str) -> &str {
    if source == STDIN { "standard input" } else { source }
}
