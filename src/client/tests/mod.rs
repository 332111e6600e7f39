mod http;
#[cfg(unix)]
mod stdio;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::json;

use super::*;
use crate::jsonrpc::ErrorObject;
use crate::mcp::Party;
use crate::sys::lock;

/// Fills every form with a name, and remembers why it was told to wait.
#[derive(Default)]
struct Helpful {
    waits: Mutex<Vec<String>>,
}

impl Delegate for Helpful {
    fn capabilities(&self) -> Value {
        json!({"elicitation": {}})
    }

    fn answer<'a>(&'a self, _: &'a str, _: &'a Value) -> BoxFuture<'a, Result<Value, ErrorObject>> {
        Box::pin(async { Ok(json!({"action": "accept", "content": {"name": "Ana"}})) })
    }

    fn waiting(&self, reason: &str) {
        lock(&self.waits).push(reason.to_owned());
    }
}

async fn connect(target: Target, options: Options) -> (Result<Client, Error>, Recorder) {
    let recorder = Recorder::new(Default::default());
    recorder.keep_in_memory();
    let theirs = recorder.clone();
    // In a task of its own, as `chat` does it.
    let client = tokio::spawn(async move { Client::connect(&target, &theirs, "peer", options).await });
    (client.await.unwrap(), recorder)
}

fn sent(recorder: &Recorder) -> Vec<Value> {
    let records = recorder.records().into_iter().filter(|record| record.sender == Party::Client);
    records.flat_map(|record| record.messages().to_vec()).collect()
}

fn methods(recorder: &Recorder) -> Vec<String> {
    sent(recorder).iter().map(|message| message["method"].as_str().unwrap_or("(response)").to_owned()).collect()
}
