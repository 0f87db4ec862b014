//! The lexer: splits an expression's source into tokens.

use jiff::civil::Date;

use super::expression::RegexLiteral;

/// The operators and delimiters. The first match wins, so a symbol comes before any of its prefixes.
const PUNCTUATION: [&str; 26] = [
    "===", "!==", "==", "!=", "<=", ">=", "&&", "||", "=", "<", ">", "!", "+", "-", "*", "/", "%", "(", ")",
    "[", "]", "{", "}", ",", ".", ":",
];
/// A regex's backtracking limit: far more than a property needs, and too little to stall a call.
const MAX_BACKTRACKS: usize = 100_000;
const MAX_COMPILED_REGEX_BYTES: usize = 1 << 20;
/// The length of `YYYY-MM-DD`.
const DATE_LENGTH: usize = 10;

#[derive(Debug)]
pub enum Token<'a> {
    Identifier(&'a str),
    Punctuation(&'static str),
    Number(f64),
    Text(String),
    Date(Date),
    /// `[[Note]]`, without its brackets.
    Link(&'a str),
    Regex(Box<RegexLiteral>),
    End,
}

/// What is wrong with an expression, and at which byte offset of its source.
pub struct SyntaxError {
    pub offset: usize,
    pub cause: String,
}

/// Splits `source` into tokens, each with its byte offset. The last token is always [`Token::End`].
pub fn tokenize(source: &str) -> Result<Vec<(usize, Token<'_>)>, SyntaxError> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while !rest.is_empty() {
        let offset = source.len() - rest.len();
        let follows_operand = tokens.last().is_some_and(|(_, previous)| ends_operand(previous));
        let (length, token) =
            lex_token(rest, follows_operand).map_err(|cause| SyntaxError { offset, cause })?;
        tokens.push((offset, token));
        rest = rest[length..].trim_start();
    }
    tokens.push((source.len(), Token::End));
    Ok(tokens)
}

/// Whether `token` can be the last token of an operand, as a literal, a name or a closing bracket can.
fn ends_operand(token: &Token) -> bool {
    match token {
        Token::Punctuation(symbol) => [")", "]", "}"].contains(symbol),
        Token::Identifier(word) => {
            !["and", "or", "not"].iter().any(|keyword| word.eq_ignore_ascii_case(keyword))
        }
        _ => true,
    }
}

/// Reads the token at the start of `text`, and returns its length in bytes and the token. After an operand, `/` is a
/// division and `[[` starts an index. Elsewhere `/` starts a regex, and `[[` can start a link.
fn lex_token(text: &str, follows_operand: bool) -> Result<(usize, Token<'_>), String> {
    if text.starts_with(['"', '\'']) {
        return lex_string(text);
    }
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return lex_number_or_date(text);
    }
    if text.starts_with('/') && !follows_operand {
        return lex_regex(text);
    }
    // The checks on the target tell a link from a nested list, such as `[[1, 2]]`.
    if let Some((target, _)) = text.strip_prefix("[[").and_then(|rest| rest.split_once("]]"))
        && !follows_operand
        && target.contains(char::is_alphabetic)
        && !target.contains(['[', ']', '"', '('])
    {
        return Ok((target.len() + "[[]]".len(), Token::Link(target)));
    }
    if let Some(symbol) = PUNCTUATION.into_iter().find(|symbol| text.starts_with(symbol)) {
        return Ok((symbol.len(), Token::Punctuation(symbol)));
    }
    let length = text.find(|c| !is_identifier_char(c)).unwrap_or(text.len());
    if length == 0 {
        let unexpected = text.chars().next().unwrap_or_default();
        return Err(format!("`{}` has no meaning outside straight quotes", unexpected));
    }
    Ok((length, Token::Identifier(&text[..length])))
}

/// Whether `c` can be part of an identifier: a letter, a digit, `_`, or any non-ASCII character other than whitespace,
/// a typographic quote or a comparison sign such as `≤`.
fn is_identifier_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || (!c.is_ascii() && !c.is_whitespace() && !"“”‘’≤≥≠".contains(c))
}

/// Reads the string literal at the start of `text`. Returns its length in bytes and its unescaped content.
fn lex_string(text: &str) -> Result<(usize, Token<'_>), String> {
    let mut characters = text.char_indices();
    let opening_quote = characters.next().map(|(_, quote)| quote);
    let mut content = String::new();
    while let Some((offset, c)) = characters.next() {
        if Some(c) == opening_quote {
            return Ok((offset + 1, Token::Text(content)));
        }
        if c != '\\' {
            content.push(c);
        } else if let Some((_, escaped)) = characters.next() {
            content.push(match escaped {
                'n' => '\n',
                't' => '\t',
                other => other,
            });
        }
    }
    Err("this quote is never closed".to_owned())
}

/// Reads the number or `YYYY-MM-DD` date at the start of `text`. Returns its length in bytes and its token.
fn lex_number_or_date(text: &str) -> Result<(usize, Token<'_>), String> {
    // If an unquoted date were read as a subtraction, it would silently match nothing.
    if let Some(date) = text.get(..DATE_LENGTH).and_then(|start| Date::strptime("%Y-%m-%d", start).ok()) {
        return Ok((DATE_LENGTH, Token::Date(date)));
    }
    let count_digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let mut length = count_digits(text);
    let fraction_digits = text[length..].strip_prefix('.').map_or(0, count_digits);
    // A dot without digits after it begins a method call, as in `1.isTruthy()`.
    if fraction_digits > 0 {
        length += 1 + fraction_digits;
    }
    if text[length..].starts_with(char::is_alphabetic) {
        return Err("a duration needs quotes, as in \"7d\"".to_owned());
    }
    Ok((length, Token::Number(text[..length].parse().unwrap_or_default())))
}

/// Compiles the `/regex/flags` literal at the start of `text`. Returns its length in bytes and its token.
fn lex_regex(text: &str) -> Result<(usize, Token<'_>), String> {
    let closing_slash = find_closing_slash(text).ok_or("this regular expression is never closed")?;
    let body = &text[1..closing_slash];
    let flags: String =
        text[closing_slash + 1..].chars().take_while(|flag| "gimsu".contains(*flag)).collect();
    let inline_flags: String =
        flags.chars().filter(|flag| "ims".contains(*flag)).map(|flag| format!("(?{flag})")).collect();
    let regex = fancy_regex::RegexBuilder::new(&(inline_flags + body))
        .backtrack_limit(MAX_BACKTRACKS)
        .delegate_size_limit(MAX_COMPILED_REGEX_BYTES)
        .build()
        .map_err(|error| format!("this regular expression is not valid ({error})"))?;
    let literal = RegexLiteral { regex, is_global: flags.contains('g') };
    Ok((closing_slash + 1 + flags.len(), Token::Regex(Box::new(literal))))
}

/// The offset of the slash that ends the regex literal at the start of `text`. A slash that is escaped or inside a
/// character class does not end it.
fn find_closing_slash(text: &str) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    let mut is_in_class = false;
    while let Some((offset, c)) = characters.next() {
        match c {
            '\\' => {
                characters.next();
            }
            '[' => is_in_class = true,
            ']' => is_in_class = false,
            '/' if !is_in_class => return Some(offset),
            _ => {}
        }
    }
    None
}
