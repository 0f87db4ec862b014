//! The two kinds of reader that replies are rendered for.

/// Who reads a reply. Next steps name tools and arguments for a model, and commands and flags for a person.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// An MCP client's model.
    Model,
    /// A person at the command line.
    Terminal,
}

impl Audience {
    /// Returns `for_model` or `for_terminal`, whichever applies to this audience.
    pub(in crate::reply) fn pick<T>(self, for_model: T, for_terminal: T) -> T {
        match self {
            Self::Model => for_model,
            Self::Terminal => for_terminal,
        }
    }
}
