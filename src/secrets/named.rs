//! Finds values that are named as secrets, such as `PGPASSWORD=…`, `"client_secret": "…"` or `--token …`.
//!
//! Code and prose use the same names. So the less sure it is that a literal value follows, the more that value must look
//! like a secret.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::values::{self, Certainty};

/// Every name of a secret holds one of these.
const KEYWORDS: [&str; 16] = [
    "pass",
    "pwd",
    "_pw",
    "secret",
    "token",
    "key",
    "auth",
    "credential",
    "cookie",
    "kennwort",
    "contraseña",
    "senha",
    "ароль",
    "密码",
    "密碼",
    "パスワード",
];
/// How the names of passwords end, once separators are taken out.
const PASSWORD_ENDINGS: [&str; 13] = [
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "sshpass",
    "passwort",
    "kennwort",
    "contraseña",
    "senha",
    "пароль",
    "密码",
    "密碼",
    "パスワード",
];
/// A `key` is a secret after one of these words. Most other keys are those of a map or a table.
const KEY_QUALIFIERS: [&str; 16] = [
    "api",
    "secret",
    "access",
    "private",
    "signing",
    "encryption",
    "master",
    "license",
    "auth",
    "client",
    "app",
    "account",
    "service",
    "subscription",
    "admin",
    "functions",
];
/// A key or a token that has one of these words right before it gives no access, as in `public_key` and `page_token`.
const PUBLIC_QUALIFIERS: [&str; 16] = [
    "public",
    "pub",
    "publishable",
    "site",
    "cache",
    "idempotency",
    "gpg",
    "partition",
    "page",
    "next",
    "continuation",
    "starting",
    "lock",
    "change",
    "request",
    "update",
];
/// A name that ends in one of these words only tells about a secret, as in `TOKEN_ID`.
const ATTRIBUTES: [&str; 16] = [
    "id",
    "name",
    "ref",
    "file",
    "path",
    "dir",
    "url",
    "arn",
    "type",
    "version",
    "prefix",
    "hash",
    "digest",
    "sha",
    "fingerprint",
    "address",
];
/// These bound the work for each keyword, so that the cost stays linear on any text.
const MAX_NAME_BYTES: usize = 64;
const MAX_QUOTED_BYTES: usize = 256;

/// What a name says that its value is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// People choose it, so it may be short and made of words.
    Password,
    /// A program makes it. The text is what a reply calls it.
    Key(&'static str),
    /// It may as well be a key of a table, as after `githubKey`, so only a long random value counts.
    AnyKey,
}

/// A name, in its text.
struct Name<'a> {
    before: &'a str,
    text: &'a str,
}

/// Where each named secret stands in `text`, and its kind.
pub fn find(text: &str) -> Vec<(Range<usize>, &'static str)> {
    static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).build(KEYWORDS).expect("constant keywords")
    });

    let mut found = Vec::new();
    let mut scanned_to = 0;
    let mut last_bare_value = 0..0;
    for keyword in FINDER.find_iter(text) {
        if keyword.start() < scanned_to {
            continue;
        }
        let place = name_around(text, keyword.range());
        scanned_to = place.end;
        let name = Name { before: &text[..place.start], text: &text[place.clone()] };
        let Some((class, at_most)) = name.class() else { continue };
        let Some((rest, certainty)) = after_separator(&name, &text[place.end..]) else { continue };
        let start = text.len() - rest.len();
        let (value, certainty) = match quoted_value(rest) {
            Some(inside) => (start + inside.start..start + inside.end, certainty.when_quoted()),
            // A long run of `a=b=c=…` would otherwise be read again for each name in it.
            None if last_bare_value.len() > MAX_QUOTED_BYTES && last_bare_value.contains(&start) => continue,
            None => {
                let opening = rest.len() - rest.trim_start_matches(QUOTES).len();
                last_bare_value = start + opening..start + opening + bare_value_length(&rest[opening..]);
                (last_bare_value.clone(), certainty)
            }
        };
        let kind = match class {
            Class::Password if values::is_password(&text[value.clone()], certainty.min(at_most)) => {
                "password"
            }
            Class::Key(kind) if values::is_named_key(&text[value.clone()], certainty.min(at_most)) => kind,
            Class::AnyKey if values::is_long_random_key(&text[value.clone()]) => "API key",
            _ => continue,
        };
        scanned_to = value.end;
        found.push((value, kind));
    }
    found
}

fn name_around(text: &str, keyword: Range<usize>) -> Range<usize> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let bytes = text.as_bytes();
    let mut start = keyword.start;
    if text[..start].ends_with(['п', 'П']) {
        // The finder ignores case only in ASCII, so the Russian keyword lacks its first letter.
        start -= 'п'.len_utf8();
    }
    start -= bytes[..start].iter().rev().take(MAX_NAME_BYTES).take_while(|byte| is_in_name(byte)).count();
    start
        ..keyword.end
            + bytes[keyword.end..].iter().take(MAX_NAME_BYTES).take_while(|byte| is_in_name(byte)).count()
}

impl Name<'_> {
    /// What it names, if that is a secret, and the most certainty that such a name allows.
    fn class(&self) -> Option<(Class, Certainty)> {
        // This is a path in code, such as `AWS::IAM::AccessKey`.
        if self.before.ends_with("::") {
            return None;
        }
        let is_word = |piece: &&str| piece.starts_with(char::is_alphabetic);
        let mut words: Vec<_> = values::pieces(self.text).filter(is_word).map(str::to_lowercase).collect();
        // A label has spaces, as in `API key: …`.
        if words.len() == 1
            && let Some(before) = self.before.strip_suffix(' ')
        {
            let length =
                before.bytes().rev().take(MAX_NAME_BYTES).take_while(u8::is_ascii_alphabetic).count();
            words.insert(0, before[before.len() - length..].to_lowercase());
        }
        if let [.., qualifier, last] = words.as_slice()
            && (last == "key" || last == "token")
            && PUBLIC_QUALIFIERS.contains(&qualifier.as_str())
        {
            return None;
        }
        if let Some(class) = self.class_by_ending(&words) {
            return Some((class, Certainty::Literal));
        }
        let (last, others) = words.split_last()?;
        if others.is_empty() || ATTRIBUTES.contains(&last.as_str()) {
            return None;
        }
        // A key may be called after its service, as `MAILGUN_KEY` is, or have a suffix, as `secret_key_base` has.
        match (last == "key", self.is_variable()) {
            (true, true) => Some((Class::Key("API key"), Certainty::Assigned)),
            (true, false) => {
                (!self.text.eq_ignore_ascii_case("key")).then_some((Class::AnyKey, Certainty::Mentioned))
            }
            (false, true) => Some((self.class_by_ending(others)?, Certainty::Assigned)),
            (false, false) if last == "base" => Some((self.class_by_ending(others)?, Certainty::Literal)),
            (false, false) => None,
        }
    }

    fn class_by_ending(&self, words: &[String]) -> Option<Class> {
        let joined = words.concat();
        let is_short_for_password =
            ["pass", "pw"].contains(&words.last()?.as_str()) && (self.is_variable() || self.is_flag());
        if is_short_for_password || PASSWORD_ENDINGS.iter().any(|ending| joined.ends_with(ending)) {
            return Some(Class::Password);
        }
        if let Some(qualifier) = joined.strip_suffix("key") {
            return KEY_QUALIFIERS
                .iter()
                .any(|own| qualifier.ends_with(own))
                .then_some(Class::Key("API key"));
        }
        if joined.ends_with("token") {
            return Some(Class::Key("token"));
        }
        let others = ["secret", "auth", "authorization", "credential", "credentials", "cookie", "pass"];
        others.iter().any(|ending| joined.ends_with(ending)).then_some(Class::Key("secret"))
    }

    /// Whether it is written as an environment variable is.
    fn is_variable(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_uppercase()) && !self.text.contains(char::is_lowercase)
    }

    fn is_flag(&self) -> bool {
        self.text.starts_with('-') && self.text.contains(char::is_alphabetic)
    }

    /// Whether it is a parameter of a URL or of a connection string.
    fn is_parameter(&self) -> bool {
        self.before.ends_with(['?', '&', ';'])
    }
}

const QUOTES: [char; 3] = ['"', '\'', '`'];
const BLANKS: [char; 3] = [' ', '\t', '\u{a0}'];

/// The text from where the value of `name` starts, and how sure it is that one does.
fn after_separator<'a>(name: &Name, after_name: &'a str) -> Option<(&'a str, Certainty)> {
    // Markdown's emphasis, the quote around a key of JSON, and the bracket of `env["NAME"]` close the name.
    let closed = after_name.trim_start_matches(['"', '\'', '`', '*', '\\']);
    let closed = if closed.len() < after_name.len() { closed.trim_start_matches(']') } else { closed };
    let spaced = closed.trim_start_matches(BLANKS);

    if let Some(rest) = after_name.strip_prefix('=')
        && !rest.starts_with(['=', '>'])
        && (name.is_variable() || name.is_flag() || name.is_parameter())
    {
        return Some((rest, Certainty::Literal));
    }
    let is_part_of_arn = name.before.ends_with(':') && after_name.starts_with(':');
    let is_path_in_code = spaced.starts_with("::") && !spaced.starts_with(":: ");
    if is_part_of_arn || is_path_in_code || spaced.starts_with("==") {
        return None;
    }
    if let Some(rest) =
        ["=>", ":=", "::", "=", ":", "："].iter().find_map(|separator| spaced.strip_prefix(separator))
    {
        let rest = rest.strip_prefix("**").unwrap_or(rest).trim_start_matches(BLANKS);
        if let Some(next_line) = ["\n", "\r\n", "|\n", "|-\n"].iter().find_map(|end| rest.strip_prefix(end)) {
            return Some((next_line.trim_start_matches(BLANKS), Certainty::Mentioned));
        }
        return Some((without_scheme(without_type(rest)), Certainty::Assigned));
    }
    if let Some(rest) = after_name.strip_prefix('>').filter(|_| name.before.ends_with('<')) {
        return Some((rest, Certainty::Assigned));
    }
    // Kubernetes and Hadoop give a name and its value an element each.
    let next_element = closed.strip_prefix("</name>").unwrap_or(closed).trim_start();
    if let Some(rest) = next_element.strip_prefix("value:").or(next_element.strip_prefix("<value>")) {
        return Some((rest.trim_start_matches(BLANKS), Certainty::Assigned));
    }
    // Code has a default or an argument here, as in `env.API_KEY || "…"` and `getenv("PASSWORD", "…")`.
    let in_code = [",", "(", "||", "??"].iter().find_map(|operator| spaced.strip_prefix(operator));
    if let Some(rest) =
        in_code.map(|rest| rest.trim_start_matches(BLANKS)).filter(|rest| rest.starts_with(['"', '\'']))
    {
        return Some((rest, Certainty::Mentioned));
    }
    if spaced.len() == closed.len() && !spaced.starts_with('|') {
        return None;
    }
    if name.is_flag() || (name.is_variable() && spaced.starts_with('\'')) {
        return Some((spaced, Certainty::Assigned));
    }
    let rest =
        ["is ", "was ", "|"].iter().find_map(|link| spaced.strip_prefix(link)).or(after_purpose(spaced));
    Some((rest.unwrap_or(spaced).trim_start_matches(BLANKS), Certainty::Mentioned))
}

/// What follows the colon in `for the staging database: …`.
fn after_purpose(text: &str) -> Option<&str> {
    let purpose = text.strip_prefix("for ")?;
    let is_in_words = |byte: &u8| byte.is_ascii_alphanumeric() || b" -_.".contains(byte);
    purpose[purpose.bytes().take(MAX_NAME_BYTES).take_while(is_in_words).count()..].strip_prefix(':')
}

/// What follows the type in a declaration such as `api_key: str = …`.
fn without_type(text: &str) -> &str {
    let is_in_type = |byte: &u8| byte.is_ascii_alphabetic() || b"&[]<>".contains(byte);
    text[text.bytes().take(MAX_NAME_BYTES).take_while(is_in_type).count()..]
        .strip_prefix(" = ")
        .unwrap_or(text)
}

/// What follows the scheme, in the value of an HTTP header such as `Authorization: Basic …`.
fn without_scheme(value: &str) -> &str {
    let unquoted = value.trim_start_matches(QUOTES);
    let after = |scheme: &&str| {
        let (start, rest) = unquoted.split_at_checked(scheme.len())?;
        start.eq_ignore_ascii_case(scheme).then_some(rest)
    };
    ["bearer ", "basic ", "token ", "apikey "].iter().find_map(after).unwrap_or(value)
}

/// Where the inside of the quotes is, if `text` starts with a short quoted value.
fn quoted_value(text: &str) -> Option<Range<usize>> {
    // JSON inside a JSON string or a shell's quotes has its own quotes escaped.
    let quote = ["\\\"", "\"", "'", "`"].into_iter().find(|quote| text.starts_with(quote))?;
    let inside = &text[quote.len()..text.floor_char_boundary(MAX_QUOTED_BYTES)];
    let line = inside.split('\n').next()?;
    let (length, _) = line.match_indices(quote).find(|(at, _)| !line[..*at].ends_with('\\'))?;
    Some(quote.len()..quote.len() + length)
}

/// A password can hold almost any character, so a separator ends it only where another parameter or command follows.
fn bare_value_length(text: &str) -> usize {
    let starts_parameter = |rest: &str| {
        let is_in_name = |byte: &u8| byte.is_ascii_alphabetic() || b"_-. ".contains(byte);
        let length = rest.bytes().take(MAX_NAME_BYTES).take_while(is_in_name).count();
        length > 0 && rest[length..].starts_with('=') && !rest[length..].starts_with("==")
    };
    let ends_value = |(at, c): &(usize, char)| match c {
        '&' | ';' | ',' => text[at + 1..].starts_with('&') || starts_parameter(&text[at + 1..]),
        '\\' => text[at + 1..].starts_with(['n', 'r', '"']),
        '<' => text[at + 1..].starts_with(['/', 'b']),
        // Letters up to Cyrillic may be a password's. Chinese and Japanese go on without a space.
        _ if !c.is_ascii() => !c.is_alphanumeric() || *c > '\u{52f}',
        _ => c.is_ascii_whitespace() || c.is_ascii_control() || QUOTES.contains(c),
    };
    let end = text.char_indices().find(ends_value).map_or(text.len(), |(at, _)| at);
    text[..end].trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '|', '*', '\\', '>']).len()
}
