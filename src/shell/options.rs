//! Tells a command's flags, their values and its operands apart.
//!
//! Only a program knows which of its flags take a value. A table has the common ones that may stand before a subcommand,
//! and elsewhere a word's form decides. In doubt a word counts as an operand, so that `git --no-pager stash push` is never
//! read as `git push`.

use crate::text::list_has;

/// The flags that take a separate value, by program.
const FLAGS_WITH_VALUE: [(&str, &str); 18] = [
    ("aws", "--profile --region --output --endpoint-url"),
    ("bun", "--cwd --filter -F"),
    ("cargo", "-C -Z --config --color"),
    ("docker", "-H --host --context --config -f --file -p --project-name --profile --env-file"),
    ("fly", "-a --app -c --config"),
    ("gcloud", "--project --account --configuration"),
    ("gh", "-R --repo"),
    ("git", "-C -c --git-dir --work-tree --namespace -m --message"),
    ("go", "-C"),
    ("helm", "-n --namespace --kube-context"),
    ("just", "-f --justfile -d --working-directory"),
    ("kubectl", "-n --namespace --context --kubeconfig --cluster"),
    ("make", "-C --directory -f --file"),
    ("npm", "--prefix -w --workspace"),
    ("pnpm", "-C --dir -F --filter"),
    ("poetry", "-C --directory"),
    ("uv", "--directory --project"),
    ("yarn", "--cwd"),
];

/// One argument of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument<'a> {
    /// A flag, with its value if that follows `=` or the program is known to take one.
    Flag { name: &'a str, value: Option<&'a str> },
    /// A word that follows a flag and does not look like a subcommand, such as a path or a number. Also `make`'s `A=1`.
    LikelyValue(&'a str),
    /// Any other word.
    Operand(&'a str),
}

/// Classifies the `arguments` of `program`. Everything after `--` is an operand.
pub fn classify<'a>(program: &str, arguments: &'a [String]) -> Vec<Argument<'a>> {
    let mut classified = Vec::new();
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let follows_bare_flag = matches!(classified.last(), Some(Argument::Flag { value: None, .. }));
        if word == "--" {
            classified.extend(words.by_ref().map(Argument::Operand));
        } else if let Some((name, value)) = word.split_once('=')
            && is_flag(name)
        {
            classified.push(Argument::Flag { name, value: Some(value) });
        } else if is_flag(word) || (program == "cargo" && word.starts_with('+')) {
            // Cargo's `+nightly` stands where a flag does.
            let value = if takes_value(program, word) { words.next() } else { None };
            classified.push(Argument::Flag { name: word, value });
        } else if (follows_bare_flag && !looks_like_subcommand(word)) || sets_variable(program, word) {
            classified.push(Argument::LikelyValue(word));
        } else {
            classified.push(Argument::Operand(word));
        }
    }
    classified
}

/// Whether `word` has the form of a flag. A quoted text such as `"- item"` has not.
pub fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-') && !word.contains(char::is_whitespace)
}

/// Whether `flag` of `program` is known to take a value.
pub fn takes_value(program: &str, flag: &str) -> bool {
    FLAGS_WITH_VALUE.iter().any(|(name, flags)| *name == program && list_has(flags, flag))
}

fn sets_variable(program: &str, word: &str) -> bool {
    ["make", "just"].contains(&program) && word.contains('=')
}

/// Whether `word` could name a subcommand or a script, as `push` and `test:unit` do.
fn looks_like_subcommand(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
}
