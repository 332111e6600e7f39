//! Tells whose content an answer holds, by a word that is new in each turn.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::failure::{Failure, Kind};

/// Stands for the turn's mark, in an argument as in a script.
pub const RANDOM_ID: &str = "${random.id}";
/// A mark is twelve letters, like a script's `random.id`: half for the run, and half for the turn.
const HALF: usize = 6;

pub struct Marks {
    run: String,
    next: AtomicU64,
    /// For each step, whether it has ever answered with the mark of its own request.
    echoes: Vec<AtomicBool>,
    checked: AtomicU64,
}

impl Marks {
    pub fn new(steps: usize) -> Self {
        Self {
            run: (0..HALF).map(|_| fastrand::lowercase()).collect(),
            next: AtomicU64::new(0),
            echoes: (0..steps).map(|_| AtomicBool::new(false)).collect(),
            checked: AtomicU64::new(0),
        }
    }

    pub fn fresh(&self) -> String {
        let (mut mark, mut turn) = (self.run.clone(), self.next.fetch_add(1, Relaxed));
        for _ in 0..HALF {
            mark.push(char::from(b'a' + (turn % 26) as u8));
            turn /= 26;
        }
        mark
    }

    /// Judges the answer to a request that held `own`.
    ///
    /// A tool may well show other turns' marks, as a list does, or one that returns the value which it replaced. So an
    /// answer is wrong only if it has another's in place of its own, from a step that is known to repeat its own.
    pub fn check(&self, step: usize, own: &str, answer: &str) -> Result<(), Failure> {
        if answer.contains(own) {
            self.echoes[step].store(true, Relaxed);
            self.checked.fetch_add(1, Relaxed);
            return Ok(());
        }
        let mut marks = answer.match_indices(&self.run).filter_map(|(at, _)| answer.get(at..at + 2 * HALF));
        match marks.find(|mark| mark.bytes().all(|byte| byte.is_ascii_lowercase())) {
            Some(other) if self.echoes[step].load(Relaxed) => {
                self.checked.fetch_add(1, Relaxed);
                let message = format!("the request held {own}, and its answer held {other}, from another request");
                Err(Failure::new(Kind::WrongContent, message))
            }
            _ => Ok(()),
        }
    }

    /// How many answers could be told by their content.
    pub fn checked(&self) -> u64 {
        self.checked.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anothers_mark_is_wrong_only_in_place_of_ones_own_and_from_a_step_that_echoes() {
        let marks = Marks::new(2);
        let (ours, theirs) = (marks.fresh(), marks.fresh());
        assert!(marks.check(0, &ours, &format!("[{theirs}, {ours}]")).is_ok());
        assert!(marks.check(0, &ours, &format!("cut short: {}…", &ours[..9])).is_ok());
        assert_eq!(marks.check(0, &ours, &theirs).unwrap_err().kind, Kind::WrongContent);
        assert!(marks.check(1, &ours, &format!("it was {theirs}")).is_ok());
        assert_eq!(marks.checked(), 2);
    }
}
