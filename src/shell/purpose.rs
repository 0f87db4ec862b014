//! Tells from a step's words what it is for, and whether it overrides a safeguard.

use super::step::Step;
use super::wrappers::{inline_script, wrapped_command};
use crate::text::list_has;

/// Programs that print the files that they are given.
const FILE_VIEWERS: &str = "cat head tail sed nl bat less get-content";
/// Other programs whose output quotes stored text.
const QUOTING_PROGRAMS: &str = "grep rg find ls diff awk jq journalctl select-string";
/// The subcommands of other programs that do so, as in `git log` and `docker logs`.
const QUOTING_SUBCOMMANDS: &str = "log logs show diff grep blame reflog";
const OTHER_LOOKUP_PROGRAMS: &str = "cut du env fd file get-childitem hexdump lsof od printenv ps pwd sort stat test tr tree type uniq wc whereis which xxd";
const OTHER_LOOKUP_SUBCOMMANDS: &str = "check-ignore describe help info inspect list ls ls-files ls-tree ps rev-parse status tasks version view whoami";
const NEUTRAL_PROGRAMS: &str = ": cd echo exit popd printf push-location pushd set set-location sleep true";
const EDITING_PROGRAMS: &str = "apply_patch cp mv patch rm touch";
const SUPERUSER_PROGRAMS: &str = "doas su sudo";
const SETUP_PROGRAMS: &str = ". chmod corepack createdb export fnm kill mkdir nvm pkill source unset";
const SETUP_SUBCOMMANDS: &str = "activate bootstrap build ci clean download fetch generate get i init install login migrate pull \
    rebuild restart restore setup start sync tidy trust up update";
/// Arguments and assignments that turn a check off, whatever the program is.
const OVERRIDING_WORDS: &str = "--admin --allow-dirty --allow-unrelated-histories --break-system-packages --hard --ignore-scripts \
    --insecure --legacy-peer-deps --no-check-certificate --no-gpg-sign --no-sandbox --no-verify --overwrite --privileged \
    --trusted-host --unsafe-perm 777 commit.gpgsign=false http.sslverify=false husky=0 lefthook=0 node_tls_reject_unauthorized=0";
/// The starts of further ones.
const OVERRIDING_PREFIXES: &str = "--force -force --dangerously --skip-hook core.hookspath git_ssl_no_verify= pip_break_system_packages= skip= stricthostkeychecking=no";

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

    /// Whether the step forces its way past a check or a permission, as `--force`, `--no-verify`, `sudo` and `rm -rf` do.
    pub fn overrides_safeguard(&self) -> bool {
        let program = self.program.to_lowercase();
        if list_has(SUPERUSER_PROGRAMS, &program) || self.typed_words.iter().any(|word| is_overriding(word)) {
            return true;
        }
        let operands = self.operands();
        match (program.as_str(), operands.first().copied()) {
            ("rm" | "remove-item", _) => {
                self.has_short_flag(&['r', 'R', 'f']) || self.has_argument("--recursive")
            }
            ("git", Some("stash")) => self.has_argument("drop") || self.has_argument("clear"),
            // These discard changes that git does not have.
            ("git", Some("checkout")) if self.has_argument("--") || self.has_argument(".") => true,
            ("git", Some("restore")) => !self.has_argument("--staged"),
            ("git", Some("commit")) => self.has_short_flag(&['n']),
            ("git", Some("branch")) => self.has_short_flag(&['D', 'M', 'f']),
            ("git", Some("push")) => {
                self.has_short_flag(&['f']) || self.arguments.iter().any(|word| word.starts_with('+'))
            }
            ("git", Some("add" | "checkout" | "clean" | "mv" | "rm" | "switch" | "tag" | "worktree"))
            | ("docker", Some("rm" | "rmi"))
            | ("npm", Some("i" | "install")) => self.has_short_flag(&['f']),
            ("curl", _) => self.has_short_flag(&['k']),
            _ => false,
        }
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
    fn installs(&self) -> bool {
        self.has_argument("install") || (self.program != "git" && self.operands().first() == Some(&"add"))
    }

    /// Whether one of the first two operands is in `list`. For a script such as `db:migrate`, its last part counts.
    fn has_subcommand_in(&self, list: &str) -> bool {
        self.operands()
            .iter()
            .take(2)
            .any(|operand| list_has(list, operand.rsplit(':').next().unwrap_or(operand)))
    }

    fn has_argument(&self, wanted: &str) -> bool {
        self.arguments.iter().any(|word| word == wanted)
    }

    /// Whether one of `letters` is among the step's short flags, alone or in a group such as `-rf`.
    fn has_short_flag(&self, letters: &[char]) -> bool {
        let mut groups = self.arguments.iter().filter_map(|word| word.strip_prefix('-'));
        groups.any(|group| group.chars().all(|c| c.is_ascii_alphabetic()) && group.contains(letters))
    }
}

/// Whether `text`, which could not be split into steps, has a word with which a step may override a safeguard.
pub(super) fn may_override_safeguard(text: &str) -> bool {
    text.split_whitespace()
        .any(|word| is_overriding(word) || list_has(SUPERUSER_PROGRAMS, word) || list_has("rm -f", word))
}

/// Whether `word` is an argument or an assignment that turns a check off.
fn is_overriding(word: &str) -> bool {
    let word = word.to_lowercase().replace(['"', '\''], "");
    list_has(OVERRIDING_WORDS, &word)
        || OVERRIDING_PREFIXES.split_whitespace().any(|prefix| word.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;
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
                assert_eq!(parse_steps(line).unwrap().last().unwrap().purpose(), purpose, "{line}");
            }
        }
    }

    #[test]
    fn an_override_is_found_in_any_step_and_spelling() {
        let overrides = |line| parse_steps(line).unwrap().iter().any(Step::overrides_safeguard);
        let forced = "git push --force-with-lease|git -C x push -uf origin|git push origin +main|git commit -nm x|HUSKY=0 git commit|\
            cd x && sudo make|sh -c 'rm -fr build'|git add -f dist|pip install --break-system-packages a|git reset --hard|git stash drop|git checkout -- .|\
            git -c core.hooksPath=/dev/null commit|curl -sk x|export SKIP=lint";
        for line in forced.split('|') {
            assert!(overrides(line), "{line}");
        }
        for line in
            ["git push -u origin x", "docker compose -f a.yml up", "git commit -m 'no --force'", "tail -f x"]
        {
            assert!(!overrides(line), "{line}");
        }
    }
}
