//! How a search ends.

use std::rc::Rc;

use serde_json::Value;

/// In characters of JSON, roughly. No reader is helped by a larger example.
pub const LARGEST_VALUE: usize = 20_000;
/// What each array or object counts for, so that a value is at most 200 levels deep.
const LEVEL_SIZE: usize = 100;

#[derive(Clone, Debug)]
pub enum Outcome {
    /// Proved.
    None,
    /// No value was found, and none was ruled out.
    Perhaps,
    /// There is a value, but it was not built, mostly because it is too large.
    Unbuilt,
    Found {
        value: Rc<Value>,
        size: usize,
    },
}

impl Outcome {
    pub fn scalar(value: impl Into<Value>) -> Self {
        let value = value.into();
        let size = value.as_str().map_or(1, str::len);
        if size > LARGEST_VALUE { Self::Unbuilt } else { Self::Found { value: value.into(), size } }
    }

    /// An array or object, which exists only if all of its parts do.
    pub fn whole(parts: &[Self], size_of_names: usize, build: impl FnOnce(Vec<Value>) -> Value) -> Self {
        if let Some(worst) = parts.iter().filter(|part| part.value().is_none()).min_by_key(|part| part.rank()) {
            return worst.clone();
        }
        let size = LEVEL_SIZE + size_of_names + parts.iter().map(|part| part.size() + 1).sum::<usize>();
        if size > LARGEST_VALUE {
            return Self::Unbuilt;
        }
        Self::Found { value: build(parts.iter().filter_map(Self::value).cloned().collect()).into(), size }
    }

    /// Stops at the first that is certain.
    pub fn best(outcomes: impl Iterator<Item = Self>) -> Self {
        let mut best = Self::None;
        for outcome in outcomes {
            if outcome.is_certain() {
                return outcome;
            }
            if !outcome.is_none() {
                best = outcome;
            }
        }
        best
    }

    /// For a search that left a demand out. A proof that there is no value still holds.
    pub fn doubted_if(self, has_doubt: bool) -> Self {
        if has_doubt && !self.is_none() { Self::Perhaps } else { self }
    }

    pub fn value(&self) -> Option<&Value> {
        if let Self::Found { value, .. } = self { Some(value) } else { None }
    }

    pub fn size(&self) -> usize {
        if let Self::Found { size, .. } = self { *size } else { 0 }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// Whether there surely is a value.
    pub fn is_certain(&self) -> bool {
        matches!(self, Self::Unbuilt | Self::Found { .. })
    }

    pub fn is_better_than(&self, other: &Self) -> bool {
        self.rank() > other.rank()
    }

    fn rank(&self) -> u8 {
        match self {
            Self::None => 0,
            Self::Perhaps => 1,
            Self::Unbuilt => 2,
            Self::Found { .. } => 3,
        }
    }
}
