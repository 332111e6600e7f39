//! A stateless server with the tasks extension that breaks one rule, or none. It wants the token [`TOKEN`].

use serde_json::{Value, json};

use super::jobs::{Job, Jobs, breakage, form, listed, output, remove, stream};
use crate::conform::desk::{self, Answer, Asked};

pub const TOKEN: &str = "Bearer the-workshops-token";
/// In place of a rule: the task of `work` never ends, and suggests a poll a day.
pub const ENDLESS: &str = "endless";

const EXTENSION: &str = "io.modelcontextprotocol/tasks";
const TOOLS: [&str; 6] = ["work", "only", "asks", "breaks", "refuses", "look"];

/// A result, or an error.
type Outcome = Result<Value, Value>;

struct Mock {
    broken: &'static str,
    jobs: Jobs,
}

/// Gives its URL and its tasks.
pub fn start(broken: &'static str) -> (String, Jobs) {
    let jobs = Jobs::default();
    let mock = Mock { broken, jobs: jobs.clone() };
    (desk::start(move |asked, answer| *answer = mock.answer(asked)), jobs)
}

impl Mock {
    fn breaks(&self, rule: &str) -> bool {
        self.broken.rsplit('/').next() == Some(rule)
    }

    fn answer(&self, asked: &Asked) -> Answer {
        let (id, params) = (&asked.message["id"], &asked.message["params"]);
        let is_unguarded = asked.is("tasks/get") && self.breaks("access-checked");
        if asked.headers.get("authorization").is_none_or(|token| token != TOKEN) && !is_unguarded {
            return Answer::status(401);
        }
        let Some(method) = asked.message["method"].as_str().filter(|_| !id.is_null()) else {
            return Answer::status(if asked.verb == "POST" { 202 } else { 405 });
        };
        let may_listen = declares(params) || self.breaks("listen-needs-capability");
        if method == "subscriptions/listen" && params["notifications"]["taskIds"].is_array() && may_listen {
            return self.listen(id, &params["notifications"]["taskIds"][0]);
        }
        match self.serve(method, params) {
            Ok(mut result) => {
                result.as_object_mut().unwrap().entry("resultType").or_insert("complete".into());
                asked.result(result)
            }
            Err(error) => {
                let status = if error["code"] == -32601 { 404 } else { 400 };
                Answer::json(status, json!({"jsonrpc": "2.0", "id": id, "error": error}))
            }
        }
    }

    fn serve(&self, method: &str, params: &Value) -> Outcome {
        let cached = |member: &str, value: Value| Ok(json!({member: value, "ttlMs": 0, "cacheScope": "private"}));
        match method {
            "server/discover" => {
                let mut result = cached("capabilities", self.capabilities())?;
                result["supportedVersions"] = json!(["2026-07-28"]);
                Ok(result)
            }
            "tools/list" | "prompts/list" if params.get("cursor").is_some() => Err(error(-32602)),
            "tools/list" => cached("tools", TOOLS.map(listed).into()),
            "prompts/list" => cached("prompts", json!([{"name": "greet"}])),
            "prompts/get" if params["name"] != "greet" => Err(error(-32602)),
            "prompts/get" if declares(params) && self.breaks("only-tools-call") => self.create("work"),
            "prompts/get" => Ok(json!({"messages": []})),
            "tools/call" => self.call(params),
            "tasks/result" if self.breaks("result-method-removed") => Err(error(-32602)),
            "tasks/get" | "tasks/update" | "tasks/cancel" => self.serve_task(method, params),
            "subscriptions/listen" if params["notifications"]["taskIds"].is_array() => Err(lack_of_extension()),
            _ => Err(error(-32601)),
        }
    }

    fn capabilities(&self) -> Value {
        let extension = if self.breaks("capability-declared") { "com.example/other" } else { EXTENSION };
        let mut capabilities = json!({"tools": {}, "prompts": {}, "logging": {}, "extensions": {extension: {}}});
        if self.breaks("no-legacy-capability") {
            capabilities["tasks"] = json!({"list": {}});
        }
        capabilities
    }

    fn call(&self, params: &Value) -> Outcome {
        let is_well_formed = params.get("arguments").is_none_or(Value::is_object);
        let tool = TOOLS.into_iter().find(|tool| params["name"] == *tool && is_well_formed).ok_or(error(-32602))?;
        let is_swayed = params.get("task").is_some() && self.breaks("task-param-ignored");
        match tool {
            "look" => Ok(output(tool)),
            _ if declares(params) || is_swayed || self.breaks("only-when-declared") => self.create(tool),
            "only" | "asks" if self.breaks("required-32021") => Err(error(-32600)),
            "only" | "asks" => Err(lack_of_extension()),
            "breaks" => Err(breakage()),
            _ => Ok(output(tool)),
        }
    }

    fn create(&self, tool: &str) -> Outcome {
        let jobs = &mut *self.jobs.lock().unwrap();
        let mut job = Job::new(tool, jobs.len());
        if self.breaks("id-unguessable") {
            job.id = format!("workshop-task-{}", jobs.len());
        }
        let mut task = self.report(&job);
        task["resultType"] = if self.breaks("result-type") { "complete" } else { "task" }.into();
        if self.breaks("input-before-task") {
            task["requestState"] = "half-way".into();
        }
        jobs.push(job);
        Ok(task)
    }

    fn serve_task(&self, method: &str, params: &Value) -> Outcome {
        if !declares(params) && !self.breaks("methods-need-capability") {
            return Err(lack_of_extension());
        }
        let jobs = &mut *self.jobs.lock().unwrap();
        let Some(job) = jobs.iter_mut().find(|job| params["taskId"] == job.id) else {
            let rule = if method == "tasks/get" { "get-unknown-32602" } else { "change-unknown-32602" };
            return Err(error(if self.breaks(rule) { -32603 } else { -32602 }));
        };
        match method {
            "tasks/get" => return self.get(job),
            "tasks/cancel" if !job.has_ended() => job.status = "cancelled",
            "tasks/update" if params["inputResponses"].get("who").is_some() => job.answers += 1,
            "tasks/update" if self.breaks("stale-responses-ignored") => return Err(error(-32602)),
            _ => {}
        }
        let rule = if method == "tasks/cancel" { "cancel-ack-empty" } else { "update-ack-empty" };
        Ok(if self.breaks(rule) { json!({"status": job.status}) } else { json!({}) })
    }

    fn get(&self, job: &mut Job) -> Outcome {
        job.polls += 1;
        if job.polls == 1 && self.breaks("durable-at-creation") {
            return Err(error(-32602));
        }
        let questions = if self.breaks("input-keys-unique") { 2 } else { 1 };
        match job.status {
            "cancelled" if job.polls > 1 && self.breaks("terminal-is-final") => job.end(),
            _ if job.has_ended() || (job.tool == "work" && self.broken == ENDLESS) => {}
            _ if job.tool == "asks" && job.answers < questions => job.status = "input_required",
            _ if job.polls > 1 => job.end(),
            _ => {}
        }
        let mut task = self.report(job);
        let lacking = [
            ("completed-has-result", "result"),
            ("failed-has-error", "error"),
            ("failed-status-message", "statusMessage"),
        ];
        if let Some((_, member)) = lacking.into_iter().find(|(rule, _)| self.breaks(rule)) {
            remove(&mut task, member);
        } else if job.polls == 1 && self.breaks("input-required-has-requests") {
            remove(&mut task, "inputRequests");
        } else if self.breaks("complete-result-type") {
            task["resultType"] = "task".into();
        }
        Ok(task)
    }

    /// The subscription ends after one report.
    fn listen(&self, id: &Value, task: &Value) -> Answer {
        let tag = json!({"io.modelcontextprotocol/subscriptionId": id});
        let note = |method: &str, mut params: Value| {
            params["_meta"] = tag.clone();
            json!({"method": method, "params": params})
        };
        let mut messages =
            vec![note("notifications/subscriptions/acknowledged", json!({"notifications": {"taskIds": [task]}}))];
        if let Some(job) = self.jobs.lock().unwrap().iter().find(|job| *task == job.id) {
            let mut report = self.report(job);
            if self.breaks("notification-shape") {
                remove(&mut report, "createdAt");
            }
            messages.push(note("notifications/tasks", report));
        }
        if self.breaks("no-progress-or-log") {
            messages.push(note("notifications/message", json!({"level": "info", "data": "Half-way."})));
        }
        messages.push(json!({"id": id, "result": {"resultType": "complete", "_meta": tag}}));
        stream(messages)
    }

    fn report(&self, job: &Job) -> Value {
        let mut task = job.report();
        let interval = if job.tool == "work" && self.broken == ENDLESS { 86_400_000 } else { 20 };
        (task["ttlMs"], task["pollIntervalMs"]) = (Value::Null, interval.into());
        match job.status {
            "completed" if self.breaks("structured-matches-schema") => task["result"] = json!({"content": []}),
            "completed" => task["result"] = output(&job.tool),
            "failed" => task["error"] = breakage(),
            "input_required" => {
                let params = form(if job.answers == 0 { "Who are you?" } else { "Who else?" });
                task["inputRequests"] = json!({"who": {"method": "elicitation/create", "params": params}});
            }
            _ => {}
        }
        if self.breaks("task-shape") {
            remove(&mut task, "ttlMs");
        } else if self.breaks("timestamps") {
            task["lastUpdatedAt"] = 1_767_225_600.into();
        } else if self.breaks("tool-error-is-completed") && task["result"]["isError"] == true {
            task["status"] = "failed".into();
        }
        task
    }
}

fn declares(params: &Value) -> bool {
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"]["extensions"].get(EXTENSION).is_some()
}

fn error(code: i64) -> Value {
    json!({"code": code, "message": "No"})
}

fn lack_of_extension() -> Value {
    json!({"code": -32021, "message": "No", "data": {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}})
}
