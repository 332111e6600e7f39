//! Known failures that a run excuses.
