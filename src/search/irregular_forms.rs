//! English forms that no stemmer can reach. A question asks "did we choose", and the note says "chose".

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// Each base form with its irregular ones. Forms that are commoner as other words (`left`, `bit`, `rose`) are left out.
const FORMS: &str = "arise arose arisen, awake awoke, beat beaten, become became, begin began begun, bend bent, blow blew blown, \
    break broke broken, bring brought, build built, burn burnt, buy bought, catch caught, choose chose chosen, come came, deal dealt, \
    dig dug, draw drew drawn, dream dreamt, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, \
    fight fought, find found, fly flew flown, forbid forbade forbidden, forget forgot forgotten, forgive forgave forgiven, \
    freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, \
    hold held, keep kept, know knew known, lead led, learn learnt, lend lent, lose lost, make made, mean meant, meet met, \
    override overrode overridden, overwrite overwrote overwritten, pay paid, rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, \
    run ran, say said, see saw seen, seek sought, sell sold, send sent, shake shook shaken, shoot shot, show shown, shrink shrank shrunk, \
    sing sang sung, sink sank sunk, sit sat, sleep slept, speak spoke spoken, spend spent, spin spun, stand stood, steal stole stolen, \
    stick stuck, strike struck, swim swam swum, take took taken, teach taught, tear tore torn, tell told, think thought, \
    throw threw thrown, understand understood, undo undid undone, wake woke woken, wear wore worn, withdraw withdrew withdrawn, \
    write wrote written, child children, criterion criteria, foot feet, index indices, man men, matrix matrices, mouse mice, \
    person people, tooth teeth, vertex vertices, woman women, analysis analyses";

static BASES: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    let groups = FORMS.split(", ").filter_map(|group| group.split_once(' '));
    groups.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
});

pub fn base_form(folded: &str) -> &str {
    BASES.get(folded).copied().unwrap_or(folded)
}
