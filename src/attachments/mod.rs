//! The files beside the notes that can be read. A canvas and a PDF become Markdown, and are then searched like a note.

pub mod canvas;
pub mod canvas_references;
pub mod pdf;
pub mod picture;
