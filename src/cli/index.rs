//! `index`: builds the caches with a progress bar.

use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::output::{self, Format};
use super::server;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::workspace::{Indexing, OpenVault};

#[derive(clap::Args)]
pub struct IndexCommand {
    /// Also embed the notes for search by meaning; the first time, this downloads a 90 MB model
    #[arg(long)]
    semantic: bool,
    #[command(flatten)]
    format: Format,
}

impl IndexCommand {
    /// Builds the search index without a time limit, and prints how many notes it has.
    pub fn run(self) -> Result<ExitCode> {
        let workspace = server::open_workspace()?;
        let style = ProgressStyle::with_template("{msg:20} {wide_bar} {pos}/{len} {eta}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(0).with_style(style);
        let bar_handle = bar.clone();
        let update_bar = move |done: usize, total: usize, step: &str| {
            bar_handle.set_message(step.to_owned());
            bar_handle.set_length(total as u64);
            bar_handle.set_position(done as u64);
        };
        let deadline = Deadline::with_progress(Deadline::none().limit(), Some(Box::new(update_bar)));
        let indexing = if self.semantic { Indexing::WordsAndVectors } else { Indexing::WordsAndPdfs };
        let result = OpenVault::open(&workspace)?.build_index(indexing, &deadline);
        bar.finish_and_clear();
        let summary = result?;
        if self.format.json {
            output::print_json(&json!(summary));
        } else {
            let embedded = summary.model.map_or(String::new(), |model| {
                format!("\nEmbedded {} new passages with {model}.", summary.embedded)
            });
            output::print(&format!(
                "Indexed {} notes in {:.1} s.{embedded}",
                summary.notes,
                deadline.elapsed().as_secs_f64()
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}
