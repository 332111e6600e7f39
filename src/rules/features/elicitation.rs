//! Questions that a server puts to the user, as a form or as a link.

use std::collections::HashSet;

use super::asks::{Ask, Retry, identity};
use super::outcome::{failed, is_whole, succeeded, wants_input};
use super::shapes::{self, elements, subject};
use crate::rules::prelude::*;
use crate::rules::shape::{self, Part};
use crate::rules::view::is_loopback_url;
use crate::schema::{Compiled, Verdict};
use crate::transcript::marker::holds_redaction;

const ELICIT: &str = method::ELICIT;
const URL_MODE_SINCE: Revision = V2025_11_25;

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
    Rule::must("elicitation/form-request-shape", "schema#elicitrequestformparams")
        .since(V2025_06_18)
        .says(
            "A form has a message and a flat requestedSchema of strings, numbers, booleans and choices.",
            "Flatten nested objects, and give each field one simple type.",
        )
        .needs("a form elicitation")
        .check(|view, found| {
            for ask in forms(view) {
                shapes::report(found, ask.message, &ask.subject(), shape::named(view.revision, "Form", ask.params), &[Part::Own]);
            }
        })
        .trips(&[
            "@ 2025-11-25 ; < 1 elicitation/create {message:'',requestedSchema:{type:'object',properties:{a:{type:'object'}}}}",
            "@ 2025-06-18 ; < 1 elicitation/create {message:'',requestedSchema:{type:'object',properties:{a:{type:'array',items:{type:'string',enum:[]}}}}}",
        ])
        .passes(&[asked!("")]),
    Rule::must("elicitation/url-request-shape", "client/elicitation#url-mode-elicitation-requests")
        .since(URL_MODE_SINCE)
        .says("A URL elicitation has a message and a valid url.", "Send both, with the url absolute.")
        .needs("a URL elicitation")
        .check(|view, found| {
            for ask in links(view) {
                let url = &ask.params["url"];
                if url.as_str().is_some_and(|text| url::Url::parse(text).is_err()) && !holds_redaction(url) {
                    found.fault(ask.message, format!("{}: {} is not a URL", ask.subject(), show(url)));
                } else {
                    shapes::report(found, ask.message, &ask.subject(), link_faults(view, ask.params), &[Part::Own]);
                }
            }
        })
        .trips(&["@ 2025-11-25 ; < 1 elicitation/create {mode:'url',message:'',url:'/login'}", "@ 2025-11-25 ; < 1 elicitation/create {mode:'url'}"])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {mode:'url',message:'',url:'https://a.test/'}"]),
    Rule::must("elicitation/url-request-id", "client/elicitation#url-mode-elicitation-requests")
        .since(URL_MODE_SINCE)
        .until(V2025_11_25)
        .says("A URL elicitation has a string elicitationId.", "Give each one a unique id.")
        .needs("a URL elicitation")
        .check(|view, found| {
            for ask in links(view) {
                shapes::report(found, ask.message, &ask.subject(), link_faults(view, ask.params), &[Part::ElicitationId]);
            }
        })
        .trips(&["< 1 elicitation/create {mode:'url',message:'',url:'https://a.test/'}"])
        .passes(&["< 1 elicitation/create {mode:'url',elicitationId:'e'}"]),
    Rule::must("elicitation/mode-declared", "client/elicitation#capabilities")
        .since(URL_MODE_SINCE)
        .says(
            "A server uses only a mode that the client declared; an empty capability means forms alone.",
            "Check elicitation.form or elicitation.url before asking.",
        )
        .needs("an elicitation")
        .check(|view, found| {
            for ask in Ask::of(view, ELICIT) {
                let Some(modes) = ask.capability("elicitation").and_then(Value::as_object) else { continue };
                let mode = if ask.params["mode"] == "url" { "url" } else { "form" };
                let is_declared = modes.contains_key(mode) || (mode == "form" && !modes.contains_key("url"));
                found.require(is_declared, ask.message, || format!("{} uses {mode} mode, which the client did not declare", ask.subject()));
            }
        })
        .trips(&[
            "@ 2025-11-25 | client {elicitation:{}} ; < 1 elicitation/create {mode:'url'}",
            "@ 2025-11-25 | client {elicitation:{url:{}}} ; < 1 elicitation/create {}",
        ])
        .passes(&["@ 2025-11-25 | client {elicitation:{}} ; < 1 elicitation/create {mode:'form'}", asked!("")]),
    Rule::must("elicitation/complete-notification", "client/elicitation#completion-notifications-for-url-mode-elicitation")
        .since(URL_MODE_SINCE)
        .until(V2025_11_25)
        .says(
            "notifications/elicitation/complete names a URL elicitation that this client was given.",
            "Repeat the elicitationId, and notify only the session that got it.",
        )
        .needs(method::ELICITATION_COMPLETE)
        .check(|view, found| {
            let given: HashSet<_> = all_links(view).map(|(message, link)| (message.conversation().number, &link["elicitationId"])).collect();
            for note in view.notifications(Server, method::ELICITATION_COMPLETE) {
                let id = &note.params()["elicitationId"];
                let is_given = id.is_string() && given.contains(&(note.conversation().number, id));
                if is_given || !id.is_string() || is_whole(note.conversation()) {
                    found.require(is_given, note, || format!("this client was given no elicitation with the id {}", show(id)));
                }
            }
        })
        .trips(&["< notifications/elicitation/complete {elicitationId:'e'}"])
        .passes(&["> 1 tools/call ; < 1 error {code:-32042,data:{elicitations:[{elicitationId:'e'}]}} ; < notifications/elicitation/complete {elicitationId:'e'}"]),
    Rule::must("elicitation/required-error-shape", "client/elicitation#url-elicitation-required-error")
        .since(URL_MODE_SINCE)
        .until(V2025_11_25)
        .says(
            "Error -32042 has data.elicitations, an array of URL elicitations.",
            "List each with its mode, message, url and elicitationId.",
        )
        .needs("error -32042")
        .check(|view, found| {
            for (response, listed) in required_errors(view) {
                found.require(listed.is_array(), response, || format!("error -32042 to {} has no data.elicitations array", subject(response)));
                for (index, link) in elements(listed).iter().enumerate() {
                    let subject = format!("data.elicitations[{index}] of error -32042");
                    shapes::report(found, response, &subject, link_faults(view, link), &[Part::Own, Part::ElicitationId]);
                }
            }
        })
        .trips(&["> 1 tools/call ; < 1 error -32042", "> 1 tools/call ; < 1 error {code:-32042,data:{elicitations:[{mode:'form'}]}}"])
        .passes(&["> 1 tools/call ; < 1 error {code:-32042,data:{elicitations:[{mode:'url',message:'',url:'https://a.test/',elicitationId:'e'}]}}"]),
    Rule::must("elicitation/refusal-handled", "client/elicitation#error-handling")
        .since(V2026_07_28)
        .says("A retry in which the user declined or cancelled still gets a response.", "Look at action before reading content.")
        .needs("a retry with a declined or cancelled elicitation")
        .check(|view, found| {
            let retries = Retry::all(view);
            let is_refusal = |retry: &Retry<'_>| {
                retry.answers().any(|(_, answer)| answer.is_some_and(|answer| answer["action"] == "decline" || answer["action"] == "cancel"))
            };
            // Only where an accepted form is answered in time is a timeout more than a slow tool.
            let accepted = retries.iter().filter(|retry| !is_refusal(retry) && succeeded(retry.call));
            let quick: HashSet<_> = accepted.map(|retry| identity(retry.call)).collect();
            for Retry { call, .. } in retries.iter().copied().filter(is_refusal) {
                match call.ending {
                    Ending::Answered(_) => found.pass(),
                    Ending::Unknown => {}
                    Ending::TimedOut(_) if !quick.contains(&identity(call)) => {}
                    _ => found.fault(call, format!("{} with a refused elicitation got {}", subject(call), call.got())),
                }
            }
        })
        .trips(&[asked!("> 2 tools/call {name:'a',inputResponses:{k:{action:'decline'}}} ; < exit 1")])
        .passes(&[asked!("> 2 tools/call {name:'a',inputResponses:{k:{action:'cancel'}}} ; < 2 error -32603")]),
    Rule::should("elicitation/https-url", "client/elicitation#safe-url-handling")
        .since(URL_MODE_SINCE)
        .says("The url of an elicitation is HTTPS, unless it names a development host.", "Serve the page over HTTPS.")
        .needs("a URL elicitation")
        .check(|view, found| {
            for (message, link) in all_links(view) {
                let Some(url) = link["url"].as_str().and_then(|text| url::Url::parse(text).ok()) else { continue };
                let is_local = |host: &str| [".localhost", ".local", ".test"].iter().any(|ending| host.ends_with(ending));
                let is_fine = url.scheme() == "https" || is_loopback_url(url.as_str()) || url.host_str().is_some_and(is_local);
                found.require(is_fine, message, || format!("the user is sent to {}", show(&link["url"])));
            }
        })
        .trips(&["@ 2025-11-25 ; < 1 elicitation/create {mode:'url',url:'http://example.com/login'}"])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {mode:'url',url:'http://localhost:8000/login'}"]),
    Rule::should("elicitation/no-links-in-form", "client/elicitation#safe-url-handling")
        .since(URL_MODE_SINCE)
        .says("A form holds no link for the user to click.", "Send the user to a page with a URL elicitation.")
        .needs("a form elicitation")
        .check(|view, found| {
            for ask in forms(view) {
                let fields = ask.params["requestedSchema"]["properties"].as_object().into_iter().flatten().map(|(_, field)| field);
                let labels = fields.filter(|field| field["format"] != "uri").flat_map(|field| [&field["title"], &field["description"]]);
                let link = [&ask.params["message"]].into_iter().chain(labels).find(|text| text.as_str().is_some_and(holds_link));
                found.report(ask.message, link.map(|text| format!("{} has a link in {}", ask.subject(), show(text))));
            }
        })
        .trips(&["@ 2025-11-25 ; < 1 elicitation/create {message:'Sign in at https://example.com/login'}"])
        .passes(&["@ 2025-11-25 ; < 1 elicitation/create {message:'Your site, such as https://example.com'}"]),
    Rule::should("elicitation/answer-validated", "client/elicitation#form-mode-security")
        .since(V2025_06_18)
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

fn forms(view: View<'_>) -> impl Iterator<Item = Ask<'_>> {
    Ask::of(view, ELICIT)
        .filter(move |ask| ask.params["mode"] != "url" || !view.revision.is_within(URL_MODE_SINCE, None))
}

fn links(view: View<'_>) -> impl Iterator<Item = Ask<'_>> {
    Ask::of(view, ELICIT).filter(|ask| ask.params["mode"] == "url")
}

fn required_errors(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let errors = view.responses(Server).filter(|response| response.code() == Some(Code::URL_ELICITATION_REQUIRED));
    errors.map(|response| (response, &response.json["error"]["data"]["elicitations"]))
}

/// Those that were asked for, and those that an error lists.
fn all_links(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let listed =
        required_errors(view).flat_map(|(response, listed)| elements(listed).iter().map(move |link| (response, link)));
    links(view).map(|ask| (ask.message, ask.params)).chain(listed)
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

/// A server may turn an answer down in the words of an ordinary result. So a bad answer counts as
/// taken only if the result is that of a good answer, or repeats our made-up value with no complaint.
fn answers_are_validated(view: View<'_>, found: &mut Findings) {
    let mut good = HashSet::new();
    let mut bad = Vec::new();
    for (call, form, answer) in answered_forms(view) {
        let verdict = || Compiled::new(&form["requestedSchema"], true).judge(&answer["content"]);
        match (answer["action"] == "accept" && answer["content"].is_object()).then(verdict) {
            Some(Verdict::Valid) => good.extend(call.result().map(|result| (identity(call), result))),
            Some(Verdict::Invalid(why)) => bad.push((call, why)),
            _ => {}
        }
    }
    for (call, why) in bad {
        let text = call.result().map(|result| result.to_string().to_lowercase()).unwrap_or_default();
        let complains = ["valid", "error\"", "error:", "expected", "must be", "wrong"]
            .iter()
            .any(|word| text.replace("\"iserror\"", "").contains(word));
        let is_as_good = call.result().is_some_and(|result| good.contains(&(identity(call), result)));
        if failed(call) || wants_input(call) {
            found.pass();
        } else if succeeded(call) && !complains && (is_as_good || text.contains(super::ABSENT)) {
            found.fault(call, format!("{} took an answer that breaks its form ({why})", subject(call)));
        }
    }
}

/// Each form with its answer, and the call whose outcome shows what the server made of it.
fn answered_forms(view: View<'_>) -> Vec<(Msg<'_>, &Value, &Value)> {
    let mut answered = Vec::new();
    for retry in Retry::all(view) {
        let to_forms = retry.answers().filter(|(asked, _)| asked["method"] == ELICIT);
        answered.extend(to_forms.filter_map(|(asked, answer)| Some((retry.call, &asked["params"], answer?))));
    }
    let calls: Vec<_> = view.calls(method::TOOLS_CALL).collect();
    let mut latest = std::collections::HashMap::new();
    for ask in forms(view).filter(|ask| ask.message.from == Server) {
        let before = calls[..calls.partition_point(|call| call.at < ask.message.at)].iter().rev().take(MOST_CALLS_BACK);
        let mut open = before.filter(|call| {
            call.conversation() == ask.message.conversation()
                && call.ending.record().is_some_and(|end| end > ask.message.at)
        });
        let only = open.next().copied().filter(|_| open.next().is_none());
        let call = ask.message.exchange().and_then(Exchange::posted).or(only);
        // A server that asks again has not taken the earlier answer.
        latest.extend(call.zip(ask.message.result()).map(|(call, answer)| (call.at, (call, ask.params, answer))));
    }
    answered.extend(latest.into_values());
    answered.sort_by_key(|(call, ..)| call.at);
    answered
}

/// How far back, on a shared channel, the call behind an elicitation is looked for.
const MOST_CALLS_BACK: usize = 64;
