//! How much a word of a pasted text counts for the line that it stands in.

use crate::search::words::analyzer;
use crate::text::lines;

/// The first line, if a blank one sets it apart.
const TITLE: f32 = 2.0;
/// A frame of a stack trace. The same error comes by many ways, and many errors by the same one.
const FRAME: f32 = 0.15;
/// How the frames of Java, JavaScript, .NET, Python and Ruby begin, after their indentation.
const FRAME_STARTS: [&str; 3] = ["at ", "File \"", "from "];

/// For each line, the position after its last word, and its weight.
pub struct LineWeights(Vec<(u32, f32)>);

impl LineWeights {
    pub fn of(text: &str) -> Self {
        let all: Vec<_> = lines::of(text.trim()).map(|line| line.text).collect();
        let (mut places, mut end) = (Vec::new(), 0);
        for (number, line) in all.iter().enumerate() {
            analyzer::split(line, |_, shape| end += u32::from(shape.takes_position()));
            let is_title = number == 0 && all.get(1).is_some_and(|second| second.trim().is_empty());
            let is_frame = line.starts_with([' ', '\t'])
                && FRAME_STARTS.iter().any(|start| line.trim_start().starts_with(start));
            places.push((
                end,
                if is_title {
                    TITLE
                } else if is_frame {
                    FRAME
                } else {
                    1.0
                },
            ));
        }
        Self(places)
    }

    pub fn weight_at(&self, position: u32) -> f32 {
        self.0.get(self.0.partition_point(|(end, _)| *end <= position)).map_or(1.0, |(_, weight)| *weight)
    }
}
