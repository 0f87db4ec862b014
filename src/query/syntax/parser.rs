//! Builds the tree of an expression, with JavaScript's precedence. `and`, `or`, `not` and `=` are understood too.

use super::expression::{Expression, Local, Operator};
use super::signatures::{self, FILE_FIELDS};
use super::tokens::{self, SyntaxError, Token};
use crate::error::{Error, Result};
use crate::text::{lines, nearest};

const MAX_CHARS: usize = 10_000;
/// Of brackets, and of operators and methods in a row.
const MAX_DEPTH: usize = 64;
const EXAMPLE: &str = r#"Write it like: rating >= 7 && tags.contains("book") && file.mtime > today() - "7d""#;

/// The operators that bind alike, the loosest first.
const LEVELS: [&[(&str, Operator)]; 4] = [
    &[
        ("==", Operator::Equal),
        ("=", Operator::Equal),
        ("===", Operator::Equal),
        ("!=", Operator::NotEqual),
        ("!==", Operator::NotEqual),
    ],
    &[
        ("<", Operator::Less),
        ("<=", Operator::LessOrEqual),
        (">", Operator::Greater),
        (">=", Operator::GreaterOrEqual),
    ],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)],
];

type Parsed = Result<Expression, SyntaxError>;

/// The expression in `source`. An error calls it `what`.
pub fn parse(source: &str, what: &str) -> Result<Expression> {
    check_length(source, what)?;
    let whole = || {
        let mut parser = Parser { tokens: tokens::of(source)?, depth: 0, loops: 0 };
        parser.tokens.reverse();
        let expression = parser.expression()?;
        match parser.peek() {
            Token::End => Ok(expression),
            _ => Err(parser.expected("an operator such as && or ==")),
        }
    };
    whole().map_err(|SyntaxError { at, cause }| {
        let place = match source[at..].trim() {
            "" => "at its end".to_owned(),
            rest => format!(
                "at character {} (`{}`)",
                source[..at].chars().count() + 1,
                lines::shorten(&lines::one_line(rest), 30)
            ),
        };
        Error::refused(format!("Mistake in {what}, {place}: {cause}."), EXAMPLE)
    })
}

/// The parts of `source` between those commas that are outside brackets and quotes.
pub fn parse_list<'a>(source: &'a str, what: &str) -> Result<Vec<&'a str>> {
    check_length(source, what)?;
    let (mut parts, mut start, mut depth, mut quote) = (Vec::new(), 0, 0, None);
    for (at, c) in source.char_indices() {
        match c {
            _ if quote == Some(c) && !source[..at].ends_with('\\') => quote = None,
            _ if quote.is_some() => {}
            '"' | '\'' => quote = Some(c),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            ',' if depth == 0 => {
                parts.push(source[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(source[start..].trim());
    parts.retain(|part| !part.is_empty());
    Ok(parts)
}

fn check_length(source: &str, what: &str) -> Result<()> {
    match source.chars().nth(MAX_CHARS) {
        Some(_) => {
            Err(Error::refused(format!("Over the limit of 10,000 characters: {what}."), "Shorten it."))
        }
        None => Ok(()),
    }
}

struct Parser<'a> {
    /// Those that are left, the next one last.
    tokens: Vec<(usize, Token<'a>)>,
    depth: usize,
    /// How many `filter`s, `map`s and `reduce`s are open.
    loops: usize,
}

impl Parser<'_> {
    fn expression(&mut self) -> Parsed {
        let depth = self.descend()?;
        let mut choices = vec![self.conjunction()?];
        while self.eat("||") || self.eat_word("or") {
            choices.push(self.conjunction()?);
        }
        self.depth = depth;
        Ok(if choices.len() == 1 { choices.remove(0) } else { Expression::Any(choices) })
    }

    fn conjunction(&mut self) -> Parsed {
        let mut parts = vec![self.negation()?];
        while self.eat("&&") || self.eat_word("and") {
            parts.push(self.negation()?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expression::All(parts) })
    }

    /// Unlike `!`, the word covers a whole comparison.
    fn negation(&mut self) -> Parsed {
        if !self.eat_word("not") {
            return self.binary(0);
        }
        let depth = self.descend()?;
        let negated = self.negation()?;
        self.depth = depth;
        Ok(Expression::Not(Box::new(negated)))
    }

    fn binary(&mut self, level: usize) -> Parsed {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let (depth, mut left) = (self.depth, self.binary(level + 1)?);
        while let Some((_, operator)) = operators.iter().find(|(mark, _)| self.eat(mark)) {
            self.descend()?;
            left = Expression::Binary(*operator, Box::new(left), Box::new(self.binary(level + 1)?));
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        let is_not = self.eat("!");
        if !is_not && !self.eat("-") {
            return self.with_members();
        }
        let depth = self.descend()?;
        let operand = Box::new(self.unary()?);
        self.depth = depth;
        if is_not {
            return Ok(Expression::Not(operand));
        }
        Ok(Expression::Binary(Operator::Multiply, operand, Box::new(Expression::Number(-1.0))))
    }

    /// A value, and the fields, methods and indexes after it.
    fn with_members(&mut self) -> Parsed {
        let (depth, mut value) = (self.depth, self.value()?);
        loop {
            if self.eat(".") {
                self.descend()?;
                let (at, Token::Word(name)) = self.next() else {
                    return Err(self.expected("a name after the dot"));
                };
                value =
                    if self.eat("(") { self.call(at, name, vec![value])? } else { member(value, name, at)? };
            } else if self.eat("[") {
                self.descend()?;
                value = match (self.at(), self.expression()?) {
                    (at, Expression::Text(name)) => member(value, &name, at)?,
                    (_, index) => Expression::Index(Box::new(value), Box::new(index)),
                };
                self.expect("]")?;
            } else {
                self.depth = depth;
                return Ok(value);
            }
        }
    }

    fn value(&mut self) -> Parsed {
        Ok(match self.next() {
            (_, Token::Number(number)) => Expression::Number(number),
            (_, Token::Text(text)) => Expression::Text(text),
            (_, Token::Date(date)) => Expression::Date(date),
            (_, Token::Pattern(pattern)) => Expression::Pattern(pattern),
            (_, Token::Link(target)) => Expression::Call("link", vec![Expression::Text(target.to_owned())]),
            (at, Token::Word(name)) if self.eat("(") => self.call(at, name, Vec::new())?,
            (_, Token::Word(name)) => self.name(name),
            (_, Token::Mark("[")) => Expression::List(self.items("]", Self::expression)?),
            (_, Token::Mark("{")) => Expression::Object(self.items("}", Self::key_and_value)?),
            (_, Token::Mark("(")) => {
                let inner = self.expression()?;
                self.expect(")")?;
                inner
            }
            (at, Token::Mark(_) | Token::End) => {
                return Err(SyntaxError { at, cause: "a value is missing".to_owned() });
            }
        })
    }

    fn name(&self, name: &str) -> Expression {
        match name {
            "true" | "false" => Expression::Bool(name == "true"),
            "null" => Expression::Null,
            "file" => Expression::File,
            "this" => Expression::This,
            "value" if self.loops > 0 => Expression::Local(Local::Value),
            "index" if self.loops > 0 => Expression::Local(Local::Index),
            "acc" if self.loops > 0 => Expression::Local(Local::Accumulator),
            _ => Expression::Name(name.to_owned()),
        }
    }

    /// The rest of a call, after its opening parenthesis. A method has one of its `arguments` already.
    fn call(&mut self, at: usize, name: &str, mut arguments: Vec<Expression>) -> Parsed {
        let Some((name, fewest, most)) = signatures::find(name) else {
            let near = did_you_mean(name, signatures::all().map(|(own, ..)| own));
            return Err(SyntaxError { at, cause: format!("there is no function `{name}`{near}") });
        };
        let (before_dot, loops) = (arguments.len(), self.loops);
        self.loops += usize::from(signatures::takes_expression(name));
        arguments.extend(self.items(")", Self::expression)?);
        self.loops = loops;
        let wanted = match arguments.len() {
            count if count < fewest => format!("at least {}", fewest - before_dot),
            count if count > most => format!("at most {}", most.saturating_sub(before_dot)),
            _ => return Ok(Expression::Call(name, arguments)),
        };
        Err(SyntaxError { at, cause: format!("`{name}` takes {wanted} in its parentheses") })
    }

    fn key_and_value(&mut self) -> Result<(String, Expression), SyntaxError> {
        let key = match self.next() {
            (_, Token::Text(key)) => key,
            (_, Token::Word(key)) => key.to_owned(),
            (at, _) => return Err(SyntaxError { at, cause: "a key is missing".to_owned() }),
        };
        self.expect(":")?;
        Ok((key, self.expression()?))
    }

    /// What stands between commas, up to `close`.
    fn items<T>(
        &mut self,
        close: &str,
        item: fn(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<Vec<T>, SyntaxError> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    /// Goes one level deeper, and returns the level before.
    fn descend(&mut self) -> Result<usize, SyntaxError> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(SyntaxError {
                at: self.at(),
                cause: "it is nested deeper than the limit of 64".to_owned(),
            });
        }
        Ok(self.depth - 1)
    }
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        self.tokens.last().map_or(&Token::End, |(_, token)| token)
    }

    fn at(&self) -> usize {
        self.tokens.last().map_or(0, |(at, _)| *at)
    }

    /// The end stays, however often it is taken.
    fn next(&mut self) -> (usize, Token<'a>) {
        self.tokens.pop_if(|(_, token)| !matches!(token, Token::End)).unwrap_or((self.at(), Token::End))
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.tokens.pop_if(|(_, token)| matches!(token, Token::Mark(own) if *own == mark)).is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.tokens
            .pop_if(|(_, token)| matches!(token, Token::Word(own) if own.eq_ignore_ascii_case(word)))
            .is_some()
    }

    fn expect(&mut self, mark: &str) -> Result<(), SyntaxError> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn expected(&self, what: &str) -> SyntaxError {
        SyntaxError { at: self.at(), cause: format!("{what} is missing") }
    }
}

/// The member of `value` called `name`, which stands at `at`.
fn member(value: Expression, name: &str, at: usize) -> Parsed {
    Ok(match value {
        Expression::Name(own) if own == "note" => Expression::Property(name.to_owned()),
        Expression::Name(own) if own == "formula" => Expression::Formula(name.to_owned()),
        Expression::This if name != "file" => Expression::ThisProperty(name.to_owned()),
        Expression::File if !FILE_FIELDS.contains(&name) => {
            return Err(SyntaxError {
                at,
                cause: format!("a file has no `{name}`, only {}", FILE_FIELDS.join(", ")),
            });
        }
        value => Expression::Field(Box::new(value), name.to_owned()),
    })
}

fn did_you_mean<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    nearest(name, known, |own| own, 1)
        .first()
        .map_or(String::new(), |near| format!("; the nearest is `{near}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named_with_its_place() {
        for (source, wanted) in [
            ("rating >", "at its end: a value is missing"),
            ("é == 1 2", "at character 8 (`2`): an operator"),
            (
                "tags.contians('a')",
                "at character 6 (`contians('a')`): there is no function `contians`; the nearest is `contains`",
            ),
            ("tags.contains()", "`contains` takes at least 1"),
            ("file.modified", "a file has no `modified`"),
            ("(a == \"b)", "character 7 (`\"b)`): this quote is never closed"),
            ("due < today() + 7d", "a duration needs quotes"),
            ("/(/.matches(a)", "not valid"),
        ] {
            let cause = parse(source, "it").unwrap_err().cause;
            assert!(cause.contains(wanted), "{cause}");
        }
    }

    #[test]
    fn no_way_of_nesting_passes_the_limit() {
        for piece in ["(", "[1,", "!", "-", "not ", "1+", "a.", "list(", "{a:"] {
            assert!(parse(&piece.repeat(2000), "it").unwrap_err().cause.contains("limit of 64"), "{piece}");
        }
        assert!(parse(&format!("{}a", "a == 1 || ".repeat(900)), "it").is_ok());
        assert!(parse(&"a".repeat(10_001), "it").unwrap_err().cause.contains("10,000"));
    }
}
