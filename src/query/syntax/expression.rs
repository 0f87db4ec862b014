//! The syntax tree of an expression.

use jiff::civil::Date;

/// A node of the syntax tree.
#[derive(Debug)]
pub enum Expression {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    Date(Date),
    Regex(Box<RegexLiteral>),
    List(Vec<Expression>),
    Object(Vec<(String, Expression)>),
    /// A bare name: the row's own field of that name if it has one, and otherwise a property of its note.
    Identifier(String),
    /// `note.x`
    Property(String),
    /// `formula.x`
    Formula(String),
    /// A variable that `filter`, `map` or `reduce` binds.
    LoopVariable(LoopVariable),
    /// `file`: the row's file.
    File,
    /// `this`: the file that a base is viewed from.
    This,
    /// `this.x`
    ThisProperty(String),
    /// `a.x`
    Field(Box<Expression>, String),
    /// `a[b]`
    Index(Box<Expression>, Box<Expression>),
    /// A function's name and its arguments. A method's receiver is the first argument.
    Call(&'static str, Vec<Expression>),
    Not(Box<Expression>),
    Binary(Operator, Box<Expression>, Box<Expression>),
    /// `a && b && …`
    And(Vec<Expression>),
    /// `a || b || …`
    Or(Vec<Expression>),
}

/// A variable that is in scope only inside `filter`, `map` or `reduce`: `value`, `index` or `acc`.
#[derive(Clone, Copy, Debug)]
pub enum LoopVariable {
    Value,
    Index,
    Accumulator,
}

/// A comparison or arithmetic operator.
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
    /// The regex, compiled with its flags.
    pub regex: fancy_regex::Regex,
    /// Whether the literal has the flag `g`.
    pub is_global: bool,
}

impl Expression {
    /// Calls `visit` on this node and all its descendants, in pre-order from left to right.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        let children: Vec<&Self> = match self {
            Self::List(children) | Self::Call(_, children) | Self::And(children) | Self::Or(children) => {
                children.iter().collect()
            }
            Self::Object(members) => members.iter().map(|(_, value)| value).collect(),
            Self::Field(child, _) | Self::Not(child) => vec![child],
            Self::Index(left, right) | Self::Binary(_, left, right) => vec![left, right],
            _ => Vec::new(),
        };
        for child in children {
            child.walk(visit);
        }
    }
}
