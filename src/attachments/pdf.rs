//! Extracts the text of a PDF. A damaged file can make the parser overflow its stack, loop or fill the memory, so the
//! parser runs in a child process of this program.

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::pdf_page;
use crate::deadline::Deadline;
use crate::deadline::supervisor::{self, Input};
use crate::error::{Error, Result};
use crate::markdown::edit::escaping::escape_block;
use crate::platform::process;
use crate::text::{SOFT_HYPHEN, radicals};

/// The hidden subcommand that calls [`extract_from_stdin`].
pub const SUBCOMMAND: &str = "pdf-text";
const MAX_FILE_BYTES: u64 = 200 << 20;
/// No further page is begun after this much text, or after [`MAX_TIME`].
const MAX_TEXT_BYTES: usize = 5 << 20;
const MAX_TIME: Duration = Duration::from_secs(20);
/// The time and the memory that the child may use before the system or its parent ends it.
const CHILD_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_CHILD_MEMORY: u64 = 4 << 30;

/// The result of reading a PDF. It is stored in the cache.
#[derive(Serialize, Deserialize)]
pub enum PdfExtraction {
    /// The text of the first pages, with `None` for a page that cannot be read, and the total number of pages.
    Pages(Vec<Option<String>>, usize),
    Encrypted,
    Damaged,
    TooLarge,
}

/// Runs a child process that extracts the text of `pdf`. If the child crashes or uses up its own time limit, the result
/// is `Damaged`. An error means that the attempt failed for a reason other than the file, so a retry may succeed.
pub fn extract(pdf: Input, deadline: &Deadline) -> Result<PdfExtraction> {
    let mut command = supervisor::command(process::program_path());
    command.arg(SUBCOMMAND);
    let child_gets_full_time = deadline.remaining() > CHILD_TIMEOUT;
    let child_deadline = Deadline::after(CHILD_TIMEOUT);
    let effective_deadline = if child_gets_full_time { &child_deadline } else { deadline };
    match supervisor::run(command, pdf, effective_deadline, drop) {
        Ok(output) if child_deadline.check().is_ok() => {
            Ok(serde_json::from_slice(&output.stdout).unwrap_or(PdfExtraction::Damaged))
        }
        // The child ended after its time limit, so its output is not trusted.
        Ok(_) => Err(child_deadline.expiry_error()),
        // Only a late failure is blamed on the file, and only if the caller's deadline did not cut the child short.
        Err(_) if child_gets_full_time && child_deadline.elapsed() >= CHILD_TIMEOUT / 2 => {
            Ok(PdfExtraction::Damaged)
        }
        Err(error) => Err(error),
    }
}

/// The child process's work: limits its own resources, reads a PDF from standard input and extracts the text.
pub fn extract_from_stdin() -> PdfExtraction {
    process::limit_own_resources(MAX_CHILD_MEMORY, CHILD_TIMEOUT);
    let started = Instant::now();
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
    if read.is_ok_and(|length| length as u64 > MAX_FILE_BYTES) {
        return PdfExtraction::TooLarge;
    }
    // The parser decrypts a file whose password is empty.
    match Pdf::new(bytes) {
        Ok(document) => extract_pages(&document, started),
        Err(LoadPdfError::Decryption(_)) => PdfExtraction::Encrypted,
        Err(_) => PdfExtraction::Damaged,
    }
}

/// Extracts the pages of `document` in order, until the limit on text or on time since `started` is passed. A page on
/// which the parser panics is `None`.
fn extract_pages(document: &Pdf, started: Instant) -> PdfExtraction {
    let cache = InterpreterCache::new();
    let mut pages = Vec::new();
    let mut text_bytes = 0;
    for page in document.pages().iter() {
        if text_bytes > MAX_TEXT_BYTES || started.elapsed() > MAX_TIME {
            break;
        }
        let mut text = catch_unwind(AssertUnwindSafe(|| pdf_page::text_of(page, &cache))).ok();
        if let Some(text) = &mut text {
            text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
            text_bytes += text.len();
        }
        pages.push(text);
    }
    PdfExtraction::Pages(pages, document.pages().len())
}

impl PdfExtraction {
    /// The PDF's text with a heading for each page, or an error that says why it has no text.
    pub fn as_markdown(&self) -> Result<String> {
        let (cause, hint) = match self {
            Self::Pages(pages, count) if pages.iter().flatten().any(|text| !text.trim().is_empty()) => {
                return Ok(render_pages(pages, *count));
            }
            Self::Pages(pages, _) if pages.iter().any(Option::is_some) => {
                ("The PDF has no text, so it is scanned or damaged.", "Ask the user to run OCR on it.")
            }
            Self::Pages(..) | Self::Damaged => {
                ("The PDF is damaged, or of a kind that cannot be read.", "Ask the user for another copy.")
            }
            Self::Encrypted => ("The PDF is encrypted.", "Ask the user for a copy without a password."),
            Self::TooLarge => ("The PDF is over the limit of 200 MB.", "Ask the user to split it."),
        };
        Err(Error::refused(cause, hint))
    }
}

/// Renders each of the extracted `pages` under a heading, and says how many of the PDF's `count` pages are missing.
fn render_pages(pages: &[Option<String>], count: usize) -> String {
    let mut text = String::new();
    for (number, page) in (1..).zip(pages) {
        let body = match page.as_deref().map(normalize_page) {
            Some(body) if !body.is_empty() => escape_block(&body),
            Some(_) => "[no text]\n".to_owned(),
            None => "[cannot be read]\n".to_owned(),
        };
        text += &format!("## Page {number}\n{body}\n");
    }
    if pages.len() < count {
        text += &format!(
            "[truncated: {} more pages, past the limit of 5 MB of text or 20 s]\n",
            count - pages.len()
        );
    }
    text
}

/// Normalizes the text of a `page` so that a search finds its words: collapses spaces and blank lines, expands
/// ligatures, replaces radicals, and joins words that a hyphen broke over two lines.
fn normalize_page(page: &str) -> String {
    let mut text = String::new();
    let mut is_in_divided_word = false;
    for raw_line in page.trim().lines() {
        let line = raw_line.split_whitespace().collect::<Vec<_>>().join(" ");
        if line.starts_with(char::is_lowercase)
            && let Some(before_hyphen) = text.strip_suffix("-\n")
            && before_hyphen.ends_with(char::is_lowercase)
        {
            text.truncate(before_hyphen.len());
        }
        for c in line.chars().filter(|c| !c.is_control() && *c != SOFT_HYPHEN).map(radicals::to_ideograph) {
            let is_ligature = ('ﬀ'..='ﬆ').contains(&c);
            if is_ligature { text.extend(c.nfkc()) } else { text.push(c) }
        }
        is_in_divided_word = line.ends_with(SOFT_HYPHEN) || (is_in_divided_word && line.is_empty());
        if !is_in_divided_word && !text.ends_with("\n\n") {
            text.push('\n');
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_a_line_break_divides_is_whole() {
        assert_eq!(
            normalize_page("The  ten-\nant of ﬂat 4-\nb, in Anglo-\nSaxon"),
            "The tenant of flat 4-\nb, in Anglo-\nSaxon\n"
        );
        assert_eq!(normalize_page("over\u{ad}\n\nwhel\u{ad}ming \u{2fbc}\u{2ed1}"), "overwhelming 高長\n");
    }
}
