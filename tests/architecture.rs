//! Reads the source, and holds it to the rules of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;

/// A module's names from the crate's root, or those followed by an item's.
type ModulePath = Vec<String>;
/// Which module imports from which.
type Imports = BTreeSet<(ModulePath, ModulePath)>;

/// The tokens of each module, without its comments and its unit tests.
struct Source(BTreeMap<ModulePath, Vec<String>>);

impl Source {
    fn of_the_product() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut files = Vec::new();
        for entry in ignore::Walk::new(&root) {
            let file = entry.unwrap().into_path();
            if file.extension().is_some_and(|extension| extension == "rs") {
                let name = file.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
                files.push((name, fs::read_to_string(&file).unwrap()));
            }
        }
        Self::of(files)
    }

    fn of(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let mut modules = BTreeMap::new();
        for (name, code) in files {
            let name = name.as_ref().trim_end_matches(".rs").trim_end_matches("/mod");
            if name == "lib" || name == "main" {
                continue;
            }
            let mut tokens = Vec::new();
            let without_tests = code.as_ref().split("\nmod tests {").next().unwrap();
            let lines = without_tests.lines().filter(|line| !line.trim_start().starts_with("//"));
            flatten(lines.collect::<Vec<_>>().join("\n").parse().unwrap(), &mut tokens);
            modules.insert(name.split('/').map(str::to_owned).collect(), tokens);
        }
        Self(modules)
    }

    /// An import of a re-exported item counts as one from the module that defines it. The re-export itself
    /// counts only if its module uses the item too.
    fn imports(&self) -> Imports {
        let (mut used, mut re_exported) = (Vec::new(), BTreeMap::new());
        for (module, tokens) in &self.0 {
            let mut at = 0;
            while at < tokens.len() {
                if !self.starts_path(module, tokens, at) {
                    at += 1;
                    continue;
                }
                let is_public = is_in_public_use(&tokens[..at]);
                for path in read_paths(tokens, &mut at, module.clone()) {
                    let name = path.last().unwrap().clone();
                    if !is_public || tokens.iter().filter(|token| **token == name).count() > 1 {
                        used.push((module, path.clone()));
                    }
                    if is_public {
                        re_exported.insert([module.clone(), vec![name]].concat(), path);
                    }
                }
            }
        }
        used.into_iter().map(|(module, path)| (module.clone(), self.definer(&path, &re_exported))).collect()
    }

    fn starts_path(&self, module: &ModulePath, tokens: &[String], at: usize) -> bool {
        let is_first = at == 0 || !["::", "."].contains(&&*tokens[at - 1]);
        let is_child = self.0.contains_key(&[module, &tokens[at..=at]].concat());
        let goes_on = tokens.get(at + 1).is_some_and(|next| next == "::");
        let is_visibility = tokens[..at].ends_with(&["pub", "(", "in"].map(String::from));
        is_first
            && goes_on
            && !is_visibility
            && (is_child || ["crate", "super", "self"].contains(&&*tokens[at]))
    }

    fn definer(&self, path: &[String], re_exported: &BTreeMap<ModulePath, ModulePath>) -> ModulePath {
        let depth = (1..=path.len()).take_while(|depth| self.0.contains_key(&path[..*depth])).count();
        match path.get(..=depth).and_then(|item| re_exported.get(item)) {
            Some(original) => self.definer(original, re_exported),
            None => path[..depth].to_vec(),
        }
    }

    /// Each token that matches `pattern` in the top-level modules that `is_checked` picks.
    fn find(&self, pattern: &str, is_checked: impl Fn(&str) -> bool) -> Vec<String> {
        let (pattern, mut found) = (Regex::new(pattern).unwrap(), Vec::new());
        for (module, tokens) in self.0.iter().filter(|(module, _)| is_checked(&module[0])) {
            for token in tokens.iter().filter(|token| pattern.is_match(token)) {
                found.push(format!("{}: {token}", module.join("/")));
            }
        }
        found
    }
}

fn flatten(stream: TokenStream, tokens: &mut Vec<String>) {
    for tree in stream {
        match tree {
            TokenTree::Group(group) => {
                let is_brace = group.delimiter() == proc_macro2::Delimiter::Brace;
                tokens.push(if is_brace { "{" } else { "(" }.to_owned());
                flatten(group.stream(), tokens);
                tokens.push(if is_brace { "}" } else { ")" }.to_owned());
            }
            TokenTree::Punct(mark)
                if mark.as_char() == ':' && tokens.last().is_some_and(|last| last == ":") =>
            {
                tokens.last_mut().unwrap().push(':');
            }
            other => tokens.push(other.to_string()),
        }
    }
}

/// Whether `before` ends in `pub use` or `pub(…) use`.
fn is_in_public_use(before: &[String]) -> bool {
    let is_pub = |back: usize| before.len() >= back && before[before.len() - back] == "pub";
    let is_restricted = is_pub(5) && before[before.len() - 4] == "(";
    before.last().is_some_and(|last| last == "use") && (is_pub(2) || is_restricted)
}

/// Reads `a::b::{c, d::e}` from `at` on, and returns each path that it names below `base`.
fn read_paths(tokens: &[String], at: &mut usize, mut base: ModulePath) -> Vec<ModulePath> {
    loop {
        *at += 1;
        match &*tokens[*at - 1] {
            "{" => break,
            "crate" => base.clear(),
            "super" => drop(base.pop()),
            "self" => {}
            name => base.push(name.to_owned()),
        }
        if tokens.get(*at).is_none_or(|next| next != "::") {
            return vec![base];
        }
        *at += 1;
    }
    let mut paths = Vec::new();
    while tokens[*at] != "}" {
        match &*tokens[*at] {
            "," => *at += 1,
            "as" => *at += 2,
            _ => paths.extend(read_paths(tokens, at, base.clone())),
        }
    }
    paths
}

/// The imports that are part of a circle. Seen from its folder, a subfolder counts as one module.
fn circles(imports: &Imports) -> Vec<String> {
    let mut steps = BTreeSet::new();
    for (from, to) in imports {
        let shared = from.iter().zip(to).take_while(|(own, other)| own == other).count();
        let [from, to] = [from, to].map(|path| path[..path.len().min(shared + 1)].join("/"));
        let folder_file = |name: String| if name.split('/').count() == shared { name + "/mod" } else { name };
        if from != to {
            steps.insert((folder_file(from), folder_file(to)));
        }
    }
    let leads_to = |start: &String, goal: &String| {
        let (mut reached, mut waiting) = (BTreeSet::new(), vec![start]);
        while let Some(module) = waiting.pop() {
            let next = steps.iter().filter(|(from, _)| from == module).map(|(_, to)| to);
            waiting.extend(next.filter(|to| reached.insert(*to)));
        }
        reached.contains(goal)
    };
    steps.iter().filter(|(from, to)| leads_to(to, from)).map(|(from, to)| format!("{from} -> {to}")).collect()
}

/// The imports from a top-level module that is not in a lower row of the table in `page`.
fn steps_upward(imports: &Imports, page: &str) -> Vec<String> {
    let first_cells: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next()).collect();
    let row_of = |module: &str| {
        let row = first_cells.iter().position(|cell| cell.split('`').any(|name| name == module));
        row.unwrap_or_else(|| panic!("the table lacks `{module}`"))
    };
    let mut upward = Vec::new();
    for (from, to) in imports {
        if !to.is_empty() && from[0] != to[0] && row_of(&to[0]) <= row_of(&from[0]) {
            upward.push(format!("{} -> {}", from.join("/"), to.join("/")));
        }
    }
    upward
}

/// The subfolders that the table in `page` lacks, and the imports from a sibling that does not follow in its row.
fn subfolder_violations(source: &Source, page: &str) -> Vec<String> {
    let position_of = |module: &ModulePath| {
        let row_start = format!("| {}/ |", module.first()?);
        let row = page.lines().find_map(|line| line.strip_prefix(&row_start))?;
        let subfolder = module.get(1)?;
        row.split('`').position(|name| name == subfolder)
    };
    let mut violations = BTreeSet::new();
    for module in source.0.keys() {
        if module.len() > 2 && position_of(module).is_none() {
            violations.insert(format!("{} is not in the table", module[..2].join("/")));
        }
    }
    for (from, to) in source.imports() {
        if let (Some(importer), Some(imported)) = (position_of(&from), position_of(&to))
            && from[0] == to[0]
            && imported < importer
        {
            violations.insert(format!("{} -> {}", from.join("/"), to.join("/")));
        }
    }
    violations.into_iter().collect()
}

/// The folders that directly hold more than `limit` source files.
fn crowded_folders(source: &Source, limit: usize) -> Vec<String> {
    let folders: BTreeSet<_> = source.0.keys().map(|module| &module[..module.len() - 1]).collect();
    let mut counts = BTreeMap::<_, usize>::new();
    for module in source.0.keys() {
        // A folder's own module is its `mod.rs`.
        let is_folder = folders.contains(module.as_slice());
        let folder = if is_folder { module } else { &module[..module.len() - 1] };
        *counts.entry(folder.join("/")).or_default() += 1;
    }
    counts.retain(|_, count| *count > limit);
    counts.into_keys().collect()
}

#[test]
fn a_subfolder_imports_only_from_the_siblings_that_follow_it() {
    let page = include_str!("../docs/architecture.md");
    assert_eq!(subfolder_violations(&Source::of_the_product(), page), [""; 0]);
}

#[test]
fn no_folder_holds_more_than_24_source_files() {
    assert_eq!(crowded_folders(&Source::of_the_product(), 24), [""; 0]);
}

#[test]
fn a_crowded_folder_and_subfolders_out_of_order_are_noticed() {
    let source = Source::of([
        ("top/first/mod.rs", ""),
        ("top/first/a.rs", ""),
        ("top/second/b.rs", "use crate::top::first::a::A;"),
        ("top/unlisted/c.rs", ""),
        ("top/mod.rs", ""),
    ]);
    assert_eq!(
        subfolder_violations(&source, "| top/ | `first`, `second` |"),
        ["top/second/b -> top/first/a", "top/unlisted is not in the table"]
    );
    assert_eq!(crowded_folders(&source, 1), ["top/first"]);
}

#[test]
fn no_imports_form_a_circle() {
    assert_eq!(circles(&Source::of_the_product().imports()), [""; 0]);
}

#[test]
fn a_module_imports_only_from_the_rows_below_it() {
    let page = include_str!("../docs/architecture.md");
    assert_eq!(steps_upward(&Source::of_the_product().imports(), page), [""; 0]);
}

#[test]
fn a_circle_and_a_step_upward_are_noticed() {
    let source = Source::of([
        ("high/mod.rs", "pub use self::one::One; pub struct Own; fn run() { two::run() }"),
        ("high/one.rs", "use super::{two::{self, Two as Other}}; // use crate::low::Low;"),
        ("high/two.rs", "fn run() { println!(\"{}\", super::One::new()) }"),
        ("low.rs", "use crate::high::Own;"),
    ]);
    assert_eq!(circles(&source.imports()), ["high/one -> high/two", "high/two -> high/one"]);
    assert_eq!(steps_upward(&source.imports(), "| `high` |\n| `low` |"), ["low -> high"]);
    assert_eq!(source.find("^Own$", |module| module == "low"), ["low: Own"]);
}

#[test]
fn only_the_edge_names_a_tool_or_an_argument_in_its_words() {
    let names = r#"^".*(vault_(search|query|list|write|patch|commit|health)|session_briefing|delegate_task|\b(view|operation|section|checks|ranked|revision|offset)=|use_regex)"#;
    let is_inner = |module: &str| !["cli", "daemon", "mcp", "tools", "reply"].contains(&module);
    assert_eq!(Source::of_the_product().find(names, is_inner), [""; 0]);
}

#[test]
fn readers_reach_the_vault_through_the_view_alone() {
    let source = Source::of_the_product();
    let names =
        ["Vault", "OpenVault", "Snapshot", "Catalog", "Journal", "Repo", "DisplacedStore", "WriteLock"];
    for name in names {
        // A rename would otherwise end the check without a failure.
        let is_defined =
            source.0.values().any(|tokens| tokens.windows(2).any(|pair| pair == ["struct", name]));
        assert!(is_defined, "there is no struct {name}");
    }
    let past_the_view = format!("^({}|fs)$", names.join("|"));
    let is_reader = |module: &str| {
        ["mcp", "hooks", "tools", "reply", "memory", "import", "notes", "query"].contains(&module)
    };
    assert_eq!(source.find(&past_the_view, is_reader), [""; 0]);
}
