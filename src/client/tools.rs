//! Listing and calling tools.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{Client, Error, OnProgress};
use crate::jsonrpc::{self, Code};
use crate::mcp::headers::ParamHeader;
use crate::mcp::{Tool, method};
use crate::sys::{lock, text};

const MOST_PAGES: usize = 1000;
/// Once parsed. Several thousand tools take that much.
const MOST_LIST_WEIGHT: usize = 128 << 20;

impl Client {
    /// Every page of tools. Over stateless HTTP a tool with an invalid `x-mcp-header` is left
    /// out, as the specification demands, and the delegate hears of it as a warning in the log.
    pub async fn list_tools(&self) -> Result<Vec<Tool>, Error> {
        let mut tools: Vec<_> =
            self.list(method::TOOLS_LIST, "tools").await?.into_iter().filter_map(Tool::new).collect();
        if self.mirrors_arguments() {
            let mut mirrored = HashMap::new();
            tools.retain(|tool| {
                let (params, faults) = ParamHeader::find(tool.input_schema());
                if let Some(fault) = faults.first() {
                    let data = format!("the tool `{}` is left out: {fault}", text::excerpt(tool.name(), 80));
                    self.options.delegate.notified(method::LOG_MESSAGE, &json!({"level": "warning", "data": data}));
                } else {
                    mirrored.insert(tool.name().to_owned(), params);
                }
                faults.is_empty()
            });
            *lock(&self.mirrored) = mirrored;
        }
        Ok(tools)
    }

    /// The result, which may itself say `isError`.
    pub async fn call_tool(
        &self,
        name: &str,
        arguments: Value,
        on_progress: Option<OnProgress>,
    ) -> Result<Value, Error> {
        self.request_with_progress(method::TOOLS_CALL, json!({"name": name, "arguments": arguments}), on_progress).await
    }

    /// The entries under `key` on every page of a list.
    pub async fn list(&self, method: &str, key: &str) -> Result<Vec<Value>, Error> {
        let (mut entries, mut cursors, mut params, mut weight) = (Vec::new(), HashSet::new(), Value::Null, 0);
        while cursors.len() < MOST_PAGES && weight < MOST_LIST_WEIGHT {
            let mut page = self.request_once(method, params, &[], &None).await?;
            let cursor = page["nextCursor"].as_str().map(str::to_owned);
            weight += cursor.as_ref().map_or(0, |_| jsonrpc::weight(page.to_string().as_bytes()));
            let Some(Value::Array(items)) = page.get_mut(key).map(Value::take) else {
                return Err(Error::Protocol(format!("the result of {method} has no `{key}` array")));
            };
            entries.extend(items);
            // A cursor that comes back leads to a page that we have.
            match cursor.filter(|cursor| cursors.insert(cursor.clone())) {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return Ok(entries),
            }
        }
        Err(Error::Limit(format!(
            "{method} did not end within the limit of {MOST_PAGES} pages and {} MiB",
            MOST_LIST_WEIGHT >> 20
        )))
    }

    /// One `tools/call`. If the server misses a mirrored argument, the tool's definition is new
    /// to us or has changed, so it is fetched and the refused call repeated.
    pub(super) async fn call_once(&self, params: Value, on_progress: &Option<OnProgress>) -> Result<Value, Error> {
        if !self.mirrors_arguments() {
            return self.request_once(method::TOOLS_CALL, params, &[], on_progress).await;
        }
        let name = params["name"].as_str().unwrap_or_default();
        let mirrored = || lock(&self.mirrored).get(name).cloned().unwrap_or_default();
        let known = mirrored();
        let outcome = self.request_once(method::TOOLS_CALL, params.clone(), &known, on_progress).await;
        let is_mismatch = matches!(&outcome, Err(Error::Rpc(error)) if error.code == Code::HEADER_MISMATCH);
        if is_mismatch && self.list_tools().await.is_ok() && mirrored() != known {
            return self.request_once(method::TOOLS_CALL, params.clone(), &mirrored(), on_progress).await;
        }
        outcome
    }
}
