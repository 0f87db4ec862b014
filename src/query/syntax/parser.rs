//! A recursive descent parser with JavaScript's operator precedence. It also accepts `and`, `or`, `not` and `=`.

use super::expression::{Expression, LoopVariable, Operator};
use super::lexer::{self, SyntaxError, Token};
use super::signatures::{self, FILE_FIELDS};
use crate::error::{Error, Result};
use crate::text::{lines, nearest};

const MAX_CHARS: usize = 10_000;
/// The limit on nesting. Each bracket counts as a level, and so does each operator or method in a chain.
const MAX_DEPTH: usize = 64;
const EXAMPLE: &str = r#"Write it like: rating >= 7 && tags.contains("book") && file.mtime > today() - "7d""#;

/// The binary operators, grouped by precedence from lowest to highest.
const PRECEDENCE_LEVELS: [&[(&str, Operator)]; 4] = [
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

type ParseResult = Result<Expression, SyntaxError>;

/// Parses `source` as one expression. `what` names the source in error messages, such as "the formula price".
pub fn parse(source: &str, what: &str) -> Result<Expression> {
    check_length(source, what)?;
    parse_to_end(source).map_err(|error| describe_error(error, source, what))
}

/// Parses `source` as one expression, and fails if any token is left over.
fn parse_to_end(source: &str) -> ParseResult {
    let mut tokens = lexer::tokenize(source)?;
    tokens.reverse();
    let mut parser = Parser { tokens, depth: 0, loop_depth: 0 };
    let expression = parser.parse_expression()?;
    match parser.peek() {
        Token::End => Ok(expression),
        _ => Err(parser.missing_error("an operator such as && or ==")),
    }
}

/// Turns a syntax error into a message that gives its position and quotes `source` from there. `what` names the source.
fn describe_error(SyntaxError { offset, cause }: SyntaxError, source: &str, what: &str) -> Error {
    let place = match source[offset..].trim() {
        "" => "at its end".to_owned(),
        rest => {
            let column = source[..offset].chars().count() + 1;
            format!("at character {} (`{}`)", column, lines::shorten(&lines::one_line(rest), 30))
        }
    };
    Error::refused(format!("Mistake in {what}, {place}: {cause}."), EXAMPLE)
}

/// Splits `source` at the commas outside brackets and quotes, and returns the trimmed, non-empty parts. `what` names
/// the source in error messages.
pub fn parse_list<'a>(source: &'a str, what: &str) -> Result<Vec<&'a str>> {
    check_length(source, what)?;
    let mut parts = Vec::new();
    let mut part_start = 0;
    let mut bracket_depth = 0;
    let mut open_quote = None;
    let mut is_escaped = false;
    for (offset, c) in source.char_indices() {
        if let Some(quote) = open_quote {
            if c == quote && !is_escaped {
                open_quote = None;
            }
            is_escaped = c == '\\' && !is_escaped;
            continue;
        }
        match c {
            '"' | '\'' => open_quote = Some(c),
            '(' | '[' | '{' => bracket_depth += 1,
            ')' | ']' | '}' => bracket_depth -= 1,
            ',' if bracket_depth == 0 => {
                parts.push(source[part_start..offset].trim());
                part_start = offset + 1;
            }
            _ => {}
        }
    }
    parts.push(source[part_start..].trim());
    parts.retain(|part| !part.is_empty());
    Ok(parts)
}

/// Refuses a `source` of more than [`MAX_CHARS`] characters. `what` names it in the error.
fn check_length(source: &str, what: &str) -> Result<()> {
    if source.chars().nth(MAX_CHARS).is_some() {
        return Err(Error::refused(format!("Over the limit of 10,000 characters: {what}."), "Shorten it."));
    }
    Ok(())
}

struct Parser<'a> {
    /// The remaining tokens with their byte offsets, reversed so that the next token is the last.
    tokens: Vec<(usize, Token<'a>)>,
    /// The current nesting, which [`MAX_DEPTH`] limits.
    depth: usize,
    /// How many calls of `filter`, `map` and `reduce` enclose the current token.
    loop_depth: usize,
}

impl Parser<'_> {
    /// Parses a whole expression: `a || b || …`, which has the lowest precedence.
    fn parse_expression(&mut self) -> ParseResult {
        let outer_depth = self.descend()?;
        let mut operands = vec![self.parse_conjunction()?];
        while self.eat("||") || self.eat_keyword("or") {
            operands.push(self.parse_conjunction()?);
        }
        self.depth = outer_depth;
        Ok(if operands.len() == 1 { operands.remove(0) } else { Expression::Or(operands) })
    }

    /// Parses `a && b && …`, or a single operand.
    fn parse_conjunction(&mut self) -> ParseResult {
        let mut operands = vec![self.parse_negation()?];
        while self.eat("&&") || self.eat_keyword("and") {
            operands.push(self.parse_negation()?);
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { Expression::And(operands) })
    }

    /// Parses a comparison with any number of `not`s before it. Unlike `!`, `not` negates the whole comparison.
    fn parse_negation(&mut self) -> ParseResult {
        if !self.eat_keyword("not") {
            return self.parse_binary(0);
        }
        let outer_depth = self.descend()?;
        let operand = self.parse_negation()?;
        self.depth = outer_depth;
        Ok(Expression::Not(Box::new(operand)))
    }

    /// Parses a left-associative chain of the operators in `PRECEDENCE_LEVELS[level]`. Its operands are parsed at the
    /// next level, and past the last level as unary expressions.
    fn parse_binary(&mut self, level: usize) -> ParseResult {
        let Some(operators) = PRECEDENCE_LEVELS.get(level) else { return self.parse_unary() };
        let outer_depth = self.depth;
        let mut left = self.parse_binary(level + 1)?;
        while let Some((_, operator)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            // Each operator of the chain makes the tree one level deeper.
            self.descend()?;
            let right = self.parse_binary(level + 1)?;
            left = Expression::Binary(*operator, Box::new(left), Box::new(right));
        }
        self.depth = outer_depth;
        Ok(left)
    }

    /// Parses an operand with any prefix operators, `!` or `-`. `-x` becomes `x * -1`.
    fn parse_unary(&mut self) -> ParseResult {
        let is_not = self.eat("!");
        if !is_not && !self.eat("-") {
            return self.parse_postfix();
        }
        let outer_depth = self.descend()?;
        let operand = Box::new(self.parse_unary()?);
        self.depth = outer_depth;
        if is_not {
            return Ok(Expression::Not(operand));
        }
        Ok(Expression::Binary(Operator::Multiply, operand, Box::new(Expression::Number(-1.0))))
    }

    /// Parses a primary expression and the chain of `.field`, `.method(…)` and `[index]` after it.
    fn parse_postfix(&mut self) -> ParseResult {
        let outer_depth = self.depth;
        let mut receiver = self.parse_primary()?;
        loop {
            if self.eat(".") {
                self.descend()?;
                let (offset, Token::Identifier(name)) = self.next() else {
                    return Err(self.missing_error("a name after the dot"));
                };
                receiver = if self.eat("(") {
                    self.parse_call(offset, name, vec![receiver])?
                } else {
                    member_access(receiver, name, offset)?
                };
            } else if self.eat("[") {
                self.descend()?;
                let offset = self.offset();
                receiver = match self.parse_expression()? {
                    // A literal key makes `a["b"]` the same as `a.b`.
                    Expression::Text(name) => member_access(receiver, &name, offset)?,
                    index => Expression::Index(Box::new(receiver), Box::new(index)),
                };
                self.expect("]")?;
            } else {
                self.depth = outer_depth;
                return Ok(receiver);
            }
        }
    }

    /// Parses a literal, a name, a call of a global function, or an expression in parentheses.
    fn parse_primary(&mut self) -> ParseResult {
        let (offset, token) = self.next();
        Ok(match token {
            Token::Number(number) => Expression::Number(number),
            Token::Text(text) => Expression::Text(text),
            Token::Date(date) => Expression::Date(date),
            Token::Regex(regex) => Expression::Regex(regex),
            Token::Link(target) => Expression::Call("link", vec![Expression::Text(target.to_owned())]),
            Token::Identifier(name) if self.eat("(") => self.parse_call(offset, name, Vec::new())?,
            Token::Identifier(name) => self.keyword_or_identifier(name),
            Token::Punctuation("[") => {
                Expression::List(self.parse_comma_separated("]", Self::parse_expression)?)
            }
            Token::Punctuation("{") => {
                Expression::Object(self.parse_comma_separated("}", Self::parse_object_member)?)
            }
            Token::Punctuation("(") => {
                let inner = self.parse_expression()?;
                self.expect(")")?;
                inner
            }
            Token::Punctuation(_) | Token::End => {
                return Err(SyntaxError { offset, cause: "a value is missing".to_owned() });
            }
        })
    }

    /// The node for a bare `name`. The loop variables are keywords only inside `filter`, `map` and `reduce`.
    fn keyword_or_identifier(&self, name: &str) -> Expression {
        match name {
            "true" | "false" => Expression::Bool(name == "true"),
            "null" => Expression::Null,
            "file" => Expression::File,
            "this" => Expression::This,
            "value" if self.loop_depth > 0 => Expression::LoopVariable(LoopVariable::Value),
            "index" if self.loop_depth > 0 => Expression::LoopVariable(LoopVariable::Index),
            "acc" if self.loop_depth > 0 => Expression::LoopVariable(LoopVariable::Accumulator),
            _ => Expression::Identifier(name.to_owned()),
        }
    }

    /// Parses a call of the function `name` from after its `(`, and checks the number of arguments. For a method call,
    /// `arguments` starts with the receiver. Errors point at `offset`, where the name is.
    fn parse_call(&mut self, offset: usize, name: &str, mut arguments: Vec<Expression>) -> ParseResult {
        let Some((name, min_arguments, max_arguments)) = signatures::find(name) else {
            let suggestion = did_you_mean(name, signatures::all().map(|(known_name, ..)| known_name));
            return Err(SyntaxError { offset, cause: format!("there is no function `{name}`{suggestion}") });
        };
        let receiver_count = arguments.len();
        let outer_loop_depth = self.loop_depth;
        if signatures::is_higher_order(name) {
            self.loop_depth += 1;
        }
        arguments.extend(self.parse_comma_separated(")", Self::parse_expression)?);
        self.loop_depth = outer_loop_depth;

        // The limits count the receiver, but the error message counts only the arguments in the parentheses.
        let wanted = if arguments.len() < min_arguments {
            format!("at least {}", min_arguments - receiver_count)
        } else if arguments.len() > max_arguments {
            format!("at most {}", max_arguments.saturating_sub(receiver_count))
        } else {
            return Ok(Expression::Call(name, arguments));
        };
        Err(SyntaxError { offset, cause: format!("`{name}` takes {wanted} in its parentheses") })
    }

    /// Parses one `key: value` of an object literal.
    fn parse_object_member(&mut self) -> Result<(String, Expression), SyntaxError> {
        let (offset, token) = self.next();
        let key = match token {
            Token::Text(key) => key,
            Token::Identifier(key) => key.to_owned(),
            _ => return Err(SyntaxError { offset, cause: "a key is missing".to_owned() }),
        };
        self.expect(":")?;
        Ok((key, self.parse_expression()?))
    }

    /// Parses comma-separated items up to and including the bracket `close`. A trailing comma is allowed.
    fn parse_comma_separated<T>(
        &mut self,
        close: &str,
        parse_item: fn(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<Vec<T>, SyntaxError> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(parse_item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    /// Enters one more level of nesting, or fails at the limit. Returns the previous depth for the caller to restore.
    fn descend(&mut self) -> Result<usize, SyntaxError> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(SyntaxError {
                offset: self.offset(),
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

    /// The byte offset of the next token.
    fn offset(&self) -> usize {
        self.tokens.last().map_or(0, |(offset, _)| *offset)
    }

    /// Consumes the next token, and returns its byte offset and the token. [`Token::End`] is returned but never
    /// consumed, so it can be read any number of times.
    fn next(&mut self) -> (usize, Token<'a>) {
        let consumed = self.tokens.pop_if(|(_, token)| !matches!(token, Token::End));
        consumed.unwrap_or((self.offset(), Token::End))
    }

    /// Consumes the next token if it is the punctuation `symbol`, and returns whether it was.
    fn eat(&mut self, symbol: &str) -> bool {
        self.tokens
            .pop_if(|(_, token)| matches!(token, Token::Punctuation(found) if *found == symbol))
            .is_some()
    }

    /// Consumes the next token if it is `keyword` in any letter case, and returns whether it was.
    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.tokens
            .pop_if(
                |(_, token)| matches!(token, Token::Identifier(name) if name.eq_ignore_ascii_case(keyword)),
            )
            .is_some()
    }

    /// Consumes the punctuation `symbol`, or fails if another token is next.
    fn expect(&mut self, symbol: &str) -> Result<(), SyntaxError> {
        if self.eat(symbol) { Ok(()) } else { Err(self.missing_error(&format!("`{symbol}`"))) }
    }

    /// The error that `what` is missing at the next token.
    fn missing_error(&self, what: &str) -> SyntaxError {
        SyntaxError { offset: self.offset(), cause: format!("{what} is missing") }
    }
}

/// The node for `receiver.name`. `note.x`, `formula.x` and `this.x` have nodes of their own. An unknown field of `file`
/// is an error at `offset`.
fn member_access(receiver: Expression, name: &str, offset: usize) -> ParseResult {
    Ok(match receiver {
        Expression::Identifier(prefix) if prefix == "note" => Expression::Property(name.to_owned()),
        Expression::Identifier(prefix) if prefix == "formula" => Expression::Formula(name.to_owned()),
        Expression::This if name != "file" => Expression::ThisProperty(name.to_owned()),
        Expression::File if !FILE_FIELDS.contains(&name) => {
            let cause = format!("a file has no `{name}`, only {}", FILE_FIELDS.join(", "));
            return Err(SyntaxError { offset, cause });
        }
        receiver => Expression::Field(Box::new(receiver), name.to_owned()),
    })
}

/// A suffix for an error message that suggests the known name nearest to `name`. It is empty if none is near.
fn did_you_mean<'a>(name: &str, known_names: impl Iterator<Item = &'a str>) -> String {
    match nearest(name, known_names, |known_name| known_name, 1).first() {
        Some(near) => format!("; the nearest is `{near}`"),
        None => String::new(),
    }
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
