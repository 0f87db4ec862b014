//! One simple command of a command line.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::options::{Argument, classify};
use crate::text::list_has;

/// A longer path counts as unknown, so that a line of many `cd` steps takes no more memory than its length.
const MAX_FOLDER_BYTES: usize = 500;

/// A program with its arguments, as one step of a command line runs it.
#[derive(Clone, Debug)]
pub struct Step {
    /// The program's name, without its folder or `.exe`.
    pub program: String,
    /// The arguments, without their quotes. Variables and substitutions stay as they were typed.
    pub arguments: Vec<String>,
    /// The words of the simple command that the step is or is wrapped in, as they were typed: with their quotes, and with
    /// the assignments before the program.
    pub typed_words: Rc<[String]>,
    /// The folder that earlier `cd` steps lead to, relative to where the line starts. `None` if only the shell can tell,
    /// as after `cd "$DIR"`.
    pub folder: Option<PathBuf>,
    /// Whether the step gets its input through a pipe.
    pub follows_pipe: bool,
}

impl Step {
    /// The arguments that are neither flags nor, as far as can be told, the values of flags.
    pub fn operands(&self) -> Vec<&str> {
        let mut operands = Vec::new();
        for argument in classify(&self.program, &self.arguments) {
            if let Argument::Operand(word) = argument {
                operands.push(word);
            }
        }
        operands
    }

    /// The folder that the step works in: [`Self::folder`], or the one that `git -C` names from there.
    pub fn effective_folder(&self) -> Option<PathBuf> {
        let mut folder = self.folder.clone();
        if self.program != "git" {
            return folder;
        }
        for argument in classify(&self.program, &self.arguments) {
            match argument {
                Argument::Flag { name: "-C", value: Some(target) } => folder = change_folder(folder, target),
                Argument::Flag { name: "--git-dir" | "--work-tree", .. } => return None,
                Argument::Flag { .. } => {}
                // Flags after the subcommand are its own, as in `git commit -C HEAD`.
                Argument::Operand(_) | Argument::LikelyValue(_) => break,
            }
        }
        folder
    }
}

/// The folder after `cd target` in `folder`. `None` if `target` needs the shell's expansion, or is relative to an unknown
/// folder.
pub(super) fn change_folder(folder: Option<PathBuf>, target: &str) -> Option<PathBuf> {
    let (first_name, rest) = target.split_once('/').unwrap_or((target, ""));
    if ["~", "$HOME", "${HOME}", "$env:USERPROFILE"].contains(&first_name) {
        return change_folder(std::env::home_dir(), rest);
    }
    // This idiom stays in the same repository, and so on the same branch.
    if target == "$(git rev-parse --show-toplevel)" {
        return folder;
    }
    if target == "-" || target.starts_with('~') || target.contains(['$', '`', '*']) {
        return None;
    }
    // Git Bash writes `C:\code` as `/c/code`.
    if cfg!(windows)
        && first_name.is_empty()
        && let Some((drive, path)) = rest.split_once('/')
        && drive.len() == 1
    {
        return change_folder(None, &format!("{drive}:/{path}"));
    }
    let changed = if Path::new(target).has_root() { PathBuf::from(target) } else { folder?.join(target) };
    if changed.as_os_str().len() > MAX_FOLDER_BYTES { None } else { Some(changed) }
}

/// The name of the program at `path`, such as `pip` for `.venv/bin/pip` or `pip.exe`.
pub(super) fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    match name.rsplit_once('.') {
        Some((stem, extension)) if list_has("bat cmd exe", &extension.to_ascii_lowercase()) => stem,
        _ => name,
    }
}
