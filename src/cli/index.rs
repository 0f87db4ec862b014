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
    pub fn run(self) -> Result<ExitCode> {
        let workspace = server::for_command()?;
        let style = ProgressStyle::with_template("{msg:20} {wide_bar} {pos}/{len} {eta}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(0).with_style(style);
        let shown = bar.clone();
        let progress = move |done: usize, total: usize, step: &str| {
            shown.set_message(step.to_owned());
            shown.set_length(total as u64);
            shown.set_position(done as u64);
        };
        let deadline = Deadline::reporting(Deadline::none().limit(), Some(Box::new(progress)));
        let indexing = if self.semantic { Indexing::WordsAndMeaning } else { Indexing::WordsAndPdfs };
        let built = OpenVault::of(&workspace)?.build_index(indexing, &deadline);
        bar.finish_and_clear();
        let built = built?;
        if self.format.json {
            output::print_json(&json!(built));
        } else {
            let embedded = built.model.map_or(String::new(), |model| {
                format!("\nEmbedded {} new passages with {model}.", built.embedded)
            });
            output::print(&format!(
                "Indexed {} notes in {:.1} s.{embedded}",
                built.notes,
                deadline.elapsed().as_secs_f64()
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}
