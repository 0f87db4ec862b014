//! From the text of an expression to its tree. Nothing here knows of a vault.

mod expression;
mod parser;
pub mod signatures;
mod tokens;

pub use self::expression::{Expression, Local, Operator, RegexLiteral};
pub use self::parser::{parse, parse_list};
