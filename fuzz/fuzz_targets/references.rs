//! Any text can be a note, a base or a canvas whose names are respelt, and stays as it is if none is.
#![no_main]

use hive_vault_fuzz::attachments::canvas;
use hive_vault_fuzz::attachments::canvas_references::respell_canvas;
use hive_vault_fuzz::markdown::edit::references::{respell_base, respell_note};
use hive_vault_fuzz::markdown::edit::tag_renaming::TagRename;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for respell in [respell_note, respell_base, respell_canvas] {
        assert_eq!(respell(text, &mut |_| None), text);
        respell(text, &mut |_| Some("Tom's é".to_owned()));
    }
    if canvas::as_markdown(text).is_ok() {
        assert!(canvas::as_markdown(&respell_canvas(text, &mut |_| Some("\"".to_owned()))).is_ok());
    }
    let (renamed, places) = TagRename::parse("a -> b").unwrap().apply(text);
    assert_eq!(places == 0, renamed == text);
});
