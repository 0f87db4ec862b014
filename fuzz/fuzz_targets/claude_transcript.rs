//! No Claude Code transcript makes its reader panic, and a reader that resumes gives the same records.
#![no_main]

use hive_vault_fuzz::check_transcript_reader;
use hive_vault_fuzz::clients::transcripts::claude;

libfuzzer_sys::fuzz_target!(|input: &str| check_transcript_reader(input, claude::read_line));
