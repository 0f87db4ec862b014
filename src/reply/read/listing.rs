//! Renders a listing of projects, of files, or of tag and property counts.

use crate::error::Result;
use crate::notes::list::{CountedKind, Entries, Listing, ProjectList, ProjectSummary};
use crate::query::{Paging, Table};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::excerpts::ReplyBudget;
use crate::reply::layout::page::{PAGE_CHARS, counted, rows_within};
use crate::reply::layout::rendered::Reply;
use crate::reply::layout::table::{self, Continuation};

/// The budget for a listing's rows. It leaves space for a title with a long folder name.
const LISTING_CHARS: usize = PAGE_CHARS - 2000;

/// Renders `listing` without its first `skip` rows. For a table of counts `skip` is ignored, since that table was built
/// without those rows. Fails if `skip` is past the end.
pub fn render(listing: &Listing, skip: usize, audience: Audience) -> Result<Reply> {
    let (title, rows, noun) = match listing {
        Listing::Counts(kind, table) => return Ok(render_counts(*kind, table, audience)),
        Listing::Projects(list) => ("# Vault Projects".to_owned(), project_rows(list, audience), "line"),
        Listing::Matches { folder, pattern, files } if files.is_empty() => {
            return Ok(Reply::from_text(format!("No files match '{pattern}' in {folder}/.")));
        }
        Listing::Matches { folder, files, .. } => (format!("# Files: {folder}/"), file_rows(files), "file"),
        Listing::Folder { folder, entries } if entries.folders.is_empty() && entries.files.is_empty() => {
            return Ok(Reply::from_text(format!("{folder}/ is empty.")));
        }
        Listing::Folder { folder, entries } => (format!("# Files: {folder}/"), entry_rows(entries), "file"),
    };
    let total = rows.len();
    let rows = Paging { skip, limit: total }.take_page(rows, total)?;
    // The truncation notice names the next offset, so the rows that will fit are counted before they are joined.
    let mut budget = ReplyBudget { characters: LISTING_CHARS, lines: usize::MAX };
    let next_offset = skip + rows.iter().take_while(|row| budget.take(row)).count();
    let instruction = audience.pick(
        "narrow with `path` or `pattern`, or continue with ",
        "narrow with --pattern, or continue with --",
    );
    let next_step = format!("{instruction}offset={next_offset}");
    Ok(Reply::from_text(format!("{title}\n{}", rows_within(&rows, LISTING_CHARS, noun, &next_step))))
}

/// Renders the `table` of how many notes have each tag or property.
fn render_counts(kind: CountedKind, table: &Table, audience: Audience) -> Reply {
    let title = match kind {
        CountedKind::Tags => {
            format!("{}; a parent counts its children's notes too", counted(table.total, "tag"))
        }
        CountedKind::Properties => counted(table.total, "property name"),
    };
    table::render(&title, table, "name", Continuation::SkipCount, ReplyBudget::for_reply(0), audience)
}

/// One row for each project, or a hint on starting one if there is none, followed by the entries at the vault's root.
pub fn project_rows(list: &ProjectList, audience: Audience) -> Vec<String> {
    let mut rows: Vec<_> = list.projects.iter().map(project_row).collect();
    if rows.is_empty() {
        let how_to_start = audience.pick(
            "vault_write(project=<name>, section=context, operation=create)",
            "`hive-vault init --project NAME`",
        );
        rows.push(format!("No projects yet. Start one with {how_to_start}."));
    }
    let root_rows = entry_rows(&list.at_root);
    if !root_rows.is_empty() {
        rows.push("## At the root".to_owned());
        rows.extend(root_rows);
    }
    rows
}

/// Renders a project's label with its number of notes and the sections that it has.
fn project_row(summary: &ProjectSummary) -> String {
    let mut details = counted(summary.notes, "note");
    if !summary.sections.is_empty() {
        let names: Vec<_> = summary.sections.iter().map(|section| section.name()).collect();
        details += &format!("; {}", names.join(", "));
    }
    format!("- {} ({details})", summary.project.label())
}

/// One row for each folder, with its number of notes, and then one for each file.
fn entry_rows(entries: &Entries) -> Vec<String> {
    let folders =
        entries.folders.iter().map(|(path, notes)| format!("- {path} ({})", counted(*notes, "note")));
    folders.chain(file_rows(&entries.files)).collect()
}

/// One list row for each path, with `?` in place of control characters.
fn file_rows(files: &[String]) -> Vec<String> {
    files.iter().map(|path| format!("- {}", path.replace(char::is_control, "?"))).collect()
}
