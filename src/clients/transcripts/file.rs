//! Reads a transcript line by line from a position, in bounded memory, while its client may still be writing it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::record::{ReaderState, Record};
use super::{claude, codex, gemini};
use crate::clients;
use crate::platform::files;
use crate::text::json::without_lone_surrogates;

/// A longer line is skipped. It holds an image or a file, and no prompt or error.
const MAX_LINE_BYTES: u64 = 4 << 20;
const BUFFER_BYTES: usize = 128 << 10;

/// The client whose format a transcript has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TranscriptFormat {
    Claude,
    Codex,
    Gemini,
}

/// The file in which a client records a session.
#[derive(Clone, PartialEq, Eq)]
pub struct Transcript {
    /// The file's path.
    pub path: PathBuf,
    /// Its format.
    pub format: TranscriptFormat,
}

/// An open transcript.
pub struct TranscriptReader {
    /// The offset of the first line that has not been read.
    pub offset: u64,
    /// What is remembered of the lines before that.
    pub state: ReaderState,
    format: TranscriptFormat,
    input: BufReader<File>,
    line: Vec<u8>,
}

impl TranscriptFormat {
    /// The formats, in the order of reports.
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    /// The name of the client.
    pub fn client_title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }
}

impl Transcript {
    /// The transcript at `path`, whose name tells its format. `None` if that is not the name of a transcript.
    pub fn at(path: &Path) -> Option<Self> {
        if !path.file_name()?.to_str()?.ends_with(".jsonl") {
            return None;
        }
        let format = if clients::codex::is_own_transcript(path) {
            TranscriptFormat::Codex
        } else if path.ancestors().take(3).any(|folder| folder.ends_with("chats")) {
            TranscriptFormat::Gemini
        } else {
            TranscriptFormat::Claude
        };
        Some(Self { path: path.to_owned(), format })
    }

    /// The file's length in bytes. 0 if it is missing, as it is before a session's first prompt.
    pub fn size(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }

    /// The transcripts of this session's subagents, where the client keeps them beside it.
    pub fn of_subagents(&self) -> Vec<Self> {
        if self.format != TranscriptFormat::Claude {
            return Vec::new();
        }
        files::children(&self.path.with_extension("").join("subagents"))
            .filter_map(|path| Self::at(&path))
            .collect()
    }

    /// Opens the file to go on at `offset` with `state`. If no line ends there, the file has been replaced, and is read from
    /// its start.
    pub fn open(&self, mut offset: u64, mut state: ReaderState) -> io::Result<TranscriptReader> {
        let (mut file, _) = files::open_regular(&self.path)?;
        if offset > 0 && !is_end_of_line(&mut file, offset)? {
            offset = 0;
            state = ReaderState::default();
        }
        file.seek(SeekFrom::Start(offset))?;
        if self.format == TranscriptFormat::Gemini {
            state.folder = self.path.ancestors().take(4).find_map(gemini_project_root).unwrap_or_default();
        }
        let input = BufReader::with_capacity(BUFFER_BYTES, file);
        Ok(TranscriptReader { offset, state, format: self.format, input, line: Vec::new() })
    }
}

impl TranscriptReader {
    /// The records of the next line. `None` at the end of the file, or before a last line that is still being written.
    pub fn next_records(&mut self) -> io::Result<Option<Vec<Record>>> {
        self.line.clear();
        let length = self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)? as u64;
        if !self.line.ends_with(b"\n") {
            if length == MAX_LINE_BYTES {
                self.offset += length + self.input.skip_until(b'\n')? as u64;
                return Ok(Some(Vec::new()));
            }
            if !self.line.ends_with(b"}") || serde_json::from_slice::<IgnoredAny>(&self.line).is_err() {
                return Ok(None);
            }
        }
        self.offset += length;
        let decoded = encoding_rs::UTF_8.decode_with_bom_removal(&self.line).0;
        // The repair is slow, and few lines have the escape of a surrogate.
        let has_surrogate = memchr::memmem::find(&self.line, br"\ud").is_some();
        let text = if has_surrogate { without_lone_surrogates(&decoded) } else { decoded };
        let read_line = match self.format {
            TranscriptFormat::Claude => claude::read_line,
            TranscriptFormat::Codex => codex::read_line,
            TranscriptFormat::Gemini => gemini::read_line,
        };
        Ok(Some(read_line(&text, &mut self.state).unwrap_or_default()))
    }
}

/// Whether the byte before `offset` in `file` can end a line of JSON.
fn is_end_of_line(file: &mut File, offset: u64) -> io::Result<bool> {
    file.seek(SeekFrom::Start(offset - 1))?;
    let mut last_byte = [0];
    Ok(file.read(&mut last_byte)? == 1 && matches!(last_byte, [b'\n' | b'}']))
}

/// The working folder of the sessions that Gemini CLI keeps under `folder`.
pub(super) fn gemini_project_root(folder: &Path) -> Option<String> {
    Some(files::read_settings(&folder.join(".project_root"))?.trim().to_owned())
}
