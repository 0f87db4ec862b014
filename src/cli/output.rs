//! Writes to the terminal: colour there, plain in a pipe, and no complaint when the pipe has closed.
//!
//! A note's control characters are text, not commands to the terminal, so all that is printed passes
//! [`harmless`]. The one exception is a note that is read into a pipe or a file.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use serde_json::json;

use crate::error::Error;
use crate::reply::{Audience, error_text, hint_text};

#[derive(clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Tells a script of `error` too, if JSON is wanted.
    pub fn report(&self, error: &Error) {
        if self.json {
            print_json(&json!({ "error": error.cause, "hint": hint_text(&error.hint, Audience::Terminal) }));
        }
    }
}

/// Prints `text`, ending it with a newline if it has none.
pub fn print(text: &str) {
    print_exactly(&harmless(text));
}

fn print_exactly(text: &str) {
    let _ = write!(std::io::stdout().lock(), "{text}{}", if text.ends_with('\n') { "" } else { "\n" });
}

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
    print_exactly(&json);
}

/// Prints a note: as [`show`] does on a terminal, and byte for byte anywhere else.
pub fn show_note(text: &str) {
    let stdout = std::io::stdout();
    let is_for_eyes =
        stdout.is_terminal() || anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
    if is_for_eyes { show(text) } else { print_exactly(text) }
}

/// Prints a reply, with its headings and marks in colour on a terminal.
pub fn show(text: &str) {
    if anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never {
        return print(text);
    }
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
    for line in harmless(text).lines() {
        let style = styles
            .iter()
            .find(|(start, _)| line.starts_with(start))
            .map_or(Style::new(), |(_, style)| *style);
        let _ = writeln!(terminal, "{style}{line}{style:#}");
    }
}

pub fn remark(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", harmless(text));
}

/// An error's cause and next step, for a person.
pub fn describe(error: &Error) -> String {
    error_text(error, Audience::Terminal)
}

pub fn complain(error: &Error) {
    remark(&format!("hive-vault: {}", describe(error)));
}

/// `text` with a visible mark for each control character but tabs and line breaks.
fn harmless(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && c != '\t' && c != '\n', "�")
}
