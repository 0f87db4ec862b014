//! The language's functions and file fields, so that the parser can reject a mistake before any note is read.

const VARIADIC: usize = usize::MAX;

/// A function's name, and its minimum and maximum number of arguments.
pub type Signature = (&'static str, usize, usize);

/// The functions that are called without a receiver.
pub const GLOBALS: [Signature; 15] = [
    ("date", 1, 1),
    ("duration", 1, 1),
    ("escapeHTML", 1, 1),
    ("file", 1, 1),
    ("html", 1, 1),
    ("icon", 1, 1),
    ("if", 2, 3),
    ("image", 1, 1),
    ("link", 1, 2),
    ("list", 1, 1),
    ("max", 1, VARIADIC),
    ("min", 1, VARIADIC),
    ("now", 0, 0),
    ("random", 0, 0),
    ("today", 0, 0),
];

/// The methods, whose receiver counts as an argument. Earlier versions of Bases wrote them as globals, as in
/// `contains(tags, "a")`, so that form works too.
pub const METHODS: [Signature; 46] = [
    ("abs", 1, 1),
    ("asFile", 1, 1),
    ("asLink", 1, 2),
    ("ceil", 1, 1),
    ("contains", 2, 2),
    ("containsAll", 2, VARIADIC),
    ("containsAny", 2, VARIADIC),
    ("endsWith", 2, 2),
    ("filter", 2, 2),
    ("flat", 1, 1),
    ("floor", 1, 1),
    ("format", 2, 2),
    ("hasLink", 2, 2),
    ("hasProperty", 2, 2),
    ("hasTag", 2, VARIADIC),
    ("inFolder", 2, 2),
    ("isEmpty", 1, 1),
    ("isTruthy", 1, 1),
    ("isType", 2, 2),
    ("join", 1, 2),
    ("keys", 1, 1),
    ("lower", 1, 1),
    ("map", 2, 2),
    ("matches", 2, 2),
    ("mean", 1, 1),
    ("median", 1, 1),
    ("number", 1, 1),
    ("reduce", 2, 3),
    ("relative", 1, 1),
    ("repeat", 2, 2),
    ("replace", 3, 3),
    ("reverse", 1, 1),
    ("round", 1, 2),
    ("slice", 2, 3),
    ("sort", 1, 1),
    ("split", 2, 3),
    ("startsWith", 2, 2),
    ("stddev", 1, 1),
    ("sum", 1, 1),
    ("time", 1, 1),
    ("title", 1, 1),
    ("toFixed", 1, 2),
    ("toString", 1, 1),
    ("trim", 1, 1),
    ("unique", 1, 1),
    ("values", 1, 1),
];

/// Pairs of an alias and its canonical name. The aliases come from earlier versions of Bases and from JavaScript.
const ALIASES: [(&str, &str); 5] = [
    ("linksTo", "hasLink"),
    ("empty", "isEmpty"),
    ("taggedWith", "hasTag"),
    ("includes", "contains"),
    ("toLowerCase", "lower"),
];

/// The fields that can follow `file.`.
pub const FILE_FIELDS: [&str; 14] = [
    "backlinks",
    "basename",
    "ctime",
    "embeds",
    "ext",
    "file",
    "folder",
    "links",
    "mtime",
    "name",
    "path",
    "properties",
    "size",
    "tags",
];

/// The signature of the function that has `name` as its name or as an alias.
pub fn find(name: &str) -> Option<Signature> {
    let canonical_name = match ALIASES.iter().find(|(alias, _)| *alias == name) {
        Some((_, canonical_name)) => canonical_name,
        None => name,
    };
    all().find(|(function_name, ..)| *function_name == canonical_name)
}

/// The signatures of all globals and methods.
pub fn all() -> impl Iterator<Item = Signature> {
    GLOBALS.into_iter().chain(METHODS)
}

/// Whether the function `name` evaluates its second argument once for each item of its first.
pub fn is_higher_order(name: &str) -> bool {
    ["filter", "map", "reduce"].contains(&name)
}
