//! Maps a CJK radical to the character that it looks like. A font has one glyph for both, and programs that make PDFs
//! often record the radical.

use unicode_normalization::UnicodeNormalization;

/// The radicals that are also written as a word of their own, and that Unicode gives no compatibility form.
const SUPPLEMENT: &str = "⺠民⻁虎⻄西⻅见⻆角⻉贝⻋车⻑長⻒镸⻓长⻔门⻘青⻙韦⻚页⻛风⻜飞⻝食⻢马⻣骨⻤鬼⻥鱼⻦鸟⻧卤⻨麦⻩黄⻪黾⻫斉⻬齐⻭歯⻮齿⻯竜⻰龙⻲亀";

/// Whether `c` is in one of Unicode's two blocks of radicals.
pub fn is_radical(c: char) -> bool {
    ('\u{2E80}'..='\u{2FD5}').contains(&c)
}

/// The character that `c` looks like if it is a radical, and otherwise `c`.
pub fn to_ideograph(c: char) -> char {
    if !is_radical(c) {
        return c;
    }
    let listed = SUPPLEMENT.split_once(c).and_then(|(_, rest)| rest.chars().next());
    listed.or_else(|| c.nfkc().next()).unwrap_or(c)
}
