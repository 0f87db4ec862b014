//! Member access on values: `value.field` and `value[index]`.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::arithmetic::unit_milliseconds;
use super::files::FileTable;
use super::properties;
use super::value::{FileValue, Value};
use crate::vault::{file_name, folder_of, stem};

/// The field `name` of `value`, or `None` if it has no such field. A link has the fields of its file.
pub fn get<'a>(files: &FileTable<'a>, zone: &TimeZone, value: Value<'a>, name: &str) -> Option<Value<'a>> {
    match value {
        Value::File(file) => file_field(files, zone, file, name),
        Value::Link(_) => file_field(files, zone, files.resolve_file(&value)?, name),
        Value::Object(mut members) => {
            let exact_match = members.iter().position(|(key, _)| *key == name);
            let index = exact_match
                .or_else(|| members.iter().position(|(key, _)| properties::is_same_name(key, name)))?;
            let (_, member) = members.swap_remove(index);
            Some(member)
        }
        Value::List(items) if name == "length" => Some(Value::Number(items.len() as f64)),
        Value::Text(text) if name == "length" => Some(Value::Number(text.chars().count() as f64)),
        Value::Date(date) => Some(Value::Number(f64::from(date_field(date, name)?))),
        // The difference of two dates is a number of milliseconds, so a number has fields such as `days`.
        Value::Number(milliseconds) => Some(Value::Number(milliseconds / unit_milliseconds(name)?)),
        Value::Duration(duration) => {
            Some(Value::number(duration.in_milliseconds() / unit_milliseconds(name)?))
        }
        _ => None,
    }
}

/// The component of `date` called `name`, such as `year`.
fn date_field(date: DateTime, name: &str) -> Option<i16> {
    Some(match name {
        "year" => date.year(),
        "month" => date.month().into(),
        "day" => date.day().into(),
        "hour" => date.hour().into(),
        "minute" => date.minute().into(),
        "second" => date.second().into(),
        "millisecond" => date.millisecond(),
        _ => return None,
    })
}

/// The item of `value` at `index`, which counts from the end if it is negative. A single value is a list of one.
pub fn item_at(value: Value<'_>, index: f64) -> Option<Value<'_>> {
    let items = value.into_items();
    let index = if index < 0.0 { items.len().checked_sub(-index as usize)? } else { index as usize };
    items.into_iter().nth(index)
}

/// The built-in field `name` of `file`, such as `path` or `mtime`. Any other name gives the note's property.
fn file_field<'a>(
    files: &FileTable<'a>,
    zone: &TimeZone,
    file: FileValue<'a>,
    name: &str,
) -> Option<Value<'a>> {
    let local_date = |seconds| Some(Value::Date(zone.to_datetime(Timestamp::from_second(seconds).ok()?)));
    let modified = || file.entry.map(|entry| entry.modified()).or_else(|| files.disk_path(file)?.modified());
    let basename_and_extension =
        || file_name(file.path).rsplit_once('.').unwrap_or((file_name(file.path), ""));
    Some(match name {
        "file" => Value::File(file),
        "path" => Value::text(file.path),
        // Obsidian leaves off the extension of a note, and of no other file.
        "name" => Value::text(stem(file.path)),
        "basename" => Value::text(basename_and_extension().0),
        "ext" => Value::text(basename_and_extension().1),
        "folder" => Value::text(folder_of(file.path)),
        "size" => {
            let catalog_size = file.entry.map(|entry| entry.size());
            let bytes = catalog_size.or_else(|| files.disk_path(file)?.size())?;
            Value::Number(bytes as f64)
        }
        "mtime" => local_date(modified()?)?,
        "ctime" => {
            // The modification time is used if the creation time is unknown or later, as it can be for a copy.
            let created = files.disk_path(file)?.created().unwrap_or(i64::MAX);
            local_date(created.min(modified()?))?
        }
        "properties" => properties::all(file),
        "tags" => Value::List(file.entry.into_iter().flat_map(|note| note.tags()).map(Value::Tag).collect()),
        "links" => Value::List(files.links(file, |_| true)),
        "embeds" => Value::List(files.links(file, |link| link.is_embed)),
        "backlinks" => Value::List(files.backlinks(file).iter().copied().map(Value::File).collect()),
        _ => properties::get(file, name),
    })
}
