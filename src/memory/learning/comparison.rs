//! Compares a command that worked with one that failed before it, to tell whether it does the same job.

use std::collections::HashSet;

use super::failure::{FailureKind, is_suspect};
use crate::shell::{Purpose, Step};
use crate::text::list_has;

/// The program and its subcommands are among this many first words of a step.
const LEADING_WORDS: usize = 3;
/// A step with other operands does the same job if it has this many of the failed one's tokens, and this share of them.
const MIN_SHARED_TOKENS: usize = 4;
const MIN_SHARED_SHARE: f32 = 0.8;
const SCRIPT_RUNNERS: &str = "bash bun deno node pwsh python python3 ruby sh ts-node tsx uv zsh";

/// A command that has failed.
pub(super) struct FailedCommand<'a> {
    pub steps: &'a [Step],
    /// The most telling line of its error.
    pub error: &'a str,
    pub kind: FailureKind,
    pub suspects_lookups: bool,
}

/// How a command that worked relates to one that failed.
pub(super) enum Relation<'a> {
    Unrelated,
    /// It runs the same thing again.
    Retry,
    /// The second step takes the place of the first.
    Replacement(&'a Step, &'a Step),
}

impl<'a> FailedCommand<'a> {
    /// How the steps that have `worked` relate to this command.
    pub fn relation_to(&self, worked: &'a [Step]) -> Relation<'a> {
        let suspects =
            |steps: &'a [Step]| steps.iter().filter(|step| is_suspect(step, self.suspects_lookups));
        let (kept, dropped): (Vec<_>, Vec<_>) = suspects(self.steps).partition(|step| has_step(worked, step));
        for old in &dropped {
            for new in suspects(worked).filter(|step| !has_step(self.steps, step)) {
                if self.can_replace(old, new, !kept.is_empty()) {
                    return Relation::Replacement(old, new);
                }
            }
        }
        // The steps before the one that failed have worked, and need not be run again.
        let mut acting_steps = suspects(self.steps).filter(|step| step.purpose() != Purpose::Lookup);
        let last_step = acting_steps.next_back().or(suspects(self.steps).next());
        if last_step.is_some_and(|step| has_step(worked, step)) {
            Relation::Retry
        } else {
            Relation::Unrelated
        }
    }

    /// The first words of each step up to one that a usage error names, such as `./dev check`.
    pub fn rejected_prefixes(&self) -> Vec<&'a [String]> {
        let mut prefixes = Vec::new();
        for words in self.steps.iter().map(|step| &step.typed_words[..]) {
            let named = words.iter().take(LEADING_WORDS).rposition(|word| self.is_named_in_error(word));
            if let Some(index) = named
                && self.kind == FailureKind::Usage
            {
                prefixes.push(&words[..=index]);
            }
        }
        prefixes
    }

    /// Whether the step `new` does the job of the failed step `old`. `keeps_others` tells that the line is otherwise the same.
    fn can_replace(&self, old: &Step, new: &Step, keeps_others: bool) -> bool {
        let is_other_job = new.purpose() != Purpose::Work && new.purpose() != old.purpose();
        if is_other_job || new.asks_for_help() || old.follows_pipe != new.follows_pipe {
            return false;
        }
        if old.follows_pipe {
            return keeps_others && self.kind == FailureKind::Usage && self.is_named_in_error(&old.program);
        }
        let keeps_operands = old.operands().iter().all(|operand| has_word(new, operand));
        match self.kind {
            FailureKind::Code => is_wrapped(old, new) || (!keeps_operands && is_mostly_the_same(old, new)),
            _ if keeps_operands => self.is_variant(old, new),
            _ if installs_same_package(old, new) => true,
            FailureKind::Usage => self.corrects_usage(old, new),
            FailureKind::Other => self.corrects_operands(old, new) || is_mostly_the_same(old, new),
        }
    }

    /// Whether `new`, which has all operands of `old`, is that step with other flags, settings or quotes, or another program.
    fn is_variant(&self, old: &Step, new: &Step) -> bool {
        let is_usage_error = self.kind == FailureKind::Usage;
        // One more plain word is another subcommand, as in `git stash` and `git stash pop`.
        if let Some([added]) = new.typed_words.strip_prefix(&old.typed_words[..])
            && added.chars().all(|c| c.is_ascii_alphabetic())
        {
            return is_usage_error;
        }
        let is_renamed = new.program.starts_with(&old.program) || old.program.starts_with(&new.program);
        let has_same_task = !old.operands().is_empty() || old.arguments == new.arguments;
        has_word(new, &old.program)
            || is_wrapped(old, new)
            || is_renamed
            || (is_usage_error && has_same_task)
            || is_run_by_another(old, new)
    }

    /// Whether `new` is another way to ask the program of `old`, which did not understand that.
    fn corrects_usage(&self, old: &Step, new: &Step) -> bool {
        let has_wrong_subcommand =
            old.operands().first().is_some_and(|subcommand| self.is_named_in_error(subcommand));
        let shares_a_token = !argument_tokens(old).is_disjoint(&argument_tokens(new));
        (has_word(new, &old.program) && shares_a_token)
            || (old.program == new.program && has_wrong_subcommand)
    }

    /// Whether `new` is `old` without the operands that the error names.
    fn corrects_operands(&self, old: &Step, new: &Step) -> bool {
        let operands = old.operands();
        old.program == new.program
            && old.purpose() != Purpose::Setup
            && operands.first().is_some_and(|subcommand| has_word(new, subcommand))
            && operands.iter().all(|word| has_word(new, word) || self.is_named_in_error(word))
    }

    fn is_named_in_error(&self, word: &str) -> bool {
        let tokens = tokens_of(word);
        !tokens.is_empty() && tokens.is_subset(&tokens_of(self.error))
    }
}

/// Whether one of `steps` was typed as `wanted` was.
pub(super) fn has_step(steps: &[Step], wanted: &Step) -> bool {
    steps.iter().any(|step| step.typed_words == wanted.typed_words)
}

/// The first words of `old` and of `new` up to their last difference, if that is only in the program or a subcommand.
pub(super) fn simple_change<'a>(old: &'a Step, new: &'a Step) -> Option<(&'a [String], &'a [String])> {
    let mut removed = &old.typed_words[..];
    let mut added = &new.typed_words[..];
    while let ([removed_rest @ .., last_removed], [added_rest @ .., last_added]) = (removed, added)
        && last_removed == last_added
    {
        removed = removed_rest;
        added = added_rest;
    }
    let is_name = |(index, word): (usize, &String)| {
        let is_name_character =
            |c: char| c.is_ascii_alphanumeric() || "-_:".contains(c) || (index == 0 && "./".contains(c));
        !word.starts_with('-') && word.chars().all(is_name_character)
    };
    let are_leading_names =
        |words: &[String]| words.len() <= LEADING_WORDS && words.iter().enumerate().all(is_name);
    // Words that are only added at the end are operands, as in `git push origin main`.
    let only_adds_operands = new.typed_words.starts_with(&old.typed_words);
    if are_leading_names(removed) && are_leading_names(added) && !only_adds_operands {
        Some((removed, added))
    } else {
        None
    }
}

/// Whether `new` is `old` with a setting or a runner before it, as in `uv run pytest`.
fn is_wrapped(old: &Step, new: &Step) -> bool {
    new.typed_words.ends_with(&old.typed_words)
}

/// Whether `new` gives the script of `old` to another runner, as `bash a.sh` does for `./a.sh`, or `tsx a.ts` for `node a.ts`.
fn is_run_by_another(old: &Step, new: &Step) -> bool {
    let is_script = |word: &String| word.contains('.') && !word.starts_with('-');
    let script = old.typed_words.iter().take(2).find(|word| is_script(word));
    let runs_scripts = |step: &Step| step.typed_words.iter().any(|word| list_has(SCRIPT_RUNNERS, word));
    runs_scripts(new)
        && script.is_some_and(|script| new.arguments.iter().any(|word| script.ends_with(word.as_str())))
}

/// Whether both steps install the same package, as `npm install zod` and `pnpm add zod` do.
fn installs_same_package(old: &Step, new: &Step) -> bool {
    old.installs()
        && new.installs()
        && old.operands().len() > 1
        && old.operands().last() == new.operands().last()
}

/// Whether `new` runs the program of `old` with nearly all of its arguments.
fn is_mostly_the_same(old: &Step, new: &Step) -> bool {
    let old_tokens = argument_tokens(old);
    let shared = old_tokens.intersection(&argument_tokens(new)).count();
    old.program == new.program
        && shared >= MIN_SHARED_TOKENS
        && shared as f32 >= MIN_SHARED_SHARE * old_tokens.len() as f32
}

fn has_word(step: &Step, word: &str) -> bool {
    step.program == word || step.arguments.iter().any(|argument| argument == word)
}

fn argument_tokens(step: &Step) -> HashSet<String> {
    tokens_of(&step.arguments.join(" "))
}

/// The runs of letters and digits in `text`, in lower case.
fn tokens_of(text: &str) -> HashSet<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|token| !token.is_empty())
        .map(str::to_lowercase)
        .collect()
}
