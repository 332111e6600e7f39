//! Keeps the notifications that a script waits for, from when they come until a step takes them.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::expect::Condition;
use crate::jsonrpc::weight;
use crate::mcp::meta;
use crate::transcript::mask::view;

/// For each method, so that a flood of one does not push out another. Past either, the oldest are dropped.
const MOST_KEPT: usize = 10_000;
const MOST_WEIGHT: usize = 16 << 20;
/// How many methods that no step waits for are counted by name.
const MOST_OTHER_METHODS: usize = 20;
const LONGEST_METHOD: usize = 200;

#[derive(Default)]
pub struct Mailbox {
    /// One for each method that a step waits for.
    pub queues: BTreeMap<String, Queue>,
    /// How many came of each other method.
    pub others: BTreeMap<String, usize>,
    /// Why notifications may not reach us, if we know of a reason.
    pub obstacle: Option<String>,
}

#[derive(Default)]
pub struct Queue {
    /// Oldest first, each with its weight.
    kept: VecDeque<(Value, usize)>,
    weight: usize,
    pub taken: usize,
    pub dropped: usize,
    /// It sees each notification as that comes, so no flood can hide the right one from it.
    waiter: Option<(Vec<Condition>, oneshot::Sender<Value>)>,
}

impl Mailbox {
    pub fn for_methods<'a>(methods: impl Iterator<Item = &'a str>) -> Self {
        Self { queues: methods.map(|method| (method.to_owned(), Queue::default())).collect(), ..Self::default() }
    }

    pub fn awaits(&self, method: &str) -> bool {
        self.queues.contains_key(method)
    }

    pub fn put(&mut self, method: &str, params: &Value) {
        if let Some(queue) = self.queues.get_mut(method) {
            queue.put(as_paths_see_it(method, params));
        } else if let Some(count) = self.others.get_mut(method) {
            *count += 1;
        } else if self.others.len() < MOST_OTHER_METHODS && method.len() <= LONGEST_METHOD {
            self.others.insert(method.to_owned(), 1);
        }
    }

    /// Takes the oldest that meets the conditions, or else the next that will.
    pub fn take(&mut self, method: &str, conditions: Vec<Condition>) -> oneshot::Receiver<Value> {
        let (sender, receiver) = oneshot::channel();
        let queue = self.queues.entry(method.to_owned()).or_default();
        let position = queue.kept.iter().position(|(notification, _)| meets(&conditions, notification));
        match position.and_then(|position| queue.remove(position)) {
            Some(notification) => {
                queue.taken += 1;
                let _ = sender.send(notification);
            }
            None => queue.waiter = Some((conditions, sender)),
        }
        receiver
    }

    /// Forgets all that has come.
    pub fn empty(&mut self) {
        self.queues.values_mut().for_each(|queue| *queue = Queue::default());
        self.others.clear();
    }
}

impl Queue {
    /// Those that no step has taken, oldest first.
    pub fn kept(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator {
        self.kept.iter().map(|(notification, _)| notification)
    }

    fn put(&mut self, mut notification: Value) {
        if let Some((_, sender)) = self.waiter.take_if(|(conditions, _)| meets(conditions, &notification)) {
            match sender.send(notification) {
                Ok(()) => return self.taken += 1,
                // That step has given up.
                Err(unwanted) => notification = unwanted,
            }
        }
        let weight = weight(notification.to_string().as_bytes());
        while !self.kept.is_empty() && (self.kept.len() >= MOST_KEPT || self.weight + weight > MOST_WEIGHT) {
            self.remove(0);
            self.dropped += 1;
        }
        self.weight += weight;
        self.kept.push_back((notification, weight));
    }

    fn remove(&mut self, position: usize) -> Option<Value> {
        let (notification, weight) = self.kept.remove(position)?;
        self.weight -= weight;
        Some(notification)
    }
}

fn meets(conditions: &[Condition], notification: &Value) -> bool {
    conditions.iter().all(|condition| condition.holds(notification))
}

/// In a form that is the same in both eras.
fn as_paths_see_it(method: &str, params: &Value) -> Value {
    let params = if params.is_null() { json!({}) } else { params.clone() };
    let mut notification = Value::from_iter([("method", method.into()), ("params", params)]);
    meta::remove(&mut notification["params"], &[meta::SUBSCRIPTION_ID]);
    view::unfold(&mut notification);
    notification
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::expect::Expectation;
    use crate::script::template::Variables;

    fn take(mailbox: &mut Mailbox, method: &str, n: Value) -> oneshot::Receiver<Value> {
        let expectation = Expectation { path: "$.params.n".into(), wanted: n, line: None };
        mailbox.take(method, vec![expectation.condition(&Variables::default()).unwrap()])
    }

    #[test]
    fn each_is_taken_once_and_one_that_is_passed_over_stays() {
        let mut mailbox = Mailbox::for_methods(["a"].into_iter());
        (1..=3).for_each(|n| mailbox.put("a", &json!({"n": n})));
        let mut next = |n| take(&mut mailbox, "a", n).try_recv().ok().map(|taken| taken["params"]["n"].clone());
        assert_eq!(next(json!(2)), Some(json!(2)));
        assert_eq!(next(json!(2)), None);
        assert_eq!(next(json!({"at_least": 0})), Some(json!(1)));
        // It comes after its step has given up.
        mailbox.put("a", &json!({"n": 2}));
        assert!(take(&mut mailbox, "a", json!(2)).try_recv().is_ok());
    }

    #[test]
    fn a_flood_is_bounded_and_hides_neither_another_method_nor_the_one_that_is_awaited() {
        let mut mailbox = Mailbox::for_methods(["rare", "small", "large"].into_iter());
        mailbox.put("rare", &json!({"n": 0}));
        let mut awaited = take(&mut mailbox, "small", json!(5));
        for n in 0..MOST_KEPT + 101 {
            mailbox.put("small", &json!({"n": n}));
            mailbox.put(&format!("other/{n}"), &Value::Null);
        }
        (0..3).for_each(|_| mailbox.put("large", &json!("x".repeat(MOST_WEIGHT / 3))));
        let sizes = |method: &str| (mailbox.queues[method].kept().len(), mailbox.queues[method].dropped);
        assert_eq!((sizes("small"), sizes("large")), ((MOST_KEPT, 100), (2, 1)));
        assert_eq!(mailbox.others.len(), MOST_OTHER_METHODS);
        assert!(awaited.try_recv().is_ok() && take(&mut mailbox, "rare", json!(0)).try_recv().is_ok());
    }
}
