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
    /// Only this note or folder, change by change
    path: Option<String>,
    /// How far back: 90m, 12h, 7d, 2w, today, yesterday or a date [default: 7d, or all for a path or a session]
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
    /// Prints the changes of a period or a session: as JSON, in full, or as an overview.
    pub fn run(self) -> Result<ExitCode> {
        let workspace = server::open_workspace()?;
        let deadline = Deadline::after(workspace.config.tool_timeout);
        let is_limited = self.session.is_some() || self.path.is_some();
        let default_since = if is_limited { 0 } else { clock::now() - 7 * DAY };
        let request = LogRequest {
            since: self.since.unwrap_or(default_since),
            only: self.session.as_deref(),
            path: self.path.as_deref(),
            with_edits: self.patch,
        };
        let activity = View::open(&workspace, &deadline).and_then(|view| log(&view, &request));
        let activity = activity.inspect_err(|error| self.format.print_json_error(error))?;
        if self.format.json {
            output::print_json(&reply::status::log::as_json(&activity, self.patch));
        } else if activity.is_empty()
            && let Some(path) = &self.path
        {
            output::print(&format!(
                "No change to '{path}' is recorded{}.",
                if request.since > 0 { " in that time" } else { "" }
            ));
            return Ok(ExitCode::FAILURE);
        } else if activity.is_empty() {
            output::print(&format!(
                "Nothing has changed since {}.",
                clock::local_time(request.since).strftime("%F %R")
            ));
        } else if self.patch {
            output::print_code(&reply::status::log::render_in_full(&activity));
        } else if is_limited {
            output::print_styled(&reply::status::log::render_in_full(&activity));
        } else {
            output::print_styled(&reply::status::log::render_overview(&activity));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Parses `--since`, which is a day or a duration such as `12h`, into the period's start in seconds since 1970.
fn start_of_period(text: &str) -> Result<i64, String> {
    let text = text.trim();
    if let Some(start) = clock::parse_day(text).and_then(clock::start_of) {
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
