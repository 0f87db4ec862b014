//! No Codex transcript makes its reader panic, and a reader that resumes gives the same records.
#![no_main]

use hive_vault_fuzz::check_transcript_reader;
use hive_vault_fuzz::clients::transcripts::codex;

libfuzzer_sys::fuzz_target!(|input: &str| check_transcript_reader(input, codex::read_line));
