//! When to ask for the rest of an event stream that was cut.

use std::time::Duration;

use crate::framing::SseEvent;

/// A server that names a shorter delay must not make us flood it.
const SHORTEST_DELAY: Duration = Duration::from_millis(100);

/// How to reconnect to a server that names no delay of its own.
#[derive(Clone, Copy)]
pub struct Resumption {
    pub delay: Duration,
    /// How many reconnections in a row may bring nothing new.
    pub most_idle: usize,
}

/// Where a stream has got to.
#[derive(Default)]
pub struct Position {
    pub last_event_id: Option<String>,
    /// It is read from a GET, because the stream that it began on was cut.
    pub was_resumed: bool,
    asked_delay: Option<Duration>,
    idle_reconnections: usize,
}

impl Position {
    pub fn advance(&mut self, event: &SseEvent) {
        let new_id = event.id.as_ref().filter(|id| !id.is_empty() && Some(*id) != self.last_event_id.as_ref());
        if event.is_message() || new_id.is_some() {
            self.idle_reconnections = 0;
        }
        if let Some(id) = new_id {
            self.last_event_id = Some(id.clone());
        }
        if let Some(milliseconds) = event.retry_ms {
            self.asked_delay = Some(Duration::from_millis(milliseconds));
        }
    }

    /// Counts a reconnection, and gives the time to wait before it. `None` if it is time to give up.
    pub fn next_delay(&mut self, policy: Resumption) -> Option<Duration> {
        self.was_resumed = true;
        self.idle_reconnections += 1;
        match self.asked_delay {
            // A server that names a delay has us poll on purpose, and may have nothing to say for long.
            Some(asked) => Some(asked.max(SHORTEST_DELAY)),
            None => (self.idle_reconnections <= policy.most_idle).then_some(policy.delay),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_reconnections_end_unless_the_server_names_a_delay() {
        let policy = Resumption { delay: Duration::from_secs(1), most_idle: 1 };
        let mut position = Position::default();
        let mut delay_after = |id: &str, retry_ms| {
            position.advance(&SseEvent { id: Some(id.into()), retry_ms, ..SseEvent::default() });
            position.next_delay(policy)
        };
        assert_eq!(delay_after("a", None), Some(policy.delay));
        assert_eq!(delay_after("a", None), None);
        assert_eq!(delay_after("b", None), Some(policy.delay));
        assert_eq!(delay_after("b", Some(1)), Some(SHORTEST_DELAY));
    }
}
