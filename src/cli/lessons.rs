//! `lessons`: lists a project's rules and lessons, and lets a person add, retract or share one.

use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::output::{self, Format};
use super::server;
use crate::error::Result;
use crate::markdown::lessons::draft::LessonDraft;
use crate::memory::lessons::{self, CaptureOutcome, Requester};
use crate::memory::project::destination::{project_for_lessons, workplace_for_lessons};
use crate::memory::rules;
use crate::reply::{self, Audience, Outcome};
use crate::vault::Project;
use crate::workspace::Call;

#[derive(Args)]
pub struct LessonsCommand {
    #[command(subcommand)]
    change: Option<Change>,
    /// The project, or _meta for all projects [default: that of the working folder]
    #[arg(long, short, global = true, value_name = "NAME")]
    project: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum Change {
    /// Record a lesson or a rule
    Add(NewLesson),
    /// Mark a lesson or a rule as no longer holding
    Retract {
        /// Its title
        title: String,
        /// Why it no longer holds
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Copy a lesson or a rule into this repository's lessons file, for your team
    Share {
        /// Its title
        title: String,
    },
}

#[derive(Args)]
struct NewLesson {
    /// One line that states it
    title: String,
    /// What to do
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// Give it to every session
    #[arg(long)]
    rule: bool,
    /// Make it a rule that denies this command, as in "git push --force", or edit:GLOB; may be repeated
    #[arg(long, value_name = "PATTERN")]
    stops: Vec<String>,
    /// Deny them only on this branch; may be repeated
    #[arg(long, value_name = "BRANCH")]
    on_branch: Vec<String>,
    /// Make it a rule that never gives way, and that no assistant can retract
    #[arg(long)]
    strict: bool,
    /// Put it in the place of the lesson with this title, which may be the same
    #[arg(long, value_name = "TITLE")]
    replaces: Option<String>,
}

impl LessonsCommand {
    /// Lists the project's lessons, or makes the change and prints its outcome.
    pub fn run(self) -> Result<ExitCode> {
        server::with_call(|call| self.run_in(call))
    }

    fn run_in(self, call: &Call) -> Result<ExitCode> {
        let Some(change) = self.change else {
            let workplace = workplace_for_lessons(call, self.project.as_deref())
                .inspect_err(|error| self.format.print_json_error(error))?;
            let reply = reply::memory::rules::render_list(&rules::list(call, workplace)?);
            if self.format.json {
                output::print_json(&reply.into_json());
            } else {
                output::print_styled(&reply.text);
            }
            return Ok(ExitCode::SUCCESS);
        };
        call.workspace.config.check_writable()?;
        let project = project_for_lessons(call, self.project.as_deref())
            .inspect_err(|error| self.format.print_json_error(error))?;
        change.apply(call, &project)
    }
}

/// Prints the `outcome` of a change to the vault, and returns the exit code for it.
fn print_outcome(outcome: Outcome) -> Result<ExitCode> {
    let was_saved = !matches!(outcome, Outcome::Captured(CaptureOutcome::NotSaved(_)));
    output::print_styled(&outcome.render(Audience::Terminal)?.text);
    Ok(if was_saved { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Change {
    /// Records, retracts or shares the lesson of `project`, and prints the outcome.
    fn apply(self, call: &Call, project: &Project) -> Result<ExitCode> {
        match self {
            Self::Add(new) => {
                let draft = LessonDraft {
                    title: new.title,
                    solution: new.text.unwrap_or_default(),
                    rule: rules::new_rule(new.rule, new.strict, &new.stops, &new.on_branch)?,
                    ..LessonDraft::default()
                };
                let captured =
                    lessons::record(call, project, draft, new.replaces.as_deref(), Requester::Person)?;
                print_outcome(Outcome::Captured(captured))
            }
            Self::Retract { title, reason } => {
                let change =
                    lessons::retract(call, project, &title, &reason.unwrap_or_default(), Requester::Person)?;
                print_outcome(Outcome::Changed(change))
            }
            Self::Share { title } => {
                output::print_styled(&reply::memory::rules::render_shared(&lessons::share(
                    call, project, &title,
                )?));
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
