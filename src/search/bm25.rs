//! The BM25 formula. Ranked search, literal search and the search of lessons all use it, each with its own parameters.

/// BM25's two parameters.
#[derive(Clone, Copy)]
pub struct Bm25 {
    /// How slowly repeats of a term stop adding to the score.
    pub k1: f32,
    /// How much a long text is discounted, from 0 to 1.
    pub b: f32,
}

impl Bm25 {
    /// The score of a term, before its [`idf`], in a text that has `relative_length` times the mean length.
    pub fn term_score(self, frequency: f32, relative_length: f32) -> f32 {
        self.saturate(frequency / self.length_norm(relative_length))
    }

    /// The divisor of a term's frequency in a text that has `relative_length` times the mean length.
    pub fn length_norm(self, relative_length: f32) -> f32 {
        1.0 - self.b + self.b * relative_length
    }

    /// The score for a frequency that has been divided by its [`Self::length_norm`]. It approaches `k1 + 1`.
    pub fn saturate(self, normalized_frequency: f32) -> f32 {
        normalized_frequency * (self.k1 + 1.0) / (normalized_frequency + self.k1)
    }
}

/// The inverse document frequency of a term that `matching` out of `all` texts have. It is never negative.
pub fn idf(matching: f32, all: f32) -> f32 {
    (1.0 + (all - matching.min(all) + 0.5) / (matching + 0.5)).ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_follow_the_formula() {
        let bm25 = Bm25 { k1: 1.0, b: 0.5 };
        assert_eq!(
            [bm25.term_score(1.0, 1.0), bm25.term_score(3.0, 1.0), bm25.term_score(2.0, 3.0)],
            [1.0, 1.5, 1.0]
        );
        assert_eq!(idf(1.0, 2.0), 2.0_f32.ln());
    }
}
