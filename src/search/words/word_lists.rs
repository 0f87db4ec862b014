//! Fixed lists of words: everyday words of programming, polite filler in other languages, and irregular English forms.

use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// Words that nearly every text about code has. They are listed because a vault of five lessons is too small for its
/// statistics to show that they are common.
const EVERYDAY_WORDS: &str = "\
    add again already also always another anything app application around back bad behavior behaviour best better \
    branch break broken bug build call cannot case cause change check class clean code come command commit config \
    continue correct could create current currently data default delete description different directory done else \
    end ensure error every everything example exception exist exit expect explain fail failure feature file find first \
    fix folder follow found function get give go good happen help implement instead issue just keep know last let like \
    line list look make many may maybe mean message method much must name need never new next note nothing now object \
    old one open option output pass please possible problem project push put read really reason refactor remove rename \
    report request result return right run say see seem set show since something start step still stop string support \
    sure take tell test thank thing think time try two type update use user value variable version want way well \
    without work write wrong yes";

/// The words that nearly every text about code has, each in one inflection.
pub fn everyday_words() -> impl Iterator<Item = &'static str> {
    EVERYDAY_WORDS.split(' ')
}

/// Courtesies and the commonest requests in other languages, which say as little about a prompt's subject as the everyday
/// words do.
pub const FILLER: &str = "\
    bitte danke vielen dank kannst könntest können gerne prüfen weiter favor gracias muchas puedes podrías revisa \
    merci beaucoup plaît peux pourrais pouvez obrigado obrigada pode poderia grazie mille favore puoi potresti \
    alsjeblieft bedankt tack lütfen teşekkürler пожалуйста спасибо большое можешь можете проверь продолжай \
    確認 修正 実行 追加 変更 コミット テスト プッシュ ビルド ファイル エラー コード \
    谢谢 麻烦 可以 继续 检查 确认 修改 提交 运行 测试 问题 代码 文件 \
    해주세요 해줘 주십시오 감사합니다 부탁드립니다 했습니다 확인 수정 커밋 테스트";
/// Chinese characters that are pronouns, particles or part of a request.
const CHINESE_FUNCTION_CHARACTERS: &str = "的了吗吧呢请帮我你您把给一";

/// Whether a `pair` of characters in a script without spaces is grammar rather than a word: it has Japanese hiragana, in
/// which endings and particles are written, or a Chinese particle.
pub fn is_grammatical_pair(pair: &str) -> bool {
    pair.contains(|c| matches!(c, '\u{3041}'..='\u{309F}') || CHINESE_FUNCTION_CHARACTERS.contains(c))
}

/// English inflections that no stemmer can reduce: a question asks "did we choose", and the note says "chose". Each
/// group is a base form followed by its irregular forms. Forms that are commoner as other words (`left`, `bit`, `rose`)
/// are omitted.
const IRREGULAR_FORMS: &str = "arise arose arisen, awake awoke, beat beaten, become became, begin began begun, bend bent, blow blew blown, \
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

/// Maps each irregular form to its base form.
static BASE_FORMS: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    let groups = IRREGULAR_FORMS.split(", ").filter_map(|group| group.split_once(' '));
    groups.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
});

/// The base form of an irregular English word, such as `choose` for `chose`. Any other word is returned unchanged.
pub fn base_form(folded: &str) -> &str {
    BASE_FORMS.get(folded).copied().unwrap_or(folded)
}
