//! What one check comes to.

/// A fault stops something from working; a warning does not.
pub enum Finding {
    Fine(String),
    Warning(String),
    Fault(String),
}
