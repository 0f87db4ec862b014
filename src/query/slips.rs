//! What a question that parses may have got wrong all the same.

/// A likely mistake.
pub enum Slip {
    /// No note has the property of this name. `nearest` is what is most like it.
    UnknownProperty { name: String, nearest: Option<String> },
    /// An operator only ever gets values of these two types, which do not go together.
    Types(&'static str, &'static str),
}
