//! A command line of a transcript: masked, split into steps, and shortened for the digest.

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::failure::shows_failure;
use crate::platform::files;
use crate::secrets;
use crate::shell::{Dialect, Purpose, Step, parse_leading_steps};
use crate::text::lines;

/// What stands in a command in place of a key. It is one word, so that the command's steps stay as they are.
pub(super) const REDACTED: &str = "[redacted]";
/// A line of more bytes or steps is a script or a file's text, and nothing is learnt from it.
pub(super) const MAX_LINE_BYTES: usize = 8000;
const MAX_STEPS: usize = 40;
/// A line up to this long is kept as it was typed. Of a longer one, only the steps that matter are kept.
const MAX_VERBATIM_BYTES: usize = 160;
const MAX_SHOWN_BYTES: usize = 300;
const MAX_WORD_BYTES: usize = 100;

/// A command line that has been masked and parsed.
pub(super) struct CommandLine {
    pub text: String,
    pub dialect: Dialect,
    pub steps: Vec<Step>,
    /// The folder in which its last step ran, relative to the root of its worktree.
    pub folder: PathBuf,
}

impl CommandLine {
    /// Parses the `line` that started in `folder`, in the worktree at `root`. `None` if it is too long, if not even its start is
    /// valid for a shell, or if it leaves that worktree, since it is then about other code.
    pub fn parse(line: &str, dialect: Dialect, folder: &Path, root: &Path) -> Option<Self> {
        if line.len() > MAX_LINE_BYTES {
            return None;
        }
        let (text, steps) = parse_leading_steps(&mask_command(line.trim()), dialect)?;
        if steps.len() > MAX_STEPS {
            return None;
        }
        let mut last_folder = PathBuf::new();
        for step in steps.iter().filter(|step| step.program != "cd") {
            let entered =
                files::canonical_as_far_as_exists(&folder.join(step.effective_folder().unwrap_or_default()));
            last_folder = entered.strip_prefix(root).ok()?.to_owned();
        }
        Some(Self { text, dialect, steps, folder: last_folder })
    }

    /// Whether the line writes to a file by itself, as `sed -i` and `echo x >> file` do.
    pub fn edits_files(&self) -> bool {
        let has_redirection = self.text.contains(" >") && !self.text.contains("/dev/null");
        self.steps.iter().any(|step| match step.program.as_str() {
            // A copy is more often made of a sample of settings than over code.
            "cp" | "Copy-Item" => false,
            "cat" | "echo" | "printf" => has_redirection,
            _ => step.purpose() == Purpose::Edit,
        })
    }

    /// Whether the line, which had the exit code 0 and this `output`, has really worked. A pipe, a `;` or an `||` can hide a
    /// failure from the exit code.
    pub fn has_worked(&self, output: &str) -> bool {
        let hides_exit_code =
            self.text.contains(['|', ';', '\n']) && !self.steps.iter().any(Step::quotes_text);
        let may_have_failed = self.text.contains("|| true") || (hides_exit_code && shows_failure(output));
        !may_have_failed
    }

    /// The line as it was typed if it is short. Otherwise its steps that are `wanted`, with each `cd` and what is piped into them.
    pub fn shown(&self, wanted: impl Fn(&Step) -> bool) -> String {
        if self.text.len() <= MAX_VERBATIM_BYTES && !self.text.contains('\n') {
            return self.text.clone();
        }
        let mut kept = Vec::<&Step>::new();
        let mut feeds_kept_step = false;
        for step in self.steps.iter().rev() {
            let is_kept = wanted(step) || feeds_kept_step || step.program == "cd";
            feeds_kept_step = is_kept && step.follows_pipe;
            // A wrapper and the step that it starts have the same words.
            if is_kept && kept.last().is_none_or(|next| next.typed_words != step.typed_words) {
                kept.push(step);
            }
        }
        join_steps(kept.into_iter().rev())
    }

    /// A hash of what the line runs and where, which ignores redirections and a closing `| tail`.
    pub fn hash(&self) -> u64 {
        let mut parts = vec![self.folder.to_string_lossy().into_owned()];
        for step in &self.steps {
            let is_trimming = step.follows_pipe && ["head", "tail"].contains(&step.program.as_str());
            if !is_trimming && step.purpose() != Purpose::Neutral {
                parts.push(step.typed_words.join(" "));
            }
        }
        xxh3_64(parts.join("\n").as_bytes())
    }

    /// A hash of the first `words` of a step in this line's folder, such as a program and its subcommand.
    pub fn hash_of_prefix(&self, words: &[String]) -> u64 {
        xxh3_64(format!("{}\0{}", self.folder.display(), words.join(" ")).as_bytes())
    }
}

/// `line` with each key replaced by [`REDACTED`].
pub(super) fn mask_command(line: &str) -> String {
    lines::splice_all(line, secrets::find(line).into_iter().map(|secret| (secret.range, REDACTED)).collect())
}

/// `steps` as one short line. A long word, and the words past the limit, are replaced by `…`.
pub(super) fn join_steps<'a>(steps: impl Iterator<Item = &'a Step>) -> String {
    let mut line = String::new();
    for step in steps {
        if line.len() > MAX_SHOWN_BYTES {
            return line + " …";
        }
        if !line.is_empty() {
            line += if step.follows_pipe { " | " } else { " && " };
        }
        let mut words = Vec::new();
        for word in step.typed_words.iter() {
            let is_short = word.len() <= MAX_WORD_BYTES && !word.contains('\n');
            let has_room = line.len() + words.join(" ").len() <= MAX_SHOWN_BYTES;
            // Flags get room of their own, since a rule may stop the command for one of them.
            if is_short && (has_room || (word.starts_with('-') && words.len() < MAX_STEPS)) {
                words.push(word.as_str());
            } else if words.last() != Some(&"…") {
                words.push("…");
            }
        }
        line += &words.join(" ");
    }
    line
}
