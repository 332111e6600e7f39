//! Questions that a server puts to the user, as a form or as a link.

use super::questions::{Question, Retry};
use crate::mcp::method::ELICIT;
use crate::rules::prelude::*;
use crate::schema::{Compiled, Verdict};

const URL_MODE_SINCE: Revision = V2025_11_25;
const URL_REQUESTS: &str = "client/elicitation#url-mode-elicitation-requests";
const COMPLETION_NOTIFICATIONS: &str = "client/elicitation#completion-notifications-for-url-mode-elicitation";
const REQUIRED_ERROR: &str = "client/elicitation#url-elicitation-required-error";
/// How far back, on a shared channel, the call behind an elicitation is looked for.
const MOST_CALLS_BACK: usize = 64;

/// An example in which a tool first asks for a number.
macro_rules! asked {
    ($rest:literal) => {
        concat!(
            "> 1 tools/call {name:'a'} ; < 1 {resultType:'input_required',inputRequests:{k:{method:'elicitation/create',",
            "params:{message:'',requestedSchema:{type:'object',properties:{n:{type:'number'}}}}}}} ; ",
            $rest
        )
    };
}

pub const RULES: &[Rule] = &[
    Rule::must("elicitation/form-request-shape", SERVER.since(V2025_06_18), "schema#elicitrequestformparams")
        .says(
            "A form has a message and a flat requestedSchema of strings, numbers, booleans and choices.",
            "Flatten nested objects, and give each field one simple type.",
        )
        .needs("a form elicitation")
        .check(form_request_shape)
        .trips(&[
            "@ 2025-11-25 ; < 1 elicitation/create {message:'',requestedSchema:{type:'object',properties:{a:{type:'object'}}}}",
            "@ 2025-06-18 ; < 1 elicitation/create {message:'',requestedSchema:{type:'object',properties:{a:{type:'array',items:{type:'string',enum:[]}}}}}",
        ])
        .passes(&[asked!("")]),
    Rule::must("elicitation/url-request-shape", SERVER.since(URL_MODE_SINCE), URL_REQUESTS)
        .says("A URL elicitation has a message and a valid url.", "Send both, with the url absolute.")
        .needs("a URL elicitation")
        .check(url_request_shape)
        .trips(&["@ 2025-11-25 ; < 1 elicitation/create {mode:'url',message:'',url:'/login'}", "@ 2025-11-25 ; < 1 elicitation/create {mode:'url'}"])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {mode:'url',message:'',url:'https://a.test/'}"]),
    Rule::must("elicitation/url-request-id", HANDSHAKE_SERVER.since(URL_MODE_SINCE), URL_REQUESTS)
        .says("A URL elicitation has a string elicitationId.", "Give each one a unique id.")
        .needs("a URL elicitation")
        .check(url_request_id)
        .trips(&["< 1 elicitation/create {mode:'url',message:'',url:'https://a.test/'}"])
        .passes(&["< 1 elicitation/create {mode:'url',elicitationId:'e'}"]),
    Rule::must("elicitation/mode-declared", SERVER.since(URL_MODE_SINCE), "client/elicitation#capabilities")
        .says(
            "A server uses only a mode that the client declared; an empty capability means forms alone.",
            "Check elicitation.form or elicitation.url before asking.",
        )
        .needs("an elicitation")
        .check(mode_declared)
        .trips(&[
            "@ 2025-11-25 | client {elicitation:{}} ; < 1 elicitation/create {mode:'url'}",
            "@ 2025-11-25 | client {elicitation:{url:{}}} ; < 1 elicitation/create {}",
        ])
        .passes(&["@ 2025-11-25 | client {elicitation:{}} ; < 1 elicitation/create {mode:'form'}", asked!("")]),
    Rule::must("elicitation/complete-notification", HANDSHAKE_SERVER.since(URL_MODE_SINCE), COMPLETION_NOTIFICATIONS)
        .says(
            "notifications/elicitation/complete names a URL elicitation that this client was given.",
            "Repeat the elicitationId, and notify only the session that got it.",
        )
        .needs(method::ELICITATION_COMPLETE)
        .check(complete_notification)
        .trips(&["< notifications/elicitation/complete {elicitationId:'e'}"])
        .passes(&["> 1 tools/call ; < 1 error {code:-32042,data:{elicitations:[{elicitationId:'e'}]}} ; < notifications/elicitation/complete {elicitationId:'e'}"]),
    Rule::must("elicitation/required-error-shape", HANDSHAKE_SERVER.since(URL_MODE_SINCE), REQUIRED_ERROR)
        .says(
            "Error -32042 has data.elicitations, an array of URL elicitations.",
            "List each with its mode, message, url and elicitationId.",
        )
        .needs("error -32042")
        .check(required_error_shape)
        .trips(&["> 1 tools/call ; < 1 error -32042", "> 1 tools/call ; < 1 error {code:-32042,data:{elicitations:[{mode:'form'}]}}"])
        .passes(&["> 1 tools/call ; < 1 error {code:-32042,data:{elicitations:[{mode:'url',message:'',url:'https://a.test/',elicitationId:'e'}]}}"]),
    Rule::must("elicitation/refusal-handled", STATELESS_SERVER, "client/elicitation#error-handling")
        .says("A retry in which the user declined or cancelled still gets a response.", "Look at action before reading content.")
        .needs("a retry with a declined or cancelled elicitation")
        .check(refusal_handled)
        .trips(&[asked!("> 2 tools/call {name:'a',inputResponses:{k:{action:'decline'}}} ; < exit 1")])
        .passes(&[asked!("> 2 tools/call {name:'a',inputResponses:{k:{action:'cancel'}}} ; < 2 error -32603")]),
    Rule::should("elicitation/https-url", SERVER.since(URL_MODE_SINCE), "client/elicitation#safe-url-handling")
        .says("The url of an elicitation is HTTPS, unless it names a development host.", "Serve the page over HTTPS.")
        .needs("a URL elicitation")
        .check(https_url)
        .trips(&["@ 2025-11-25 ; < 1 elicitation/create {mode:'url',url:'http://example.com/login'}"])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {mode:'url',url:'http://localhost:8000/login'}"]),
    Rule::should("elicitation/no-links-in-form", SERVER.since(URL_MODE_SINCE), "client/elicitation#safe-url-handling")
        .says("A form holds no link for the user to click.", "Send the user to a page with a URL elicitation.")
        .needs("a form elicitation")
        .check(no_links_in_form)
        .trips(&["@ 2025-11-25 ; < 1 elicitation/create {message:'Sign in at https://example.com/login'}"])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {message:'Your site, such as https://example.com'}"]),
    Rule::should("elicitation/answer-validated", SERVER.since(V2025_06_18), "client/elicitation#form-mode-security")
        .says("A server does not act on an answer that breaks its own requestedSchema.", "Validate the content, then ask again or fail.")
        .needs("an accepted form whose content breaks its schema")
        .check(answers_are_validated)
        .trips(&[
            asked!("> 2 tools/call {name:'a',inputResponses:{k:{action:'accept',content:{n:'mcp-lab-absent'}}}} ; < 2 {content:[{text:'Saved mcp-lab-absent'}]}"),
            "@ 2025-11-25 ; > 1 tools/call {name:'a'} ; < 1 elicitation/create {requestedSchema:{required:['n']}} ; > 1 {action:'accept',content:{n:1}}
             < 1 {content:[]} ; > 2 tools/call {name:'a'} ; < 2 elicitation/create {requestedSchema:{required:['n']}} ; > 2 {action:'accept',content:{}}
             < 2 {content:[]}",
        ])
        .passes(&[asked!("> 2 tools/call {name:'a',inputResponses:{k:{action:'accept',content:{n:'x'}}}} ; < 2 {content:[],isError:true}
                          > 3 tools/call {name:'a',inputResponses:{k:{action:'accept',content:{n:'x'}}}} ; < 3 {content:[{text:'Try again'}]}")]),
];

fn form_request_shape(view: View<'_>, found: &mut Findings) {
    for form in forms(view) {
        found.report_shape(form.message, form, shape::named(view.revision, "Form", form.params), &[Part::Own]);
    }
}

fn url_request_shape(view: View<'_>, found: &mut Findings) {
    for question in links(view) {
        let url = &question.params["url"];
        if url.as_str().is_some_and(|text| url::Url::parse(text).is_err()) && !holds_redaction(url) {
            found.fault(question.message, format!("{question}: {} is not a URL", show(url)));
        } else {
            found.report_shape(question.message, question, link_faults(view, question.params), &[Part::Own]);
        }
    }
}

fn url_request_id(view: View<'_>, found: &mut Findings) {
    for link in links(view) {
        found.report_shape(link.message, link, link_faults(view, link.params), &[Part::ElicitationId]);
    }
}

fn mode_declared(view: View<'_>, found: &mut Findings) {
    for question in Question::of(view, ELICIT) {
        let Some(modes) = question.capability("elicitation").and_then(Value::as_object) else { continue };
        let mode = if question.params["mode"] == "url" { "url" } else { "form" };
        let problem = || format!("{question} uses {mode} mode, which the client did not declare");
        found.require(capability::allows_mode(modes, mode), question.message, problem);
    }
}

fn complete_notification(view: View<'_>, found: &mut Findings) {
    let given: HashSet<_> =
        all_links(view).map(|(message, link)| (message.conversation().number, &link["elicitationId"])).collect();
    for note in view.notifications(Server, method::ELICITATION_COMPLETE) {
        let id = &note.params()["elicitationId"];
        let is_given = id.is_string() && given.contains(&(note.conversation().number, id));
        if is_given || !id.is_string() || note.conversation().is_complete() {
            found.require(is_given, note, || format!("this client was given no elicitation with the id {}", show(id)));
        }
    }
}

fn required_error_shape(view: View<'_>, found: &mut Findings) {
    for (response, listed) in required_errors(view) {
        let problem = || format!("error -32042 to {} has no data.elicitations array", response.subject());
        found.require(listed.is_array(), response, problem);
        for (index, link) in elements(listed).iter().enumerate() {
            let subject = format!("data.elicitations[{index}] of error -32042");
            found.report_shape(response, subject, link_faults(view, link), &[Part::Own, Part::ElicitationId]);
        }
    }
}

fn refusal_handled(view: View<'_>, found: &mut Findings) {
    let retries = Retry::all(view);
    let refuses = |answer: &Value| answer["action"] == "decline" || answer["action"] == "cancel";
    let is_refusal = |retry: &Retry<'_>| retry.answers().any(|(_, answer)| answer.is_some_and(refuses));
    // Only where an accepted form is answered in time is a timeout more than a slow tool.
    let accepted = retries.iter().filter(|retry| !is_refusal(retry) && retry.call.succeeded());
    let quick: HashSet<_> = accepted.map(|retry| retry.call.identity()).collect();
    for Retry { call, .. } in retries.iter().copied().filter(is_refusal) {
        match call.ending {
            Ending::Answered(_) => found.pass(),
            Ending::Unknown => {}
            Ending::TimedOut(_) if !quick.contains(&call.identity()) => {}
            _ => found.fault(call, format!("{} with a refused elicitation got {}", call.subject(), call.got())),
        }
    }
}

fn https_url(view: View<'_>, found: &mut Findings) {
    for (message, link) in all_links(view) {
        let Some(url) = link["url"].as_str().and_then(|text| url::Url::parse(text).ok()) else { continue };
        let is_local = |host: &str| [".localhost", ".local", ".test"].iter().any(|ending| host.ends_with(ending));
        let is_fine = url.scheme() == "https" || is_loopback_url(url.as_str()) || url.host_str().is_some_and(is_local);
        found.require(is_fine, message, || format!("the user is sent to {}", show(&link["url"])));
    }
}

fn no_links_in_form(view: View<'_>, found: &mut Findings) {
    for form in forms(view) {
        let mut texts = vec![&form.params["message"]];
        for (_, field) in entries(&form.params["requestedSchema"]["properties"]) {
            if field["format"] != "uri" {
                texts.extend([&field["title"], &field["description"]]);
            }
        }
        let link = texts.into_iter().find(|text| text.as_str().is_some_and(holds_link));
        found.report(form.message, link.map(|text| format!("{form} has a link in {}", show(text))));
    }
}

/// A server may turn an answer down in the words of an ordinary result. So a bad answer counts as
/// taken only if the result is that of a good answer, or repeats our made-up value with no complaint.
fn answers_are_validated(view: View<'_>, found: &mut Findings) {
    const COMPLAINTS: [&str; 6] = ["valid", "error\"", "error:", "expected", "must be", "wrong"];
    let (mut good, mut bad) = (HashSet::new(), Vec::new());
    for (call, form, answer) in answered_forms(view) {
        if answer["action"] == "accept" && answer["content"].is_object() {
            match Compiled::new(&form["requestedSchema"], true).judge(&answer["content"]) {
                Verdict::Valid => good.extend(call.result().map(|result| (call.identity(), result))),
                Verdict::Invalid(why) => bad.push((call, why)),
                Verdict::Unknown(_) => {}
            }
        }
    }
    for (call, why) in bad {
        let result = call.result().unwrap_or(&Value::Null);
        let text = result.to_string().to_lowercase().replace("\"iserror\"", "");
        let looks_taken = good.contains(&(call.identity(), result)) || text.contains(probes::ABSENT);
        if call.failed() || call.needs_input() {
            found.pass();
        } else if call.succeeded() && looks_taken && !COMPLAINTS.iter().any(|word| text.contains(word)) {
            found.fault(call, format!("{} took an answer that breaks its form ({why})", call.subject()));
        }
    }
}

fn forms(view: View<'_>) -> impl Iterator<Item = Question<'_>> {
    Question::of(view, ELICIT)
        .filter(move |question| question.params["mode"] != "url" || !view.revision.is_within(URL_MODE_SINCE, None))
}

fn links(view: View<'_>) -> impl Iterator<Item = Question<'_>> {
    Question::of(view, ELICIT).filter(|question| question.params["mode"] == "url")
}

fn required_errors(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let errors = view.responses(Server).filter(|response| response.has_code(Code::URL_ELICITATION_REQUIRED));
    errors.map(|response| (response, &response.error_data()["elicitations"]))
}

/// Those that were asked for, and those that an error lists.
fn all_links(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let listed =
        required_errors(view).flat_map(|(response, listed)| elements(listed).iter().map(move |link| (response, link)));
    links(view).map(|question| (question.message, question.params)).chain(listed)
}

fn link_faults(view: View<'_>, link: &Value) -> Vec<shape::Fault> {
    shape::named(view.revision, "UrlElicitation", link)
}

/// A URL that is shown as an example, or that repeats a probe's argument, is not there to be clicked.
fn holds_link(text: &str) -> bool {
    let text = text.to_lowercase();
    let Some((before, after)) = text.split_once("https://").or(text.split_once("http://")) else { return false };
    let is_example = ["e.g", "example", "such as", "like ", "ejemplo"].iter().any(|words| before.contains(words));
    !is_example && after.starts_with(char::is_alphanumeric) && !after.starts_with("mcp-lab.invalid")
}

/// Each form with its answer, and the call whose outcome shows what the server made of it.
fn answered_forms(view: View<'_>) -> Vec<(Msg<'_>, &Value, &Value)> {
    let mut answered = Vec::new();
    for retry in Retry::all(view) {
        let to_forms = retry.answers().filter(|(asked, _)| asked["method"] == ELICIT);
        answered.extend(to_forms.filter_map(|(asked, answer)| Some((retry.call, &asked["params"], answer?))));
    }
    let calls: Vec<_> = view.calls(method::TOOLS_CALL).collect();
    let mut latest = HashMap::new();
    for request in forms(view).map(|form| form.message).filter(|message| message.from == Server) {
        let before = calls[..calls.partition_point(|call| call.at < request.at)].iter().rev().take(MOST_CALLS_BACK);
        let is_open = |call: &Msg<'_>| call.ending.record().is_some_and(|end| end > request.at);
        let open = before.copied().filter(|call| call.conversation() == request.conversation() && is_open(call));
        if let (Some(call), Some(answer)) = (request.carrier().or(open.exactly_one().ok()), request.result()) {
            // A server that asks again has not taken the earlier answer.
            latest.insert(call.at, (call, request.params(), answer));
        }
    }
    answered.extend(latest.into_values());
    answered.sort_by_key(|(call, ..)| call.at);
    answered
}
