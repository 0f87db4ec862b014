//! Fills in the placeholders of Obsidian's templates. Templater's scripts are not run.

use jiff::Span;
use jiff::civil::DateTime;

use super::properties;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::text::locale::{Locale, NameKind};
use crate::text::{lines, moment};

/// The values for a template's placeholders.
pub struct TemplateValues<'a> {
    /// The new note's name.
    pub title: &'a str,
    /// The note's date, with the current time of day.
    pub time: DateTime,
    /// The default format of `{{date}}`, in Moment's tokens.
    pub date_format: &'a str,
    /// The default format of `{{time}}`, in Moment's tokens.
    pub time_format: &'a str,
    /// The default format of a placeholder that names another day, such as `{{yesterday}}`. It links to a daily note.
    pub daily_format: &'a str,
    /// The language and the weeks of the dates.
    pub locale: &'a Locale,
}

/// `template` with its title, date and time placeholders filled in from `values`. Other placeholders stay as they are.
/// In the frontmatter the title is escaped for YAML, since a note's name can contain special characters.
pub fn fill(template: &str, values: &TemplateValues) -> String {
    let text = fill_placeholders(template, values);
    let is_valid = |text: &str| Frontmatter::parse(text).problem.is_none();
    // At the start of an unquoted value, a title's `@` is invalid, and its `!` or `&` would make it a tag or an anchor.
    if is_valid(&text) && !values.title.starts_with(['!', '&']) {
        return text;
    }
    let quoted = fill_placeholders(&quote_values_starting_with_title(template), values);
    if is_valid(&quoted) { quoted } else { text }
}

fn fill_placeholders(template: &str, values: &TemplateValues) -> String {
    let body_start = Frontmatter::parse(template).body_start;
    let mut text = String::new();
    let mut copied_up_to = 0;
    // Each `}}` is paired with the nearest `{{` before it. A forward search from an unclosed `{{` would swallow the
    // next real placeholder.
    for (close, _) in template.match_indices("}}") {
        let Some(distance) = template.get(copied_up_to..close).and_then(|before| before.rfind("{{")) else {
            continue;
        };
        let open = copied_up_to + distance;
        let end = close + 2;
        let placeholder = template[open + 2..close].trim();
        let is_title = placeholder.eq_ignore_ascii_case("title");
        let is_in_frontmatter = open < body_start;
        let value = if !is_title {
            expand_date(placeholder, values)
        } else if is_in_frontmatter {
            Some(escape_for_yaml(template, open, end, values.title))
        } else {
            Some(values.title.to_owned())
        };
        text += &template[copied_up_to..open];
        text += value.as_deref().unwrap_or(&template[open..end]);
        copied_up_to = end;
    }
    text + &template[copied_up_to..]
}

/// `template` with single quotes around each value in its frontmatter that starts with the title and goes on.
fn quote_values_starting_with_title(template: &str) -> String {
    let frontmatter = &template[..Frontmatter::parse(template).body_start];
    let mut edits = Vec::new();
    for line in lines::of(frontmatter) {
        let Some((before, _)) = line.text.split_once("{{") else { continue };
        let value = line.text[before.len()..].split(" #").next().unwrap_or_default().trim_end();
        let Some((placeholder, rest)) = value[2..].split_once("}}") else { continue };
        let follows_key =
            before.contains(": ") && before.trim_end().ends_with(':') && !before.contains(['"', '\'', '{']);
        let starts_value = follows_key || before.trim() == "-";
        if starts_value && placeholder.trim().eq_ignore_ascii_case("title") && !rest.is_empty() {
            let start = line.start + before.len();
            edits.push((start..start + value.len(), properties::single_quoted(value)));
        }
    }
    lines::splice_all(template, edits)
}

/// Expands a date or time `placeholder`, such as `date`, `time:HH`, `monday` or `date+1w:YYYY`. `None` for any other
/// placeholder, or an invalid shift.
fn expand_date(placeholder: &str, values: &TemplateValues) -> Option<String> {
    let (name, format) = match placeholder.split_once(':') {
        Some((name, format)) => (name, Some(format)),
        None => (placeholder, None),
    };
    let (name, shift) = name.split_at(name.find(['+', '-']).unwrap_or(name.len()));
    let (days, default_format) = match name.trim().to_lowercase().as_str() {
        "date" => (0, values.date_format),
        "yesterday" => (-1, values.daily_format),
        "tomorrow" => (1, values.daily_format),
        "time" => (0, values.time_format),
        weekday => (days_until_in_week(weekday, values)?, values.daily_format),
    };
    let time = values.time.checked_add(Span::new().days(days)).ok()?;
    let time = time.checked_add(parse_shift(shift.trim())?).ok()?;
    Some(moment::format_in(time, format.unwrap_or(default_format).trim(), values.locale))
}

/// The number of days from the date of `values` to the `weekday` of its week, such as `monday`. It is negative for an
/// earlier day, and `None` if `weekday` is no English weekday.
fn days_until_in_week(weekday: &str, values: &TemplateValues) -> Option<i8> {
    let wanted = Locale::english().index_of(NameKind::Weekday, weekday)? as i8;
    let position_in_week = |day: i8| (day - values.locale.week.first_weekday).rem_euclid(7);
    Some(position_in_week(wanted) - position_in_week(values.time.weekday().to_sunday_zero_offset()))
}

/// Parses a time shift such as `+1w` or `-3d`. An empty `shift` is zero, and an invalid one is `None`.
fn parse_shift(shift: &str) -> Option<Span> {
    let Some((unit_start, unit)) = shift.char_indices().last() else { return Some(Span::new()) };
    let count: i64 = shift[..unit_start].parse().ok()?;
    let span = Span::new();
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

/// Escapes `title` to replace the placeholder at `start..end` in the frontmatter of `template`. If the placeholder is a
/// whole value, the title is quoted where needed. Inside a single-quoted string each `'` is doubled. Anywhere else the
/// title is unchanged.
fn escape_for_yaml(template: &str, start: usize, end: usize, title: &str) -> String {
    let line = lines::around(template, start);
    let before = template[line.start..start].trim_end();
    let after = template.get(end..line.end).unwrap_or_default().trim();
    let is_whole_value = before.ends_with([':', '-', '[', ','])
        && (after.is_empty() || after.starts_with([']', ',']))
        && !before.ends_with("[[");
    // An apostrophe within a word opens no quote.
    let has_opening_quote = before.contains(" '") || before.contains("['");
    let is_single_quoted = has_opening_quote
        && before.matches('\'').count() % 2 == 1
        && after.contains('\'')
        && !before.contains('"');
    if is_single_quoted {
        title.replace('\'', "''")
    } else if is_whole_value {
        properties::scalar(title)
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
        let values = TemplateValues {
            title: "@Al's, 1",
            time,
            date_format: "D.M.",
            time_format: "HH:mm",
            daily_format: "D.M.",
            locale: &Locale::english(),
        };
        let text = fill(
            "---\na: {{title}}\nb: 'x {{title}}'\nc: {{title}}'s {{time}} # d\n---\n{{ Title }} {{date}} {{time}} {{date+1M:MMM D, h:mm}} {{yesterday}} {{x}} }}} <% y %>",
            &values,
        );
        let frontmatter = Frontmatter::parse(&text);
        assert_eq!(
            ["a", "b", "c"].iter().flat_map(|name| frontmatter.texts(name)).collect::<Vec<_>>(),
            ["@Al's, 1", "x @Al's, 1", "@Al's, 1's 09:05"]
        );
        assert_eq!(
            &text[frontmatter.body_start..],
            "@Al's, 1 31.1. 09:05 Feb 28, 9:05 30.1. {{x}} }}} <% y %>"
        );
        let block = "---\na: |\n  b: {{title}} notes\n---\n";
        assert_eq!(fill(block, &values), "---\na: |\n  b: @Al's, 1 notes\n---\n");
        let twice = fill("---\na:   {{title}} - {{title}}, b\n---\n", &values);
        assert_eq!(twice, "---\na:   '@Al''s, 1 - @Al''s, 1, b'\n---\n");
        let list = fill("---\na: [Bob's, {{title}}, Al's]\n---\n", &values);
        assert_eq!(Frontmatter::parse(&list).texts("a").collect::<Vec<_>>(), ["Bob's", "@Al's, 1", "Al's"]);
        let tag = fill("---\na: {{title}} notes\n---\n", &TemplateValues { title: "!Inbox", ..values });
        assert_eq!(tag, "---\na: '!Inbox notes'\n---\n");
    }
}
