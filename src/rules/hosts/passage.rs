//! A server's tools on their way through one host.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use crate::jsonrpc::number;
use crate::rules::view::Msg;
use crate::schema::Reader;

/// A tool as the model is offered it. Tools that a host leaves alone share their parts.
#[derive(Clone, Debug)]
pub struct Offer {
    pub name: String,
    pub description: Arc<str>,
    pub schema: Arc<Value>,
}

#[derive(Clone)]
pub struct Passing<'a> {
    /// As the server listed it, but for numbers that the validator could not read.
    pub definition: Cow<'a, Value>,
    pub page: usize,
    pub listed_in: Msg<'a>,
    pub offer: Offer,
    pub is_dropped: bool,
}

pub struct Passage<'a> {
    pub tools: Vec<Passing<'a>>,
    /// How many pages of the list the host would ask for.
    pub pages_read: usize,
    /// The name under which the user has configured the server, if that is known.
    pub configured: Option<String>,
    pub prefix: String,
    pub reader: Reader<'a>,
}

/// One case of a limit.
pub struct Trip<'a> {
    /// An index into the passage's tools.
    pub tool: Option<usize>,
    pub cause: String,
    pub evidence: Msg<'a>,
}

impl<'a> Passing<'a> {
    /// Before any host has touched it.
    pub fn new(definition: &'a Value, page: usize, listed_in: Msg<'a>) -> Self {
        let definition = number::within_floats(definition);
        let offer = Offer {
            name: definition["name"].as_str().unwrap_or_default().to_owned(),
            description: definition["description"].as_str().unwrap_or_default().into(),
            schema: definition["inputSchema"].clone().into(),
        };
        Self { definition, page, listed_in, offer, is_dropped: false }
    }

    pub fn listed_name(&self) -> &str {
        self.definition["name"].as_str().unwrap_or_default()
    }
}

impl<'a> Passage<'a> {
    pub fn new(listed: &[Passing<'a>], prefix: String, configured: Option<&str>, reader: Reader<'a>) -> Self {
        let mut tools = listed.to_vec();
        for tool in &mut tools {
            tool.offer.name.insert_str(0, &prefix);
        }
        Self { tools, pages_read: usize::MAX, configured: configured.map(str::to_owned), prefix, reader }
    }

    /// The tools that have not been dropped so far, each with its index.
    pub fn remaining(&self) -> impl DoubleEndedIterator<Item = (usize, &Passing<'a>)> {
        self.tools.iter().enumerate().filter(|(_, tool)| !tool.is_dropped)
    }

    pub fn trip(&self, tool: usize, cause: String) -> Trip<'a> {
        Trip { tool: Some(tool), cause, evidence: self.tools[tool].listed_in }
    }
}
