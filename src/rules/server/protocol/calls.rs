//! Tells why a request failed, by the requests around it and by others like it.

use crate::rules::prelude::*;

/// The requests that got a result. If one with the same method and params is refused, the cause is in how it was sent.
pub struct Served {
    all: HashSet<(usize, String)>,
    /// A server may refuse a request only for having no `params`.
    without_params: HashSet<(usize, String)>,
}

impl Served {
    pub fn of(view: View<'_>) -> Self {
        Self::among(view.requests(Client).filter(|call| call.is_servable()))
    }

    pub fn among<'a>(calls: impl Iterator<Item = Msg<'a>>) -> Self {
        let served: Vec<_> = calls.filter(|call| call.result().is_some()).collect();
        let without_params = served.iter().copied().filter(|call| call.params().is_null()).map(request_key).collect();
        Self { all: served.into_iter().map(request_key).collect(), without_params }
    }

    pub fn includes_like(&self, call: Msg<'_>) -> bool {
        if call.params().is_null() { &self.without_params } else { &self.all }.contains(&request_key(call))
    }
}

/// The server, the method and the params, `_meta` aside.
pub fn request_key(call: Msg<'_>) -> (usize, String) {
    key_without(call, &["_meta"])
}

/// As [`request_key`], whether or not it asks for a task.
pub fn plain_request_key(call: Msg<'_>) -> (usize, String) {
    key_without(call, &["_meta", "task"])
}

fn key_without(call: Msg<'_>, left_out: &[&str]) -> (usize, String) {
    let params = entries(call.params()).filter(|(name, _)| !left_out.contains(&name.as_str()));
    let params: String = params.map(|(name, value)| format!(" {name}:{value}")).collect();
    (call.server_number(), format!("{}{params}", call.method))
}

/// Nothing is wrong with how it was sent, though that may be unusual.
pub fn is_legal(call: Msg<'_>) -> bool {
    matches!(call.obstacles(), [] | [Obstacle::Habit | Obstacle::Quirk])
}

/// The servable calls that got a response.
pub fn answered(view: View<'_>) -> impl Iterator<Item = Msg<'_>> {
    view.servable_calls().filter(|call| call.response().is_some())
}

/// The concluded calls that have this obstacle and no other.
pub fn with_only(view: View<'_>, obstacle: Obstacle) -> impl Iterator<Item = Msg<'_>> {
    view.concluded_calls().filter(move |call| call.obstacles() == [obstacle])
}

/// A request that the same server answers alike every time.
pub fn is_repeatable(call: Msg<'_>) -> bool {
    let is_list = call.method.ends_with("/list") && call.params().get("cursor").is_none();
    is_list || matches!(call.method, method::PING | method::DISCOVER | method::INITIALIZE)
}

pub fn is_unknown_method(call: Msg<'_>) -> bool {
    call.probe() == Some(probes::UNKNOWN_METHOD) && !either::is_core_method(call.method)
}

/// The request that follows an input, whose reply shows that the server has survived it.
pub fn follow_up(input: Msg<'_>) -> Option<Msg<'_>> {
    let next = input.later().find(|later| later.from == Client && later.at != input.at);
    next.filter(|next| next.is_request() && next.is_well_formed())
}

/// The odd input just before a request that went unanswered, which is the likelier cause.
pub fn odd_input_before(request: Msg<'_>) -> Option<Msg<'_>> {
    let before = request.earlier().find(|earlier| earlier.from == Client)?;
    let is_note = before.is_notification() && before.method != method::INITIALIZED;
    let is_odd = is_note || before.in_batch || (!before.is_response() && !before.is_well_formed());
    (is_odd && request.ending.is_silence() && request.record.probe == before.record.probe).then_some(before)
}

/// The first fault that no narrower rule deals with.
pub fn own_fault(faults: Vec<shape::Fault>) -> Option<shape::Fault> {
    faults.into_iter().find(|fault| fault.part == Part::Own)
}

/// Whether a failure would be the request's own, and not that of the input before it or of a stream that broke.
pub fn is_judged_alone(call: Msg<'_>) -> bool {
    odd_input_before(call).is_none() && !matches!(call.ending, Ending::Dropped(_))
}
