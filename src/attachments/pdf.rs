//! The text of a PDF. A damaged one can make the parser overflow its stack, loop or fill the memory, so that runs in a
//! child process of this program.

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use pdf_extract::{Document, PlainTextOutput, output_doc_page};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::deadline::Deadline;
use crate::deadline::supervisor::{self, Input};
use crate::error::{Error, Result};
use crate::markdown::edit::escaping::contained;
use crate::platform::process;

/// The hidden subcommand that calls [`extract_from_stdin`].
pub const SUBCOMMAND: &str = "pdf-text";
const MAX_FILE_BYTES: u64 = 200 << 20;
/// No further page is begun after so much text or time.
const MAX_TEXT_BYTES: usize = 5 << 20;
const MAX_TIME: Duration = Duration::from_secs(20);
/// What the child may use before the system or its parent ends it.
const CHILD_TIME: Duration = Duration::from_secs(30);
const CHILD_BYTES: u64 = 4 << 30;

/// What came of reading a PDF. It is kept in the cache.
#[derive(Serialize, Deserialize)]
pub enum PdfExtraction {
    /// The text of its first pages, or nothing for one that cannot be read, and how many pages it has.
    Pages(Vec<Option<String>>, usize),
    Encrypted,
    Damaged,
    TooLarge,
}

/// Has a child read `pdf`. An error says nothing of the file, so it is worth another try.
pub fn extract(pdf: Input, deadline: &Deadline) -> Result<PdfExtraction> {
    let mut command = supervisor::command(process::program());
    command.arg(SUBCOMMAND);
    let has_its_time = deadline.remaining() > CHILD_TIME;
    let own_deadline = Deadline::after(CHILD_TIME);
    match supervisor::run(command, pdf, if has_its_time { &own_deadline } else { deadline }, drop) {
        Ok(output) if own_deadline.check().is_ok() => {
            Ok(serde_json::from_slice(&output.stdout).unwrap_or(PdfExtraction::Damaged))
        }
        Err(_) if own_deadline.elapsed() >= CHILD_TIME / 2 && has_its_time => Ok(PdfExtraction::Damaged),
        Ok(_) => Err(own_deadline.expiry()),
        Err(error) => Err(error),
    }
}

/// What the child does.
pub fn extract_from_stdin() -> PdfExtraction {
    process::limit_own_resources(CHILD_BYTES, CHILD_TIME);
    let (mut bytes, started) = (Vec::new(), Instant::now());
    if std::io::stdin()
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)
        .is_ok_and(|length| length as u64 > MAX_FILE_BYTES)
    {
        return PdfExtraction::TooLarge;
    }
    // The parser opens one that only has an empty password, so what stays encrypted needs a real one.
    let document = match Document::load_mem(&bytes) {
        Ok(document) if !document.trailer.has(b"Encrypt") => document,
        _ if memchr::memmem::find(&bytes, b"/Encrypt").is_some() => return PdfExtraction::Encrypted,
        _ => return PdfExtraction::Damaged,
    };
    let (numbers, mut pages, mut length) = (document.get_pages(), Vec::new(), 0);
    for number in numbers.keys().copied() {
        if length > MAX_TEXT_BYTES || started.elapsed() > MAX_TIME {
            break;
        }
        let mut text = String::new();
        let read = catch_unwind(AssertUnwindSafe(|| {
            output_doc_page(&document, &mut PlainTextOutput::new(&mut text), number)
        }));
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        length += text.len();
        pages.push(matches!(read, Ok(Ok(()))).then_some(text));
    }
    PdfExtraction::Pages(pages, numbers.len())
}

impl PdfExtraction {
    /// Its text, with a heading for each page, or why it has none.
    pub fn as_markdown(&self) -> Result<String> {
        let (cause, hint) = match self {
            Self::Pages(pages, count) if pages.iter().flatten().any(|text| !text.trim().is_empty()) => {
                return Ok(paged(pages, *count));
            }
            Self::Pages(pages, _) if pages.iter().any(Option::is_some) => {
                ("The PDF has no text, so it is probably scanned.", "Ask the user to run OCR on it.")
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

fn paged(pages: &[Option<String>], count: usize) -> String {
    let mut text = String::new();
    for (number, page) in (1..).zip(pages) {
        let body = match page.as_deref().map(tidied) {
            Some(body) if !body.is_empty() => contained(&body),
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

/// `page` with single spaces and blank lines, with ligatures as their letters, and with words whole that a
/// hyphen broke over two lines, so that a search finds them.
fn tidied(page: &str) -> String {
    let mut text = String::new();
    for line in page.trim().lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")) {
        if line.starts_with(char::is_lowercase)
            && let Some(start) = text.strip_suffix("-\n").filter(|start| start.ends_with(char::is_lowercase))
        {
            text.truncate(start.len());
        }
        for c in line.chars().filter(|c| !c.is_control()) {
            if ('ﬀ'..='ﬆ').contains(&c) { text.extend(c.nfkc()) } else { text.push(c) }
        }
        if !text.ends_with("\n\n") {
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
            tidied("The  ten-\nant of ﬂat 4-\nb, in Anglo-\nSaxon"),
            "The tenant of flat 4-\nb, in Anglo-\nSaxon\n"
        );
    }
}
