//! Cuts an expression into its words and marks.

use jiff::civil::Date;

use super::expression::RegexLiteral;

/// The longer of two that begin alike stands first.
const MARKS: [&str; 26] = [
    "===", "!==", "==", "!=", "<=", ">=", "&&", "||", "=", "<", ">", "!", "+", "-", "*", "/", "%", "(", ")",
    "[", "]", "{", "}", ",", ".", ":",
];
/// Far more than a property needs, and few enough that no pattern can stall a call.
const MAX_BACKTRACKS: usize = 100_000;

#[derive(Debug)]
pub enum Token<'a> {
    Word(&'a str),
    Mark(&'static str),
    Number(f64),
    Text(String),
    Date(Date),
    /// `[[Note]]`, without its brackets.
    Link(&'a str),
    Pattern(Box<RegexLiteral>),
    End,
}

/// What is wrong with an expression, and at which byte.
pub struct SyntaxError {
    pub at: usize,
    pub cause: String,
}

/// Each token with its offset, and then [`Token::End`].
pub fn of(source: &str) -> Result<Vec<(usize, Token<'_>)>, SyntaxError> {
    let (mut tokens, mut rest) = (Vec::<(usize, Token)>::new(), source.trim_start());
    while !rest.is_empty() {
        let at = source.len() - rest.len();
        let follows_value = match tokens.last() {
            Some((_, Token::Mark(mark))) => [")", "]", "}"].contains(mark),
            Some((_, Token::Word(word))) => {
                !["and", "or", "not"].iter().any(|own| word.eq_ignore_ascii_case(own))
            }
            last => last.is_some(),
        };
        let (length, token) = first_of(rest, follows_value).map_err(|cause| SyntaxError { at, cause })?;
        tokens.push((at, token));
        rest = rest[length..].trim_start();
    }
    tokens.push((source.len(), Token::End));
    Ok(tokens)
}

/// The length of the first token of `text`, and that token. After a value, `/` divides and `[` indexes.
fn first_of(text: &str, follows_value: bool) -> Result<(usize, Token<'_>), String> {
    if text.starts_with(['"', '\'']) {
        return quoted(text);
    }
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return number_or_date(text);
    }
    if text.starts_with('/') && !follows_value {
        return pattern(text);
    }
    if let Some((target, _)) = text.strip_prefix("[[").and_then(|rest| rest.split_once("]]"))
        && !follows_value
        && target.contains(char::is_alphabetic)
        && !target.contains(['[', ']', '"', '('])
    {
        return Ok((target.len() + 4, Token::Link(target)));
    }
    if let Some(mark) = MARKS.into_iter().find(|mark| text.starts_with(mark)) {
        return Ok((mark.len(), Token::Mark(mark)));
    }
    let is_in_word = |c: char| {
        c.is_alphanumeric() || c == '_' || (!c.is_ascii() && !c.is_whitespace() && !"“”‘’≤≥≠".contains(c))
    };
    match text.find(|c| !is_in_word(c)).unwrap_or(text.len()) {
        0 => Err(format!(
            "`{}` has no meaning outside straight quotes",
            text.chars().next().unwrap_or_default()
        )),
        length => Ok((length, Token::Word(&text[..length]))),
    }
}

fn quoted(text: &str) -> Result<(usize, Token<'_>), String> {
    let mut characters = text.char_indices();
    let (quote, mut inside) = (characters.next().map(|(_, quote)| quote), String::new());
    while let Some((at, c)) = characters.next() {
        match c {
            _ if Some(c) == quote => return Ok((at + 1, Token::Text(inside))),
            '\\' => inside.extend(characters.next().map(|(_, escaped)| match escaped {
                'n' => '\n',
                't' => '\t',
                other => other,
            })),
            _ => inside.push(c),
        }
    }
    Err("this quote is never closed".to_owned())
}

fn number_or_date(text: &str) -> Result<(usize, Token<'_>), String> {
    // As a subtraction, a date without quotes would match nothing and say nothing.
    if let Some(date) = text.get(..10).and_then(|start| Date::strptime("%Y-%m-%d", start).ok()) {
        return Ok((10, Token::Date(date)));
    }
    let digits_from = |start: usize| start + text[start..].bytes().take_while(u8::is_ascii_digit).count();
    let mut length = digits_from(0);
    // In `1.isTruthy()` the dot begins a method.
    if text[length..].starts_with('.') && digits_from(length + 1) > length + 1 {
        length = digits_from(length + 1);
    }
    if text[length..].starts_with(char::is_alphabetic) {
        return Err("a duration needs quotes, as in \"7d\"".to_owned());
    }
    Ok((length, Token::Number(text[..length].parse().unwrap_or_default())))
}

fn pattern(text: &str) -> Result<(usize, Token<'_>), String> {
    let (mut characters, mut is_in_class) = (text.char_indices().skip(1), false);
    let close = loop {
        match characters.next().ok_or("this regular expression is never closed")? {
            (_, '\\') => drop(characters.next()),
            (_, bracket @ ('[' | ']')) => is_in_class = bracket == '[',
            (at, '/') if !is_in_class => break at,
            _ => {}
        }
    };
    let flags: String = text[close + 1..].chars().take_while(|flag| "gimsu".contains(*flag)).collect();
    let inline: String =
        flags.chars().filter(|flag| "ims".contains(*flag)).map(|flag| format!("(?{flag})")).collect();
    let regex = fancy_regex::RegexBuilder::new(&(inline + &text[1..close].replace("\\/", "/")))
        .backtrack_limit(MAX_BACKTRACKS)
        .delegate_size_limit(1 << 20)
        .build()
        .map_err(|error| format!("this regular expression is not valid ({error})"))?;
    Ok((
        close + 1 + flags.len(),
        Token::Pattern(Box::new(RegexLiteral { regex, is_global: flags.contains('g') })),
    ))
}
