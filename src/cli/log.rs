//! `log`: what each session did.

use std::process::ExitCode;

use super::output::{self, Format};
use super::server;
use crate::clock::{self, DAY};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::notes::log::{LogRequest, log};
use crate::reply;
use crate::workspace::View;

#[derive(clap::Args)]
pub struct LogCommand {
    /// How far back: 90m, 12h, 7d, 2w, today, yesterday or a date [default: 7d, or all of one session]
    #[arg(long, value_name = "WHEN", value_parser = start_of_period)]
    since: Option<i64>,
    /// Only this session or commit, change by change
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Show each change's lines
    #[arg(long)]
    patch: bool,
    #[command(flatten)]
    format: Format,
}

impl LogCommand {
    pub fn run(self) -> Result<ExitCode> {
        let workspace = server::for_command()?;
        let deadline = Deadline::after(workspace.config.tool_timeout);
        let by_default = if self.session.is_some() { 0 } else { clock::now() - 7 * DAY };
        let request = LogRequest {
            since: self.since.unwrap_or(by_default),
            only: self.session.as_deref(),
            with_edits: self.patch,
        };
        let work = View::of(&workspace, &deadline).and_then(|view| log(&view, &request));
        let work = work.inspect_err(|error| self.format.report(error))?;
        if self.format.json {
            output::print_json(&reply::status::log::as_json(&work, self.patch));
        } else if work.is_empty() {
            output::print(&format!(
                "Nothing has changed since {}.",
                clock::local_time(request.since).strftime("%F %R")
            ));
        } else if self.patch || self.session.is_some() {
            output::show(&reply::status::log::in_full(&work));
        } else {
            output::show(&reply::status::log::overview(&work));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// When the period that `text` names began, in seconds since 1970.
fn start_of_period(text: &str) -> Result<i64, String> {
    let text = text.trim();
    if let Some(start) = clock::day_named(text).and_then(clock::start_of) {
        return Ok(start);
    }
    let units = [("m", 60), ("h", 3600), ("d", DAY), ("w", 7 * DAY)];
    for (unit, seconds) in units {
        if let Some(Ok(count)) = text.strip_suffix(unit).map(str::parse::<u32>) {
            return Ok(clock::now() - i64::from(count) * seconds);
        }
    }
    Err("write it as 90m, 12h, 7d, 2w, today, yesterday or 2026-03-15".to_owned())
}
