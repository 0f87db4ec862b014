//! Parses the YAML of an Obsidian base into a query: its filters, formulas and views.

use std::collections::HashMap;

use super::ordering::Direction;
use super::syntax::{self, Expression};
use super::table_query::{Column, TableQuery};
use super::totals::Total;
use crate::error::{Error, Result};
use crate::markdown::parse::yaml::{self, Node, YamlEntry, YamlValue};
use crate::text::{fold_name, lines};

/// Each view parses the base's formulas again, so the number of views that are checked is limited.
const MAX_CHECKED_VIEWS: usize = 100;
/// The name of each built-in summary, and its formula over the `values` of a column.
const BUILT_IN_SUMMARIES: [(&str, &str); 14] = [
    ("Average", "values.mean()"),
    ("Min", "min(values)"),
    ("Max", "max(values)"),
    ("Sum", "values.sum()"),
    (
        "Range",
        r#"if(min(values).isType("date"), (max(values) - min(values)).days + " days", max(values) - min(values))"#,
    ),
    ("Median", "values.median()"),
    ("Stddev", "values.stddev()"),
    ("Earliest", "min(values)"),
    ("Latest", "max(values)"),
    ("Checked", "values.filter(value == true).length"),
    ("Unchecked", "values.filter(value == false).length"),
    ("Empty", "values.filter(value.isEmpty()).length"),
    ("Filled", "values.filter(!value.isEmpty()).length"),
    ("Unique", "values.filter(!value.isEmpty()).unique().length"),
];

/// One view of a base, parsed.
pub struct BaseView {
    pub name: String,
    /// The names of the base's other views.
    pub other_views: Vec<String>,
    pub query: TableQuery,
    /// The most rows that the view shows.
    pub limit: usize,
    pub formulas: HashMap<String, Expression>,
    /// The column that the view groups its rows by.
    pub group_by: Option<Column>,
    /// The syntax errors in formulas and summaries, which then have no value.
    pub mistakes: Vec<String>,
}

impl BaseView {
    /// Parses the view called `view_name`, or else the first view, of the base whose YAML is `source`.
    pub fn parse(source: &str, view_name: Option<&str>) -> Result<Self> {
        let base = parse_yaml(source)?;
        let index = match view_name {
            Some(view_name) => find_view(view_name, &view_names(&base))?,
            None => 0,
        };
        Self::from_entries(&base, index)
    }

    /// Parses the view at `index` of `base`.
    fn from_entries(base: &[YamlEntry], index: usize) -> Result<Self> {
        let mut names = view_names(base);
        let (view, name) = match get_list(base, "views").get(index) {
            Some(view) => (map_entries(view), names.remove(index)),
            // A base without views gets one with default settings.
            None => (&[][..], "Table".to_owned()),
        };
        let limit = get_text(view, "limit").and_then(|limit| limit.parse().ok());
        let mut parsed = Self {
            name,
            other_views: names,
            query: parse_query(base, view)?,
            limit: limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX),
            formulas: HashMap::new(),
            group_by: group_property(view).map(|id| parse_column(base, id)).transpose()?,
            mistakes: Vec::new(),
        };
        parsed.add_formulas(base);
        parsed.add_summaries(base, view)?;
        Ok(parsed)
    }

    /// Parses the formulas of `base`. As in Obsidian, a syntax error empties only that formula's column.
    fn add_formulas(&mut self, base: &[YamlEntry]) {
        for YamlEntry { key, node, .. } in get_map(base, "formulas") {
            match syntax::parse(node.text().unwrap_or("null"), &format!("the formula {key}")) {
                Ok(formula) => {
                    self.formulas.insert(key.clone(), formula);
                }
                Err(error) => self.mistakes.push(error.cause),
            }
        }
    }

    /// Parses the summaries of `view`, which map a property to a summary's name. A summary that `base` defines wins
    /// over a built-in one of the same name.
    fn add_summaries(&mut self, base: &[YamlEntry], view: &[YamlEntry]) -> Result<()> {
        for YamlEntry { key: property_id, node, .. } in get_map(view, "summaries") {
            let name = node.text().unwrap_or_default();
            let custom_source = get_text(get_map(base, "summaries"), name);
            let built_in =
                BUILT_IN_SUMMARIES.iter().find(|(known_name, _)| known_name.eq_ignore_ascii_case(name));
            let Some(source) = custom_source.or(built_in.map(|(_, source)| *source)) else {
                let known_names: Vec<_> =
                    BUILT_IN_SUMMARIES.iter().map(|(known_name, _)| *known_name).collect();
                self.mistakes.push(format!("There is no summary '{name}', only {}.", known_names.join(", ")));
                continue;
            };
            let Column { title, expression: column } = parse_column(base, property_id)?;
            match syntax::parse(source, &format!("the summary {name}")) {
                Ok(formula) => self.query.totals.push(Total {
                    title: format!("{name} of {title}"),
                    column,
                    formula,
                    is_numeric: custom_source.is_none() && !source.contains(".filter("),
                }),
                Err(error) => self.mistakes.push(error.cause),
            }
        }
        Ok(())
    }
}

/// Every mistake in the base whose YAML is `source`, over all its views.
pub fn base_mistakes(source: &str) -> Vec<String> {
    let base = match parse_yaml(source) {
        Ok(base) => base,
        Err(error) => return vec![error.cause],
    };
    let mut mistakes = Vec::new();
    let views = get_list(&base, "views");
    if views.iter().any(|view| view.text().is_some()) {
        mistakes.push("Each of the base's `views` needs keys such as `type` and `name`.".to_owned());
    }
    for index in 0..views.len().clamp(1, MAX_CHECKED_VIEWS) {
        match BaseView::from_entries(&base, index) {
            Ok(view) => mistakes.extend(view.mistakes),
            Err(error) => mistakes.push(error.cause),
        }
    }
    mistakes
}

fn parse_yaml(source: &str) -> Result<Vec<YamlEntry>> {
    yaml::parse(source).map_err(|problem| {
        Error::refused(
            format!("The base is not valid YAML, at line {}: {}.", problem.line, problem.cause),
            "Read it as text, and mend that line.",
        )
    })
}

/// The name of each view of `base`.
fn view_names(base: &[YamlEntry]) -> Vec<String> {
    let name_of = |view| get_text(map_entries(view), "name").unwrap_or("Table").to_owned();
    get_list(base, "views").iter().map(name_of).collect()
}

/// The index of `view_name` in `names`. An exact match wins over one that ignores case.
fn find_view(view_name: &str, names: &[String]) -> Result<usize> {
    let exact_match = names.iter().position(|name| name == view_name);
    let index =
        exact_match.or_else(|| names.iter().position(|name| fold_name(name) == fold_name(view_name.trim())));
    index.ok_or_else(|| {
        Error::refused(
            format!("View '{}' not found.", lines::shorten(view_name, 100)),
            format!("The base has: {}.", lines::shorten(&names.join(", "), 1000)),
        )
    })
}

/// Builds the query of `view`. A row must pass both the filters of `base` and those of the view.
fn parse_query(base: &[YamlEntry], view: &[YamlEntry]) -> Result<TableQuery> {
    let mut conditions = Vec::new();
    for entries in [base, view] {
        if let Some(filter) = get(entries, "filters") {
            conditions.push(parse_filter(filter)?);
        }
    }
    Ok(TableQuery {
        condition: Some(Expression::And(conditions)),
        order: parse_sort_keys(base, view)?,
        columns: parse_columns(base, view)?,
        totals: Vec::new(),
    })
}

/// The sort keys of `view`: its `groupBy` property, then its `sort` list, and last the file name to break ties.
fn parse_sort_keys(base: &[YamlEntry], view: &[YamlEntry]) -> Result<Vec<(Column, Direction)>> {
    let mut sort_keys = Vec::new();
    for key in get(view, "groupBy").into_iter().chain(get_list(view, "sort")) {
        let settings = map_entries(key);
        // Earlier versions of Bases write `column` for `property`.
        let property_id = get_text(settings, "property").or(get_text(settings, "column")).or(key.text());
        let Some(property_id) = property_id else { continue };
        let direction = match get_text(settings, "direction") {
            Some(direction) if direction.eq_ignore_ascii_case("desc") => Direction::Descending,
            _ => Direction::Ascending,
        };
        sort_keys.push((parse_column(base, property_id)?, direction));
    }
    sort_keys.push((parse_column(base, "file.name")?, Direction::Ascending));
    Ok(sort_keys)
}

/// The columns of `view`, which its `order` key lists. The path is omitted, since every table starts with it.
fn parse_columns(base: &[YamlEntry], view: &[YamlEntry]) -> Result<Vec<Column>> {
    let mut property_ids: Vec<_> =
        get(view, "order").into_iter().flat_map(Node::texts).filter(|id| *id != "file.path").collect();
    // A Markdown table cannot be divided into groups, so each row names its group in a column.
    if let Some(group_id) = group_property(view)
        && !property_ids.iter().any(|id| strip_note_prefix(id) == strip_note_prefix(group_id))
    {
        property_ids.insert(0, group_id);
    }
    property_ids.into_iter().map(|id| parse_column(base, id)).collect()
}

/// The id of the property that `view` groups its rows by.
fn group_property(view: &[YamlEntry]) -> Option<&str> {
    get_text(get_map(view, "groupBy"), "property").or(get_text(view, "groupBy"))
}

/// Parses a filter: an expression, a list of filters that must all hold, or a map with lists of filters under `and`,
/// `or` and `not`. `not` holds if none of its filters does. An empty filter lets every row through.
fn parse_filter(filter: &Node) -> Result<Expression> {
    if let Some(source) = filter.text().filter(|source| !source.trim().is_empty()) {
        let description = format!("the filter `{}`", lines::shorten(&lines::one_line(source), 100));
        return syntax::parse(source, &description);
    }
    if matches!(filter.value, YamlValue::List(_)) {
        return Ok(Expression::And(parse_filter_list(filter)?));
    }
    let mut conditions = Vec::new();
    for YamlEntry { key, node, .. } in map_entries(filter) {
        let operands = parse_filter_list(node)?;
        if operands.is_empty() {
            continue;
        }
        conditions.push(match key.as_str() {
            "and" => Expression::And(operands),
            "or" => Expression::Or(operands),
            "not" => Expression::Not(Box::new(Expression::Or(operands))),
            _ => {
                return Err(Error::refused(
                    format!("The base's filters have the key `{key}`."),
                    "Use and, or and not.",
                ));
            }
        });
    }
    Ok(Expression::And(conditions))
}

/// Parses each filter in `list`. Items that are neither text nor a non-empty map are skipped.
fn parse_filter_list(list: &Node) -> Result<Vec<Expression>> {
    let filters = list.items().iter().filter(|item| item.text().is_some() || !map_entries(item).is_empty());
    filters.map(parse_filter).collect()
}

/// The column for a property id such as `file.name`, `formula.x` or `due date`. An id is not an expression, and may
/// have spaces. The title is the `displayName` that `base` gives the property, or else its name.
fn parse_column(base: &[YamlEntry], id: &str) -> Result<Column> {
    let name = strip_note_prefix(id);
    let expression = match id.split_once('.') {
        Some(("file", _)) => syntax::parse(id, "a column")?,
        Some(("formula", formula_name)) => Expression::Formula(formula_name.to_owned()),
        _ => Expression::Property(name.to_owned()),
    };
    let settings = get_map(base, "properties").iter().find(|entry| strip_note_prefix(&entry.key) == name);
    let display_name = settings.and_then(|entry| get_text(map_entries(&entry.node), "displayName"));
    let title = display_name.unwrap_or(name.trim_start_matches("formula."));
    Ok(Column { title: title.to_owned(), expression })
}

fn strip_note_prefix(id: &str) -> &str {
    id.strip_prefix("note.").unwrap_or(id)
}

fn get<'a>(entries: &'a [YamlEntry], key: &str) -> Option<&'a Node> {
    entries.iter().find(|entry| entry.key == key).map(|entry| &entry.node)
}

fn get_text<'a>(entries: &'a [YamlEntry], key: &str) -> Option<&'a str> {
    get(entries, key)?.text()
}

/// The items of the YAML list under `key`; empty if the key is missing.
fn get_list<'a>(entries: &'a [YamlEntry], key: &str) -> &'a [Node] {
    get(entries, key).map_or(&[], Node::items)
}

/// The entries of the YAML map under `key`; empty if there is no such map.
fn get_map<'a>(entries: &'a [YamlEntry], key: &str) -> &'a [YamlEntry] {
    get(entries, key).map_or(&[], map_entries)
}

/// The entries of `node` if it is a YAML map, and otherwise none.
fn map_entries(node: &Node) -> &[YamlEntry] {
    if let YamlValue::Map(entries) = &node.value { entries } else { &[] }
}
