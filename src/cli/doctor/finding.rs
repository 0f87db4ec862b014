//! What one check comes to.

/// A fault stops something from working; a warning does not.
pub enum Diagnosis {
    Fine(String),
    Warning(String),
    Fault(String),
}

impl Diagnosis {
    /// Prints it as a line about `topic`.
    pub fn show(&self, topic: &str) {
        let (mark, text) = match self {
            Self::Fine(text) => ("ok", text),
            Self::Warning(text) => ("warning", text),
            Self::Fault(text) => ("fault", text),
        };
        crate::cli::output::show(&format!("[{mark}] {topic}: {text}"));
    }
}
