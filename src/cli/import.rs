//! `import`: copies Markdown into a project.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{output, server};
use crate::error::Result;
use crate::import;
use crate::memory::project::destination::named_or_current;
use crate::reply::{Audience, Outcome};

#[derive(clap::Args)]
pub struct ImportCommand {
    /// Markdown files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The project that gets them [default: that of the working folder]
    #[arg(long, short, value_name = "NAME")]
    project: Option<String>,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
}

impl ImportCommand {
    /// Imports the files, or previews the import with `--dry-run`, and prints the outcome.
    pub fn run(self) -> Result<ExitCode> {
        let imported = server::with_call(|call| {
            let project = named_or_current(call, self.project.as_deref())?;
            if self.dry_run {
                import::preview(call, &project, &self.paths)
            } else {
                import::import(call, &project, &self.paths)
            }
        })?;
        output::print_styled(&Outcome::Imported(imported).render(Audience::Terminal)?.text);
        Ok(ExitCode::SUCCESS)
    }
}
