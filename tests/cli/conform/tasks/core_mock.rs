//! A server with the tasks of 2025-11-25 that breaks one rule, or none.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::jobs::{Job, Jobs, breakage, form, listed, output, remove, stream};
use crate::conform::desk::{self, Answer, Asked};

const RELATED: &str = "io.modelcontextprotocol/related-task";
const TOOLS: [(&str, &str); 5] =
    [("work", "optional"), ("only", "required"), ("asks", "required"), ("breaks", "required"), ("look", "forbidden")];

/// In place of a rule: the task of `work` never ends.
pub const ENDLESS: &str = "endless";

struct Mock {
    broken: &'static str,
    jobs: Jobs,
    changed: Condvar,
    sessions_with_extension: Mutex<HashSet<String>>,
}

/// Gives its URL and its tasks.
pub fn start(broken: &'static str) -> (String, Jobs) {
    let jobs = Jobs::default();
    let mock = Mock { broken, jobs: jobs.clone(), changed: Condvar::new(), sessions_with_extension: Mutex::default() };
    (desk::start(move |asked, answer| mock.twist(asked, answer)), jobs)
}

impl Mock {
    fn breaks(&self, rule: &str) -> bool {
        self.broken.rsplit('/').next() == Some(rule)
    }

    fn twist(&self, asked: &Asked, answer: &mut Answer) {
        let params = &asked.message["params"];
        match asked.message["method"].as_str().unwrap_or_default() {
            _ if answer.status >= 400 => {}
            "initialize" => self.declare(params, answer),
            "" => self.take_answer(&asked.message),
            "tools/list" | "ping" if params.get("task").is_some() && self.breaks("ignored-when-undeclared") => {
                *answer = asked.error(-32603, "No task here");
            }
            "tools/list" if params["cursor"].is_null() => *answer = asked.result(json!({"tools": self.tools()})),
            "tools/call" if params.get("arguments").is_none_or(Value::is_object) => *answer = self.call(asked, params),
            "tasks/list" => *answer = self.list(asked, params),
            method @ ("tasks/get" | "tasks/cancel" | "tasks/result") => *answer = self.serve(asked, method, params),
            _ => {}
        }
        self.changed.notify_all();
    }

    fn declare(&self, params: &Value, answer: &mut Answer) {
        if params["capabilities"].get("extensions").is_some() {
            self.sessions_with_extension.lock().unwrap().insert(answer.headers["mcp-session-id"].clone());
        }
        let requests = if self.breaks("capability-declared") { json!({}) } else { json!({"tools": {"call": {}}}) };
        let capabilities = &mut answer.message_with("result").unwrap()["result"]["capabilities"];
        capabilities["tasks"] = json!({"list": {}, "cancel": {}, "requests": requests});
        capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}});
    }

    fn tools(&self) -> Vec<Value> {
        let offered = TOOLS.iter().filter(|(_, support)| *support != "required" || !self.breaks("capability-declared"));
        let mut tools = Vec::new();
        for (name, support) in offered {
            let mut tool = listed(name);
            tool["execution"] = json!({"taskSupport": support});
            tools.push(tool);
        }
        tools
    }

    fn call(&self, asked: &Asked, params: &Value) -> Answer {
        let Some((tool, support)) = TOOLS.into_iter().find(|(name, _)| params["name"] == *name) else {
            return asked.error(-32602, "Unknown tool");
        };
        let has_extension = self.sessions_with_extension.lock().unwrap().contains(&asked.headers["mcp-session-id"]);
        match (support, params.get("task").is_some()) {
            ("required", false) if self.breaks("required-tool-32601") => asked.result(output("refuses")),
            ("forbidden", true) if self.breaks("forbidden-tool-32601") => asked.result(output(tool)),
            ("required", false) | ("forbidden", true) => asked.error(-32601, "Not in this manner"),
            ("optional", false) if has_extension && self.breaks("not-in-legacy") => self.create(asked, tool),
            (_, false) => asked.result(output(tool)),
            (_, true) => self.create(asked, tool),
        }
    }

    fn create(&self, asked: &Asked, tool: &str) -> Answer {
        let jobs = &mut *self.jobs.lock().unwrap();
        let mut job = Job::new(tool, jobs.len());
        if tool != "asks" && self.breaks("id-unique") {
            job.id = format!("the task of {tool}");
        }
        let (mut task, mut note) = (self.report(&job), self.report(&job));
        if self.breaks("create-result-shape") {
            remove(&mut task, "ttl");
        } else if self.breaks("starts-working") {
            task["status"] = "queued".into();
        } else if self.breaks("status-notification-shape") {
            remove(&mut note, "createdAt");
        }
        let mut messages = vec![json!({"method": "notifications/tasks/status", "params": note})];
        if tool == "asks" {
            let mut question = form("Who are you?");
            question["_meta"] = json!({RELATED: {"taskId": job.id}});
            if self.breaks("augments-only-declared") {
                question["task"] = json!({});
            }
            messages.push(json!({"id": job.id, "method": "elicitation/create", "params": question}));
            job.status = if self.breaks("input-required-status") { "working" } else { "input_required" };
        }
        messages.push(json!({"id": asked.message["id"], "result": {"task": task}}));
        jobs.push(job);
        stream(messages)
    }

    fn take_answer(&self, response: &Value) {
        if let Some(job) = self.jobs.lock().unwrap().iter_mut().find(|job| response["id"] == job.id && !job.has_ended())
        {
            (job.answers, job.status) = (1, "working");
        }
    }

    fn list(&self, asked: &Asked, params: &Value) -> Answer {
        if params.get("cursor").is_some() && !self.breaks("invalid-cursor-32602") {
            return asked.error(-32602, "No such cursor");
        }
        let jobs = self.jobs.lock().unwrap();
        let shown = jobs.iter().filter(|job| !(job.has_ended() && self.breaks("list-complete")));
        let mut page = json!({"tasks": shown.map(|job| self.report(job)).collect::<Vec<_>>()});
        if self.breaks("list-result-shape") {
            page["nextCursor"] = Value::Null;
        }
        asked.result(page)
    }

    fn serve(&self, asked: &Asked, method: &str, params: &Value) -> Answer {
        let related = params["_meta"][RELATED].get("taskId").filter(|_| self.breaks("param-beats-meta"));
        let id = related.unwrap_or(&params["taskId"]);
        let mut jobs = self.jobs.lock().unwrap();
        let Some(place) = jobs.iter().rposition(|job| *id == job.id) else {
            return asked.error(if self.breaks("unknown-id-32602") { -32603 } else { -32602 }, "Task not found");
        };
        if method == "tasks/result" {
            let is_stuck =
                |job: &Job| (job.tool == "asks" && job.answers == 0) || (job.tool == "work" && self.broken == ENDLESS);
            let waits = |jobs: &mut Vec<Job>| !jobs[place].has_ended() && is_stuck(&jobs[place]);
            jobs = self.changed.wait_timeout_while(jobs, Duration::from_secs(300), waits).unwrap().0;
        }
        match method {
            "tasks/get" => self.get(asked, &mut jobs[place]),
            "tasks/cancel" => self.cancel(asked, &mut jobs[place]),
            _ => self.result(asked, &mut jobs[place]),
        }
    }

    fn get(&self, asked: &Asked, job: &mut Job) -> Answer {
        job.polls += 1;
        let ends_by_itself = self.breaks("result-waits") && job.tool != "asks" && !job.has_ended();
        if job.polls > 1 && (ends_by_itself || (job.status == "cancelled" && self.breaks("terminal-is-final"))) {
            job.end();
        }
        let mut task = self.report(job);
        if self.breaks("get-result-shape") {
            remove(&mut task, "lastUpdatedAt");
        } else if self.breaks("failed-status-message") {
            remove(&mut task, "statusMessage");
        } else if self.breaks("no-redundant-meta") {
            task["_meta"] = json!({RELATED: {"taskId": job.id}});
        } else if self.breaks("get-not-streamed") {
            return stream([json!({"id": asked.message["id"], "result": task})]);
        }
        asked.result(task)
    }

    fn cancel(&self, asked: &Asked, job: &mut Job) -> Answer {
        if job.has_ended() && !self.breaks("cancel-terminal-32602") {
            return asked.error(-32602, "It has ended");
        }
        job.status = "cancelled";
        asked.result(if self.breaks("cancel-result-shape") { json!({}) } else { self.report(job) })
    }

    fn result(&self, asked: &Asked, job: &mut Job) -> Answer {
        if !job.has_ended() && job.tool != "asks" && self.breaks("result-waits") {
            return asked.error(-32602, "Not yet");
        } else if !job.has_ended() {
            job.end();
        }
        let mut result = match job.status {
            "completed" if self.breaks("result-is-outcome") => json!({"result": output(&job.tool)}),
            "completed" => output(&job.tool),
            _ => return Answer::json(200, json!({"jsonrpc": "2.0", "id": asked.message["id"], "error": breakage()})),
        };
        if self.breaks("structured-matches-schema") {
            result = json!({"content": []});
        }
        if !self.breaks("related-task-meta") {
            result["_meta"] = json!({RELATED: {"taskId": job.id}});
        }
        asked.result(result)
    }

    fn report(&self, job: &Job) -> Value {
        let mut task = job.report();
        (task["ttl"], task["pollInterval"]) = (Value::Null, 20.into());
        if self.breaks("timestamps") {
            task["createdAt"] = "Thursday".into();
        }
        task
    }
}
