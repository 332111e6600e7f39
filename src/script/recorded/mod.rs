//! A transcript as a script, with its answers as the snapshot.

mod minted;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::questions::{Answer, Topic, question};
use super::script::{Action, Fails, Names, Script, Step};
use super::snapshot::{self, Snapshot};
use super::template::Variables;
use crate::jsonrpc::{Code, Payload};
use crate::mcp::{Revision, Tool, meta, method};
use crate::transcript::Record;
use crate::transcript::mask::{Masker, view};
use crate::transcript::turns::{Stream, Turn, turns};
use minted::Minted;

#[derive(Debug)]
pub struct Recorded {
    pub script: Script,
    /// Masked, by the step's name. As text they take a tenth of the memory.
    answers: HashMap<String, Payload>,
    /// What masked the answers.
    pub masker: Masker,
    /// The latest definition of each tool that was listed. `None` if there was no list.
    pub tools: Option<Vec<Tool>>,
    /// How many requests are no step: subscriptions, and those with no answer or malformed params.
    pub left_out: usize,
}

/// A step, before the values that the server minted are found.
struct Draft {
    action: Action,
    line: Option<usize>,
    answers: Vec<Answer>,
    /// The response, and the questions before it.
    answer: Option<(Payload, Vec<Value>)>,
}

/// What the rounds of one call have gathered so far.
#[derive(Default)]
struct Rounds {
    line: Option<usize>,
    questions: Vec<Value>,
    answers: Vec<Answer>,
    /// The `inputRequests` that the next round answers.
    open: Value,
}

#[derive(Default)]
struct Reader<'a> {
    drafts: Vec<Draft>,
    standing: Vec<Answer>,
    /// The revision of the latest `connect`, and the connection that it was recorded on.
    connected: Option<(Option<Revision>, &'a Record)>,
    unfinished: HashMap<String, Rounds>,
}

impl Recorded {
    /// Requests with no answer or malformed params are left out, as are subscriptions and the probes of `conform`.
    pub fn new(records: &[Record]) -> Self {
        let turns = turns(records);
        let mut reader = Reader::default();
        let is_well_formed = |turn: &&Turn<'_>| turn.params().is_object() || turn.params().is_null();
        let sent = turns.iter().filter(|turn| turn.request.record.probe.is_none());
        sent.clone().filter(is_well_formed).for_each(|turn| reader.read(turn));
        let requests = sent.filter(|turn| turn.is_request() && !turn.is_opening());
        let left_out =
            requests.filter(|turn| !is_well_formed(turn) || turn.response.is_none() || turn.is_subscription()).count();
        let tools = listed_tools(&turns);

        let (mut minted, mut names) = (Minted::new(tools.as_deref().unwrap_or_default()), Names::default());
        let mut steps = Vec::new();
        for draft in &reader.drafts {
            let mut action = draft.action.clone();
            if let Action::Request { params, .. } | Action::Notify { params, .. } = &mut action {
                *params = minted.template(params, &mut steps);
            }
            let answers = draft
                .answers
                .iter()
                .map(|given| Answer { result: minted.template(&given.result, &mut steps), ..*given });
            let answers = answers.collect();
            let step = Step::new(names.next(&action), draft.line, action);
            let answer = draft.answer();
            let fails = answer.as_ref().map_or(Fails::No, failure_in);
            steps.push(Step { answers, fails, has_snapshot: answer.is_some(), ..step });
            if let Some(answer) = &answer {
                minted.observe(&draft.action, answer, &mut steps);
            }
        }

        let (mut masker, mut answers) = (Masker::default(), HashMap::new());
        for (step, draft) in steps.iter().zip(&reader.drafts) {
            let Some(answer) = draft.answer() else { continue };
            let masks: Vec<_> =
                step.captures.iter().filter_map(|capture| capture.mask(&Variables::default()).ok()).collect();
            masker.keep(step.action.params());
            let masked = masker.apply(answer, draft.action.params(), &masks.iter().collect::<Vec<_>>());
            answers.insert(step.name.clone(), Payload::from(&masked));
        }
        let standing = reader.standing.iter().map(|given| Answer { result: minted::escaped(&given.result), ..*given });
        Self {
            script: Script { steps, answers: standing.collect(), ..Script::default() },
            answers,
            masker,
            tools,
            left_out,
        }
    }

    /// Whether there is more to it than an opening.
    pub fn has_requests(&self) -> bool {
        self.script.steps.iter().any(|step| matches!(step.action, Action::Request { .. }))
    }

    /// The masked answer to one of the script's steps.
    pub fn answer(&self, step: &Step) -> Option<Value> {
        self.answers.get(&step.name)?.parse().0
    }

    /// As [`Self::answer`], unparsed.
    pub fn answer_text(&self, step: &Step) -> Cow<'_, str> {
        self.answers.get(&step.name).map(Payload::text).unwrap_or_default()
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::default();
        snapshot
            .steps
            .extend(self.script.steps.iter().filter_map(|step| Some((step.name.clone(), self.answer(step)?))));
        snapshot
    }
}

impl Draft {
    fn answer(&self) -> Option<Value> {
        let (response, questions) = self.answer.as_ref()?;
        Some(snapshot::answer(response.parse().0?, questions.clone()))
    }
}

impl<'a> Reader<'a> {
    fn read(&mut self, turn: &Turn<'a>) {
        let (method, line) = (turn.method().to_owned(), turn.request.record.line);
        let mut params = view::without_caller(turn.params());
        let responses = params.as_object_mut().and_then(|members| {
            members.shift_remove("requestState");
            members.shift_remove("inputResponses")
        });
        let key = format!("{method} {}", view::essence(&params));
        let mut rounds = self.unfinished.remove(&key).unwrap_or(Rounds { line, ..Rounds::default() });
        let open = rounds.open.take();
        for (name, asked) in open.as_object().into_iter().flatten() {
            let result = responses.as_ref().and_then(|responses| responses.get(name));
            self.note(&mut rounds, asked, result.cloned(), true);
        }
        for aside in &turn.asides {
            let result = aside
                .answer
                .map(|response| response.get("result").cloned().unwrap_or(json!({"error": response["error"]})));
            let is_during = turn.response.is_some_and(|response| response.index > aside.message.index);
            self.note(&mut rounds, aside.message.message, result, aside.stream == Stream::Reply || is_during);
        }

        if !turn.is_request() {
            if method != method::INITIALIZED {
                self.drafts.push(Draft {
                    action: Action::Notify { method, params },
                    line,
                    answers: Vec::new(),
                    answer: None,
                });
            }
            return;
        }
        let Some(whole) = turn.answer() else { return };
        let (Some(mut response), _) = whole.parse() else { return };
        // These speak of the recorded client's headers and era, which the next client has its own of.
        let is_turned_away =
            [Code::HEADER_MISMATCH, Code::UNSUPPORTED_VERSION].iter().any(|code| response["error"]["code"] == code.0);
        if is_turned_away
            || turn.is_subscription()
            || (turn.is_opening() && !turn.has_result())
            || self.connect(turn, &whole)
        {
            return;
        }
        if response["result"]["resultType"] == "input_required" {
            self.unfinished.insert(key, Rounds { open: response["result"]["inputRequests"].take(), ..rounds });
            return;
        }
        let wants_progress = turn.params()["_meta"].get(meta::PROGRESS_TOKEN).is_some();
        self.drafts.push(Draft {
            action: Action::Request { method, params, wants_progress },
            line: rounds.line,
            answers: rounds.answers,
            answer: Some((whole, rounds.questions)),
        });
    }

    /// Notes a question with the client's answer. Roots are asked for at any time, so they belong to no step.
    fn note(&mut self, rounds: &mut Rounds, asked: &Value, result: Option<Value>, is_during: bool) {
        let method = asked["method"].as_str().unwrap_or_default();
        let (Some(topic), Some(result)) = (Topic::of_method(method), result.filter(Value::is_object)) else { return };
        if is_during && topic != Topic::Roots {
            rounds.questions.push(question(method, &asked["params"]));
            rounds.answers.push(Answer { topic, result });
        } else if !self.standing.iter().any(|answer| answer.topic == topic) {
            self.standing.push(Answer { topic, result });
        }
    }

    /// Adds a `connect` step where a client begins. Says whether that is all there is to this turn.
    fn connect(&mut self, turn: &Turn<'a>, response: &Payload) -> bool {
        let (params, record) = (turn.params(), turn.request.record);
        let (revision, capabilities) = if turn.method() == method::INITIALIZE {
            let asked = Revision::from_value(&params["protocolVersion"]).filter(|asked| asked.has_handshake());
            (asked.or(Some(Revision::NEWEST_HANDSHAKE)), params.get("capabilities"))
        } else {
            (
                Revision::from_value(&params["_meta"][meta::PROTOCOL_VERSION]),
                params["_meta"].get(meta::CLIENT_CAPABILITIES),
            )
        };
        let is_stateless = |revision: Option<Revision>| revision.is_some_and(Revision::is_stateless);
        let goes_on = self.connected.is_some_and(|(current, on)| {
            is_stateless(current) == is_stateless(revision)
                && turn.method() != method::INITIALIZE
                && (on.conversation() == record.conversation() || !turn.is_opening())
        });
        if goes_on {
            return false;
        }
        self.connected = Some((revision, record));
        self.drafts.pop_if(|draft| matches!(draft.action, Action::Connect { .. }));
        self.drafts.push(Draft {
            action: Action::Connect {
                revision,
                capabilities: capabilities.filter(|declared| declared.is_object()).cloned(),
            },
            line: record.line,
            answers: Vec::new(),
            answer: turn.is_opening().then(|| (response.clone(), Vec::new())),
        });
        turn.is_opening()
    }
}

fn failure_in(answer: &Value) -> Fails {
    match answer["error"]["code"].as_i64() {
        Some(code) => Fails::WithCode(code),
        None if answer.get("error").is_some() || answer["result"]["isError"] == true => Fails::Yes,
        None => Fails::No,
    }
}

fn listed_tools(turns: &[Turn<'_>]) -> Option<Vec<Tool>> {
    let lists = turns.iter().filter(|turn| turn.method() == method::TOOLS_LIST);
    let page = |turn: &Turn<'_>| match turn.answer()?.parse().0?.pointer_mut("/result/tools")?.take() {
        Value::Array(definitions) => Some(definitions),
        _ => None,
    };
    let mut pages = lists.filter_map(page).peekable();
    pages.peek()?;
    let tools = pages.flatten().filter_map(Tool::new);
    let mut by_name = BTreeMap::new();
    by_name.extend(tools.map(|tool| (tool.name().to_owned(), tool)));
    Some(by_name.into_values().collect())
}

#[cfg(test)]
mod tests;
