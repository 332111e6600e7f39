//! Masks that hide the values which change from run to run.
