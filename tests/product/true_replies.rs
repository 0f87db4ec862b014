//! Replies and excerpts say nothing that is untrue.

use serde_json::json;

use crate::support::{Sandbox, TASKS, assert_has};

#[test]
fn an_edit_that_changes_nothing_says_so() {
    let sandbox = Sandbox::shop("//- n.md\nText.\n");
    let mut client = sandbox.serve();
    let patch = client.ok("vault_patch", json!({ "path": TASKS, "find": "Write", "replace": "Write" }));
    let replace =
        client.ok("vault_write", json!({ "path": "n", "operation": "replace", "content": "Text.\n" }));
    assert!(
        patch.starts_with("Nothing changed") && replace.starts_with("Nothing changed"),
        "{patch}{replace}"
    );
}

#[test]
fn an_undo_names_its_commit_though_that_lacks_an_ignored_note() {
    let sandbox = Sandbox::shop("//- .gitignore\n0local/\n//- 0local/draft.md\nA draft.\n");
    let mut anna = sandbox.serve_with(&[("CLAUDE_CODE_SESSION_ID", "anna")]);
    anna.ok("vault_write", json!({ "path": "0local/draft", "operation": "delete" }));
    anna.append(TASKS, "- [ ] Ship");
    let said = sandbox.run(&["undo", "anna"], &[]).1;
    assert_has(&said, &[&sandbox.git("rev-parse HEAD")[..7], "Not in the commit: 0local/draft.md"]);
}

#[test]
fn a_search_denies_no_word_of_the_notes_that_it_left_out() {
    let sandbox = Sandbox::shop("//- .hiveignore\nArchive/\n//- Archive/tax.md\nBellweather.\n");
    let mut client = sandbox.serve();
    let reply = client.ok("vault_search", json!({ "query": "Postgres Bellweather" }));
    assert_has(&reply, &["No searched note has: Bellweather", "Not searched: 1 note"]);
    assert!(
        !client
            .ok("vault_search", json!({ "query": "Bellweather", "project": "shop" }))
            .contains("Not searched")
    );
}

#[test]
fn a_retired_note_is_labelled_while_the_catalog_is_cold() {
    let sandbox = Sandbox::without_git(
        "//- adr/0004-dns.md\n# One zone\n//- adr/0015-zones.md\n---\nsupersedes: ADR-4\n---\n\
         //- elsewhere/new.md\n---\nsupersedes: '[[0015-zones]]'\n---\n",
    );
    let read = json!({ "path": "adr/0004-dns" });
    let cold = sandbox.serve_with(&[("FAILPOINTS", "catalog-ready=return")]).ok("vault_query", read.clone());
    assert_has(&cold, &["superseded by adr/0015-zones.md, and now by elsewhere/new.md"]);
    assert_eq!(sandbox.serve().ok("vault_query", read), cold);
}

#[test]
fn a_list_in_a_string_of_json_is_a_list_only_where_the_property_is_one() {
    let sandbox = Sandbox::without_git("//- n.md\n---\ncast: [Paul]\nsee: [a]\nquery: x\n---\n");
    let properties = json!({ "cast": r#"["Paul", "Chani, of Sietch"]"#, "see": "[[2024]]", "query": "[1]" });
    sandbox.serve().ok("vault_patch", json!({ "path": "n", "set_properties": properties }));
    assert_has(
        &sandbox.text("n.md"),
        &[r#"cast: [Paul, "Chani, of Sietch"]"#, r#"see: "[[2024]]""#, r#"query: "[1]""#],
    );
}

#[test]
fn a_spelling_correction_comes_only_from_notes_that_pass_the_filters() {
    let sandbox = Sandbox::shop("//- 10_projects/shop/supplier.md\nThe tariff on saddles has doubled.\n");
    let mut client = sandbox.serve();
    let mut search = |project| {
        client.ok("vault_search", json!({ "query": "posts sadles", "ranked": true, "project": project }))
    };
    assert!(search("shop").contains("read sadles as saddles") && !search("blog").contains("saddle"));
}

#[test]
fn hooks_cut_wrapped_text_after_a_sentence() {
    let rest: String = (0..200)
        .map(|step| format!(" Step {step} of the rollout must\nnot move two racks\nat once."))
        .collect();
    let text = format!(
        "Internal hosts take one suffix in each zone, and the old resolvers must\nnot be asked about them.{rest}\n"
    );
    let sandbox = Sandbox::new(&format!(
        "//- 10_projects/shop/context.md\n{text}//- 10_projects/shop/adr/hosts.md\n# Internal host suffix\n\n## Decision\n\n{text}"
    ));
    let session = sandbox.session("s", &sandbox.code_repo("shop", ""));
    session.event("Stop", json!({ "last_assistant_message": text }));
    let briefing = sandbox.session("next", &sandbox.home.join("shop")).start("startup");
    assert_has(&briefing, &["about them. Step 0", "at once.\n[truncated: ", "> at once. […] Step 1"]);
    let offer = session.prompt("which suffix do internal hosts take in a zone?");
    assert!(
        offer.contains("must\nnot be asked about them. Step 0") && offer.ends_with("at once. [cut]"),
        "{offer}"
    );
}
