//! Reads transcripts into a scope's digest, each from where the last reader stopped.
//!
//! A transcript is read in batches without any lock. A batch is stored together with its end position, and only if the stored
//! position is still its start. So readers that run at once, or are killed, lose and double nothing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::command_line::{MAX_LINE_BYTES, mask_command};
use super::cures::{Command, CureTracker, Failure};
use super::scope::Scope;
use super::sentences::typed_sentences;
use crate::clients::transcripts::{
    Activity, ReaderState, Record, Transcript, TranscriptFormat, TranscriptReader, find_transcripts,
};
use crate::clock;
use crate::error::{IoContext, Result};
use crate::logging::LogError;
use crate::platform::files;
use crate::secrets::without_secrets;
use crate::text::lines;
use crate::trackers::{self, Batch, DigestRow, Position};

/// A batch ends after this much of a transcript, so that little work is lost if the process is ended.
const BATCH_BYTES: u64 = 32 << 20;
/// How many of the latest transcripts a hook looks at, since a file can grow after its session's last event.
const MAX_ACTIVE_TRANSCRIPTS: usize = 30;
/// A longer sentence is no instruction that could become a rule.
const MAX_SENTENCE_CHARS: usize = 300;
/// Of a longer prompt, nothing is kept. It is a document that has been pasted.
const MAX_PROMPT_BYTES: usize = 100_000;
/// A survey reads this many of a client's newest transcripts, and this much of each.
const MAX_SURVEYED: usize = 5;
const MAX_SURVEYED_BYTES: u64 = 8 << 20;
/// A smaller transcript may be of a session in which nothing was said.
const MIN_SURVEYED_BYTES: u64 = 20_000;

/// What is stored with a transcript's position.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    reader: ReaderState,
    cures: CureTracker,
}

/// What one client has recorded of a scope.
pub struct ClientSurvey {
    /// The client's format.
    pub format: TranscriptFormat,
    /// How many transcripts it has.
    pub transcript_count: usize,
    /// Whether its newest transcripts have content, and none of that is understood.
    pub is_unreadable: bool,
}

/// Reads what is new in the session's `own` transcript and in the latest others, for at most `time_limit`. A transcript that
/// has no lines yet is recorded, so that a later session reads it even if this one never reports its end.
pub fn catch_up(scope: &Scope, own: Option<&Transcript>, time_limit: Duration) -> Result<()> {
    let end_time = Instant::now() + time_limit;
    let mut transcripts = Vec::from_iter(own.cloned());
    let active = scope.digest.active_transcripts(MAX_ACTIVE_TRANSCRIPTS);
    transcripts
        .extend(active.iter().filter_map(|path| Transcript::at(path)).filter(|other| Some(other) != own));
    for transcript in transcripts {
        for part in [transcript.clone()].into_iter().chain(transcript.of_subagents()) {
            read_transcript(scope, &part, Some(end_time), &mut |_| {})?;
            if Instant::now() >= end_time {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Reads what is new in all transcripts of `scope`. `report` is told how many of their bytes are done, and how many there
/// are. Returns the number of sessions that were found.
pub fn read_all(scope: &Scope, mut report: impl FnMut(u64, u64)) -> Result<usize> {
    scope.digest.remove_expired()?;
    let mut transcripts = find_transcripts(&scope.all_roots(), trackers::DIGEST_RETENTION);
    transcripts.retain(|transcript| !scope.digest.is_forgotten(&transcript.path));
    let total_bytes = transcripts.iter().map(Transcript::size).sum();
    let mut done_bytes = 0;
    for transcript in &transcripts {
        read_transcript(scope, transcript, None, &mut |offset| report(done_bytes + offset, total_bytes))?;
        done_bytes += transcript.size();
    }
    // A session that started above the repository is known only to hooks.
    catch_up(scope, None, Duration::from_secs(60))?;
    Ok(transcripts.len())
}

/// Erases what has been learnt in `scope`. Its sessions up to now are not read again.
pub fn forget(scope: &Scope) -> Result<()> {
    let transcripts = find_transcripts(&scope.all_roots(), trackers::DIGEST_RETENTION);
    scope.digest.forget(&transcripts.into_iter().map(|transcript| transcript.path).collect::<Vec<_>>())
}

/// Erases what has expired, in `scope` and in every other.
pub fn remove_expired(scope: &Scope) -> Result<()> {
    scope.digest.remove_expired()
}

/// Tells for each client that has transcripts of `scope` whether they can be read. Nothing is stored.
pub fn survey(scope: &Scope) -> Vec<ClientSurvey> {
    let all = find_transcripts(&scope.all_roots(), trackers::DIGEST_RETENTION);
    let mut surveys = Vec::new();
    for format in TranscriptFormat::ALL {
        let mut transcripts: Vec<_> = all.iter().filter(|transcript| transcript.format == format).collect();
        let transcript_count = transcripts.len();
        transcripts.retain(|transcript| transcript.size() >= MIN_SURVEYED_BYTES);
        transcripts.sort_by_cached_key(|transcript| files::age(&transcript.path));
        let is_unreadable = !transcripts.is_empty()
            && !transcripts.iter().take(MAX_SURVEYED).any(|transcript| yields_a_record(transcript));
        if transcript_count > 0 {
            surveys.push(ClientSurvey { format, transcript_count, is_unreadable });
        }
    }
    surveys
}

fn yields_a_record(transcript: &Transcript) -> bool {
    let Ok(mut reader) = transcript.open(0, ReaderState::default()) else { return false };
    while reader.offset < MAX_SURVEYED_BYTES
        && let Ok(Some(records)) = reader.next_records()
    {
        if !records.is_empty() {
            return true;
        }
    }
    false
}

/// Reads the new lines of `transcript` until `end_time`, and tells `report` each offset that is reached. Only a fault of the
/// digest is an error. A file that cannot be read is logged and skipped.
fn read_transcript(
    scope: &Scope,
    transcript: &Transcript,
    end_time: Option<Instant>,
    report: &mut dyn FnMut(u64),
) -> Result<()> {
    let stored = scope.digest.position(&transcript.path);
    let is_up_to_date = stored.as_ref().is_some_and(|position| position.offset == transcript.size());
    if is_up_to_date || scope.digest.is_forgotten(&transcript.path) {
        return Ok(());
    }
    let Position { offset: mut start_offset, state } = stored.unwrap_or_default();
    let Progress { reader: reader_state, cures } = serde_json::from_str(&state).unwrap_or_default();
    let mut extractor = Extractor::new(scope, cures);
    let Ok(mut reader) = transcript.open(start_offset, reader_state) else {
        // The file has not been made yet, or has been deleted.
        return scope
            .digest
            .add(&extractor.take_batch(&transcript.path, start_offset, Position::default(), true))
            .map(drop);
    };
    if reader.offset < start_offset {
        // The file has been replaced, and is read from its start.
        extractor.cures = CureTracker::default();
    }
    loop {
        let read = extractor.read_batch(&mut reader, &transcript.path, end_time).cannot("read a transcript");
        let is_finished = read.ok_or_log("the rest of a transcript was skipped").unwrap_or(true);
        let end = Position { offset: reader.offset, state: extractor.progress_as_json(&mut reader.state) };
        let is_stored =
            scope.digest.add(&extractor.take_batch(&transcript.path, start_offset, end, is_finished))?;
        report(reader.offset);
        if is_finished || !is_stored || end_time.is_some_and(|end_time| Instant::now() >= end_time) {
            return Ok(());
        }
        start_offset = reader.offset;
    }
}

/// Turns the records of one transcript into rows of the digest.
struct Extractor<'a> {
    scope: &'a Scope,
    cures: CureTracker,
    /// For each folder that was met, the root of its worktree if it is in the scope.
    roots: HashMap<String, Option<PathBuf>>,
    instructions: Vec<DigestRow<String>>,
    failures: Vec<DigestRow<Failure>>,
}

impl<'a> Extractor<'a> {
    fn new(scope: &'a Scope, cures: CureTracker) -> Self {
        Self { scope, cures, roots: HashMap::new(), instructions: Vec::new(), failures: Vec::new() }
    }

    /// Reads lines until the batch is full or `end_time` has come. Returns whether the file's end was reached.
    fn read_batch(
        &mut self,
        reader: &mut TranscriptReader,
        path: &Path,
        end_time: Option<Instant>,
    ) -> std::io::Result<bool> {
        let end_offset = reader.offset + BATCH_BYTES;
        // A time far ahead would never expire.
        let kept_times = trackers::oldest_kept_time()..(clock::now() + clock::DAY) * 1000;
        while let Some(records) = reader.next_records()? {
            for record in records.into_iter().filter(|record| kept_times.contains(&record.time)) {
                let session = if reader.state.session.is_empty() {
                    path.to_string_lossy()
                } else {
                    reader.state.session.as_str().into()
                };
                self.add(record, xxh3_64(session.as_bytes()));
            }
            if reader.offset >= end_offset || end_time.is_some_and(|end_time| Instant::now() >= end_time) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Keeps what `record` of `session` tells, if it is from the scope.
    fn add(&mut self, Record { id, time, folder, activity }: Record, session: u64) {
        let root =
            self.roots.entry(folder.clone()).or_insert_with(|| self.scope.root_around(Path::new(&folder)));
        match (activity, root) {
            (Activity::Edit, _) => self.cures.record_edit(),
            (Activity::Command { line, dialect, result }, Some(root)) => {
                let command =
                    Command { line: &line, dialect, folder: Path::new(&folder), root, result: &result };
                self.failures
                    .extend(self.cures.record_command(&command, DigestRow { id, session, time, data: () }));
            }
            (Activity::Prompt(prompt), Some(_)) if prompt.len() <= MAX_PROMPT_BYTES => {
                for (number, data) in (0..).zip(instructions_in(&prompt)) {
                    let id = xxh3_64_with_seed(&id.to_le_bytes(), number);
                    self.instructions.push(DigestRow { id, session, time, data });
                }
            }
            _ => {}
        }
    }

    /// The state to store with the position. Commands that await their result are masked first, and dropped unless they are
    /// from the scope.
    fn progress_as_json(&self, reader_state: &mut ReaderState) -> String {
        let is_in_scope = self.scope.root_around(Path::new(&reader_state.folder)).is_some();
        reader_state.pending.retain(|command| is_in_scope && command.line.len() <= MAX_LINE_BYTES);
        for command in &mut reader_state.pending {
            command.line = mask_command(&command.line);
        }
        serde_json::json!({ "reader": reader_state, "cures": self.cures }).to_string()
    }

    /// Moves the rows that have been found into a batch.
    fn take_batch<'p>(
        &mut self,
        path: &'p Path,
        start_offset: u64,
        end: Position,
        is_finished: bool,
    ) -> Batch<'p, String, Failure> {
        let instructions = std::mem::take(&mut self.instructions);
        let failures = std::mem::take(&mut self.failures);
        Batch {
            path,
            start_offset,
            end,
            state_time: self.cures.oldest_time(),
            is_finished,
            instructions,
            failures,
        }
    }
}

/// The short sentences of `prompt` that give an instruction, with their keys masked.
fn instructions_in(prompt: &str) -> Vec<String> {
    let masked = without_secrets(prompt);
    let mut sentences = typed_sentences(&masked);
    sentences.retain(|sentence| {
        sentence.text.chars().count() <= MAX_SENTENCE_CHARS && !sentence.instructions().is_empty()
    });
    sentences.iter().map(|sentence| lines::one_line(&sentence.text.replace(char::is_control, " "))).collect()
}
