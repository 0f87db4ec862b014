//! Splits a PowerShell script into its commands. Only words, quotes, separators and brackets are recognized, which is all
//! that a step needs. The grammar for tree-sitter rejects everyday lines such as `git checkout -- a.txt`.

use crate::text::list_has;

/// How deep brackets may nest.
const MAX_DEPTH: usize = 40;
/// A statement that starts with one of these runs only what stands in its brackets.
const KEYWORDS: &str = "catch do else elseif finally for foreach if param switch throw trap try until while";
/// A statement that starts with one of these runs nothing, not even what stands in its brackets.
const DEFINITIONS: [&str; 3] = ["class", "filter", "function"];

/// A program with its arguments.
pub struct Command {
    /// The words without their quotes, and with `/` for each `\`.
    pub words: Vec<String>,
    /// The words as they were typed, with any call operator.
    pub typed_words: Vec<String>,
    pub follows_pipe: bool,
}

/// The commands of `script` in the order in which they run. `None` if a quote or a bracket is not closed.
pub fn split_commands(script: &str) -> Option<Vec<Command>> {
    let mut scanner = Scanner { rest: script, commands: Vec::new() };
    scanner.read_statements(None, 0)?;
    Some(scanner.commands)
}

struct Word<'a> {
    text: String,
    typed: &'a str,
}

/// Reads a script from left to right. Each method returns `None` if the script is not valid.
struct Scanner<'a> {
    rest: &'a str,
    commands: Vec<Command>,
}

impl<'a> Scanner<'a> {
    /// Reads up to and including the `closing` bracket, or to the end of the script if there is none.
    fn read_statements(&mut self, closing: Option<char>, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        let mut follows_pipe = false;
        loop {
            let commands_before = self.commands.len();
            let assignment = self.read_assignment();
            let words = self.read_words(depth)?;
            if words.first().is_some_and(|first| DEFINITIONS.contains(&first.typed.to_lowercase().as_str())) {
                self.commands.truncate(commands_before);
            } else {
                self.commands.extend(command_in(&words, follows_pipe));
                self.commands.extend(assignment.and_then(|target| export_of(target, &words)));
            }
            if self.skip("&&") || self.skip("||") {
                follows_pipe = false;
                continue;
            }
            match self.next_char() {
                Some('|') => follows_pipe = true,
                // A line may break after a pipe.
                Some('\n') if words.is_empty() => {}
                Some(';' | '&' | '\n') => follows_pipe = false,
                end => return if end == closing { Some(()) } else { None },
            }
        }
    }

    /// Reads the start of an assignment, such as `$out =` or `[int]$n +=`, and returns it without its `=`.
    fn read_assignment(&mut self) -> Option<&'a str> {
        let after_target =
            self.rest.trim_start_matches(|c: char| c.is_alphanumeric() || "[]$:_.+ \t".contains(c));
        let target = self.rest[..self.rest.len() - after_target.len()].trim();
        if !target.starts_with(['$', '[']) {
            return None;
        }
        self.rest = after_target.strip_prefix('=')?;
        Some(target)
    }

    /// Reads the words of one statement, and stops before the separator or bracket that ends it.
    fn read_words(&mut self, depth: usize) -> Option<Vec<Word<'a>>> {
        let mut words = Vec::new();
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
            if self.skip("`\n") || self.skip("`\r\n") {
                continue;
            }
            if self.skip("<#") {
                self.rest = self.rest.split_once("#>")?.1;
                continue;
            }
            if self.skip("#") {
                self.rest = self.rest.trim_start_matches(|c| c != '\n');
            }
            // Only at the start is `&` the call operator. Elsewhere it ends the statement.
            if self.is_at_end_of_statement() || (self.rest.starts_with('&') && !words.is_empty()) {
                return Some(words);
            }
            let start = self.rest;
            // The call operator needs no space after it.
            let text = if self.skip("&") { "&".to_owned() } else { self.read_word(depth)? };
            words.push(Word { text, typed: &start[..start.len() - self.rest.len()] });
        }
    }

    /// Reads one word and returns it without its quotes. The commands in any brackets within it are collected.
    fn read_word(&mut self, depth: usize) -> Option<String> {
        let mut text = String::new();
        loop {
            let is_continued = self.rest.starts_with("`\n") || self.rest.starts_with("`\r\n");
            if is_continued || self.is_at_end_of_statement() || self.rest.starts_with(char::is_whitespace) {
                return Some(text);
            }
            let start = self.rest;
            match self.next_char()? {
                '`' => text.push(self.next_char()?),
                '@' if self.rest.starts_with(['\'', '"']) => text += self.read_here_string()?,
                quote @ ('\'' | '"') => self.read_quoted(quote, &mut text, depth)?,
                opening @ ('(' | '{') => {
                    self.read_statements(Some(if opening == '(' { ')' } else { '}' }), depth + 1)?;
                    text += &start[..start.len() - self.rest.len()];
                }
                // PowerShell reserves this character, and has no here-documents.
                '<' => return None,
                other => text.push(other),
            }
        }
    }

    /// Reads the rest of a string that `quote` has opened, and appends it to `text`. A doubled quote stands for itself.
    fn read_quoted(&mut self, quote: char, text: &mut String, depth: usize) -> Option<()> {
        loop {
            let start = self.rest;
            if quote == '"' && self.skip("$(") {
                self.read_statements(Some(')'), depth + 1)?;
                text.push_str(&start[..start.len() - self.rest.len()]);
                continue;
            }
            let next = self.next_char()?;
            if next == quote && !self.rest.starts_with(quote) {
                return Some(());
            }
            let is_escape = next == quote || (next == '`' && quote == '"');
            text.push(if is_escape { self.next_char()? } else { next });
        }
    }

    /// Reads a here-string whose `@` has been read. It ends at a line that starts with its quote and `@`.
    fn read_here_string(&mut self) -> Option<&'a str> {
        let quote = self.next_char()?;
        let (text, rest) = self.rest.split_once(&format!("\n{quote}@"))?;
        self.rest = rest;
        Some(text.trim())
    }

    fn is_at_end_of_statement(&self) -> bool {
        self.rest.is_empty()
            || self.rest.starts_with([';', '\n', '|', ')', '}'])
            || self.rest.starts_with("&&")
    }

    /// Skips `prefix` if it comes next, and returns whether it did.
    fn skip(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }
}

/// The command that a statement of `words` runs. `None` if the statement is an expression or starts with a keyword.
fn command_in(words: &[Word], follows_pipe: bool) -> Option<Command> {
    let words = without_redirections(words);
    let (first, after_first) = words.split_first()?;
    let name = first.typed.split(['(', '{']).next()?.to_lowercase();
    let is_expression = first.typed.starts_with(['$', '@', '(', '{', '[', '\'', '"', '-', '!'])
        || name.parse::<u64>().is_ok();
    let command_words = match first.typed {
        "&" | "." | "return" => after_first,
        _ if is_expression || list_has(KEYWORDS, &name) => return None,
        _ => &words,
    };
    Some(Command {
        words: command_words.iter().map(|word| word.text.replace('\\', "/")).collect(),
        typed_words: words.iter().map(|word| word.typed.to_owned()).collect(),
        follows_pipe,
    })
}

/// The `export` that does what assigning `value` to `target` does, if that is a variable of the environment.
fn export_of(target: &str, value: &[Word]) -> Option<Command> {
    let (_, name) = target.split_once(':').filter(|(scope, _)| scope.eq_ignore_ascii_case("$env"))?;
    let value = value.first()?;
    Some(Command {
        words: vec!["export".to_owned(), format!("{name}={}", value.text)],
        typed_words: vec![format!("{target}={}", value.typed)],
        follows_pipe: false,
    })
}

/// `words` without redirections such as `2>&1`, `>$null` and `> out.txt`.
fn without_redirections<'w, 'a>(words: &'w [Word<'a>]) -> Vec<&'w Word<'a>> {
    let mut kept = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let after_stream = word.typed.trim_start_matches(|c: char| c.is_ascii_digit() || c == '*');
        if !after_stream.starts_with('>') {
            kept.push(word);
        } else if after_stream.ends_with('>') {
            words.next();
        }
    }
    kept
}

/// `text` as a string literal of PowerShell, in which nothing is expanded.
pub fn quote_for_powershell(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The commands of `script`, each with `,` between its words, and with `|` before it if it follows a pipe.
    fn commands(script: &str) -> Option<String> {
        let shown = |command: &Command| {
            format!("{}{}", if command.follows_pipe { "|" } else { "" }, command.words.join(","))
        };
        Some(split_commands(script)?.iter().map(shown).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_script_is_split_as_powershell_runs_it() {
        for (script, expected) in [
            (r"cd C:\code\; git checkout -- a.txt", "cd,C:/code/ git,checkout,--,a.txt"),
            (r#"& "C:\Program Files\Git\git.exe" push"#, "C:/Program Files/Git/git.exe,push"),
            ("git add .; if ($?) { git commit } else{ exit 1 }", "git,add,. git,commit exit,1"),
            ("git push `\r\n  --force `\n  origin", "git,push,--force,origin"),
            ("git commit -m @'\nIt's done; git push\n'@\nls", "git,commit,-m,It's done; git push ls"),
            (r#"echo "a `"; git push" 'it''s | x'"#, r#"echo,a "; git push,it's | x"#),
            ("$env:CI = '1'; $out = npm test 2>&1 |\n  tail > out.txt", "export,CI=1 npm,test |tail"),
            ("$a=ls; [int]$b += pwd & $c = & make", "ls pwd make"),
            (r#"echo "$(git log "it's")""#, r#"git,log,it's echo,$(git log "it's")"#),
            (
                "git diff (git merge-base a b) 2>$null && make || ls",
                "git,merge-base,a,b git,diff,(git merge-base a b) make ls",
            ),
            ("function Ship { git push }\n# git push\n<# git push #> pwd", "pwd"),
            ("'git push'; \"$x\"; &git status", "git,status"),
        ] {
            assert_eq!(commands(script).as_deref(), Some(expected), "{script}");
        }
    }

    #[test]
    fn an_unclosed_or_foreign_construct_is_refused() {
        let deep = "(".repeat(100_000);
        for script in
            ["echo 'a", "if ($?) { ls", "ls )", "( ls }", "cat <<EOF\ngit push\nEOF", "echo @'\na", &deep]
        {
            assert_eq!(commands(script), None, "{script:.20}");
        }
    }
}
