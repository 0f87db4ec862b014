//! The names that the language knows, so that a mistake is found before any note is looked at.

const MANY: usize = usize::MAX;

/// A function, with the fewest and the most arguments that it takes.
pub type Signature = (&'static str, usize, usize);

/// Those that stand by themselves.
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
    ("max", 1, MANY),
    ("min", 1, MANY),
    ("now", 0, 0),
    ("random", 0, 0),
    ("today", 0, 0),
];

/// Those that follow a dot, with what stands before that counted too. Earlier versions of Bases wrote them as
/// globals, as in `contains(tags, "a")`, so that works too.
pub const METHODS: [Signature; 46] = [
    ("abs", 1, 1),
    ("asFile", 1, 1),
    ("asLink", 1, 2),
    ("ceil", 1, 1),
    ("contains", 2, 2),
    ("containsAll", 2, MANY),
    ("containsAny", 2, MANY),
    ("endsWith", 2, 2),
    ("filter", 2, 2),
    ("flat", 1, 1),
    ("floor", 1, 1),
    ("format", 2, 2),
    ("hasLink", 2, 2),
    ("hasProperty", 2, 2),
    ("hasTag", 2, MANY),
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

/// Other names, from earlier versions of Bases and from JavaScript.
const ALIASES: [(&str, &str); 5] = [
    ("linksTo", "hasLink"),
    ("empty", "isEmpty"),
    ("taggedWith", "hasTag"),
    ("includes", "contains"),
    ("toLowerCase", "lower"),
];

/// What can follow `file.`.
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

/// The function called `name`.
pub fn find(name: &str) -> Option<Signature> {
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, meant)| meant);
    all().find(|(own, ..)| *own == name)
}

/// Every function.
pub fn all() -> impl Iterator<Item = Signature> {
    GLOBALS.into_iter().chain(METHODS)
}

/// Whether the second argument of `name` is evaluated for each item of its first.
pub fn takes_expression(name: &str) -> bool {
    ["filter", "map", "reduce"].contains(&name)
}
