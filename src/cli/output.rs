//! Prints to stdout and stderr: wrapped and in colour on a terminal, plain in a pipe, and without an error if the pipe has closed.
//!
//! A note's control characters must not reach the terminal as commands, so all output goes through [`sanitize`]. The
//! only exception is a note that is printed to a pipe or a file.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use serde_json::json;

use super::screen::{self, Stream};
use crate::error::Error;
use crate::reply::{Audience, Reply, error_text, hint_text};

#[derive(clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints `error` as JSON on stdout if `--json` was given, so that a script can read it.
    pub fn print_json_error(&self, error: &Error) {
        if self.json {
            print_json(&json!({ "error": error.cause, "hint": hint_text(&error.hint, Audience::Terminal) }));
        }
    }
}

/// Prints `text` to stdout with its control characters replaced, and adds a final newline if it has none.
pub fn print(text: &str) {
    print_unsanitized(&fitted(text, Stream::Output));
}

/// Prints `text` like [`print()`], but never wrapped, since it is code that may be copied.
pub fn print_code(text: &str) {
    print_unsanitized(&sanitize(text));
}

/// `text` with its control characters replaced, and wrapped if `stream` is a terminal.
fn fitted(text: &str, stream: Stream) -> String {
    let width = screen::width_of(stream);
    sanitize(text).split('\n').flat_map(|line| screen::wrap(line, width)).collect::<Vec<_>>().join("\n")
}

/// Prints the text of `reply`. On a terminal, its table is drawn to fit the width.
pub fn print_reply(reply: &Reply) {
    if let Some(width) = screen::width_of(Stream::Output)
        && let Some(table) = &reply.table
        && let Some((before, after)) = reply.text.split_once(&table.markdown)
    {
        print_styled(before.trim_end());
        print_code(&screen::table(&table.rows, width));
        if !after.trim().is_empty() {
            print_styled(after.trim());
        }
    } else {
        print_styled(&reply.text);
    }
}

/// Prints `text` to stdout unchanged, and adds a final newline if it has none. Write errors are ignored.
fn print_unsanitized(text: &str) {
    let newline = if text.ends_with('\n') { "" } else { "\n" };
    let _ = write!(std::io::stdout().lock(), "{text}{newline}");
}

/// Pretty-prints `value` to stdout, with every control character in its strings escaped.
pub fn print_json(value: &serde_json::Value) {
    let mut json = String::new();
    for c in format!("{value:#}").chars() {
        // JSON itself escapes only the control characters below the space.
        if c.is_control() && c != '\n' {
            json += &format!("\\u{:04x}", u32::from(c));
        } else {
            json.push(c);
        }
    }
    print_unsanitized(&json);
}

/// Prints a note's text: styled on a terminal or when colour is forced, and byte for byte anywhere else.
pub fn print_note(text: &str) {
    let stdout = std::io::stdout();
    let is_displayed =
        stdout.is_terminal() || anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
    if is_displayed { print_lines(text, None) } else { print_unsanitized(text) }
}

/// Prints `text` to stdout. On a terminal it is wrapped, and each line is styled by its prefix, such as `#` or `[error]`.
pub fn print_styled(text: &str) {
    print_lines(text, screen::width_of(Stream::Output));
}

/// Prints the lines of `text`, wrapped to `width` if there is one, and styled unless colour is off.
fn print_lines(text: &str, width: Option<usize>) {
    let styles = [
        ("### ", AnsiColor::Cyan.on_default().bold()),
        ("#", Style::new().bold()),
        ("§ ", AnsiColor::Blue.on_default()),
        ("[error]", AnsiColor::Red.on_default()),
        ("[fault]", AnsiColor::Red.on_default()),
        ("[warning]", AnsiColor::Yellow.on_default()),
        ("[ok]", AnsiColor::Green.on_default()),
        ("[truncated", Style::new().dimmed()),
    ];
    let mut terminal = anstream::stdout().lock();
    let sanitized = sanitize(text);
    for line in sanitized.strip_suffix('\n').unwrap_or(&sanitized).split('\n') {
        let matching = styles.iter().find(|(prefix, _)| line.starts_with(prefix));
        let style = matching.map_or(Style::new(), |(_, style)| *style);
        for part in screen::wrap(line, width) {
            let _ = writeln!(terminal, "{style}{part}{style:#}");
        }
    }
}

/// Prints `text` as a line on stderr, with its control characters replaced.
pub fn print_to_stderr(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", fitted(text, Stream::Error));
}

/// The cause and the hint of `error`, worded for a terminal.
pub fn describe_error(error: &Error) -> String {
    error_text(error, Audience::Terminal)
}

/// Prints the cause and the hint of `error` on stderr, after the program's name.
pub fn print_error(error: &Error) {
    print_to_stderr(&format!("hive-vault: {}", describe_error(error)));
}

/// Converts CRLF to LF, and replaces every other control character except tab and newline with U+FFFD.
fn sanitize(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && c != '\t' && c != '\n', "�")
}
