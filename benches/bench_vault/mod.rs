//! A seeded vault of any size, whose words are as unevenly common as those of real prose.

use std::fmt::Write;

use fastrand::Rng;

use crate::support::Sandbox;

pub const CONTEXT: &str = "10_projects/p0/00-context.md";
pub const TASKS: &str = "10_projects/p0/11-tasks.md";
/// Only [`RARE_NOTE`] matches it.
pub const RARE_REGEX: &str = r"quok+a\s";
pub const RARE_NOTE: &str = "rare.md";

const NOTES_PER_PROJECT: usize = 100;
const QUERIES: usize = 5;
const VOCABULARY: f64 = 20_000.0;
const GLUE: [&str; 8] = ["the", "of", "and", "to", "in", "is", "for", "with"];

/// The word of this rank in frequency.
fn word(rank: usize) -> String {
    let syllable = |n: usize| [b"bdfgklmnprstvz"[n % 14], b"aeiou"[n / 14 % 5]].map(char::from);
    [rank, rank / 70, rank / 4900].into_iter().flat_map(syllable).collect()
}

/// Three words that each stand in a fair share of the notes.
pub fn query(number: usize) -> String {
    [40, 150, 600].map(|rank| word(rank + number % QUERIES)).join(" ")
}

fn words(rng: &mut Rng, count: usize) -> String {
    let mut next = || match GLUE.get(rng.usize(..20)) {
        Some(glue) => (*glue).to_owned(),
        None => word(VOCABULARY.powf(rng.f64()) as usize),
    };
    (0..count).map(|_| next()).collect::<Vec<_>>().join(" ")
}

/// So many sentences of made-up words.
pub fn prose(rng: &mut Rng, sentences: usize) -> String {
    (0..sentences).map(|_| words(rng, 24) + ".").collect::<Vec<_>>().join(" ")
}

fn add_note(fixture: &mut String, path: &str, body: &str) {
    let _ = write!(fixture, "//- {path}\n---\nid: n\ntype: note\nstatus: active\n---\n\n{body}");
}

/// A committed vault of about `notes` notes of 3 KB, in projects `p0`, `p1` and so on.
pub fn make(notes: usize) -> Sandbox {
    let (rng, mut fixture) = (&mut Rng::with_seed(1), String::new());
    for project in 0..notes.div_ceil(NOTES_PER_PROJECT) {
        let folder = format!("10_projects/p{project}");
        let tasks: String = (0..30).map(|_| format!("- [ ] {}\n", words(rng, 6))).collect();
        let lessons: String = (1..=20)
            .map(|day| {
                format!("\n### [2026-02-{day:02}] {}\n**Solution:** {}\n", words(rng, 5), prose(rng, 3))
            })
            .collect();
        add_note(
            &mut fixture,
            &format!("{folder}/00-context.md"),
            &format!("# Context\n\n{}\n", prose(rng, 10)),
        );
        add_note(&mut fixture, &format!("{folder}/11-tasks.md"), &format!("# Tasks\n\n{tasks}"));
        add_note(&mut fixture, &format!("{folder}/90-lessons.md"), &format!("# Lessons\n{lessons}"));
        for number in 3..NOTES_PER_PROJECT {
            let mut body = format!("# {}\n", words(rng, 5));
            for _ in 0..4 {
                let (heading, text, link) = (words(rng, 5), prose(rng, 4), rng.usize(3..NOTES_PER_PROJECT));
                let _ = write!(body, "\n## {heading}\n\n{text}\n\nSee [[p{project}-n{link}]].\n");
            }
            add_note(&mut fixture, &format!("{folder}/area-{}/p{project}-n{number}.md", number % 5), &body);
        }
    }
    fixture += "//- .hiveprivate\nDiary/\n*.private.md\n";
    add_note(&mut fixture, &format!("10_projects/p0/{RARE_NOTE}"), "A quokka links to [[nowhere]].\n");
    // Some peers need every word of a query, which in a small vault no other note may have.
    add_note(
        &mut fixture,
        "10_projects/p0/topics.md",
        &(0..QUERIES).map(|n| query(n) + "\n").collect::<String>(),
    );
    let sandbox = Sandbox::new(&fixture);
    // Otherwise git would pack the first commit in the background, on the cores being timed.
    sandbox.git("gc -q");
    // A file younger than its clock's resolution is read twice, which a vault at rest is spared.
    std::thread::sleep(std::time::Duration::from_secs(2));
    sandbox
}
