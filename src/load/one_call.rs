//! A lane that repeats one tool call.

use std::sync::Arc;

use serde_json::Value;
use tokio::time::Instant;

use super::drive::Lane;
use super::failure::{Failure, Kind};
use super::marks::RANDOM_ID;
use super::meter::Meter;
use super::sessions::Session;
use super::tool_counts::ToolCounts;
use crate::client::{Client, PreparedCall};
use crate::mcp::Outcome;

pub struct Call {
    tool: String,
    form: Form,
}

enum Form {
    Same(PreparedCall),
    /// The arguments as JSON, which hold [`RANDOM_ID`].
    Marked(String),
}

pub struct CallLane {
    pub call: Arc<Call>,
    pub session: Arc<Session>,
    pub meter: Arc<Meter>,
    pub tools: Arc<ToolCounts>,
}

impl Call {
    pub fn new(client: &Client, tool: &str, arguments: &Value) -> Self {
        let json = arguments.to_string();
        let form = if json.contains(RANDOM_ID) {
            Form::Marked(json)
        } else {
            Form::Same(client.prepare_call(tool, arguments.clone()))
        };
        Self { tool: tool.to_owned(), form }
    }
}

impl Lane for CallLane {
    async fn turn(&mut self, since: Instant) -> Result<(), Kind> {
        let open = self.meter.begin(0, since);
        open.end(match &self.call.form {
            // The first success has been read, and the others hold nothing to check.
            Form::Same(prepared) => self.send(prepared).await.map(|_| self.meter.begin_to_skim()),
            Form::Marked(arguments) => Box::pin(self.send_marked(arguments)).await,
        })
    }
}

impl CallLane {
    async fn send(&self, call: &PreparedCall) -> Result<Value, Failure> {
        self.tools.add_call(&self.call.tool);
        let result = self.session.client.call_prepared(call).await.map_err(|error| Failure::of_error(&error))?;
        if Outcome::of_result(&result).is_failure() {
            return Err(Failure::of_tool(&result));
        }
        self.tools.add_success(&self.call.tool, call.params(), &result);
        Ok(result)
    }

    async fn send_marked(&self, arguments: &str) -> Result<(), Failure> {
        let mark = self.meter.marks.fresh();
        let arguments = serde_json::from_str(&arguments.replace(RANDOM_ID, &mark));
        let arguments = arguments.map_err(|error| Failure::new(Kind::Other, error))?;
        let result = self.send(&self.session.client.prepare_call(&self.call.tool, arguments)).await?;
        self.meter.marks.check(0, &mark, &result.to_string())
    }
}
