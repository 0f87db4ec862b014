//! Normalizes the different spellings of a word to one form.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::text::SOFT_HYPHEN;

const MAX_SYLLABLE_BYTES: usize = 7;

/// Returns `word` in lower case, without accents, underscores or soft hyphens. Marks that make a different letter, as in `й` or `が`,
/// are kept.
pub fn fold(word: &str) -> String {
    if word.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return word.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(word.len());
    for c in word.nfkc().flat_map(char::to_lowercase) {
        match c {
            '_' | SOFT_HYPHEN | '\u{0300}'..='\u{036F}' => {}
            'ё' => folded.push('е'),
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            // Arabic and Hebrew are mostly written without their vowel marks.
            '\u{0591}'..='\u{05C7}'
            | '\u{0610}'..='\u{061A}'
            | '\u{0640}'
            | '\u{064B}'..='\u{065F}'
            | '\u{0670}' => {}
            '\u{06D6}'..='\u{06ED}' => {}
            'أ' | 'إ' | 'آ' | 'ٱ' => folded.push('ا'),
            'ى' | 'ی' => folded.push('ي'),
            'ؤ' | 'ئ' => folded.push('ء'),
            'ة' => folded.push('ه'),
            'ک' => folded.push('ك'),
            // In Unicode, each final letter of Hebrew comes just before its usual form.
            'ך' | 'ם' | 'ן' | 'ף' | 'ץ' => folded.extend(char::from_u32(u32::from(c) + 1)),
            '٠'..='٩' | '۰'..='۹' => folded.extend(char::from_digit(u32::from(c) % 16, 10)),
            '\u{00C0}'..='\u{03FF}' | '\u{1E00}'..='\u{1FFF}' => {
                folded.extend(c.nfd().filter(|part| !is_combining_mark(*part)))
            }
            _ if c.is_whitespace() => {}
            _ => folded.push(c),
        }
    }
    folded
}

/// An extra term that keeps the accents of a short, accented Latin `word`: `=` followed by the word in lower case.
/// `None` for any other word. Folding removes accents, but in Vietnamese they are what tells most words apart.
pub fn accented_term(word: &str, folded: &str) -> Option<String> {
    let is_accented_latin = !word.is_ascii() && folded.is_ascii();
    if !is_accented_latin || folded.len() > MAX_SYLLABLE_BYTES {
        return None;
    }
    Some("=".chars().chain(word.nfc().flat_map(char::to_lowercase)).collect())
}
