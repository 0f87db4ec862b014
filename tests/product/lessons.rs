use serde_json::json;

use crate::support::Sandbox;

const LESSONS: &str = "10_projects/shop/90-lessons.md";

/// Made-up words, of which the first are far commoner than the last, as in any language.
fn words(random: &mut fastrand::Rng, count: usize) -> Vec<String> {
    let syllables = ["ba", "ke", "mi", "to", "ru", "za", "no", "li", "fu", "do"];
    let word = |rank: usize| [100, 10, 1].map(|place| syllables[rank / place % 10]).concat() + "x";
    (0..count).map(|_| word((1000.0 * random.f64().powi(2)) as usize)).collect()
}

#[test]
fn after_a_hundred_sessions_the_right_lesson_still_comes_first() {
    let (sandbox, mut random) = (Sandbox::shop(""), fastrand::Rng::with_seed(15));
    let lessons: Vec<_> = (0..300).map(|_| (words(&mut random, 5), words(&mut random, 16))).collect();
    let entry = |(title, body): &(Vec<String>, Vec<String>)| {
        format!("\n### [2026-01-01] {}\n**Problem:** {}\n", title.join(" "), body.join(" "))
    };
    sandbox.put(LESSONS, lessons.iter().map(entry).collect::<String>());
    let mut client = sandbox.serve();
    // A look-up recalls two words of the title and one of the text, and adds one that is beside the point.
    let mut is_found_first = |random: &mut fastrand::Rng, wanted: usize| {
        let (title, body) = &lessons[wanted];
        let mut query = random.choose_multiple(title.iter().cloned(), 2);
        query.extend(random.choose_multiple(body.iter().cloned(), 1).into_iter().chain(words(random, 1)));
        client.ok("session_briefing", json!({ "project": "shop" }));
        let reply = client.ok("capture_lesson", json!({ "project": "shop", "find": query.join(" ") }));
        reply.lines().nth(2).unwrap().ends_with(&title.join(" "))
    };
    for _ in 0..100 {
        let favourite = (300.0 * random.f64().powi(3)) as usize;
        is_found_first(&mut random, favourite);
    }
    let right = (0..100).filter(|turn| is_found_first(&mut random, 3 * turn)).count();
    assert!(right >= 95, "{right} of 100");
}

#[test]
fn a_briefing_reinforces_nothing() {
    let sandbox = Sandbox::shop("");
    let mut client = sandbox.serve();
    client.ok("session_briefing", json!({ "project": "shop" }));
    assert!(!client.ok("capture_lesson", json!({ "find": "clocks" })).contains("reinforced"));
    assert!(client.ok("capture_lesson", json!({ "find": "clocks" })).contains("reinforced 1×"));
}
