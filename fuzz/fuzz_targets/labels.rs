#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| oloproof_gate_fuzz::fuzz_labels(data));
