//! The syntax of the expression language: source text in, syntax tree out. Nothing here depends on a vault.
//!
//! `tokens.rs` is the lexer. `parser.rs` builds the tree that `expression.rs` defines, and checks calls against
//! `signatures.rs`. Read `expression.rs` first.

mod expression;
mod parser;
pub mod signatures;
mod tokens;

pub use self::expression::{Expression, LoopVariable, Operator, RegexLiteral};
pub use self::parser::{parse, parse_list};
