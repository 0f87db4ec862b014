//! The syntax of the expression language: source text in, syntax tree out. Nothing here depends on a vault.
//!
//! `lexer.rs` is the lexer. `parser.rs` builds the tree that `expression.rs` defines, and checks calls against
//! `signatures.rs`. Read `expression.rs` first.

mod expression;
mod lexer;
mod parser;
pub mod signatures;

pub use self::expression::{Expression, LoopVariable, Operator, RegexLiteral};
pub use self::parser::{parse, parse_list};
