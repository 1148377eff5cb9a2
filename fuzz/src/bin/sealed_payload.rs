//! No payload makes the reader panic.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| deepwork_fuzz::seal::open(bytes));
