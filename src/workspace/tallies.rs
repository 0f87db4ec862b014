//! Counts how often hooks have shown each lesson, and how many calls each rule has stopped.
//!
//! A count is the length of a file to which each event appends one byte. Unlike the trackers' SQLite files, that needs no
//! lock and no flush, which would cost a hook more than its whole answer does.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use super::call::Call;
use super::hook_state;
use crate::error::{IoContext, Result};
use crate::logging::LogError;
use crate::platform::files;

/// What is counted for a lesson.
#[derive(Clone, Copy)]
pub enum Tally {
    /// A hook has given its text to the model.
    Shown,
    /// It has stopped a call.
    Stopped,
}

impl Tally {
    /// Adds one to the count of each of the lessons with `ids`. A failure is logged and otherwise ignored.
    pub fn add(self, call: &Call, ids: &[u64]) {
        let add_all = || {
            let folder = self.folder(call)?;
            files::create_private_folder(&folder).cannot("keep the lessons' counts")?;
            for id in ids {
                let file =
                    OpenOptions::new().create(true).append(true).open(folder.join(format!("{id:016x}")));
                file.and_then(|mut file| file.write_all(b".")).cannot("keep the lessons' counts")?;
            }
            Ok(())
        };
        if !ids.is_empty() {
            add_all().ok_or_log("a lesson was not counted");
        }
    }

    /// How many times this event has been counted for the lesson with `id`. Zero if the count cannot be read.
    pub fn total(self, call: &Call, id: u64) -> u64 {
        let Ok(folder) = self.folder(call) else { return 0 };
        fs::metadata(folder.join(format!("{id:016x}"))).map_or(0, |metadata| metadata.len())
    }

    fn folder(self, call: &Call) -> Result<PathBuf> {
        let name = match self {
            Self::Shown => "times-shown",
            Self::Stopped => "times-stopped",
        };
        Ok(hook_state::vault_folder(call)?.join(name))
    }
}
