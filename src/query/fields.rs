//! What follows a dot without parentheses, or stands in square brackets.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::arithmetic::unit_named;
use super::files::FileTable;
use super::properties;
use super::value::{FileValue, Value};
use crate::vault::{file_name, folder_of, stem};

/// The field of `value` called `name`.
pub fn of<'a>(files: &FileTable<'a>, zone: &TimeZone, value: Value<'a>, name: &str) -> Option<Value<'a>> {
    let count = |number: usize| Some(Value::Number(number as f64));
    match (value, name) {
        (Value::File(file), _) => of_file(files, zone, file, name),
        (Value::Object(mut members), _) => {
            let exact = members.iter().position(|(key, _)| *key == name);
            let index =
                exact.or_else(|| members.iter().position(|(key, _)| properties::is_same_name(key, name)))?;
            Some(members.swap_remove(index).1)
        }
        (Value::List(items), "length") => count(items.len()),
        (Value::Text(text), "length") => count(text.chars().count()),
        (link @ Value::Link(_), _) => of_file(files, zone, files.named_by(&link)?, name),
        (Value::Date(date), _) => Some(Value::Number(f64::from(match name {
            "year" => date.year(),
            "month" => date.month().into(),
            "day" => date.day().into(),
            "hour" => date.hour().into(),
            "minute" => date.minute().into(),
            "second" => date.second().into(),
            "millisecond" => date.millisecond(),
            _ => return None,
        }))),
        // The difference of two dates is a number of milliseconds.
        (Value::Number(milliseconds), _) => Some(Value::Number(milliseconds / unit_named(name)?)),
        (Value::Duration(duration), _) => Some(Value::number(duration.in_milliseconds() / unit_named(name)?)),
        _ => None,
    }
}

/// The item of `value` at `index`, which counts from the end if it is negative. A single value is a list of one.
pub fn item(value: Value<'_>, index: f64) -> Option<Value<'_>> {
    let items = value.into_items();
    let index = if index < 0.0 { items.len().checked_sub(-index as usize)? } else { index as usize };
    items.into_iter().nth(index)
}

fn of_file<'a>(files: &FileTable<'a>, zone: &TimeZone, file: FileValue<'a>, name: &str) -> Option<Value<'a>> {
    let date = |seconds| Some(Value::Date(zone.to_datetime(Timestamp::from_second(seconds).ok()?)));
    let modified = || file.entry.map(|entry| entry.modified()).or_else(|| files.place(file)?.modified());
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
            Value::Number(file.entry.map(|entry| entry.size()).or_else(|| files.place(file)?.size())? as f64)
        }
        "mtime" => date(modified()?)?,
        "ctime" => date(files.place(file)?.created().unwrap_or(i64::MAX).min(modified()?))?,
        "properties" => properties::all(file),
        "tags" => Value::List(file.entry.into_iter().flat_map(|note| note.tags()).map(Value::Tag).collect()),
        "links" => Value::List(files.links(file, |_| true)),
        "embeds" => Value::List(files.links(file, |link| link.is_embed)),
        "backlinks" => Value::List(files.backlinks(file).iter().copied().map(Value::File).collect()),
        _ => properties::of(file, name),
    })
}
