//! Finds the rules that a command or an edit would break. A wrong stop costs more than a missed one, so whatever cannot
//! be understood breaks no rule.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::branches::{BranchTracker, holds_on};
use super::patterns::edited_files;
use super::reading::{rules_at, rules_of};
use crate::config;
use crate::error::Result;
use crate::memory::project::workplace::Workplace;
use crate::memory::sources::Memory;
use crate::platform::files::canonical_as_far_as_exists;
use crate::shell::{CommandPattern, Dialect, Step, parse_steps};
use crate::text::citation::Citation;
use crate::workspace::Call;

/// The most folders of one line whose rules are kept in memory.
const MAX_LOADED_FOLDERS: usize = 20;

/// What a tool is about to do.
pub enum Action {
    /// Run this command line, starting in this folder, which is absolute or relative to the working folder.
    Command { line: String, dialect: Dialect, folder: PathBuf },
    /// Create, change or delete these files.
    Edit(Vec<PathBuf>),
}

/// A rule that an action would break.
#[derive(Clone)]
pub struct Violation {
    /// The rule.
    pub rule: Memory,
    /// The first of its patterns that the action matches.
    pub pattern: String,
}

/// The rules that hold in one folder.
struct LocalRules<Pattern> {
    workplace: Workplace,
    /// Each pattern for this kind of action, parsed, with the violation that a match would be.
    patterns: Vec<(Pattern, Violation)>,
}

/// The rules that `action` would break, each once.
pub fn find_violations(call: &Call, action: &Action) -> Result<Vec<Violation>> {
    let mut violations = Vec::<Violation>::new();
    let add = |found: &Violation| {
        if !violations.iter().any(|known| known.rule.position() == found.rule.position()) {
            violations.push(found.clone());
        }
    };
    match action {
        Action::Command { line, dialect, folder } => {
            let steps = parse_steps(line, *dialect).unwrap_or_default();
            check_steps(call, steps, &call.caller.resolve(folder), add)?;
        }
        Action::Edit(paths) => check_edits(call, paths, add)?,
    }
    Ok(violations)
}

/// Calls `report` for each rule that one of a line's `steps` breaks, when the line starts in `start_folder`.
fn check_steps(
    call: &Call,
    steps: Vec<Step>,
    start_folder: &Path,
    mut report: impl FnMut(&Violation),
) -> Result<()> {
    let parse_pattern = |pattern: &str| match edited_files(pattern) {
        Some(_) => None,
        None => CommandPattern::parse(pattern).ok(),
    };
    let mut rules_by_folder = HashMap::new();
    let mut branches = BranchTracker::default();
    for step in steps {
        call.deadline.check()?;
        let folder = step.effective_folder().map(|folder| start_folder.join(folder));
        if !rules_by_folder.contains_key(&folder) {
            if rules_by_folder.len() == MAX_LOADED_FOLDERS {
                rules_by_folder.clear();
            }
            rules_by_folder.insert(folder.clone(), LocalRules::load(call, folder.as_deref(), parse_pattern)?);
        }
        for (pattern, violation) in &rules_by_folder[&folder].patterns {
            if pattern.matches(&step) && violation.holds_on(|| branches.branch_in(folder.as_ref()?)) {
                report(violation);
            }
        }
        if let Some(folder) = &folder {
            branches.follow(&step, folder);
        }
    }
    Ok(())
}

/// Calls `report` for each rule that an edit of one of `paths` breaks.
fn check_edits(call: &Call, paths: &[PathBuf], mut report: impl FnMut(&Violation)) -> Result<()> {
    let parse_pattern = |pattern: &str| {
        let glob = edited_files(pattern)?;
        if glob.starts_with('~') {
            Some(Citation::new(canonical_as_far_as_exists(&config::expand_path(glob)).to_str()?))
        } else {
            Some(Citation::new(glob))
        }
    };
    let mut rules_by_folder = HashMap::new();
    for path in paths {
        call.deadline.check()?;
        let path = call.caller.resolve(path);
        let Some(folder) = path.parent().map(canonical_as_far_as_exists) else { continue };
        if !rules_by_folder.contains_key(&folder) {
            rules_by_folder.insert(folder.clone(), LocalRules::load(call, Some(&folder), parse_pattern)?);
        }
        let LocalRules { workplace, patterns } = &rules_by_folder[&folder];
        let code_files =
            workplace.working_folder.as_ref().map(|code| code.locations_of(&path)).unwrap_or_default();
        let file_name = path.file_name().unwrap_or_default();
        let absolute_path = folder.join(file_name).to_string_lossy().replace('\\', "/");
        let branch =
            || BranchTracker::default().branch_in(folder.ancestors().find(|folder| folder.is_dir())?);
        for (glob, violation) in patterns {
            let is_covered = code_files.iter().any(|file| file.is_covered_by(glob))
                || (Path::new(glob.base()).has_root() && glob.covers(&absolute_path))
                // As in a `.gitignore`, a bare name matches at any depth, and a leading slash stands for the root.
                || (!code_files.is_empty() && glob.covers(&file_name.to_string_lossy()))
                || code_files.iter().any(|file| glob.covers(&format!("/{}", file.from_root)));
            if is_covered && violation.holds_on(branch) {
                report(violation);
            }
        }
    }
    Ok(())
}

impl<Pattern> LocalRules<Pattern> {
    /// Reads the rules that hold in `folder`, or in the working folder if that is unknown, with the patterns that `parse`
    /// accepts.
    fn load(call: &Call, folder: Option<&Path>, parse: impl Fn(&str) -> Option<Pattern>) -> Result<Self> {
        let workplace = Workplace::at(call, folder);
        let view = call.view()?;
        let mut rules = rules_at(call, &workplace)?;
        if let Some(part) = folder.and_then(|folder| workplace.other_part_at(view, folder)) {
            rules.extend(rules_of(view, Some(&part)));
        }
        let mut patterns = Vec::new();
        for memory in rules {
            for text in memory.rule().iter().flat_map(|rule| &rule.stops) {
                if let Some(pattern) = parse(text) {
                    patterns.push((pattern, Violation { rule: memory.clone(), pattern: text.clone() }));
                }
            }
        }
        Ok(Self { workplace, patterns })
    }
}

impl Violation {
    /// Whether the rule never lets the action through.
    pub fn is_strict(&self) -> bool {
        self.rule.rule().is_some_and(|rule| rule.is_strict)
    }

    /// Whether the rule holds on `branch`, which is looked up only for a rule that names branches.
    fn holds_on(&self, branch: impl FnOnce() -> Option<String>) -> bool {
        self.rule.rule().is_some_and(|rule| holds_on(&rule.branches, branch))
    }
}
