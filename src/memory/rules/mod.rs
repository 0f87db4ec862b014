//! Rules are the lessons that apply to every session. `patterns.rs` checks what a new rule is to stop.

mod patterns;

pub use self::patterns::new_rule;
