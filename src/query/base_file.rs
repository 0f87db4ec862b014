//! Reads the YAML of an Obsidian base: its filters, formulas and views.

use std::collections::HashMap;

use super::ordering::Direction;
use super::question::{Column, TableQuery};
use super::syntax::{self, Expression};
use crate::error::{Error, Result};
use crate::markdown::parse::yaml::{self, Node, YamlEntry, YamlValue};
use crate::text::{fold_name, lines};

/// The summaries that every base has, as formulas over the `values` of a column.
const SUMMARIES: [(&str, &str); 14] = [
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
    pub other_views: Vec<String>,
    pub question: TableQuery,
    pub limit: usize,
    pub formulas: HashMap<String, Expression>,
    /// Each a title, the column that it sums up, and how.
    pub summaries: Vec<(String, Expression, Expression)>,
    /// Why some formulas give nothing.
    pub mistakes: Vec<String>,
}

impl BaseView {
    /// The view called `wanted`, or the first one, of the base that `source` holds.
    pub fn parse(source: &str, wanted: Option<&str>) -> Result<Self> {
        let base = yaml::parse(source).map_err(|problem| {
            Error::refused(
                format!("The base is not valid YAML, at line {}: {}.", problem.line, problem.cause),
                "Mend it in Obsidian.",
            )
        })?;
        let views: Vec<_> = get(&base, "views").map_or(&[][..], Node::items).iter().map(members).collect();
        let mut names: Vec<_> =
            views.iter().map(|view| text(view, "name").unwrap_or("Table").to_owned()).collect();
        let index = wanted.map_or(Ok(0), |wanted| index_of(wanted, &names))?;
        let (view, name) =
            views.get(index).map_or((&[][..], "Table".to_owned()), |view| (*view, names.remove(index)));

        let mut parsed = Self {
            name,
            other_views: names,
            question: question(&base, view)?,
            limit: text(view, "limit")
                .and_then(|limit| limit.parse().ok())
                .filter(|limit| *limit > 0)
                .unwrap_or(usize::MAX),
            formulas: HashMap::new(),
            summaries: Vec::new(),
            mistakes: Vec::new(),
        };
        // As in Obsidian, a formula with a mistake costs its own column only.
        for YamlEntry { key, node, .. } in section(&base, "formulas") {
            match syntax::parse(node.text().unwrap_or("null"), &format!("the formula {key}")) {
                Ok(formula) => drop(parsed.formulas.insert(key.clone(), formula)),
                Err(error) => parsed.mistakes.push(error.cause),
            }
        }
        for YamlEntry { key, node, .. } in section(view, "summaries") {
            let name = node.text().unwrap_or_default();
            let usual =
                SUMMARIES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, formula)| *formula);
            let formula = text(section(&base, "summaries"), name).or(usual).unwrap_or_default();
            let Column { title, expression } = column(&base, key)?;
            match syntax::parse(formula, &format!("the summary {name}")) {
                Ok(formula) => parsed.summaries.push((format!("{name} of {title}"), expression, formula)),
                Err(error) => parsed.mistakes.push(error.cause),
            }
        }
        Ok(parsed)
    }
}

fn index_of(wanted: &str, names: &[String]) -> Result<usize> {
    let exact = names.iter().position(|name| name == wanted);
    exact.or_else(|| names.iter().position(|name| fold_name(name) == fold_name(wanted.trim()))).ok_or_else(
        || {
            Error::refused(
                format!("View '{}' not found.", lines::shorten(wanted, 100)),
                format!("The base has: {}.", lines::shorten(&names.join(", "), 1000)),
            )
        },
    )
}

fn question(base: &[YamlEntry], view: &[YamlEntry]) -> Result<TableQuery> {
    let filters = [base, view].into_iter().filter_map(|holder| get(holder, "filters"));
    let condition = Some(Expression::All(filters.map(condition).collect::<Result<_>>()?));
    let mut ids: Vec<_> =
        get(view, "order").into_iter().flat_map(Node::texts).filter(|id| *id != "file.path").collect();
    let mut order = Vec::new();
    for key in get(view, "groupBy").into_iter().chain(get(view, "sort").map_or(&[][..], Node::items)) {
        // Earlier versions of Bases say `column`.
        let Some(id) = text(members(key), "property").or(text(members(key), "column")).or(key.text()) else {
            continue;
        };
        let is_descending =
            text(members(key), "direction").is_some_and(|way| way.eq_ignore_ascii_case("desc"));
        order.push((
            column(base, id)?,
            if is_descending { Direction::Descending } else { Direction::Ascending },
        ));
    }
    order.push((column(base, "file.name")?, Direction::Ascending));
    // A table has no groups, so what they go by is a column.
    if let Some(group) = text(section(view, "groupBy"), "property")
        && !ids.iter().any(|id| without_note(id) == without_note(group))
    {
        ids.insert(0, group);
    }
    Ok(TableQuery {
        condition,
        order,
        columns: ids.into_iter().map(|id| column(base, id)).collect::<Result<_>>()?,
    })
}

/// A filter: an expression, or a list of filters under `and`, `or` or `not`.
fn condition(filter: &Node) -> Result<Expression> {
    if let Some(source) = filter.text().filter(|source| !source.trim().is_empty()) {
        return syntax::parse(
            source,
            &format!("the filter `{}`", lines::shorten(&lines::one_line(source), 100)),
        );
    }
    let each = |filters: &Node| {
        let written =
            filters.items().iter().filter(|filter| filter.text().is_some() || !members(filter).is_empty());
        written.map(condition).collect::<Result<Vec<_>>>()
    };
    let mut parts = if matches!(filter.value, YamlValue::List(_)) { each(filter)? } else { Vec::new() };
    for YamlEntry { key, node, .. } in members(filter) {
        let inner = each(node)?;
        parts.push(match key.as_str() {
            _ if inner.is_empty() => continue,
            "and" => Expression::All(inner),
            "or" => Expression::Any(inner),
            "not" => Expression::Not(Box::new(Expression::Any(inner))),
            _ => {
                return Err(Error::refused(
                    format!("The base's filters have the key `{key}`."),
                    "Use and, or and not.",
                ));
            }
        });
    }
    Ok(Expression::All(parts))
}

/// The column of the property `id`, which is no expression and may have spaces.
fn column(base: &[YamlEntry], id: &str) -> Result<Column> {
    let expression = match id.split_once('.') {
        Some(("file", _)) => syntax::parse(id, "a column")?,
        Some(("formula", name)) => Expression::Formula(name.to_owned()),
        _ => Expression::Property(without_note(id).to_owned()),
    };
    let settings =
        section(base, "properties").iter().find(|entry| without_note(&entry.key) == without_note(id));
    let title = settings.and_then(|entry| text(members(&entry.node), "displayName"));
    Ok(Column {
        title: title.unwrap_or(without_note(id).trim_start_matches("formula.")).to_owned(),
        expression,
    })
}

fn without_note(id: &str) -> &str {
    id.strip_prefix("note.").unwrap_or(id)
}

fn get<'a>(entries: &'a [YamlEntry], key: &str) -> Option<&'a Node> {
    entries.iter().find(|entry| entry.key == key).map(|entry| &entry.node)
}

fn text<'a>(entries: &'a [YamlEntry], key: &str) -> Option<&'a str> {
    get(entries, key)?.text()
}

fn section<'a>(entries: &'a [YamlEntry], key: &str) -> &'a [YamlEntry] {
    get(entries, key).map_or(&[], members)
}

fn members(node: &Node) -> &[YamlEntry] {
    if let YamlValue::Map(entries) = &node.value { entries } else { &[] }
}
