//! Reads every page of a list.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::error::{Limit, ProtocolError};
use super::tasks::KnownTools;
use super::{Client, Error};
use crate::jsonrpc::{self, Code};
use crate::mcp::headers::ParamHeader;
use crate::mcp::{List, Tool, method};
use crate::sys::lang::tell;
use crate::sys::{lock, text};
use crate::transcript::TransportKind;

const MOST_PAGES: usize = 1000;
/// Once parsed. Several thousand tools take that much.
const MOST_LIST_WEIGHT: usize = 128 << 20;

impl Client {
    /// Over stateless HTTP a tool with an invalid `x-mcp-header` is left out, as the specification
    /// demands, and the delegate hears of it as a warning in the log.
    pub async fn list_tools(&self) -> Result<Vec<Tool>, Error> {
        let listed: Vec<_> = self.list(List::TOOLS).await?.into_iter().filter_map(Tool::new).collect();
        *lock(&self.task_tools) = KnownTools::from_listing(&listed);
        if !self.mirrors_arguments() {
            return Ok(listed);
        }
        let (mut tools, mut mirrored) = (Vec::new(), HashMap::new());
        for tool in listed {
            let (params, faults) = ParamHeader::find(tool.input_schema());
            if let Some(fault) = faults.first() {
                let data = tell!(
                    "the tool `{}` is left out: {fault}",
                    "se omite la herramienta `{}`: {fault}",
                    text::excerpt(tool.name(), 80)
                );
                self.connection
                    .options
                    .delegate
                    .notified(method::LOG_MESSAGE, &json!({"level": "warning", "data": data}));
            } else {
                mirrored.insert(tool.name().to_owned(), params);
                tools.push(tool);
            }
        }
        *lock(&self.mirrored) = mirrored;
        Ok(tools)
    }

    pub fn declares(&self, kind: List) -> bool {
        self.server.capabilities.get(kind.capability).is_some()
    }

    /// As [`Self::list`], but a server that does not declare the capability is not asked.
    pub async fn offered(&self, kind: List) -> Result<Vec<Value>, Error> {
        if !self.declares(kind) {
            return Ok(Vec::new());
        }
        if kind == List::TOOLS {
            return Ok(self.list_tools().await?.iter().map(|tool| tool.definition().clone()).collect());
        }
        match self.list(kind).await {
            // Many servers with resources have no templates, and no method for them.
            Err(Error::Rpc(error)) if kind == List::TEMPLATES && error.code == Code::METHOD_NOT_FOUND => Ok(Vec::new()),
            listed => listed,
        }
    }

    pub async fn list(&self, List { method, member, .. }: List) -> Result<Vec<Value>, Error> {
        let (mut entries, mut cursors, mut params, mut weight) = (Vec::new(), HashSet::new(), Value::Null, 0);
        while cursors.len() < MOST_PAGES && weight < MOST_LIST_WEIGHT {
            let mut page = self.request_once(method, params, &[], &None).await?;
            let cursor = page["nextCursor"].as_str().map(str::to_owned);
            if cursor.is_some() {
                weight += jsonrpc::weight(page.to_string().as_bytes());
            }
            let Some(Value::Array(items)) = page.get_mut(member).map(Value::take) else {
                return Err(ProtocolError::NoEntries { method, member }.into());
            };
            entries.extend(items);
            // A cursor that comes back leads to a page that we have.
            match cursor.filter(|cursor| cursors.insert(cursor.clone())) {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return Ok(entries),
            }
        }
        Err(Limit::Pages { method, pages: MOST_PAGES, weight: MOST_LIST_WEIGHT }.into())
    }

    pub(super) fn mirrors_arguments(&self) -> bool {
        self.server.revision.is_stateless() && self.connection.link.transport() == TransportKind::Http
    }
}
