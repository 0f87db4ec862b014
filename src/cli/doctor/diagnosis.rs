//! The result of one of `doctor`'s checks.

/// A check's severity and message. A fault stops something from working; a warning does not.
pub enum Diagnosis {
    Fine(String),
    Warning(String),
    Fault(String),
}

impl Diagnosis {
    /// Prints the diagnosis as `[severity] topic: message`.
    pub fn show(&self, topic: &str) {
        let (severity, text) = match self {
            Self::Fine(text) => ("ok", text),
            Self::Warning(text) => ("warning", text),
            Self::Fault(text) => ("fault", text),
        };
        crate::cli::output::print_styled(&format!("[{severity}] {topic}: {text}"));
    }
}
