//! Fills in the placeholders of Obsidian's templates. Templater's scripts are not run.

use jiff::Span;
use jiff::civil::DateTime;

use super::properties;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::text::{lines, moment};

/// What a template is filled with.
pub struct TemplateValues<'a> {
    /// The new note's name.
    pub title: &'a str,
    /// Its day, and the time of day now.
    pub time: DateTime,
    /// What `{{date}}` looks like, in Moment's tokens.
    pub date_format: &'a str,
    /// The same for `{{time}}`.
    pub time_format: &'a str,
}

/// `template` with each placeholder that it knows filled in.
pub fn fill(template: &str, filling: &TemplateValues) -> String {
    let (mut text, mut copied, body_start) = (String::new(), 0, Frontmatter::of(template).body_start);
    for (close, _) in template.match_indices("}}") {
        let Some(open) =
            template.get(copied..close).and_then(|before| before.rfind("{{")).map(|at| copied + at)
        else {
            continue;
        };
        let inside = template[open + 2..close].trim();
        let value = match inside.eq_ignore_ascii_case("title") {
            true if open < body_start => Some(in_yaml(template, open, close + 2, filling.title)),
            true => Some(filling.title.to_owned()),
            false => date(inside, filling),
        };
        text += &template[copied..open];
        text += value.as_deref().unwrap_or(&template[open..close + 2]);
        copied = close + 2;
    }
    text + &template[copied..]
}

/// What `placeholder` stands for, if it is like `date`, `time:HH`, `yesterday` or `date+1w:YYYY`.
fn date(placeholder: &str, filling: &TemplateValues) -> Option<String> {
    let (name, format) =
        placeholder.split_once(':').map_or((placeholder, None), |(name, format)| (name, Some(format)));
    let (name, shift) = name.split_at(name.find(['+', '-']).unwrap_or(name.len()));
    let (days, usual_format) = match name.trim().to_lowercase().as_str() {
        "date" => (0, filling.date_format),
        "yesterday" => (-1, filling.date_format),
        "tomorrow" => (1, filling.date_format),
        "time" => (0, filling.time_format),
        _ => return None,
    };
    let time =
        filling.time.checked_add(Span::new().days(days)).ok()?.checked_add(span_of(shift.trim())?).ok()?;
    Some(moment::format(time, format.unwrap_or(usual_format).trim()))
}

fn span_of(shift: &str) -> Option<Span> {
    let Some((at, unit)) = shift.char_indices().last() else { return Some(Span::new()) };
    let (count, span) = (shift[..at].parse::<i64>().ok()?, Span::new());
    let span = match unit {
        'y' => span.try_years(count),
        'M' => span.try_months(count),
        'w' => span.try_weeks(count),
        'd' => span.try_days(count),
        'h' => span.try_hours(count),
        'm' => span.try_minutes(count),
        _ => return None,
    };
    span.ok()
}

/// `title` as it must be written between `start` and `end` of a property's line, to stay text.
fn in_yaml(template: &str, start: usize, end: usize, title: &str) -> String {
    let line = lines::around(template, start);
    let (before, after) =
        (template[line.start..start].trim_end(), template.get(end..line.end).unwrap_or_default().trim());
    if before.ends_with([':', '-', '[', ','])
        && (after.is_empty() || after.starts_with([']', ',']))
        && !before.ends_with("[[")
    {
        properties::scalar(title)
    } else if before.matches('\'').count() % 2 == 1 && after.contains('\'') && !before.contains('"') {
        title.replace('\'', "''")
    } else {
        title.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_placeholders_are_filled_and_a_title_stays_text() {
        let time = jiff::civil::date(2026, 1, 31).at(9, 5, 0, 0);
        let filling = TemplateValues { title: "@Al's, 1", time, date_format: "D.M.", time_format: "HH:mm" };
        let text = fill(
            "---\na: {{title}}\nb: 'x {{title}}'\n---\n{{ Title }} {{date}} {{time}} {{date+1M:MMM D, h:mm}} {{yesterday}} {{x}} }}} <% y %>",
            &filling,
        );
        let frontmatter = Frontmatter::of(&text);
        assert_eq!(
            frontmatter.texts("a").chain(frontmatter.texts("b")).collect::<Vec<_>>(),
            ["@Al's, 1", "x @Al's, 1"]
        );
        assert_eq!(
            &text[frontmatter.body_start..],
            "@Al's, 1 31.1. 09:05 Feb 28, 9:05 30.1. {{x}} }}} <% y %>"
        );
    }
}
