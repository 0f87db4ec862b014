//! `delegate_task`: sends a prompt, a note to summarize, or a question about the vault to a cheaper model.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::ToolArguments;
use crate::error::{Error, Result};
use crate::memory::delegation;
use crate::memory::delegation::answer::answer;
use crate::notes::content::check_content;
use crate::notes::target::NoteName;
use crate::reply::Outcome;
use crate::reply::memory::delegated::choose_sources;
use crate::worker::{Job, JobKind, TextOrigin};
use crate::workspace::Call;

const DEFAULT_MAX_TOKENS: u32 = 2000;
const DEFAULT_SUMMARY_LINES: usize = 20;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arguments {
    /// The task, complete in itself.
    prompt: Option<String>,
    /// Material for the prompt.
    context: Option<String>,
    /// auto (default), ollama, openrouter-free, openrouter (paid) or a model id.
    model: Option<String>,
    /// Default 2000.
    max_tokens: u32,
    /// USD. Default 0: auto uses no paid model.
    max_cost_per_request: f64,
    project: Option<String>,
    section: Option<String>,
    /// A note to summarize, or to go with `prompt`.
    path: Option<String>,
    /// Default 20.
    max_summary_lines: usize,
    /// Instead: answer this from the vault, with citations.
    question: Option<String>,
}

impl ToolArguments for Arguments {
    const TOOL: &str = "delegate_task";

    /// Answers `question`, runs `prompt`, or with neither summarizes the named note.
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        check_content(self.prompt.as_deref().into_iter().chain(self.context.as_deref()))?;
        let name = NoteName {
            project: self.project.as_deref(),
            section: self.section.as_deref(),
            path: self.path.as_deref(),
        };
        let names_note = name.path.is_some() || name.section.is_some();
        match (&self.prompt, &self.question) {
            (Some(_), Some(_)) => Err(Error::refused(
                "Both `prompt` and `question` were given.",
                "Use `question` to answer from the vault, `prompt` for anything else.",
            )),
            (None, Some(question)) => {
                let job = self.job(JobKind::Question, TextOrigin::Private);
                answer(call, question, name, &job, choose_sources).map(Outcome::Answer)
            }
            (Some(prompt), None) => {
                // A prompt needs no vault, but a project that is named must exist.
                if name.project.is_some() {
                    call.project(name.project)?;
                }
                let origin = if names_note { TextOrigin::Private } else { TextOrigin::CallersOwn };
                let job = self.job(JobKind::General, origin);
                let note = if names_note { Some(name) } else { None };
                delegation::prompt(call, note, self.context.as_deref(), prompt, &job).map(Outcome::Delegated)
            }
            (None, None) if names_note || name.project.is_some() => {
                let max_lines =
                    if self.max_summary_lines == 0 { DEFAULT_SUMMARY_LINES } else { self.max_summary_lines };
                let job = self.job(JobKind::Summary, TextOrigin::Private);
                delegation::summarize(call, name, max_lines, &job).map(Outcome::Delegated)
            }
            (None, None) => {
                Err(Error::refused("Nothing to delegate.", "Pass `prompt`, `question`, or a note by `path`."))
            }
        }
    }
}

impl Arguments {
    /// A worker job with the caller's model and limits. `text_origin` tells whether the job sends text from the vault.
    fn job(&self, kind: JobKind, text_origin: TextOrigin) -> Job<'_> {
        Job {
            model: self.model.as_deref().unwrap_or("auto"),
            max_tokens: if self.max_tokens == 0 { DEFAULT_MAX_TOKENS } else { self.max_tokens },
            max_cost: self.max_cost_per_request,
            text_origin,
            kind,
            schema: None,
        }
    }
}
