//! Who reads a reply.

/// A model goes on with tools and arguments, and a person with commands and flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// An MCP client's model.
    Model,
    /// Someone at the command line.
    Terminal,
}

impl Audience {
    /// The words for this reader.
    pub(in crate::reply) fn pick<T>(self, for_model: T, for_terminal: T) -> T {
        match self {
            Self::Model => for_model,
            Self::Terminal => for_terminal,
        }
    }
}
