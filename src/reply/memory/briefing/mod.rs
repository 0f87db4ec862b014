//! Renders a briefing as one short reply. `project_blocks` lists its headings with their content, and `lay_out` divides
//! the budget among the blocks that can be cut, which `sections.rs` renders at any length. Read `render` first.

mod sections;

use self::sections::SectionRenderer;
use crate::clock;
use crate::markdown::parse::status_words::Retirement;
use crate::memory::briefing::{Advice, Briefing, MetaNotes, ProjectBriefing, SectionNote, SectionResult};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::caveats;
use crate::reply::layout::page::rows_within;
use crate::reply::layout::rendered::Reply;
use crate::reply::read::listing;
use crate::reply::status::health;
use crate::text::budget::{self, BudgetRequest};
use crate::text::lines;
use crate::vault::{NotePath, Project, Section};
use crate::workspace::last_words::LastWords;

const MAX_CHARS: usize = 6000;
/// The budget for the list of projects, which leaves space for the lines around it.
const PROJECT_LIST_CHARS: usize = MAX_CHARS - 200;
/// The weights by which fitted blocks share the budget: major for the project's notes, and minor for those of `_meta`.
const MAJOR_WEIGHT: usize = 2;
const MINOR_WEIGHT: usize = 1;

/// One heading of a briefing, with its content.
struct BriefingBlock<'a> {
    heading: &'static str,
    content: BlockContent<'a>,
}

enum BlockContent<'a> {
    /// A short text, which is shown in full. An empty text omits the heading too.
    Whole(String),
    /// A note that is cut to its share of the budget, and the weight of that share.
    Fitted(SectionRenderer<'a>, usize),
}

impl BlockContent<'_> {
    /// Content that omits its block from the briefing.
    fn omitted() -> Self {
        Self::Whole(String::new())
    }
}

/// Renders `briefing`. The reply is empty if there is nothing to say.
pub fn render(briefing: &Briefing, audience: Audience) -> Reply {
    match briefing {
        Briefing::ForProject(briefing) => {
            let slug = lines::shorten(&lines::one_line(&briefing.project.slug), 100);
            let header = format!("# Session Briefing — {slug}\n{}", today_line());
            lay_out(header, &project_blocks(briefing, audience))
        }
        Briefing::General(meta, advice) => {
            let reply = lay_out(general_header(*advice), &meta_blocks(meta.as_deref(), audience));
            let has_content = *advice == Advice::HowToStart || !reply.shown.is_empty();
            if has_content { reply } else { Reply::default() }
        }
        Briefing::NoProject(projects) => {
            let retry_advice = audience.pick("Call again with `project`", "Run it again with a project");
            let next_step = audience.pick("see vault_list", "see hive-vault health");
            let rows = rows_within(
                &listing::project_rows(projects, audience),
                PROJECT_LIST_CHARS,
                "line",
                next_step,
            );
            Reply::from_text(format!("# Session Briefing\n{retry_advice}, one of:\n{rows}"))
        }
    }
}

/// The first lines of the briefing for a folder that has no project.
fn general_header(advice: Advice) -> String {
    let how_to_start = match advice {
        Advice::HowToStart => " The user can start one here with `hive-vault init --project NAME`.",
        Advice::None => "",
    };
    format!("# Session Briefing\n{}\nThis folder has no project in the vault.{how_to_start}", today_line())
}

fn today_line() -> String {
    format!("Today is {}.", clock::today())
}

/// The blocks of a project's briefing, in display order. What a session needs to continue the work comes first.
fn project_blocks(briefing: &ProjectBriefing, audience: Audience) -> Vec<BriefingBlock<'_>> {
    let project = &briefing.project;
    let last_words = briefing.last_words.as_ref().map(render_last_words).unwrap_or_default();
    let handoff = match &briefing.handoffs {
        Some(note) => {
            let renderer = SectionRenderer::new(note, project, Section::Handoff, audience);
            BlockContent::Fitted(renderer.for_branch(briefing.branch.as_deref()), MAJOR_WEIGHT)
        }
        None => BlockContent::omitted(),
    };
    let (active_tasks, main_note_tasks) = task_contents(briefing, audience);
    let [standing_rules, meta_lessons] = meta_blocks(briefing.meta.as_ref(), audience);
    let block = |heading, content| BriefingBlock { heading, content };
    vec![
        block("Last Words", BlockContent::Whole(last_words)),
        block("Hand-off", handoff),
        block("Active Tasks", active_tasks),
        block("Tasks in the Main Note", main_note_tasks),
        standing_rules,
        block("Context", context_content(briefing, audience)),
        block("Recent Lessons", section_content(&briefing.lessons, project, Section::Lessons, audience)),
        meta_lessons,
        block("Most Used Notes", BlockContent::Whole(render_most_used(briefing, audience))),
        block("Recent Vault Activity", BlockContent::Whole(render_activity(briefing))),
        block("Project Health", BlockContent::Whole(render_health(briefing, audience))),
    ]
}

/// The content for `section` of `project`: its `note`, or a short text if that is missing or could not be read.
fn section_content<'a>(
    note: &'a SectionResult,
    project: &Project,
    section: Section,
    audience: Audience,
) -> BlockContent<'a> {
    match note {
        Ok(Some(note)) => {
            BlockContent::Fitted(SectionRenderer::new(note, project, section, audience), MAJOR_WEIGHT)
        }
        Ok(None) => BlockContent::Whole("None yet.".to_owned()),
        Err(error) => BlockContent::Whole(lines::shorten(&error.cause, 200)),
    }
}

/// The contents of the two task blocks: first that of the tasks note, then that of the main note's open tasks.
/// Without a tasks note, the main note's tasks take the first block.
fn task_contents(briefing: &ProjectBriefing, audience: Audience) -> (BlockContent<'_>, BlockContent<'_>) {
    let tasks_note_content = section_content(&briefing.tasks, &briefing.project, Section::Tasks, audience);
    if let Some(main_note) = &briefing.main_note {
        let renderer =
            SectionRenderer::new(main_note, &briefing.project, Section::Tasks, audience).addressed_by_path();
        if renderer.has_open_tasks() {
            let main_note_content = BlockContent::Fitted(renderer, MAJOR_WEIGHT);
            if matches!(briefing.tasks, Ok(None)) {
                return (main_note_content, BlockContent::omitted());
            }
            return (tasks_note_content, main_note_content);
        }
    }
    (tasks_note_content, BlockContent::omitted())
}

/// The content of the context block. If the context note is the main note, or has only a title, this is the main note
/// without its open tasks, which have a block of their own.
fn context_content(briefing: &ProjectBriefing, audience: Audience) -> BlockContent<'_> {
    if let Ok(Some(context_note)) = &briefing.context
        && let Some(main_note) = &briefing.main_note
        && (main_note.path == context_note.path || has_only_title(context_note))
    {
        let renderer = SectionRenderer::new(main_note, &briefing.project, Section::Context, audience);
        return BlockContent::Fitted(renderer.addressed_by_path().without_tasks(), MAJOR_WEIGHT);
    }
    section_content(&briefing.context, &briefing.project, Section::Context, audience)
}

/// Whether the note has no text after its frontmatter, apart from at most one opening heading.
fn has_only_title(SectionNote { text, document, .. }: &SectionNote) -> bool {
    let content_start = match document.headings.first() {
        Some(title) if text[document.body_start..title.start].trim().is_empty() => title.body.start,
        _ => document.body_start,
    };
    text[content_start..].trim().is_empty()
}

/// The blocks for the standing rules and for the lessons of `_meta`, in that order. A block is omitted if its note is
/// missing, or has no current lesson.
fn meta_blocks<'a>(meta: Option<&'a MetaNotes>, audience: Audience) -> [BriefingBlock<'a>; 2] {
    let mut rules = BlockContent::omitted();
    let mut lessons = BlockContent::omitted();
    if let Some(meta) = meta {
        let fitted = |note, section| {
            BlockContent::Fitted(SectionRenderer::new(note, &meta.project, section, audience), MINOR_WEIGHT)
        };
        if let Some(note) = &meta.rules {
            rules = fitted(note, Section::Context);
        }
        if let Some(note) = &meta.lessons
            && !note.newest_lessons.is_empty()
        {
            lessons = fitted(note, Section::Lessons);
        }
    }
    [
        BriefingBlock { heading: "Standing Rules", content: rules },
        BriefingBlock { heading: "Lessons From Every Project", content: lessons },
    ]
}

/// Renders `header` and `blocks` within [`MAX_CHARS`]. The header, the headings and the whole blocks are paid for
/// first, and the rest of the budget is divided among the fitted blocks by their weights.
fn lay_out(header: String, blocks: &[BriefingBlock]) -> Reply {
    let mut fixed_chars = header.chars().count();
    let mut renderers = Vec::new();
    let mut requests = Vec::new();
    for BriefingBlock { heading, content } in blocks {
        match content {
            BlockContent::Whole(text) => fixed_chars += under_heading(heading, text).chars().count(),
            BlockContent::Fitted(renderer, weight) => {
                fixed_chars += heading_line(heading).len();
                let need = renderer.render_within(MAX_CHARS).text.chars().count();
                requests.push(BudgetRequest { full_length: need, weight: *weight });
                renderers.push(renderer);
            }
        }
    }

    let mut reply = Reply::from_text(header);
    let render_share = |index: usize, share| {
        let fitted = renderers[index].render_within(share);
        reply.memory_hashes.extend(fitted.lesson_hashes);
        fitted.text
    };
    let mut fitted_texts =
        budget::divide(MAX_CHARS.saturating_sub(fixed_chars), &requests, render_share).into_iter();

    for BriefingBlock { heading, content } in blocks {
        match content {
            BlockContent::Whole(text) => reply.text += &under_heading(heading, text),
            BlockContent::Fitted(renderer, _) => {
                let text = fitted_texts.next().unwrap_or_default();
                reply.shown.push(renderer.shown_by(&text));
                reply.text += &under_heading(heading, &text);
            }
        }
    }
    reply
}

fn heading_line(heading: &str) -> String {
    format!("\n\n## {heading}\n")
}

/// `text` under a second-level `heading`, or the empty string if `text` is empty.
fn under_heading(heading: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { heading_line(heading) + text }
}

/// Renders an earlier session's last message as a block quote, after a line with its branch and time.
fn render_last_words(LastWords { time, branch, text, .. }: &LastWords) -> String {
    let time = clock::local_time(time / 1000).strftime("%Y-%m-%d %H:%M");
    let branch =
        branch.as_ref().map_or(String::new(), |branch| format!(" on `{}`", lines::shorten(branch, 100)));
    let non_blank = lines::of(text).map(|line| line.text.trim_end()).filter(|line| !line.is_empty());
    let quoted: Vec<_> = non_blank.map(|line| format!("> {line}")).collect();
    format!("An earlier session{branch} stopped at {time}, saying:\n{}", quoted.join("\n"))
}

/// Renders one row for each of the project's most used notes, with a caveat for a retired one.
fn render_most_used(briefing: &ProjectBriefing, audience: Audience) -> String {
    let row = |(path, retired): &(NotePath, Option<Retirement>)| match retired {
        Some(retired) => format!("- {path} ({})", caveats::of_retired_note(retired)),
        None => format!("- {path}"),
    };
    let rows: Vec<_> = briefing.most_used.iter().map(row).collect();
    rows_within(&rows, 500, "note", audience.pick("see vault_list", "these are used most"))
}

/// Renders one row for each of the project's latest commits. Commits that name a retired lesson are omitted, and paths
/// are shown without the project's folder.
fn render_activity(briefing: &ProjectBriefing) -> String {
    let Some(commits) = &briefing.commits else { return "The vault is not in git.".to_owned() };
    let folder_prefix = format!("{}/", briefing.project.folder);
    let mut rows = Vec::new();
    for commit in commits.iter().filter(|commit| !briefing.names_retired_lesson(&commit.subject)) {
        let subject = lines::shorten(&commit.subject.replace(&folder_prefix, ""), 100);
        rows.push(format!("- {} {subject}", clock::local_time(commit.time).date()));
    }
    rows.dedup();
    if rows.is_empty() { "None lately.".to_owned() } else { rows.join("\n") }
}

/// Renders the project's numbers of notes and stale notes, its shadowed notes, and the vault's alerts.
fn render_health(briefing: &ProjectBriefing, audience: Audience) -> String {
    let ProjectBriefing { project, note_count, stale_count, alerts, .. } = briefing;
    let mut text = format!("- Files: {note_count} in {}/", lines::shorten(&project.folder, 150));
    if *stale_count > 0 {
        text += &format!("\n- Stale: {stale_count}");
    }
    for note in &briefing.shadowed {
        text += &format!(
            "\n- Not shown, since the note with the plain name wins: {}",
            lines::shorten(note.as_str(), 200)
        );
    }
    for alert in alerts {
        text += &format!("\n{}", lines::shorten(&health::render_alert(alert, audience), 300));
    }
    text
}
