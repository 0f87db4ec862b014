//! Finds the texts that have a failed command's error. An error recurs with other names and numbers in it, so it is
//! known by its words in their order.

use rustc_hash::FxHashSet;

use crate::search::words::folding::fold;
use crate::search::words::language::Language;
use crate::search::words::{analyzer, word_lists};
use crate::text::lines;

/// A line that has one of these, in any case, tells of an error.
const SIGNS: [&str; 24] = [
    "abort",
    "cannot",
    "can't",
    "could not",
    "couldn't",
    "denied",
    "err!",
    "error",
    "exceed",
    "exception",
    "fail",
    "fatal",
    "fault",
    "invalid",
    "missing",
    "no such",
    "not found",
    "panic",
    "refused",
    "reject",
    "timed out",
    "unable",
    "undefined",
    "unknown",
];
/// Words that the errors of all programs have, beside the everyday ones.
const BOILERPLATE: &str = "bash sh zsh traceback recent module stack trace status process thread main src warning assert \
     assertionerror true false none null";
/// A line with one of these, in lower case, only sums up that a tool has failed, whatever the error was.
const SUMMARIES: [&str; 9] = [
    "aborting due to",
    "could not compile",
    "did not complete successfully",
    "elifecycle",
    "failed with exit code",
    "non-zero exit",
    "make: ***",
    "]: ***",
    "test result:",
];
/// Names that look like an error's code.
const STANDARDS: [&str; 9] = ["AES", "ED", "HS", "IEEE", "ISO", "RFC", "RS", "SHA", "UTF"];
/// Of a long output, so many error lines from its start count, and as many from its end.
const LINES_AT_EACH_END: usize = 40;
/// A command's last lines count as its error, whatever they look like.
const LAST_LINES: usize = 3;
const MAX_LINE_BYTES: usize = 600;
/// A part of a line must have so many words in common with a text, and so many telling ones among them.
const MIN_WORDS: usize = 4;
const MIN_TELLING_WORDS: usize = 2;

/// Whether `line` of a command's output tells of an error.
pub fn tells_of_error(line: &str) -> bool {
    let line = line[..line.floor_char_boundary(MAX_LINE_BYTES)].to_ascii_lowercase().replace("default", "");
    SIGNS.iter().any(|sign| line.contains(sign))
}

/// The error in the output of a command that failed.
pub struct ErrorLines {
    lines: Vec<ErrorLine>,
    everyday: FxHashSet<String>,
}

struct ErrorLine {
    text: String,
    words: Vec<String>,
    codes: Vec<String>,
    /// The words of its last clause.
    ending: Vec<String>,
    /// Those of the last clause that tells of an error.
    cause: Vec<String>,
}

impl ErrorLine {
    fn of(text: &str) -> Self {
        let mut clauses = text.rsplit(": ");
        let mut codes = codes_in(text);
        // A ticket's number looks like `ORA-00942` too, but no message follows it.
        codes.retain(|code| !code.contains('-') || text.contains(&format!("{code}:")));
        Self {
            text: text.to_owned(),
            words: words_of(text),
            codes,
            ending: words_of(clauses.clone().next().unwrap_or_default()),
            cause: words_of(clauses.find(|clause| tells_of_error(clause)).unwrap_or_default()),
        }
    }
}

/// A line of the error that a text has too.
pub struct SharedError {
    /// The line.
    pub line: String,
    /// How many of its words the text has in their order.
    pub words: usize,
}

impl ErrorLines {
    /// The one in `output`.
    pub fn of(output: &str) -> Self {
        let plain = anstream::adapter::strip_str(output).to_string();
        let all: Vec<_> = plain.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
        let (before, last) = all.split_at(all.len().saturating_sub(LAST_LINES));
        let first_errors = before.iter().filter(|line| tells_of_error(line)).take(LINES_AT_EACH_END);
        let last_errors = before.iter().rev().filter(|line| tells_of_error(line)).take(LINES_AT_EACH_END);
        let (mut lines, mut seen) = (Vec::new(), FxHashSet::default());
        for line in first_errors.chain(last_errors).chain(last).filter(|line| seen.insert(**line)) {
            let text = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
            if !SUMMARIES.iter().any(|summary| text.to_ascii_lowercase().contains(summary)) {
                lines.push(ErrorLine::of(text));
            }
        }
        Self {
            lines,
            everyday: word_lists::everyday_words()
                .chain(BOILERPLATE.split(' '))
                .map(|word| Language::ENGLISH.term(word))
                .collect(),
        }
    }

    /// The line that `text` has most of, if it has enough of any.
    pub fn shared_with(&self, text: &str) -> Option<SharedError> {
        let (words, codes) = (words_of(text), codes_in(text));
        let pairs: FxHashSet<_> = words.windows(2).collect();
        let mut best: Option<SharedError> = None;
        for line in &self.lines {
            let in_order: FxHashSet<_> =
                line.words.windows(2).filter(|pair| pairs.contains(pair)).flatten().collect();
            let telling = in_order.iter().filter(|word| self.is_telling(word)).count();
            let quotes = |part: &[String]| {
                tells_of_error(&line.text) && words.windows(part.len()).any(|run| run == part)
            };
            // One beginning can stand before several causes, as a database's address does.
            let has_cause = line.cause.len() < 3 || line.cause.windows(2).any(|pair| pairs.contains(pair));
            let specific =
                line.ending.iter().filter(|word| self.is_telling(word) && !tells_of_error(word)).count();
            let has_error = if line.codes.iter().any(|code| codes.contains(code)) {
                tells_of_error(&line.text)
            } else if line.codes.iter().any(|code| codes.iter().any(|other| is_sibling(code, other))) {
                false
            } else {
                (in_order.len() >= MIN_WORDS && telling >= MIN_TELLING_WORDS && has_cause)
                    || (telling > 0 && quotes(&line.words))
                    || (specific >= MIN_TELLING_WORDS && quotes(&line.ending))
            };
            if has_error && best.as_ref().is_none_or(|best| best.words < in_order.len()) {
                best = Some(SharedError { line: lines::one_line(&line.text), words: in_order.len() });
            }
        }
        best
    }

    fn is_telling(&self, word: &str) -> bool {
        !Language::ENGLISH.is_stop_word(word)
            && word.contains(char::is_alphabetic)
            && !self.everyday.contains(&Language::ENGLISH.term(word))
    }
}

/// The words of `text`, with an identifier as one: its parts alone would make any two `TypeError`s alike.
fn words_of(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    analyzer::split(&text.to_lowercase().replace('_', ""), |word, shape| {
        if shape.takes_position() {
            words.push(fold(word));
        }
    });
    words
}

/// Those like `E0502`, `TS2345`, `42P01`, `ORA-00942` and `ERR_REQUIRE_ESM`.
fn codes_in(text: &str) -> Vec<String> {
    let is_code = |word: &&str| {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
        let family = word.trim_end_matches(|c: char| !c.is_ascii_uppercase());
        (3..=6).contains(&digits)
            && (1..=4).contains(&capitals)
            && digits + capitals + 1 >= word.len()
            && word.ends_with(|c: char| c.is_ascii_digit())
            && !word.contains(|c: char| c.is_lowercase())
            && !STANDARDS.contains(&family)
    };
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
    words.filter(|word| is_code(word) || word.starts_with("ERR_")).map(str::to_owned).collect()
}

/// Whether two codes are of one family, and so name two errors that may be worded alike.
fn is_sibling(code: &str, other: &str) -> bool {
    code.len() == other.len() && code.as_bytes()[0] == other.as_bytes()[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELATION: &str = r#"ERROR: relation "invoices" does not exist (SQLSTATE 42P01)"#;

    #[test]
    fn an_error_is_known_with_other_names_in_it() {
        for (output, lesson) in [
            ("ERROR: relation \"refunds\" does not exist (SQLSTATE 42P01)\na\nb\nc", RELATION),
            ("\x1b[31merror\x1b[0m[E0502]: cannot borrow `a`", "E0502 in the cache: clone the key first"),
            (
                "Error: listen EADDRINUSE: address already in use :::3001",
                "`listen EADDRINUSE: address already in use :::80`",
            ),
            ("bash: protoc: command not found", "CI says `bash: protoc: command not found`."),
            (
                "x\nModuleNotFoundError: No module named 'yaml'",
                "ModuleNotFoundError: No module named 'yaml' outside the venv",
            ),
            ("ERR_PNPM_OUTDATED_LOCKFILE  Cannot install", "It broke CI with ERR_PNPM_OUTDATED_LOCKFILE."),
            ("ERROR:  deadlock detected", "psycopg2.errors.DeadlockDetected: deadlock detected"),
            ("错误：数据库连接池已耗尽", "启动时出现 数据库连接池已耗尽"),
        ] {
            assert!(ErrorLines::of(output).shared_with(lesson).is_some(), "{output}");
        }
    }

    #[test]
    fn the_words_that_all_errors_have_are_not_enough() {
        for (output, lesson) in [
            ("ERROR: column \"total\" does not exist (SQLSTATE 42703)", RELATION),
            ("bash: foo: command not found", "CI says `bash: protoc: command not found`."),
            ("Exit code 1\nmake: *** [test] Error 1", "It ends in make: *** [test] Error 1, exit code 1."),
            ("cat: a.txt: No such file or directory", "open b.txt: No such file or directory"),
            (
                "Traceback (most recent call last):\n  x\nKeyError: 'a'",
                "Traceback (most recent call last): OSError",
            ),
            ("ModuleNotFoundError: No module named 'numpy'", "ModuleNotFoundError: No module named 'yaml'"),
            ("error: SHA256 mismatch", "Sign with SHA256."),
            ("error: pathspec PAY-1234 did not match", "Refunds are rounded down, see PAY-1234."),
            (
                "error: could not compile `pricing` (lib)",
                "no TLS backend; error: could not compile `pricing` (lib)",
            ),
            ("AssertionError: assert False is True", "Coupons: AssertionError: assert False is True"),
            ("curl: Connection refused", "Postgres says: Connection refused"),
            (
                "connection to server at localhost, port 5432 failed: password authentication failed",
                "connection to server at localhost, port 5432 failed: Connection refused",
            ),
            ("", RELATION),
        ] {
            assert!(ErrorLines::of(output).shared_with(lesson).is_none(), "{output}");
        }
    }
}
