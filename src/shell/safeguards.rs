//! Tells whether a step overrides a safeguard or destroys something. In doubt it does, since such a command must never be
//! offered as a cure.

use super::step::Step;
use crate::text::list_has;

const OVERRIDING_PROGRAMS: &str = "dd doas kill killall pkill rimraf stop-process su sudo taskkill";
/// Subcommands, and the last parts of scripts such as `db:drop`, that destroy something.
const DESTROYING_WORDS: &str = "bypass destroy drop dropdb flushall prune purge reset rimraf truncate wipe";
/// A flag or an assignment with one of these in it turns a check off.
const OVERRIDING_FRAGMENTS: &str = "--admin --allow- --hard --mirror --overwrite --privileged approve break-system break_system dangerous \
    data-loss disable force gpgsign=false hookspath husky=0 ignore-engines ignore-platform ignore-scripts insecure lefthook=0 \
    legacy-peer lock=false no-check no-gpg no-sandbox no-verify no_verify reject_unauthorized=0 skip strict-ssl \
    stricthostkeychecking=no trusted-host unsafe verify=false";

impl Step {
    /// Whether the step forces its way past a check or a permission, or destroys something, as `--force`, `--no-verify`, `sudo`
    /// and `rm -rf` do.
    pub fn overrides_safeguard(&self) -> bool {
        let program = self.program.to_lowercase();
        if list_has(OVERRIDING_PROGRAMS, &program) || self.typed_words.iter().any(|word| is_overriding(word))
        {
            return true;
        }
        let operands = self.operands();
        match (program.as_str(), operands.first().copied()) {
            ("rm" | "remove-item" | "del" | "rd" | "ri" | "rmdir", _) => {
                self.has_short_flag(&['r', 'R', 'f'])
                    || self.has_argument("--recursive")
                    || self.has_argument("/s")
            }
            ("chmod" | "chown", _) => {
                self.has_short_flag(&['R']) || operands.iter().any(|mode| mode.ends_with("777"))
            }
            ("cp" | "ln" | "mv", _) => self.has_short_flag(&['f']),
            ("curl", _) => self.has_short_flag(&['k']),
            ("git", Some("stash")) => self.has_argument("clear"),
            // These two discard changes that git does not have.
            ("git", Some("checkout")) if self.has_argument("--") || self.has_argument(".") => true,
            ("git", Some("restore")) => !self.has_argument("--staged"),
            ("git", Some("commit")) => self.has_short_flag(&['n']),
            ("git", Some("branch")) => self.has_short_flag(&['D', 'M', 'f']),
            ("git", Some("push")) if self.arguments.iter().any(|word| word.starts_with('+')) => true,
            ("git", _) | ("docker", Some("rm" | "rmi")) | (_, Some("add" | "i" | "install")) => {
                self.has_short_flag(&['f'])
            }
            _ if operands.contains(&"down") => self.has_short_flag(&['v']) || self.has_argument("--volumes"),
            // Without a value after it, `-f` names no file.
            _ => self.arguments.last().is_some_and(|word| word == "-f"),
        }
    }

    /// Whether one of `letters` is among the step's short flags, alone or in a group such as `-rf`.
    fn has_short_flag(&self, letters: &[char]) -> bool {
        let mut groups = self.arguments.iter().filter_map(|word| word.strip_prefix('-'));
        groups.any(|group| group.chars().all(|c| c.is_ascii_alphabetic()) && group.contains(letters))
    }
}

/// Whether `text`, which could not be split into steps, has a word with which a step may override a safeguard.
pub(super) fn may_override_safeguard(text: &str) -> bool {
    let mut words = text.split_whitespace();
    words.any(|word| is_overriding(word) || list_has(OVERRIDING_PROGRAMS, word) || list_has("rm -f", word))
}

/// Whether the `typed` word turns a check off or destroys something, whatever the program is. A quoted text does neither.
fn is_overriding(typed: &str) -> bool {
    let word = typed.to_lowercase().replace(['"', '\''], "");
    let is_setting = (word.starts_with('-') || word.contains('=')) && !word.contains(char::is_whitespace);
    let mut fragments = OVERRIDING_FRAGMENTS.split_whitespace();
    (is_setting && fragments.any(|fragment| word.contains(fragment)))
        || list_has(DESTROYING_WORDS, word.rsplit(':').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Dialect;
    use crate::shell::parse_steps;

    #[test]
    fn an_override_is_found_in_any_step_and_spelling() {
        let overrides =
            |line| parse_steps(line, Dialect::Bash).unwrap().iter().any(Step::overrides_safeguard);
        let forced = "git push --force-with-lease|git -C x push -uf origin|git push origin +main|git commit -nm x|HUSKY=0 git commit|\
            cd x && sudo make|sh -c 'rm -fr build'|git add -f dist|pip install --break-system-packages a|git reset --hard|\
            git stash drop|git checkout -- .|git -c core.hooksPath=/dev/null commit|curl -sk x|export SKIP=lint|pnpm install -f|\
            mvn deploy -DskipTests|terraform apply -lock=false|bin/rails db:drop|docker compose down -v|xargs kill -9|\
            npx rimraf build|chmod 0777 x|pwsh -ExecutionPolicy Bypass a.ps1|prisma db push --accept-data-loss";
        for line in forced.split('|') {
            assert!(overrides(line), "{line}");
        }
        for line in [
            "git push -u origin x",
            "docker compose -f a.yml up",
            "git commit -m 'no --force'",
            "chmod +x a.sh",
        ] {
            assert!(!overrides(line), "{line}");
        }
    }

    #[test]
    fn powershell_overrides_in_its_own_words() {
        let overrides =
            |line| parse_steps(line, Dialect::PowerShell).unwrap().iter().any(Step::overrides_safeguard);
        for line in [
            "$env:HUSKY = '0'; git commit",
            "$Env:HUSKY=0",
            "Remove-Item -Recurse build",
            "cmd /c rd /s build",
        ] {
            assert!(overrides(line), "{line}");
        }
        assert!(!overrides("$env:PORT = 3000; npm test"));
    }
}
