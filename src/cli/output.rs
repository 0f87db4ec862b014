//! Writes to the terminal: colour there, plain in a pipe, and no complaint when the pipe has closed.

use std::io::Write;

use anstyle::{AnsiColor, Style};

use crate::error::Error;

#[derive(clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// Prints `text` exactly, ending it with a newline if it has none.
pub fn print(text: &str) {
    let _ = write!(std::io::stdout().lock(), "{text}{}", if text.ends_with('\n') { "" } else { "\n" });
}

pub fn print_json(value: &serde_json::Value) {
    print(&format!("{value:#}"));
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
    for line in text.lines() {
        let style = styles
            .iter()
            .find(|(start, _)| line.starts_with(start))
            .map_or(Style::new(), |(_, style)| *style);
        // A note's own control characters are text, not commands to the terminal.
        let _ = writeln!(
            terminal,
            "{style}{}{style:#}",
            line.replace(|c: char| c.is_control() && c != '\t', "�")
        );
    }
}

pub fn remark(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

pub fn complain(error: &Error) {
    remark(&format!("hive-vault: {error}"));
}
