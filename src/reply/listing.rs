//! The words of a listing.

use super::audience::Audience;
use super::page::{PAGE_CHARS, rows_within};
use super::plurals::counted;
use crate::notes::list::{Entries, Listing, ProjectList, ProjectSummary};

const NARROW: &str = "narrow with `path` or `pattern`";

pub fn text(listing: &Listing) -> String {
    match listing {
        Listing::Projects(list) => {
            format!(
                "# Vault Projects\n{}",
                rows_within(&project_rows(list, Audience::Model), PAGE_CHARS, "line", NARROW)
            )
        }
        Listing::Matches { folder, pattern, files } if files.is_empty() => {
            format!("No files match '{pattern}' in {folder}/.")
        }
        Listing::Matches { folder, files, .. } => files_text(folder, &file_rows(files)),
        Listing::Folder { folder, entries } => {
            let rows = entry_rows(entries);
            if rows.is_empty() { format!("{folder}/ is empty.") } else { files_text(folder, &rows) }
        }
    }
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

fn files_text(folder: &str, rows: &[String]) -> String {
    format!("# Files: {folder}/\n{}", rows_within(rows, PAGE_CHARS - 2000, "file", NARROW))
}

fn entry_rows(entries: &Entries) -> Vec<String> {
    let folders =
        entries.folders.iter().map(|(path, notes)| format!("- {path} ({})", counted(*notes, "note")));
    folders.chain(file_rows(&entries.files)).collect()
}

fn file_rows(files: &[String]) -> Vec<String> {
    files.iter().map(|path| format!("- {}", path.replace(char::is_control, "?"))).collect()
}
