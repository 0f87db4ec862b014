//! Fits a briefing into one short reply.

mod sections;

use self::sections::Extract;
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
/// The weights by which the parts share the room.
const MAJOR: usize = 2;
const MINOR: usize = 1;

/// One heading of a briefing.
struct Block<'a> {
    heading: &'static str,
    content: Content<'a>,
}

enum Content<'a> {
    /// A short text, which is given whole. An empty one leaves the heading out.
    Whole(String),
    /// As much of a note as fits, and its weight.
    Fitted(Extract<'a>, usize),
}

/// The text of a briefing, which is empty if it has nothing to say.
pub fn render(briefing: &Briefing, audience: Audience) -> Reply {
    match briefing {
        Briefing::Of(briefing) => {
            let slug = lines::shorten(&lines::one_line(&briefing.project.slug), 100);
            lay_out(format!("# Session Briefing — {slug}\n{}", today()), &blocks(briefing, audience))
        }
        Briefing::General(meta, advice) => {
            let reply = lay_out(general_top(*advice), &meta_blocks(meta.as_deref(), audience));
            let has_news = *advice == Advice::HowToStart || !reply.shown.is_empty();
            if has_news { reply } else { Reply::default() }
        }
        Briefing::NoProject(projects) => {
            let again = audience.pick("Call again with `project`", "Run it again with a project");
            let rest = audience.pick("see vault_list", "see hive-vault health");
            let rows = rows_within(&listing::project_rows(projects, audience), MAX_CHARS - 200, "line", rest);
            Reply::of(format!("# Session Briefing\n{again}, one of:\n{rows}"))
        }
    }
}

fn general_top(advice: Advice) -> String {
    let how_to_start = match advice {
        Advice::HowToStart => " The user can start one here with `hive-vault init --project NAME`.",
        Advice::None => "",
    };
    format!("# Session Briefing\n{}\nThis folder has no project in the vault.{how_to_start}", today())
}

fn today() -> String {
    format!("Today is {}.", clock::today())
}

/// What a session needs to go on with the work comes first.
fn blocks(briefing: &ProjectBriefing, audience: Audience) -> Vec<Block<'_>> {
    let extract = |note, section| Extract::new(note, &briefing.project, section, audience);
    let own = |part, section| match SectionResult::as_ref(part) {
        Ok(Some(note)) => Content::Fitted(extract(note, section), MAJOR),
        Ok(None) => Content::Whole("None yet.".to_owned()),
        Err(error) => Content::Whole(lines::shorten(&error.cause, 200)),
    };
    let handoff = match &briefing.handoffs {
        Some(note) => Content::Fitted(extract(note, Section::Handoff).on(briefing.branch.as_deref()), MAJOR),
        None => Content::Whole(String::new()),
    };
    let main_note = |section| briefing.main_note.as_ref().map(|note| extract(note, section).by_path());
    let main_tasks =
        main_note(Section::Tasks).filter(Extract::has_open_tasks).map(|tasks| Content::Fitted(tasks, MAJOR));
    let (tasks, more_tasks) = match (&briefing.tasks, main_tasks) {
        (Ok(None), Some(main_tasks)) => (main_tasks, None),
        (tasks, main_tasks) => (own(tasks, Section::Tasks), main_tasks),
    };
    let context = match (&briefing.context, main_note(Section::Context)) {
        // A context that has only a title says less than the main note.
        (Ok(Some(note)), Some(main)) if main.is_of(note) || has_only_title(note) => {
            Content::Fitted(main.without_tasks(), MAJOR)
        }
        (context, _) => own(context, Section::Context),
    };
    let [rules, general_lessons] = meta_blocks(briefing.meta.as_ref(), audience);
    let block = |heading, content| Block { heading, content };
    vec![
        block("Last Words", Content::Whole(briefing.last_words.as_ref().map(last_words).unwrap_or_default())),
        block("Hand-off", handoff),
        block("Active Tasks", tasks),
        block("Tasks in the Main Note", more_tasks.unwrap_or(Content::Whole(String::new()))),
        rules,
        block("Context", context),
        block("Recent Lessons", own(&briefing.lessons, Section::Lessons)),
        general_lessons,
        block("Most Used Notes", Content::Whole(most_used(briefing, audience))),
        block("Recent Vault Activity", Content::Whole(activity(briefing))),
        block("Project Health", Content::Whole(health_of(briefing, audience))),
    ]
}

fn has_only_title(SectionNote { text, document, .. }: &SectionNote) -> bool {
    let body_start =
        document.headings.first().filter(|title| text[document.body_start..title.start].trim().is_empty());
    text[body_start.map_or(document.body_start, |title| title.body.start)..].trim().is_empty()
}

/// The standing rules and the lessons of `_meta`.
fn meta_blocks<'a>(meta: Option<&'a MetaNotes>, audience: Audience) -> [Block<'a>; 2] {
    let block = |heading, note: Option<(&'a SectionNote, &Project)>, section| {
        let content = match note {
            Some((note, project)) => Content::Fitted(Extract::new(note, project, section, audience), MINOR),
            None => Content::Whole(String::new()),
        };
        Block { heading, content }
    };
    let rules = meta.and_then(|meta| Some((meta.rules.as_ref()?, &meta.project)));
    let lessons = meta.and_then(|meta| Some((meta.lessons.as_ref()?, &meta.project)));
    let lessons = lessons.filter(|(note, _)| !note.newest_lessons.is_empty());
    [
        block("Standing Rules", rules, Section::Context),
        block("Lessons From Every Project", lessons, Section::Lessons),
    ]
}

fn lay_out(top: String, blocks: &[Block]) -> Reply {
    let heading_line = |heading: &str| format!("\n\n## {heading}\n");
    let under = |heading: &str, text: &str| match text {
        "" => String::new(),
        text => heading_line(heading) + text,
    };
    let (mut used, mut extracts, mut claims) = (top.chars().count(), Vec::new(), Vec::new());
    for Block { heading, content } in blocks {
        match content {
            Content::Whole(text) => used += under(heading, text).chars().count(),
            Content::Fitted(extract, weight) => {
                used += heading_line(heading).len();
                claims.push(BudgetRequest {
                    need: extract.within(MAX_CHARS).text.chars().count(),
                    weight: *weight,
                });
                extracts.push(extract);
            }
        }
    }
    let mut reply = Reply::of(top);
    let fit = |index: usize, room| {
        let fitted = extracts[index].within(room);
        reply.memory_hashes.extend(fitted.lesson_hashes);
        fitted.text
    };
    let mut fitted = budget::divide(MAX_CHARS.saturating_sub(used), &claims, fit).into_iter();
    for Block { heading, content } in blocks {
        match content {
            Content::Whole(text) => reply.text += &under(heading, text),
            Content::Fitted(extract, _) => {
                let text = fitted.next().unwrap_or_default();
                reply.shown.extend(extract.shown_by(&text));
                reply.text += &under(heading, &text);
            }
        }
    }
    reply
}

fn last_words(LastWords { time, branch, text, .. }: &LastWords) -> String {
    let time = clock::local_time(time / 1000).strftime("%Y-%m-%d %H:%M");
    let branch =
        branch.as_ref().map_or(String::new(), |branch| format!(" on `{}`", lines::shorten(branch, 100)));
    let filled = lines::of(text).map(|line| line.text.trim_end()).filter(|line| !line.is_empty());
    let quoted: Vec<_> = filled.map(|line| format!("> {line}")).collect();
    format!("An earlier session{branch} stopped at {time}, saying:\n{}", quoted.join("\n"))
}

fn most_used(briefing: &ProjectBriefing, audience: Audience) -> String {
    let row = |(path, retired): &(NotePath, Option<Retirement>)| match retired {
        Some(retired) => format!("- {path} ({})", caveats::of_note(retired)),
        None => format!("- {path}"),
    };
    let rows: Vec<_> = briefing.most_used.iter().map(row).collect();
    rows_within(&rows, 500, "note", audience.pick("see vault_list", "these are used most"))
}

fn activity(briefing: &ProjectBriefing) -> String {
    let Some(commits) = &briefing.commits else { return "The vault is not in git.".to_owned() };
    let in_project = format!("{}/", briefing.project.folder);
    let mut rows = Vec::new();
    for commit in commits.iter().filter(|commit| !briefing.names_retired_lesson(&commit.subject)) {
        let subject = lines::shorten(&commit.subject.replace(&in_project, ""), 100);
        rows.push(format!("- {} {subject}", clock::local_time(commit.time).date()));
    }
    rows.dedup();
    if rows.is_empty() { "None lately.".to_owned() } else { rows.join("\n") }
}

fn health_of(briefing: &ProjectBriefing, audience: Audience) -> String {
    let ProjectBriefing { project, notes, stale, alerts, .. } = briefing;
    let mut text = format!("- Files: {notes} in {}/", lines::shorten(&project.folder, 150));
    if *stale > 0 {
        text += &format!("\n- Stale: {stale}");
    }
    for note in &briefing.shadowed {
        text += &format!(
            "\n- Not shown, since the note with the plain name wins: {}",
            lines::shorten(note.as_str(), 200)
        );
    }
    for alert in alerts {
        text += &format!("\n{}", lines::shorten(&health::alert(alert, audience), 300));
    }
    text
}
