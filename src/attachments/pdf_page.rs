//! Collects the text of one PDF page. A PDF places glyphs and need not store spaces or line breaks, so those are
//! inferred from the gaps between the glyphs.

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::object::{Dict, String as PdfString};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Shape};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, SoftMask, interpret_page,
};

/// The font size, in a glyph's own coordinates.
const EM: f64 = 1000.0;
/// A larger step across the writing direction starts a new line. A superscript moves less.
const MAX_BASELINE_SHIFT: f64 = 0.7 * EM;
/// A gap in this range is kerning, and any other is a space.
const GAPS_WITHIN_WORD: std::ops::Range<f64> = -EM..0.15 * EM;

/// The text of `page`, in the order in which it is drawn.
pub fn text_of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> String {
    let settings = InterpreterSettings::default();
    let mut context = Context::new(Affine::IDENTITY, Rect::ZERO, cache, page.xref(), settings);
    let mut device = TextDevice::default();
    interpret_page(page, &mut context, &mut device);
    device.text
}

/// An output device that keeps the characters of the glyphs, and ignores all other drawing.
#[derive(Default)]
struct TextDevice {
    text: String,
    /// Where on the page the last glyph ended.
    last_glyph_end: Option<Point>,
    /// The placement of the first glyph of the last run.
    last_run_start: Option<Affine>,
    /// For each open section of marked content, the `/ActualText` that replaces its glyphs. It is emptied once written.
    actual_texts: Vec<Option<String>>,
}

impl TextDevice {
    /// Adds a line break or a space, if the glyph that `to_page` places does not continue the last word.
    fn add_separator(&mut self, to_page: Affine, is_vertical: bool) {
        let Some(last_glyph_end) = self.last_glyph_end else { return };
        let previous = to_page.inverse() * last_glyph_end;
        let (gap, shift) = if is_vertical { (previous.y, previous.x) } else { (-previous.x, previous.y) };
        if shift.abs() > MAX_BASELINE_SHIFT {
            self.text.push('\n');
        } else if !GAPS_WITHIN_WORD.contains(&gap) {
            self.text.push(' ');
        }
    }

    /// Adds the characters that `glyph` stands for.
    fn add_characters(&mut self, glyph: &Glyph) {
        match (self.actual_texts.iter_mut().flatten().next(), glyph.as_unicode()) {
            (Some(actual_text), _) => self.text += &std::mem::take(actual_text),
            (None, Some(BfString::Char(c))) => self.text.push(c),
            (None, Some(BfString::String(text))) => self.text += &text,
            (None, None) => {}
        }
    }
}

/// The width of `glyph` in its own coordinates. `transform` places it in its run.
fn width_of(glyph: &Glyph, transform: Affine) -> f64 {
    let [xx, xy, yx, yy, ..] = transform.as_coeffs();
    let is_squeezed = xx.hypot(xy) < 0.99 * yx.hypot(yy);
    match glyph {
        // The substitute for a missing font is squeezed to fit, so its outline is wider than the stated width.
        Glyph::Outline(glyph) if is_squeezed => {
            f64::from(glyph.advance_width().unwrap_or(0.0)).max(glyph.outline().bounding_box().x1)
        }
        Glyph::Outline(glyph) => glyph.advance_width().unwrap_or(0.0).into(),
        Glyph::Type3(glyph) => glyph.advance_width().unwrap_or(0.0).into(),
    }
}

impl Device<'_> for TextDevice {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, mode: &DrawMode) {
        let start = run.glyphs().first().map(|glyph| props.transform * glyph.transform());
        // Text that is filled and then outlined arrives twice.
        if start == self.last_run_start && matches!(mode, DrawMode::Stroke(_)) {
            return;
        }
        self.last_run_start = start;
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        for glyph in run.glyphs() {
            let to_page = props.transform * glyph.transform();
            self.add_separator(to_page, is_vertical);
            self.add_characters(glyph);
            let end = if is_vertical { (0.0, -EM) } else { (width_of(glyph, glyph.transform()), 0.0) };
            self.last_glyph_end = Some(to_page * Point::from(end));
        }
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let actual_text = properties.and_then(|properties| properties.get::<PdfString<'_>>(b"ActualText"));
        // `decode` follows a byte order mark, which a PDF's UTF-16 and UTF-8 strings have.
        let decode = |text: PdfString| encoding_rs::WINDOWS_1252.decode(text.as_bytes()).0.into_owned();
        self.actual_texts.push(actual_text.map(decode));
    }

    fn end_marked_content(&mut self) {
        self.actual_texts.pop();
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'_>, _: &DrawMode) {}
    fn draw_image(&mut self, _: Image<'_, '_>, _: ImageDrawProps<'_>) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'_>>, _: BlendMode, _: bool, _: bool) {}
    fn pop_transparency_group(&mut self) {}
}
