#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mcp_lab_fuzz::transcripts::foreign_log(input));
