#![no_main]

libfuzzer_sys::fuzz_target!(
    init: mcp_lab_fuzz::seeds::plant(mcp_lab_fuzz::seeds::transcripts),
    |input: &[u8]| mcp_lab_fuzz::transcripts::rules(input)
);
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mcp_lab_fuzz::mutate::json_lines(data, size, most, seed)
});
