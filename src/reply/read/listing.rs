//! The words of a listing.

use crate::error::Result;
use crate::notes::list::{CountedKind, Entries, Listing, ProjectList, ProjectSummary};
use crate::query::{Paging, Table};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::excerpts::ReplyBudget;
use crate::reply::layout::page::{PAGE_CHARS, counted, rows_within};
use crate::reply::layout::rendered::Reply;
use crate::reply::layout::table::{self, Offset};

/// This leaves room for a long folder's name.
const LISTING_CHARS: usize = PAGE_CHARS - 2000;

/// Without its first `skip` rows, which a table has left out already.
pub fn render(listing: &Listing, skip: usize, audience: Audience) -> Result<Reply> {
    let (title, rows, noun) = match listing {
        Listing::Counts(counted, table) => return Ok(counts(*counted, table, audience)),
        Listing::Projects(list) => ("# Vault Projects".to_owned(), project_rows(list, audience), "line"),
        Listing::Matches { folder, pattern, files } if files.is_empty() => {
            return Ok(Reply::of(format!("No files match '{pattern}' in {folder}/.")));
        }
        Listing::Matches { folder, files, .. } => (format!("# Files: {folder}/"), file_rows(files), "file"),
        Listing::Folder { folder, entries } if entries.folders.is_empty() && entries.files.is_empty() => {
            return Ok(Reply::of(format!("{folder}/ is empty.")));
        }
        Listing::Folder { folder, entries } => (format!("# Files: {folder}/"), entry_rows(entries), "file"),
    };
    let total = rows.len();
    let rows = Paging { skip, limit: total }.of(rows, total)?;
    let mut room = ReplyBudget { characters: LISTING_CHARS, lines: usize::MAX };
    let next = skip + rows.iter().take_while(|row| room.take(row)).count();
    let how = audience.pick(
        "narrow with `path` or `pattern`, or continue with ",
        "narrow with --pattern, or continue with --",
    );
    Ok(Reply::of(format!(
        "{title}\n{}",
        rows_within(&rows, LISTING_CHARS, noun, &format!("{how}offset={next}"))
    )))
}

fn counts(what: CountedKind, table: &Table, audience: Audience) -> Reply {
    let title = match what {
        CountedKind::Tags => {
            format!("{}; a parent counts its children's notes too", counted(table.total, "tag"))
        }
        CountedKind::Properties => counted(table.total, "property name"),
    };
    table::render(&title, table, "name", Offset::Skips, ReplyBudget::of_reply(0), audience)
}

pub fn project_rows(list: &ProjectList, audience: Audience) -> Vec<String> {
    let mut rows: Vec<_> = list.projects.iter().map(project_row).collect();
    if rows.is_empty() {
        let how = audience.pick(
            "vault_write(project=<name>, section=context, operation=create)",
            "`hive-vault init --project NAME`",
        );
        rows.push(format!("No projects yet. Start one with {how}."));
    }
    let at_root = entry_rows(&list.at_root);
    if !at_root.is_empty() {
        rows.push("## At the root".to_owned());
        rows.extend(at_root);
    }
    rows
}

fn project_row(summary: &ProjectSummary) -> String {
    let mut remark = counted(summary.notes, "note");
    if !summary.sections.is_empty() {
        let names: Vec<_> = summary.sections.iter().map(|section| section.name()).collect();
        remark += &format!("; {}", names.join(", "));
    }
    format!("- {} ({remark})", summary.project.label())
}

fn entry_rows(entries: &Entries) -> Vec<String> {
    let folders =
        entries.folders.iter().map(|(path, notes)| format!("- {path} ({})", counted(*notes, "note")));
    folders.chain(file_rows(&entries.files)).collect()
}

fn file_rows(files: &[String]) -> Vec<String> {
    files.iter().map(|path| format!("- {}", path.replace(char::is_control, "?"))).collect()
}
