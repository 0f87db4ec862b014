//! Converts the readable files beside the notes into a form that a model can use.
//!
//! `canvas.rs` and `pdf.rs` turn a file's content into Markdown, which is then searched like a note; read `canvas.rs`
//! first. `pdf_page.rs` finds the words on one page of a PDF. `picture.rs` scales an image for sending, and
//! `canvas_references.rs` updates a canvas after a move or a bulk edit.

pub mod canvas;
pub mod canvas_references;
pub mod pdf;
mod pdf_page;
pub mod picture;
