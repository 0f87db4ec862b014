//! Any text can be a note, a base or a canvas whose names are respelt, and stays as it is if none is.
#![no_main]

use hive_vault_fuzz::attachments::canvas;
use hive_vault_fuzz::attachments::canvas_references::rewrite_canvas_references;
use hive_vault_fuzz::markdown::edit::references::{rewrite_base_references, rewrite_note_references};
use hive_vault_fuzz::markdown::edit::tag_renaming::TagRename;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for respell in [rewrite_note_references, rewrite_base_references, rewrite_canvas_references] {
        assert_eq!(respell(text, &mut |_| None), text);
        respell(text, &mut |_| Some("Tom's é".to_owned()));
    }
    if canvas::as_markdown(text).is_ok() {
        assert!(canvas::as_markdown(&rewrite_canvas_references(text, &mut |_| Some("\"".to_owned()))).is_ok());
    }
    let (renamed, places) = TagRename::parse("a -> b").unwrap().apply(text);
    assert_eq!(places == 0, renamed == text);
});
