//! `learn`: reads the working folder's past sessions, and lists what they suggest or walks a person through it.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::output::{self, Format};
use super::server;
use crate::error::{Error, ErrorKind, Result};
use crate::markdown::lessons::draft::LessonDraft;
use crate::memory::learning::{self, Scope, Suggestion};
use crate::memory::lessons::{self, CaptureOutcome, Requester};
use crate::memory::project::destination::project_for_lessons;
use crate::memory::rules;
use crate::reply::memory::learning::{draft_of, render_suggestion, suggestion_json};
use crate::reply::{Audience, Outcome, counted};
use crate::workspace::{Call, Workspace};

#[derive(clap::Args)]
pub struct LearnCommand {
    /// Keep this suggestion as a rule, with what it stops, or as a lesson; may be repeated
    #[arg(long, value_name = "ID")]
    accept: Vec<String>,
    /// Never make this suggestion again; may be repeated
    #[arg(long, value_name = "ID")]
    dismiss: Vec<String>,
    /// Erase what was kept of this repository's sessions, and do not read those again
    #[arg(long, conflicts_with_all = ["accept", "dismiss"])]
    forget: bool,
    /// Only list the suggestions, even on a terminal
    #[arg(long, conflicts_with_all = ["accept", "dismiss", "forget"])]
    list: bool,
    #[command(flatten)]
    format: Format,
}

/// The suggestions for the working folder.
struct Findings {
    scope: Scope,
    transcript_count: usize,
    suggestions: Vec<Suggestion>,
}

impl LearnCommand {
    /// Does what the flags ask. A list exits with 1 if it is empty.
    pub fn run(self) -> Result<ExitCode> {
        let outcome = server::open_workspace().and_then(|workspace| self.run_in(&workspace));
        outcome.inspect_err(|error| self.format.print_json_error(error))
    }

    fn run_in(&self, workspace: &Workspace) -> Result<ExitCode> {
        if self.forget {
            let scope = server::with_call_on(workspace, scope_of)?;
            learning::forget(&scope)?;
            let text = format!(
                "Erased what was kept of the sessions in {}. They are not read again.",
                scope.root.display()
            );
            self.print(&text, json!({ "forgotten": scope.root.to_string_lossy() }));
            return Ok(ExitCode::SUCCESS);
        }
        if !workspace.config.learn_from_sessions {
            self.print(
                "No session is read, since `learn_from_sessions` is false.",
                json!({ "suggestions": [] }),
            );
            return Ok(ExitCode::FAILURE);
        }
        let findings = find(workspace)?;
        if !self.accept.is_empty() || !self.dismiss.is_empty() {
            return self.decide_by_id(workspace, &findings);
        }
        let is_attended = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
        if is_attended && !self.format.json && !self.list && !findings.suggestions.is_empty() {
            return walk_through(workspace, &findings);
        }
        let rows: Vec<_> = findings.suggestions.iter().map(suggestion_json).collect();
        self.print(&render_list(&findings), json!({ "suggestions": rows }));
        Ok(if findings.suggestions.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// Accepts and dismisses the suggestions that the flags name. Nothing changes if an id is unknown.
    fn decide_by_id(&self, workspace: &Workspace, findings: &Findings) -> Result<ExitCode> {
        let accepted = findings.with_ids(&self.accept)?;
        let dismissed = findings.with_ids(&self.dismiss)?;
        let mut messages = Vec::new();
        for suggestion in accepted {
            messages.push(keep(workspace, &findings.scope, suggestion, draft_of(suggestion))?);
        }
        for suggestion in dismissed {
            learning::dismiss(&findings.scope, suggestion)?;
            messages.push(format!("Dismissed {}.", suggestion.id));
        }
        self.print(&messages.join("\n"), json!({ "accepted": self.accept, "dismissed": self.dismiss }));
        Ok(ExitCode::SUCCESS)
    }

    /// Prints `data` if JSON was asked for, and otherwise `text`.
    fn print(&self, text: &str, data: serde_json::Value) {
        if self.format.json { output::print_json(&data) } else { output::print_styled(text) }
    }
}

impl Findings {
    /// The suggestions with `ids`. Fails if one is unknown.
    fn with_ids(&self, ids: &[String]) -> Result<Vec<&Suggestion>> {
        if let Some(id) =
            ids.iter().find(|id| self.suggestions.iter().all(|suggestion| suggestion.id != **id))
        {
            let cause = format!("There is no suggestion '{id:.40}' here.");
            return Err(Error::new(
                ErrorKind::Missing,
                cause,
                "`hive-vault learn --list` gives the current ids.",
            ));
        }
        Ok(self.suggestions.iter().filter(|suggestion| ids.contains(&suggestion.id)).collect())
    }

    /// One sentence that says what was read and how many suggestions there are.
    fn summary(&self) -> String {
        let root = self.scope.root.display();
        match (self.transcript_count, self.suggestions.len()) {
            (0, 0) => {
                format!("There is no session of Claude Code, Codex or Gemini CLI left to read in {root}.")
            }
            (_, 0) => format!("The past sessions in {root} suggest nothing new."),
            (_, count) => format!("The past sessions in {root} have {}.", counted(count, "suggestion")),
        }
    }
}

/// Reads the past sessions of the working folder, and says what they suggest. It says nothing if there are none.
pub fn report_after_setup() -> Result<()> {
    let workspace = &server::open_workspace()?;
    if !workspace.config.learn_from_sessions {
        return Ok(());
    }
    let findings = find(workspace)?;
    if let Some(best) = findings.suggestions.first() {
        let text = format!(
            "\n{} The best:\n{}\nRun `hive-vault learn` to review them.",
            findings.summary(),
            render_suggestion(best)
        );
        output::print_styled(&text);
    } else if findings.transcript_count > 0 {
        output::print(&format!("\n{}", findings.summary()));
    }
    Ok(())
}

fn scope_of(call: &Call) -> Result<Scope> {
    call.view()?;
    Scope::of_caller(call)
        .ok_or_else(|| Error::refused("The working folder is unknown.", "Run this in a repository."))
}

/// Reads the new parts of the working folder's transcripts, with a progress bar and no time limit.
fn find(workspace: &Workspace) -> Result<Findings> {
    let scope = server::with_call_on(workspace, scope_of)?;
    let style = ProgressStyle::with_template("Reading sessions {wide_bar} {bytes}/{total_bytes}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(0).with_style(style);
    let read = learning::read_all(&scope, |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    let transcript_count = read?;
    let suggestions = server::with_call_on(workspace, |call| learning::suggestions(call, &scope))?;
    Ok(Findings { scope, transcript_count, suggestions })
}

fn render_list(findings: &Findings) -> String {
    let mut parts = vec![findings.summary()];
    if !findings.suggestions.is_empty() {
        parts.extend(findings.suggestions.iter().map(render_suggestion));
        parts.push("`hive-vault learn --accept ID` keeps one, and `--dismiss ID` drops it.".to_owned());
    }
    parts.join("\n\n")
}

/// Records `draft` for `suggestion`, which is not made again. Returns the text that says so.
fn keep(workspace: &Workspace, scope: &Scope, suggestion: &Suggestion, draft: LessonDraft) -> Result<String> {
    workspace.config.check_writable()?;
    let captured = server::with_call_on(workspace, |call| {
        lessons::record(call, &project_for_lessons(call, None)?, draft, None, Requester::Person)
    })?;
    let was_saved = !matches!(captured, CaptureOutcome::NotSaved(_));
    let text = Outcome::Captured(captured).render(Audience::Terminal)?.text;
    if !was_saved {
        return Err(Error::refused(text, ""));
    }
    learning::dismiss(scope, suggestion)?;
    Ok(text)
}

/// Shows each suggestion and asks what to do with it, until all are decided, the person quits or the input ends.
fn walk_through(workspace: &Workspace, findings: &Findings) -> Result<ExitCode> {
    output::print(&findings.summary());
    for (number, suggestion) in (1..).zip(&findings.suggestions) {
        output::print_styled(&format!("\n{}", render_suggestion(suggestion)));
        let question = format!(
            "{number}/{}  [k]eep, [e]dit, [d]ismiss, [q]uit, or Enter to [s]kip?",
            findings.suggestions.len()
        );
        loop {
            let Some(answer) = ask(&question) else { return Ok(ExitCode::SUCCESS) };
            let outcome = match answer.to_lowercase().as_str() {
                "k" | "keep" => keep(workspace, &findings.scope, suggestion, draft_of(suggestion)),
                "e" | "edit" => edit(draft_of(suggestion))
                    .and_then(|draft| keep(workspace, &findings.scope, suggestion, draft)),
                "d" | "dismiss" => {
                    learning::dismiss(&findings.scope, suggestion).map(|()| "Dismissed.".to_owned())
                }
                "" | "s" | "skip" => break,
                "q" | "quit" => return Ok(ExitCode::SUCCESS),
                _ => Err(Error::refused("Type k, e, d, s or q.", "")),
            };
            match outcome {
                Ok(text) => break output::print_styled(&text),
                Err(error) => output::print_error(&error),
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Lets the person reword `draft`, and change the commands that a rule stops.
fn edit(mut draft: LessonDraft) -> Result<LessonDraft> {
    let ask_or_cancel = |question| ask(question).ok_or_else(|| Error::refused("Nothing was kept.", ""));
    let title = ask_or_cancel("New wording, or Enter for no change:")?;
    if !title.is_empty() {
        draft.title = title;
    }
    if draft.rule.is_some() {
        let stops =
            match ask_or_cancel("Commands to stop (a, b), - for none, or Enter for no change:")?.as_str() {
                "" => return Ok(draft),
                "-" => Vec::new(),
                list => list.split(',').map(str::to_owned).collect(),
            };
        draft.rule = rules::new_rule(true, false, &stops, &[])?;
    }
    Ok(draft)
}

/// Prints `question` and reads a line. `None` at the end of the input.
fn ask(question: &str) -> Option<String> {
    let mut stdout = std::io::stdout();
    write!(stdout, "{question} ").and_then(|()| stdout.flush()).ok()?;
    let Some(Ok(answer)) = std::io::stdin().lines().next() else {
        output::print("");
        return None;
    };
    Some(answer.trim().to_owned())
}
