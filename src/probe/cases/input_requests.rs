//! Repeats the calls that drew a question. It declines and answers badly, to see that the server copes.

use itertools::Itertools;

use crate::probe::case::*;
use crate::probe::driver::{Asker, FormAnswer};

pub const CASE: Case = Case::new(probes::INPUT_REQUESTS, |session, context| Box::pin(send(session, context)));

const MOST_ASKERS: usize = 8;

async fn send(session: &Session, context: &Context) {
    let (all, askers) = (context.askers.borrow().clone(), chosen_askers(context));
    for asker in &askers {
        if session.has_handshake() {
            answer_badly(session, asker).await;
        } else {
            let other_call = all.iter().find(|other| *other != asker);
            let other_subject = all.iter().find(|other| other.subject() != asker.subject());
            retry_badly(session, asker, other_subject.or(other_call)).await;
        }
    }
}

/// One call for each tool, prompt and resource that asked, tools first.
pub fn chosen_askers(context: &Context) -> Vec<Asker> {
    let all = context.askers.borrow();
    let in_order = all.iter().sorted_by_key(|asker| List::ALL.iter().position(|list| list.used_by == asker.method));
    in_order.unique_by(|asker| asker.subject()).take(MOST_ASKERS).cloned().collect()
}

async fn answer_badly(session: &Session, asker: &Asker) {
    for form_answer in [FormAnswer::Decline, FormAnswer::Invalid] {
        let connection = session.connection().await;
        connection.stand_in.answer_forms(form_answer);
        session.ask(asker.method, asker.params.clone()).await;
        connection.stand_in.answer_forms(FormAnswer::Accept);
    }
}

/// Stops at the first retry that gets no response.
async fn retry_badly(session: &Session, asker: &Asker, other: Option<&Asker>) -> Option<()> {
    let round = asker.first_round(session).await?;
    let questions = round["inputRequests"].as_object().cloned().unwrap_or_default();
    if questions.values().any(|question| question["method"] == method::ELICIT) {
        for form_answer in [FormAnswer::Decline, FormAnswer::Cancel, FormAnswer::Invalid] {
            retry(session, asker, form_answer, |_| {}).await?;
        }
    }
    let accept = async |change: &dyn Fn(&mut Value)| retry(session, asker, FormAnswer::Accept, change).await;
    if let Some(key) = questions.keys().next_back() {
        accept(&|params| set_answer(params, ABSENT, Some(json!({"action": "decline"})))).await?;
        accept(&|params| set_answer(params, key, None)).await?;
        accept(&|params| set_answer(params, key, Some(json!("not an answer")))).await?;
        accept(&|params| params["inputResponses"] = json!("not an object")).await?;
    }
    // A server that keeps state gets one that is made up, and one from another call.
    round.get("requestState")?;
    accept(&|params| params["requestState"] = ABSENT.into()).await?;
    let foreign = other?.first_round(session).await?.get("requestState")?.clone();
    accept(&|params| params["requestState"] = foreign.clone()).await
}

/// It begins with a fresh first round, since a state may be good for one retry only.
async fn retry(session: &Session, asker: &Asker, form_answer: FormAnswer, change: impl Fn(&mut Value)) -> Option<()> {
    let mut params = asker.retry(&asker.first_round(session).await?, form_answer);
    change(&mut params);
    session.ask(asker.method, params).await.response?;
    Some(())
}

fn set_answer(params: &mut Value, key: &str, answer: Option<Value>) {
    let Some(answers) = params.get_mut("inputResponses").and_then(Value::as_object_mut) else { return };
    answers.shift_remove(key);
    if let Some(answer) = answer {
        answers.insert(key.to_owned(), answer);
    }
}
