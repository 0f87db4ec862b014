//! The shells whose command lines are understood.

use serde::{Deserialize, Serialize};

/// The syntax in which a command line is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// That of bash, which also stands for zsh and sh.
    #[default]
    Bash,
    /// That of PowerShell.
    PowerShell,
}

impl Dialect {
    /// The dialect of this system's usual shell, which a client runs unless it names another.
    pub const NATIVE: Self = if cfg!(windows) { Self::PowerShell } else { Self::Bash };

    /// The shell's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::PowerShell => "PowerShell",
        }
    }
}
