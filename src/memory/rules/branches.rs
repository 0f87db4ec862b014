//! Works out on which branch each step of a command line runs, since an earlier step may switch it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::git::WorkTree;
use crate::platform::files::canonical;
use crate::shell::Step;
use crate::text::citation::Citation;

/// The flags of `git switch` and `git checkout` that the name of a new branch follows.
const CREATE_FLAGS: [&str; 7] = ["-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan"];

/// The branches that the steps so far have switched to.
#[derive(Default)]
pub struct BranchTracker {
    /// By the root of the work tree. `None` stands for no branch, or for one that only git can tell.
    switched: HashMap<PathBuf, Option<String>>,
}

impl BranchTracker {
    /// The branch that is checked out in `folder`. `None` if there is none, or if the folder does not exist yet, as that of
    /// a worktree which the line itself adds.
    pub fn branch_in(&self, folder: &Path) -> Option<String> {
        let tree = tree_at(folder)?;
        self.switched.get(&tree.root).cloned().unwrap_or_else(|| tree.branch())
    }

    /// Notes the branch that `step` switches to in `folder`, if it does.
    pub fn follow(&mut self, step: &Step, folder: &Path) {
        if let Some(switch) = branch_switch(step, folder)
            && let Some(tree) = tree_at(folder)
        {
            self.switched.insert(tree.root, switch.branch.map(str::to_owned));
        }
    }
}

/// Whether a rule for `branches`, which may be globs, holds on `branch`. A rule that names no branch always holds.
pub fn holds_on(branches: &[String], branch: impl FnOnce() -> Option<String>) -> bool {
    if branches.is_empty() {
        return true;
    }
    let Some(branch) = branch() else { return false };
    branches.iter().any(|name| *name == branch || (name.contains('*') && Citation::new(name).covers(&branch)))
}

fn tree_at(folder: &Path) -> Option<WorkTree> {
    WorkTree::all_containing(&canonical(folder).ok()?).next()
}

/// A step's change of the branch.
struct BranchSwitch<'a> {
    /// The new branch, if the step names it.
    branch: Option<&'a str>,
}

/// The change of branch that `step` makes in `folder`, or `None` if it makes none.
fn branch_switch<'a>(step: &'a Step, folder: &Path) -> Option<BranchSwitch<'a>> {
    let operands = step.operands();
    let subcommand = *operands.first()?;
    let rest: Vec<_> =
        step.arguments.iter().map(String::as_str).skip_while(|word| *word != subcommand).skip(1).collect();
    let names: Vec<_> = rest.iter().copied().filter(|word| *word == "-" || !word.starts_with('-')).collect();
    // The last letter of a group such as `-qb` is the flag that takes the name.
    let has_flag = |flags: &[&str]| {
        let is_group = |word: &str| word.len() > 2 && word.starts_with('-') && !word.starts_with("--");
        let ends_group =
            |word: &str, flag: &str| is_group(word) && flag.len() == 2 && word.ends_with(&flag[1..]);
        rest.iter().any(|word| flags.iter().any(|flag| word == flag || ends_group(word, flag)))
    };
    let branch = match (step.program.as_str(), subcommand) {
        ("gh", "pr") if names.first() == Some(&"checkout") => None,
        ("git", "branch") if has_flag(&["-m", "-M"]) && names.len() == 1 => Some(names[0]),
        ("git", "switch" | "checkout") if has_flag(&CREATE_FLAGS) => names.first().copied(),
        ("git", "stash") if names.first() == Some(&"branch") => names.get(1).copied(),
        ("git", "switch" | "checkout") if has_flag(&["-t", "--track"]) => {
            names.first().and_then(|name| name.split_once('/')).map(|(_remote, branch)| branch)
        }
        ("git", "switch" | "checkout") if has_flag(&["--detach", "-d"]) || names == ["-"] => None,
        // With a path, `git checkout` restores files and stays on its branch.
        ("git", "checkout")
            if has_flag(&["--"])
                || names.len() != 1
                || folder.join(names[0]).is_file()
                || names[0] == "." =>
        {
            return None;
        }
        ("git", "switch" | "checkout") => names.first().copied(),
        _ => return None,
    };
    Some(BranchSwitch { branch })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Dialect;
    use crate::shell::parse_steps;

    #[test]
    fn only_a_step_that_leaves_its_branch_switches_it() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        for (line, expected) in [
            ("git -C a switch -qc fix main", Some(Some("fix"))),
            ("git checkout -b feat/a origin/main", Some(Some("feat/a"))),
            ("git checkout main", Some(Some("main"))),
            ("git branch -m fix", Some(Some("fix"))),
            ("git stash branch fix", Some(Some("fix"))),
            ("git switch -t origin/main", Some(Some("main"))),
            ("git switch -", Some(None)),
            ("gh pr checkout 7", Some(None)),
            ("git checkout main -- a.py", None),
            ("git checkout Cargo.toml", None),
            ("git checkout .", None),
            ("git branch fix", None),
        ] {
            let steps = parse_steps(line, Dialect::Bash).unwrap();
            assert_eq!(branch_switch(&steps[0], folder).map(|switch| switch.branch), expected, "{line}");
        }
    }
}
