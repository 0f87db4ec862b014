//! Drives the real program over stdio, on real git repositories, with a cleared environment.
#![cfg(unix)]
#![expect(clippy::disallowed_methods, reason = "tests start the program and git themselves")]

mod asking;
mod attachments;
mod bases;
mod changing;
mod cited_code;
mod command_line;
mod committing;
mod crashes;
mod daemon;
mod daily_notes;
mod decisions;
mod editors;
mod finding_projects;
mod freshness;
mod git_setups;
mod handing_off;
mod history;
mod hooks;
mod importing;
mod learning;
mod lessons;
mod links;
mod meaning;
mod moving_many;
mod overviews;
mod privacy;
mod protocol;
mod reading;
mod recalling;
mod release;
mod searching;
mod secrets;
mod sessions;
mod setting_up;
mod support;
mod sweeping;
mod syncing;
mod tasks;
mod transcripts;
mod undoing;
mod upgrading;
mod workers;
