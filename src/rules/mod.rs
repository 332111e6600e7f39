//! The requirements of the specification, each a pure function of a transcript.
