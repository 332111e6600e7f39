#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mcp_lab_fuzz::script::script(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mcp_lab_fuzz::mutate::json_lines(data, size, most, seed)
});
