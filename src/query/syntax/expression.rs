//! An expression, as a tree.

use jiff::civil::Date;

/// A part of an expression.
#[derive(Debug)]
pub enum Expression {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    Date(Date),
    Pattern(Box<RegexLiteral>),
    List(Vec<Expression>),
    Object(Vec<(String, Expression)>),
    /// A name by itself, which is a property unless the row has a field of that name.
    Name(String),
    /// `note.x`
    Property(String),
    /// `formula.x`
    Formula(String),
    /// What `filter`, `map` and `reduce` give their expression.
    Local(Local),
    /// The row's file.
    File,
    /// The file that the question is asked from.
    This,
    /// `this.x`
    ThisProperty(String),
    /// `a.x`
    Field(Box<Expression>, String),
    /// `a[b]`
    Index(Box<Expression>, Box<Expression>),
    /// A function and its arguments. A method's first one is what stands before its dot.
    Call(&'static str, Vec<Expression>),
    Not(Box<Expression>),
    Binary(Operator, Box<Expression>, Box<Expression>),
    /// `a && b && …`
    All(Vec<Expression>),
    /// `a || b || …`
    Any(Vec<Expression>),
}

/// A name that holds only inside `filter`, `map` or `reduce`.
#[derive(Clone, Copy, Debug)]
pub enum Local {
    Value,
    Index,
    Accumulator,
}

/// What stands between two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// A regular expression between slashes.
#[derive(Debug)]
pub struct RegexLiteral {
    /// Compiled, with its flags.
    pub regex: fancy_regex::Regex,
    /// Whether it has the flag `g`.
    pub is_global: bool,
}

impl Expression {
    /// Calls `visit` with it and with each of its parts, from the left.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        let parts: Vec<&Self> = match self {
            Self::List(parts) | Self::Call(_, parts) | Self::All(parts) | Self::Any(parts) => {
                parts.iter().collect()
            }
            Self::Object(members) => members.iter().map(|(_, value)| value).collect(),
            Self::Field(part, _) | Self::Not(part) => vec![part],
            Self::Index(left, right) | Self::Binary(_, left, right) => vec![left, right],
            _ => Vec::new(),
        };
        for part in parts {
            part.walk(visit);
        }
    }
}
