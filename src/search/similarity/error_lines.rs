//! Finds the texts that mention a failed command's error. An error recurs with other names and numbers in it, so it is
//! recognized by its error code, or by its words in their order.

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::search::words::folding::fold;
use crate::search::words::language::Language;
use crate::search::words::{analyzer, word_lists};
use crate::text::lines;

/// A line that has one of these, in any case, mentions an error.
const ERROR_MARKERS: [&str; 25] = [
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
    "not recognized",
    "panic",
    "refused",
    "reject",
    "timed out",
    "unable",
    "undefined",
    "unknown",
];
/// Words that the errors of all programs have, in addition to the everyday words.
const BOILERPLATE: &str = "bash sh zsh traceback recent module stack trace status process thread main src warning assert \
     assertionerror true false none null";
/// A line that has one of these, in any case, only reports that a tool failed, whatever the error was.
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
/// Prefixes of names that look like error codes but are not, such as `SHA256`.
const STANDARD_NAMES: [&str; 9] = ["AES", "ED", "HS", "IEEE", "ISO", "RFC", "RS", "SHA", "UTF"];
/// In a long output, this many error lines from the start count, and as many from the end.
const LINES_AT_EACH_END: usize = 40;
/// An exact error is looked for in this much of a long output's start, and as much of its end.
const BYTES_AT_EACH_END: usize = 32_000;
/// A command's last lines count as its error, whatever they look like.
const LAST_LINES: usize = 3;
const MAX_LINE_BYTES: usize = 600;
/// A partly matching line must share this many words with a text, and this many distinctive ones among them.
const MIN_WORDS: usize = 4;
const MIN_DISTINCTIVE_WORDS: usize = 2;
/// A text need not repeat a cause that has fewer words than this.
const MIN_CAUSE_WORDS: usize = 3;

/// Whether a `line` of a command's output has a word that signals an error.
pub fn mentions_error(line: &str) -> bool {
    // pytest marks the lines of an exception in this way, whatever their words are.
    if line.starts_with("E   ") {
        return true;
    }
    // "default" is removed because it contains the marker "fault".
    let line = line[..line.floor_char_boundary(MAX_LINE_BYTES)].to_ascii_lowercase().replace("default", "");
    ERROR_MARKERS.iter().any(|marker| line.contains(marker))
}

/// Whether a `line` of a command's output only reports that a tool failed.
pub fn is_summary(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    SUMMARIES.iter().any(|summary| line.contains(summary))
}

/// The lines that describe the error in the output of a failed command.
pub struct ErrorLines {
    lines: Vec<ErrorLine>,
    /// The start and the end of the whole output, on one line and without colours.
    output: String,
    /// The terms that are too common to identify an error.
    everyday: FxHashSet<String>,
}

struct ErrorLine {
    text: String,
    words: Vec<String>,
    codes: Vec<String>,
    /// The words of the line's last clause. Clauses are separated by `: `.
    last_clause: Vec<String>,
    /// The words of the last clause that mentions an error.
    cause_clause: Vec<String>,
}

impl ErrorLine {
    /// Splits one line of output into its words, error codes and significant clauses.
    fn parse(text: &str) -> Self {
        let last_clause = text.rsplit(": ").next().unwrap_or_default();
        let cause_clause = text.rsplit(": ").find(|clause| mentions_error(clause)).unwrap_or_default();
        let mut codes = error_codes(text);
        // A ticket number looks like the code `ORA-00942`, so a code with a hyphen counts only if a colon follows it.
        codes.retain(|code| !code.contains('-') || text.contains(&format!("{code}:")));
        Self {
            text: text.to_owned(),
            words: words_of(text),
            codes,
            last_clause: words_of(last_clause),
            cause_clause: words_of(cause_clause),
        }
    }
}

/// A text, such as a lesson, prepared for comparison with error lines.
struct AnalyzedText<'a> {
    words: &'a [String],
    /// Every pair of adjacent words.
    bigrams: FxHashSet<&'a [String]>,
    codes: Vec<String>,
}

/// A line of the error that a text also has.
pub struct SharedError {
    /// The text of the error line.
    pub line: String,
    /// How many of the line's words the text has in the same order.
    pub matched_words: usize,
}

impl ErrorLines {
    /// Extracts the error from a command's `output`: its first and last lines that mention an error, and its final
    /// lines. Repeated lines and mere summaries are dropped.
    pub fn parse(output: &str) -> Self {
        let plain = anstream::adapter::strip_str(output).to_string();
        let output_lines: Vec<_> =
            plain.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
        let (earlier_lines, final_lines) =
            output_lines.split_at(output_lines.len().saturating_sub(LAST_LINES));
        let first_errors = earlier_lines.iter().filter(|line| mentions_error(line)).take(LINES_AT_EACH_END);
        let last_errors =
            earlier_lines.iter().rev().filter(|line| mentions_error(line)).take(LINES_AT_EACH_END);
        let mut lines = Vec::new();
        let mut seen = FxHashSet::default();
        for line in first_errors.chain(last_errors).chain(final_lines) {
            if !seen.insert(*line) {
                continue;
            }
            let text = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
            if !is_summary(text) {
                lines.push(ErrorLine::parse(text));
            }
        }
        let common_words = word_lists::everyday_words().chain(BOILERPLATE.split(' '));
        let head_end = plain.floor_char_boundary(BYTES_AT_EACH_END);
        let tail_start =
            plain.ceil_char_boundary(plain.len().saturating_sub(BYTES_AT_EACH_END)).max(head_end);
        let output = lines::one_line(&[&plain[..head_end], &plain[tail_start..]].concat());
        Self { lines, output, everyday: common_words.map(|word| Language::ENGLISH.term(word)).collect() }
    }

    /// Whether the output has the exact text of `error`, apart from spacing. An error of everyday words alone, such as
    /// "exit code 1", is in every output and does not count.
    pub fn has_exactly(&self, error: &str) -> bool {
        let error = lines::one_line(error.trim_matches('`'));
        let is_whole_words = |(start, _): (usize, &str)| {
            let continues_word = |c: char| c.is_ascii_alphanumeric();
            !self.output[..start].ends_with(continues_word)
                && !self.output[start + error.len()..].starts_with(continues_word)
        };
        !error.is_empty()
            && self.output.match_indices(&error).any(is_whole_words)
            && words_of(&error).iter().any(|word| self.is_distinctive(word))
    }

    /// The hashes of the codes and the distinctive word pairs in the error lines. This is a quick prefilter: a text can
    /// describe the error only if [`signature_of`] gives one of these hashes for it.
    pub fn signature(&self) -> FxHashSet<u32> {
        let mut hashes = FxHashSet::default();
        for line in &self.lines {
            let pairs =
                line.words.windows(2).filter(|pair| pair.iter().any(|word| self.is_distinctive(word)));
            hashes.extend(pairs.chain(line.codes.chunks(1)).map(short_hash));
        }
        hashes
    }

    /// Of the error lines that `text` describes, the one with the most words in common. `None` if it describes none.
    pub fn best_match_in(&self, text: &str) -> Option<SharedError> {
        let words = words_of(text);
        let text =
            AnalyzedText { words: &words, bigrams: words.windows(2).collect(), codes: error_codes(text) };
        let mut best: Option<SharedError> = None;
        for line in &self.lines {
            let shared_bigrams = line.words.windows(2).filter(|bigram| text.bigrams.contains(bigram));
            let shared_words: FxHashSet<_> = shared_bigrams.flatten().collect();
            if self.is_same_error(line, &text, &shared_words)
                && best.as_ref().is_none_or(|best| best.matched_words < shared_words.len())
            {
                best = Some(SharedError {
                    line: lines::one_line(&line.text),
                    matched_words: shared_words.len(),
                });
            }
        }
        best
    }

    /// Whether `text` describes the error in `line`. Error codes decide, if both have codes of one family. Otherwise
    /// `text` must share enough of the line's wording, or quote the line or its last clause. `shared_words` are the
    /// words of the bigrams that both have.
    fn is_same_error(
        &self,
        line: &ErrorLine,
        text: &AnalyzedText,
        shared_words: &FxHashSet<&String>,
    ) -> bool {
        if line.codes.iter().any(|code| text.codes.contains(code)) {
            return mentions_error(&line.text);
        }
        // A different code of the same family names a different error, however alike the wording is.
        if line.codes.iter().any(|code| text.codes.iter().any(|other| are_same_family(code, other))) {
            return false;
        }
        let distinctive_shared = shared_words.iter().filter(|word| self.is_distinctive(word)).count();
        // Errors with different causes can begin alike, as with a database's address, so the clause that states the
        // cause must match too.
        let shares_cause = line.cause_clause.len() < MIN_CAUSE_WORDS
            || line.cause_clause.windows(2).any(|bigram| text.bigrams.contains(bigram));
        if shared_words.len() >= MIN_WORDS && distinctive_shared >= MIN_DISTINCTIVE_WORDS && shares_cause {
            return true;
        }
        if !mentions_error(&line.text) {
            return false;
        }
        let text_quotes = |words: &[String]| text.words.windows(words.len()).any(|run| run == words);
        let specific_in_last_clause =
            line.last_clause.iter().filter(|word| self.is_distinctive(word) && !mentions_error(word)).count();
        (distinctive_shared > 0 && text_quotes(&line.words))
            || (specific_in_last_clause >= MIN_DISTINCTIVE_WORDS && text_quotes(&line.last_clause))
    }

    /// Whether `word` helps to identify an error: it has a letter, and is neither a stop word nor an everyday word.
    fn is_distinctive(&self, word: &str) -> bool {
        !Language::ENGLISH.is_stop_word(word)
            && word.contains(char::is_alphabetic)
            && !self.everyday.contains(&Language::ENGLISH.term(word))
    }
}

/// The hashes of the error codes and the word pairs in `text`, to compare with [`ErrorLines::signature`].
pub fn signature_of(text: &str) -> Vec<u32> {
    words_of(text).windows(2).chain(error_codes(text).chunks(1)).map(short_hash).collect()
}

fn short_hash(words: &[String]) -> u32 {
    words.iter().fold(0, |hash, word| xxh3_64_with_seed(word.as_bytes(), hash)) as u32
}

/// The folded words of `text`. An identifier stays one word, since its parts would make any two `TypeError`s alike.
fn words_of(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    analyzer::for_each_word(&text.to_lowercase().replace('_', ""), |word, shape| {
        if shape.takes_position() {
            words.push(fold(word));
        }
    });
    words
}

/// The error codes in `text`, such as `E0502`, `TS2345`, `42P01`, `ORA-00942` and `ERR_REQUIRE_ESM`.
fn error_codes(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
    words.filter(|word| is_numbered_code(word) || word.starts_with("ERR_")).map(str::to_owned).collect()
}

/// Whether `word` looks like a numbered error code: a few capitals and digits that end in a digit, with at most one
/// separator. The name of a standard, such as `SHA256`, does not count.
fn is_numbered_code(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
    let prefix = word.trim_end_matches(|c: char| !c.is_ascii_uppercase());
    (3..=6).contains(&digits)
        && (1..=4).contains(&capitals)
        // At most one byte, the separator, is neither a digit nor a capital.
        && digits + capitals + 1 >= word.len()
        && word.ends_with(|c: char| c.is_ascii_digit())
        && !word.contains(|c: char| c.is_lowercase())
        && !STANDARD_NAMES.contains(&prefix)
}

/// Whether two error codes have the same length and first character. Different codes of one family name different
/// errors, which may be worded alike.
fn are_same_family(first: &str, second: &str) -> bool {
    first.len() == second.len() && first.as_bytes()[0] == second.as_bytes()[0]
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
            let error = ErrorLines::parse(output);
            assert!(error.best_match_in(lesson).is_some(), "{output}");
            assert!(signature_of(lesson).iter().any(|hash| error.signature().contains(hash)), "{output}");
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
            assert!(ErrorLines::parse(output).best_match_in(lesson).is_none(), "{output}");
        }
    }
}
