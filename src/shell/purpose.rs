//! Tells from a step's words what it is for.

use super::step::Step;
use super::wrappers::{inline_script, wrapped_command};
use crate::text::list_has;

/// Programs that print the files that they are given.
const FILE_VIEWERS: &str = "cat head tail sed nl bat less get-content";
/// Other programs whose output quotes stored text.
const QUOTING_PROGRAMS: &str = "grep rg find ls diff awk jq journalctl select-string";
/// The subcommands of other programs that do so, as in `git log` and `docker logs`.
const QUOTING_SUBCOMMANDS: &str = "log logs show diff grep blame reflog";
const OTHER_LOOKUP_PROGRAMS: &str = "cut dir du env fd file get-childitem get-command get-item get-location hexdump lsof od printenv ps pwd select-object \
    sort stat test test-path tr tree type uniq wc where-object whereis which xxd";
const OTHER_LOOKUP_SUBCOMMANDS: &str = "check-ignore describe help info inspect list ls ls-files ls-tree ps rev-parse status tasks version view whoami";
const NEUTRAL_PROGRAMS: &str = ": cd echo exit popd printf push-location pushd set set-location sleep start-sleep true \
    write-host write-output";
const EDITING_PROGRAMS: &str =
    "add-content apply_patch copy-item cp move-item mv out-file patch remove-item rm set-content tee touch";
const SETUP_PROGRAMS: &str = ". chmod corepack createdb export fnm mkdir nvm source unset";
const SETUP_SUBCOMMANDS: &str = "activate bootstrap build ci clean down download fetch generate get i init install lock login migrate pull \
    rebuild restart restore setup start stop sync tidy trust up update";

/// What a step of a command line is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It only joins other steps, as `cd`, `echo` and `timeout` do.
    Neutral,
    /// It prints something and changes nothing.
    Lookup,
    /// It changes files directly.
    Edit,
    /// It prepares for other commands, as an install, a pull or a build does.
    Setup,
    /// Anything else.
    Work,
}

impl Step {
    /// What the step is for.
    pub fn purpose(&self) -> Purpose {
        let program = self.program.to_lowercase();
        let starts_another =
            program != "find" && (wrapped_command(self).is_some() || inline_script(self).is_some());
        if starts_another || list_has(NEUTRAL_PROGRAMS, &program) {
            Purpose::Neutral
        } else if self.edits_in_place() || list_has(EDITING_PROGRAMS, &program) {
            Purpose::Edit
        } else if self.prints_stored_text()
            || self.asks_for_help()
            || list_has(OTHER_LOOKUP_PROGRAMS, &program)
            || self.has_subcommand_in(OTHER_LOOKUP_SUBCOMMANDS)
        {
            Purpose::Lookup
        } else if list_has(SETUP_PROGRAMS, &program)
            || self.has_subcommand_in(SETUP_SUBCOMMANDS)
            || self.installs()
        {
            Purpose::Setup
        } else {
            Purpose::Work
        }
    }

    /// Whether the step prints the files that it is given, as `cat` does.
    pub fn is_file_viewer(&self) -> bool {
        list_has(FILE_VIEWERS, &self.program.to_lowercase())
    }

    /// Whether the step is a look-up of files or of the system, as `ls` and `grep` are, and not a subcommand such as `git diff`.
    pub fn is_basic_lookup(&self) -> bool {
        let program = self.program.to_lowercase();
        [FILE_VIEWERS, QUOTING_PROGRAMS, OTHER_LOOKUP_PROGRAMS].iter().any(|list| list_has(list, &program))
    }

    /// Whether the step prints stored text, so that an error in the output may be only a quotation. After a pipe it only
    /// filters another program's output.
    pub fn quotes_text(&self) -> bool {
        !self.follows_pipe && !self.edits_in_place() && (self.prints_stored_text() || self.program == "gh")
    }

    /// Whether the step only asks its program for its usage or version.
    pub fn asks_for_help(&self) -> bool {
        self.arguments.iter().any(|word| list_has("--help --version", word))
            || self.arguments.last().is_some_and(|word| word == "-h" || word == "help")
    }

    fn prints_stored_text(&self) -> bool {
        self.is_file_viewer()
            || list_has(QUOTING_PROGRAMS, &self.program.to_lowercase())
            || self.has_subcommand_in(QUOTING_SUBCOMMANDS)
    }

    fn edits_in_place(&self) -> bool {
        list_has("sed perl", &self.program)
            && self
                .arguments
                .iter()
                .any(|word| word.starts_with("-i") || word == "-pi" || word.starts_with("--in-place"))
    }

    /// Whether the step adds a package, as `uv add`, `pnpm add` and `python -m pip install` do.
    pub fn installs(&self) -> bool {
        self.has_argument("install")
            || (self.program != "git" && matches!(self.operands().first(), Some(&("add" | "i"))))
    }

    /// Whether one of the first two operands is in `list`. For a script such as `db:migrate`, its last part counts.
    fn has_subcommand_in(&self, list: &str) -> bool {
        self.operands()
            .iter()
            .take(2)
            .any(|operand| list_has(list, operand.rsplit(':').next().unwrap_or(operand)))
    }

    pub(super) fn has_argument(&self, wanted: &str) -> bool {
        self.arguments.iter().any(|word| word == wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Dialect;
    use crate::shell::parse_steps;

    #[test]
    fn the_last_step_of_a_line_has_the_purpose_that_its_words_tell() {
        let cases = [
            (Purpose::Neutral, "cd web|echo done"),
            (Purpose::Lookup, "git status|gh pr view 3|which uv|cargo test --help|timeout 5 ls"),
            (Purpose::Edit, "sed -i s/a/b/ x.py|rm x.py"),
            (
                Purpose::Setup,
                "git pull --rebase|uv add rich|npm run db:migrate|export A=1|python -m pip install rich",
            ),
            (Purpose::Work, "git add x|gh api repos|uv run pytest|./dev check"),
        ];
        for (purpose, lines) in cases {
            for line in lines.split('|') {
                assert_eq!(
                    parse_steps(line, Dialect::Bash).unwrap().last().unwrap().purpose(),
                    purpose,
                    "{line}"
                );
            }
        }
    }
}
