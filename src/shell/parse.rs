//! Splits a command line into its steps. Bash is parsed with tree-sitter's grammar.

use std::path::PathBuf;
use std::rc::Rc;

use tree_sitter::{Node, Parser};

use super::dialect::Dialect;
use super::powershell;
use super::safeguards::may_override_safeguard;
use super::step::{Step, change_folder, program_name};
use super::wrappers::{changes_folder, inline_script, wrapped_command};
use crate::text::list_has;

/// A longer line is not parsed. It is mostly a file's text, and would hold up the command.
const MAX_LINE_BYTES: usize = 200_000;
/// The most bytes that are parsed for one line. An inner script is parsed again for each level around it.
const MAX_PARSED_BYTES: usize = 3 * MAX_LINE_BYTES;
/// How deep subshells, substitutions, wrappers and `sh -c` may nest.
const MAX_DEPTH: usize = 40;
/// How many words are cut off a line, one at a time, in search of a valid start.
const MAX_CUT_WORDS: usize = 10;

/// The steps of `line` in the order in which they run, with those that wrappers, substitutions and `sh -c` start. Quoted
/// text, comments, here-documents and the bodies of functions are no steps. `None` if the line is not valid, or is
/// too long or too deeply nested.
pub fn parse_steps(line: &str, dialect: Dialect) -> Option<Vec<Step>> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut collector = StepCollector {
        parser,
        steps: Vec::new(),
        folder: Some(PathBuf::new()),
        typed_words: Rc::default(),
        pushed_folders: Vec::new(),
        parsed_bytes: 0,
    };
    collector.add_script(line, dialect, Position::default())?;
    Some(collector.steps)
}

/// The longest start of `line` that is valid, with `…` in place of any rest, and its steps. The rest may be a syntax
/// error, or another shell's syntax. `None` if no start is valid, or if the rest may override a safeguard.
pub fn parse_leading_steps(line: &str, dialect: Dialect) -> Option<(String, Vec<Step>)> {
    if let Some(steps) = parse_steps(line, dialect) {
        return Some((line.to_owned(), steps));
    }
    let first_line = line.lines().next()?;
    for (end, _) in first_line.rmatch_indices(' ').take(MAX_CUT_WORDS) {
        let text = format!("{} …", &line[..end]);
        if let Some(steps) = parse_steps(&text, dialect) {
            return if may_override_safeguard(&line[end..]) { None } else { Some((text, steps)) };
        }
    }
    None
}

/// Where in the line a node stands.
#[derive(Clone, Copy, Default)]
struct Position {
    depth: usize,
    follows_pipe: bool,
}

impl Position {
    /// The position one level further in, or `None` past [`MAX_DEPTH`].
    fn nested(self) -> Option<Self> {
        if self.depth == MAX_DEPTH { None } else { Some(Self { depth: self.depth + 1, ..self }) }
    }
}

/// Walks a syntax tree in order. Each method returns `None` if the line cannot be understood.
struct StepCollector {
    parser: Parser,
    steps: Vec<Step>,
    /// The folder that the next step runs in, as in [`Step::folder`].
    folder: Option<PathBuf>,
    /// The folders to which `popd` returns, the next one last.
    pushed_folders: Vec<Option<PathBuf>>,
    /// The words of the command that is being added, as in [`Step::typed_words`].
    typed_words: Rc<[String]>,
    parsed_bytes: usize,
}

impl StepCollector {
    /// Parses `script` and adds its steps. A `cd` in it does not outlast it.
    fn add_script(&mut self, script: &str, dialect: Dialect, position: Position) -> Option<()> {
        self.parsed_bytes += script.len();
        if script.len() > MAX_LINE_BYTES || self.parsed_bytes > MAX_PARSED_BYTES {
            return None;
        }
        if dialect == Dialect::PowerShell {
            return self.add_powershell_script(script, position);
        }
        let tree = self.parser.parse(script, None)?;
        if tree.root_node().has_error() {
            return None;
        }
        self.add_in_subshell(tree.root_node(), script, position)
    }

    /// Adds the steps of a PowerShell `script`, and then returns to the folder from before them.
    fn add_powershell_script(&mut self, script: &str, position: Position) -> Option<()> {
        let outer_folder = self.folder.clone();
        for command in powershell::split_commands(script)? {
            self.typed_words = command.typed_words.into();
            let follows_pipe = position.follows_pipe || command.follows_pipe;
            self.add_command(&command.words, Position { follows_pipe, ..position })?;
        }
        self.folder = outer_folder;
        Some(())
    }

    /// Adds the steps under `node`, and then returns to the folder from before them.
    fn add_in_subshell(&mut self, node: Node, source: &str, position: Position) -> Option<()> {
        let outer_folder = self.folder.clone();
        self.add_children(node, source, position)?;
        self.folder = outer_folder;
        Some(())
    }

    /// Adds the steps of all that stands under `node`.
    fn add_children(&mut self, node: Node, source: &str, position: Position) -> Option<()> {
        let mut position = position.nested()?;
        for child in flatten_lists(node) {
            self.add_node(child, source, position)?;
            position.follows_pipe |= node.kind() == "pipeline";
        }
        Some(())
    }

    /// Adds the steps that `node` runs.
    fn add_node(&mut self, node: Node, source: &str, position: Position) -> Option<()> {
        match node.kind() {
            "function_definition" | "heredoc_body" => Some(()),
            "subshell" | "command_substitution" | "process_substitution" => {
                self.add_in_subshell(node, source, position)
            }
            "command" => {
                // Substitutions in the arguments run before the command does.
                self.add_children(node, source, position)?;
                let words = words_of(node, source);
                self.typed_words = typed_words_of(node, source);
                if source.get(node.byte_range()).is_some_and(|typed| typed.starts_with("GIT_DIR=")) {
                    self.add_in_unknown_folder(&words, position)
                } else {
                    self.add_command(&words, position)
                }
            }
            "declaration_command" if node.child(0).is_some_and(|keyword| keyword.kind() == "export") => {
                self.add_children(node, source, position)?;
                self.typed_words = typed_words_of(node, source);
                self.add_command(&Rc::clone(&self.typed_words), position)
            }
            "file_redirect" => {
                // The grammar takes the words after a redirection for more of its targets, as in `git 2>&1 push`.
                let mut cursor = node.walk();
                let words = node.children_by_field_name("destination", &mut cursor).skip(1);
                if let Some(step) = self.steps.last_mut() {
                    step.arguments.extend(words.map(|word| unquote(word, source)));
                }
                self.add_children(node, source, position)
            }
            _ => self.add_children(node, source, position),
        }
    }

    /// Adds the command that `words` make as one that runs in an unknown folder.
    fn add_in_unknown_folder(&mut self, words: &[String], position: Position) -> Option<()> {
        let outer_folder = self.folder.take();
        self.add_command(words, position)?;
        self.folder = outer_folder;
        Some(())
    }

    /// Adds the step that `words` make, and the steps that it starts in turn.
    fn add_command(&mut self, words: &[String], position: Position) -> Option<()> {
        let Some((program, arguments)) = words.split_first() else { return Some(()) };
        let step = Step {
            program: program_name(program).to_owned(),
            arguments: arguments.to_vec(),
            typed_words: Rc::clone(&self.typed_words),
            folder: self.folder.clone(),
            follows_pipe: position.follows_pipe,
        };
        self.steps.push(step.clone());
        let program = step.program.to_lowercase();
        if list_has("pushd push-location", &program) {
            self.pushed_folders.push(self.folder.clone());
        }
        if list_has("cd chdir pushd push-location set-location sl", &program) {
            let target = arguments.iter().find(|word| *word == "-" || !word.starts_with('-'));
            self.folder = target.and_then(|target| change_folder(self.folder.take(), target));
        } else if list_has("popd pop-location", &program) {
            self.folder = self.pushed_folders.pop().flatten();
        }
        if let Some(words) = wrapped_command(&step) {
            if changes_folder(&step) {
                self.add_in_unknown_folder(words, position.nested()?)?;
            } else {
                self.add_command(words, position.nested()?)?;
            }
        } else if let Some((script, dialect)) = inline_script(&step) {
            let added = self.add_script(&script, dialect, position.nested()?);
            // A script for cmd.exe may well be no valid PowerShell, which says nothing against the line around it.
            if dialect == Dialect::Bash {
                added?;
            }
        }
        Some(())
    }
}

/// The named children of `node` in order, where each list such as `a && b && c` is replaced by its members. The grammar
/// nests a list once for each member, which would make a long line count as a deep one.
fn flatten_lists(node: Node) -> Vec<Node> {
    let mut members = Vec::new();
    let mut pending = vec![node];
    while let Some(next) = pending.pop() {
        if next == node || next.kind() == "list" {
            let children: Vec<_> = next.named_children(&mut next.walk()).collect();
            pending.extend(children.into_iter().rev());
        } else {
            members.push(next);
        }
    }
    members
}

/// The program and the arguments of a `command` node, without their quotes. Assignments and redirections are left out.
fn words_of(command: Node, source: &str) -> Vec<String> {
    let mut cursor = command.walk();
    let arguments = command.children_by_field_name("argument", &mut cursor);
    command
        .child_by_field_name("name")
        .into_iter()
        .chain(arguments)
        .map(|word| unquote(word, source))
        .collect()
}

/// The words of a `command` node as they were typed, without its redirections.
fn typed_words_of(command: Node, source: &str) -> Rc<[String]> {
    let mut cursor = command.walk();
    let words = command.children(&mut cursor).filter(|child| !child.kind().ends_with("_redirect"));
    words.map(|word| source.get(word.byte_range()).unwrap_or_default().to_owned()).collect()
}

/// The text of the `word` node without its quotes.
fn unquote(word: Node, source: &str) -> String {
    let typed = source.get(word.byte_range()).unwrap_or_default();
    match shlex::split(typed).as_deref() {
        Some([unquoted]) => unquoted.clone(),
        // A substitution such as `$(git rev-parse HEAD)` is one word with spaces in it.
        _ => typed.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn programs(line: &str) -> Option<String> {
        Some(
            parse_steps(line, Dialect::Bash)?
                .into_iter()
                .map(|step| step.program)
                .collect::<Vec<_>>()
                .join(" "),
        )
    }

    #[test]
    fn only_what_runs_is_a_step() {
        for (line, expected) in [
            ("A=1 a && b || c; d | e &\nf", "a b c d e f"),
            ("a \"$(b)\" 'c; d' # e", "b a"),
            ("cat <<END | a\nb\n$(c)\nEND\nd", "cat a d"),
            ("if a; then for x in y; do b; done; fi", "a b"),
            ("f() { a; }", ""),
            ("sudo -u db env A=1 timeout 5 /bin/a b", "sudo env timeout a"),
            ("bash -lc 'a; sh -c \"b\"'", "bash a sh b"),
            ("command -v a; bash -n -c b; bash c.sh -c d", "command bash bash"),
        ] {
            assert_eq!(programs(line).as_deref(), Some(expected), "{line}");
        }
    }

    #[test]
    fn a_broken_or_very_deep_line_has_no_steps_and_a_long_list_has_all() {
        assert_eq!(programs("a 'open"), None);
        assert_eq!(programs(&format!("{}a{}", "$(".repeat(5000), ")".repeat(5000))), None);
        assert_eq!(programs(&"sudo ".repeat(5000)), None);
        assert_eq!(parse_steps(&format!("{}a", "a && ".repeat(5000)), Dialect::Bash).unwrap().len(), 5001);
    }

    #[test]
    fn each_step_knows_its_folder() {
        let steps =
            parse_steps("cd a && (cd b; x) && git -C c commit -C HEAD; cd $D; x; cd /e; x", Dialect::Bash)
                .unwrap();
        let folders: Vec<_> =
            steps.iter().filter(|step| step.program != "cd").map(Step::effective_folder).collect();
        assert_eq!(folders, [Some("a/b".into()), Some("a/c".into()), None, Some("/e".into())]);
        for line in
            ["env -C /tmp git commit", "GIT_DIR=/a git commit", &format!("{}git commit", "cd a;".repeat(999))]
        {
            assert_eq!(parse_steps(line, Dialect::Bash).unwrap().last().unwrap().folder, None, "{line}");
        }
        let steps =
            parse_steps("cd \"$(git rev-parse --show-toplevel)\" && env A=1 git -C b commit", Dialect::Bash)
                .unwrap();
        assert_eq!(steps.last().unwrap().effective_folder(), Some("b".into()));
    }

    #[test]
    fn popd_returns_to_the_folder_that_pushd_left() {
        let steps =
            parse_steps("sl a; Push-Location b; uv sync; Pop-Location; git commit", Dialect::PowerShell)
                .unwrap();
        assert_eq!([&steps[2].folder, &steps[4].folder], [&Some("a/b".into()), &Some("a".into())]);
    }
}
