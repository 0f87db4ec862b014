//! Words that nearly every talk about code has. A vault of five lessons cannot show by its counts that they tell
//! little, so they are listed.

const WORDS: &str = "\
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

/// Each of them, in one of its forms.
pub fn words() -> impl Iterator<Item = &'static str> {
    WORDS.split(' ')
}
