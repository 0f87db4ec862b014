//! `import`: copies Markdown into a project.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{output, server};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::import;
use crate::reply::{self, Audience, Outcome};
use crate::workspace::{Call, Caller, Session};

#[derive(clap::Args)]
pub struct ImportCommand {
    /// Markdown files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The project that gets them
    #[arg(long, short, value_name = "NAME")]
    project: String,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
}

impl ImportCommand {
    /// Imports the files, or previews the import with `--dry-run`, and prints the outcome.
    pub fn run(self) -> Result<ExitCode> {
        let workspace = server::open_workspace()?;
        let session = Session::default();
        let caller = Caller::at_command_line(&workspace.config);
        let deadline = Deadline::after(workspace.config.tool_timeout);
        let mut call = Call::new(&workspace, &session, &caller, &deadline, reply::change::describe);
        call.begin(None);
        let imported = if self.dry_run {
            import::preview(&call, &self.project, &self.paths)
        } else {
            import::import(&call, &self.project, &self.paths)
        };
        workspace.flush();
        output::print_styled(&Outcome::Imported(imported?).render(Audience::Terminal)?.text);
        Ok(ExitCode::SUCCESS)
    }
}
