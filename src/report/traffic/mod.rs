//! Transcripts and their differences, for reading.
