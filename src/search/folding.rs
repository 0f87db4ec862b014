//! Brings the spellings of a word to one form.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A word in lower case, without accents or underscores. Marks that make
/// another letter, as in `й` or `が`, stay.
pub fn fold(word: &str) -> String {
    if word.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return word.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(word.len());
    for c in word.nfkc().flat_map(char::to_lowercase) {
        match c {
            '_' | '\u{0300}'..='\u{036F}' => {}
            'ё' => folded.push('е'),
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            '\u{00C0}'..='\u{03FF}' | '\u{1E00}'..='\u{1FFF}' => {
                folded.extend(c.nfd().filter(|part| !is_combining_mark(*part)))
            }
            _ if c.is_whitespace() => {}
            _ => folded.push(c),
        }
    }
    folded
}
