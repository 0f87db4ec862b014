//! Weights the words of a pasted text by the kind of line that they are on.

use crate::search::words::analyzer;
use crate::text::lines;

/// The weight of the first line, if a blank line follows it.
const TITLE_WEIGHT: f32 = 2.0;
/// The weight of a frame of a stack trace. One error is reached by many call paths, and many errors by one path.
const STACK_FRAME_WEIGHT: f32 = 0.15;
/// How the frames of Java, JavaScript, .NET, Python and Ruby begin, after their indentation.
const FRAME_STARTS: [&str; 3] = ["at ", "File \"", "from "];

/// The weight of each line of a query, in order.
pub struct LineWeights(Vec<WeightedLine>);

struct WeightedLine {
    /// The word position just past the line's last word.
    end_position: u32,
    weight: f32,
}

impl LineWeights {
    /// Weights each line of `text` as a title, a stack frame or an ordinary line.
    pub fn new(text: &str) -> Self {
        let lines: Vec<_> = lines::of(text.trim()).map(|line| line.text).collect();
        let mut weighted_lines = Vec::new();
        let mut end_position = 0;
        for (index, line) in lines.iter().enumerate() {
            analyzer::for_each_word(line, |_, shape| end_position += u32::from(shape.takes_position()));
            let is_title = index == 0 && lines.get(1).is_some_and(|second| second.trim().is_empty());
            let is_stack_frame = line.starts_with([' ', '\t'])
                && FRAME_STARTS.iter().any(|start| line.trim_start().starts_with(start));
            let weight = if is_title {
                TITLE_WEIGHT
            } else if is_stack_frame {
                STACK_FRAME_WEIGHT
            } else {
                1.0
            };
            weighted_lines.push(WeightedLine { end_position, weight });
        }
        Self(weighted_lines)
    }

    /// The weight of the line that holds the word at `position`.
    pub fn weight_at(&self, position: u32) -> f32 {
        let index = self.0.partition_point(|line| line.end_position <= position);
        self.0.get(index).map_or(1.0, |line| line.weight)
    }
}
