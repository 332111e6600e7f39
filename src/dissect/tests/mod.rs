//! Whole captures, built here or recorded, read from end to end.

mod recorded;
