//! Renders a briefing as one short reply. `project_blocks` lists its headings with their content, and `layout.rs` divides
//! the room among the blocks that can be cut, which `sections.rs` and `memories.rs` render at any length. Read `render`
//! first.

mod layout;
mod memories;
mod sections;

use self::layout::{BlockContent, BriefingBlock, MAX_CHARS, lay_out};
use self::sections::{SectionRenderer, has_only_title};
use crate::clock;
use crate::markdown::parse::status_words::Retirement;
use crate::memory::briefing::{
    Activity, Advice, BriefedMemories, Briefing, GeneralBriefing, LessonsSection, MetaNotes, ProjectBriefing,
    SectionResult,
};
use crate::memory::rules::SessionRules;
use crate::reply::layout::audience::Audience;
use crate::reply::layout::caveats;
use crate::reply::layout::page::rows_within;
use crate::reply::layout::rendered::Reply;
use crate::reply::memory::learning;
use crate::reply::read::listing;
use crate::reply::status::health;
use crate::text::lines;
use crate::vault::{NotePath, Section};
use crate::workspace::last_words::LastWords;

/// The budget for the list of projects, which leaves space for the lines around it.
const PROJECT_LIST_CHARS: usize = MAX_CHARS - 200;
/// The weights by which fitted blocks share the budget: major for the project's notes, and minor for those of `_meta`.
const MAJOR_WEIGHT: usize = 2;
const MINOR_WEIGHT: usize = 1;
/// The most that the titles of a checkout take, and those of the auto memory, so that neither fills a session.
const MAX_REPOSITORY_TITLES_CHARS: usize = 3000;
const MAX_AUTO_MEMORY_TITLES_CHARS: usize = 1000;
/// Some clients show a model no tool at a session's start, so the briefing names the one that matters most.
const HOW_TO_USE: &str = "\n\nThe tool capture_lesson opens a lesson or decision by its title (`find`). Use it too, to keep \
     each rule that the user states (`rule`, `stops`) and each error that you solve (`error`).";

/// Renders `briefing`. The reply is empty if there is nothing to say.
pub fn render(briefing: &Briefing, audience: Audience) -> Reply {
    match briefing {
        Briefing::ForProject(briefing) => {
            let slug = lines::shorten(&lines::one_line(&briefing.project.slug), 100);
            let header = format!("# Session Briefing — {slug}\n{}", today_line());
            lay_out(&header, &project_blocks(briefing, audience), audience.pick(HOW_TO_USE, ""), audience)
        }
        Briefing::General(briefing) => render_general(briefing, audience),
        Briefing::RulesOnly(rules) => lay_out("", &rule_blocks(rules), "", audience),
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

/// Renders the briefing for a folder that has no project. It is empty if it has neither content nor advice.
fn render_general(briefing: &GeneralBriefing, audience: Audience) -> Reply {
    let GeneralBriefing { meta, memories, is_in_repository, advice } = briefing;
    let mut blocks = Vec::from(rule_blocks(&memories.rules));
    blocks.push(cures_block(memories));
    blocks.extend(meta_blocks(meta.as_ref(), true, audience));
    blocks.extend(index_blocks(memories));
    let how_to_start = match advice {
        Advice::HowToStart if *is_in_repository => " The first lesson or hand-off starts one.",
        Advice::HowToStart => " The user can start one here with `hive-vault init --project NAME`.",
        Advice::None => "",
    };
    let header = format!(
        "# Session Briefing\n{}\nThis folder has no project in the vault.{how_to_start}",
        today_line()
    );
    let footer = if *is_in_repository { audience.pick(HOW_TO_USE, "") } else { "" };
    let reply = lay_out(&header, &blocks, footer, audience);
    let has_content = reply.text.len() > header.len() + footer.len();
    if has_content || *advice == Advice::HowToStart { reply } else { Reply::default() }
}

/// The blocks for the user's rules and for the checkout's, in that order.
fn rule_blocks(rules: &SessionRules) -> [BriefingBlock<'_>; 2] {
    [
        BriefingBlock { heading: "The User's Rules", content: BlockContent::Rules(&rules.own) },
        BriefingBlock { heading: "The Repository's Rules", content: BlockContent::Rules(&rules.repository) },
    ]
}

/// The block for the commands that keep failing.
fn cures_block(memories: &BriefedMemories) -> BriefingBlock<'_> {
    let content = BlockContent::Whole(learning::render_recurring(&memories.recurring_failures));
    BriefingBlock { heading: "What Worked Before", content }
}

/// A block for the titles of each origin.
fn index_blocks(memories: &BriefedMemories) -> [BriefingBlock<'_>; 3] {
    let block = |heading, titles, max_chars| BriefingBlock {
        heading,
        content: BlockContent::Index(titles, max_chars),
    };
    [
        block("Other Lessons and Decisions", &memories.vault_titles, MAX_CHARS),
        block(
            "The Repository's Lessons and Decisions",
            &memories.repository_titles,
            MAX_REPOSITORY_TITLES_CHARS,
        ),
        block("Claude Code's Auto Memory", &memories.auto_memory_titles, MAX_AUTO_MEMORY_TITLES_CHARS),
    ]
}

fn today_line() -> String {
    format!("Today is {}.", clock::today())
}

/// The blocks of a project's briefing, in display order. The rules come first, and then what a session needs to continue
/// the work.
fn project_blocks(briefing: &ProjectBriefing, audience: Audience) -> Vec<BriefingBlock<'_>> {
    let last_words = briefing.last_words.as_ref().map(render_last_words).unwrap_or_default();
    let handoff = match &briefing.handoffs {
        Some(note) => {
            let renderer = SectionRenderer::new(note, &briefing.project, Section::Handoff, audience)
                .terse(is_terse(briefing));
            BlockContent::Note(
                renderer.preferring(briefing.own_handoff, briefing.branch.as_deref()),
                MAJOR_WEIGHT,
            )
        }
        None => BlockContent::omitted(),
    };
    let (active_tasks, main_note_tasks) = task_contents(briefing, audience);
    let [standing_rules, meta_lessons] = meta_blocks(briefing.meta.as_ref(), is_terse(briefing), audience);
    let activity =
        briefing.activity.as_ref().map(|activity| render_activity(activity, &briefing.project.folder));
    let block = |heading, content| BriefingBlock { heading, content };
    let [own_rules, repository_rules] = rule_blocks(&briefing.memories.rules);
    let [vault_titles, repository_titles, auto_memory_titles] = index_blocks(&briefing.memories);
    vec![
        own_rules,
        repository_rules,
        block("Last Words", BlockContent::Whole(last_words)),
        block("Hand-off", handoff),
        cures_block(&briefing.memories),
        block("Active Tasks", active_tasks),
        block("Tasks in the Main Note", main_note_tasks),
        standing_rules,
        block("Context", context_content(briefing, audience)),
        block("Recent Lessons", lessons_content(briefing, audience)),
        meta_lessons,
        vault_titles,
        repository_titles,
        auto_memory_titles,
        block("Most Used Notes", BlockContent::Whole(render_most_used(briefing, audience))),
        block("Recent Vault Activity", BlockContent::Whole(activity.unwrap_or_default())),
        block("Project Health", BlockContent::Whole(render_health(briefing, audience))),
    ]
}

/// Whether `briefing` comes from a hook, and so leaves out what is empty.
fn is_terse(briefing: &ProjectBriefing) -> bool {
    briefing.activity.is_none()
}

/// The content for `section` of the project: its `note`, or a short text if that is missing or could not be read.
fn section_content<'a>(
    note: &'a SectionResult,
    briefing: &ProjectBriefing,
    section: Section,
    audience: Audience,
) -> BlockContent<'a> {
    match note {
        Ok(Some(note)) => {
            let renderer = SectionRenderer::new(note, &briefing.project, section, audience);
            BlockContent::Note(renderer.terse(is_terse(briefing)), MAJOR_WEIGHT)
        }
        Ok(None) if is_terse(briefing) => BlockContent::omitted(),
        Ok(None) => BlockContent::Whole("None yet.".to_owned()),
        Err(error) => BlockContent::Whole(lines::shorten(&error.cause, 200)),
    }
}

/// The content of the block of the project's newest lessons.
fn lessons_content(briefing: &ProjectBriefing, audience: Audience) -> BlockContent<'_> {
    match &briefing.lessons {
        LessonsSection::Newest(newest) if newest.is_empty() && !is_terse(briefing) => {
            let has_rules = !briefing.memories.rules.own.whole.is_empty();
            BlockContent::Whole(
                if has_rules { "None besides the rules." } else { "None current." }.to_owned(),
            )
        }
        LessonsSection::Newest(newest) => BlockContent::Lessons(newest, MAJOR_WEIGHT),
        LessonsSection::Undivided(note) => section_content(note, briefing, Section::Lessons, audience),
    }
}

/// The contents of the two task blocks: first that of the tasks note, then that of the main note's open tasks.
/// Without a tasks note, the main note's tasks take the first block.
fn task_contents(briefing: &ProjectBriefing, audience: Audience) -> (BlockContent<'_>, BlockContent<'_>) {
    let tasks_note_content = section_content(&briefing.tasks, briefing, Section::Tasks, audience);
    if let Some(main_note) = &briefing.main_note {
        let renderer =
            SectionRenderer::new(main_note, &briefing.project, Section::Tasks, audience).addressed_by_path();
        if renderer.has_open_tasks() {
            let main_note_content = BlockContent::Note(renderer.terse(is_terse(briefing)), MAJOR_WEIGHT);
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
        return BlockContent::Note(
            renderer.addressed_by_path().without_tasks().terse(is_terse(briefing)),
            MAJOR_WEIGHT,
        );
    }
    section_content(&briefing.context, briefing, Section::Context, audience)
}

/// The blocks for the standing rules and for the lessons of `_meta`, in that order.
fn meta_blocks<'a>(
    meta: Option<&'a MetaNotes>,
    is_terse: bool,
    audience: Audience,
) -> [BriefingBlock<'a>; 2] {
    let mut rules = BlockContent::omitted();
    let mut lessons = BlockContent::omitted();
    if let Some(meta) = meta {
        if let Some(note) = &meta.rules {
            let renderer = SectionRenderer::new(note, &meta.project, Section::Context, audience);
            rules = BlockContent::Note(renderer.terse(is_terse), MINOR_WEIGHT);
        }
        lessons = BlockContent::Lessons(&meta.newest_lessons, MINOR_WEIGHT);
    }
    [
        BriefingBlock { heading: "Standing Rules", content: rules },
        BriefingBlock { heading: "Lessons From Every Project", content: lessons },
    ]
}

/// Renders an earlier session's last message as a block quote, after a line with its branch and time.
fn render_last_words(LastWords { time, branch, text, postscript, .. }: &LastWords) -> String {
    let time = clock::local_time(time / 1000).strftime("%Y-%m-%d %H:%M");
    let branch =
        branch.as_ref().map_or(String::new(), |branch| format!(" on `{}`", lines::shorten(branch, 100)));
    let text = if postscript.is_empty() { text } else { &format!("{text}\n[…]\n{postscript}") };
    format!("An earlier session{branch} stopped at {time}, saying:\n{}", lines::quoted(text))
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

/// Renders one row for each of the project's latest commits, whose paths are shown without the project's `folder`.
fn render_activity(activity: &Activity, folder: &str) -> String {
    let Some(commits) = &activity.commits else { return "The vault is not in git.".to_owned() };
    let folder_prefix = format!("{folder}/");
    let mut rows = Vec::new();
    for commit in commits {
        let subject = lines::shorten(&commit.subject.replace(&folder_prefix, ""), 100);
        rows.push(format!("- {} {subject}", clock::local_time(commit.time).date()));
    }
    rows.dedup();
    if rows.is_empty() { "None lately.".to_owned() } else { rows.join("\n") }
}

/// Renders the project's numbers of notes and stale notes, its shadowed notes, and the vault's alerts.
fn render_health(briefing: &ProjectBriefing, audience: Audience) -> String {
    let mut rows = Vec::new();
    if let Some(Activity { note_count, stale_count, .. }) = &briefing.activity {
        rows.push(format!("- Files: {note_count} in {}/", lines::shorten(&briefing.project.folder, 150)));
        if *stale_count > 0 {
            rows.push(format!("- Stale: {stale_count}"));
        }
    }
    for note in &briefing.shadowed {
        rows.push(format!(
            "- Not shown, since the note with the plain name wins: {}",
            lines::shorten(note, 200)
        ));
    }
    for alert in &briefing.alerts {
        rows.push(lines::shorten(&health::render_alert(alert, audience), 300));
    }
    rows.join("\n")
}
