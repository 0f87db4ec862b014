//! The names of months and weekdays, and the rules for weeks, in the languages that Obsidian writes dates in.

use super::fold_name;

/// The kinds of name that a date format can ask for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum NameKind {
    Month,
    /// A month after the number of its day, which some languages inflect.
    MonthAfterDay,
    ShortMonth,
    Weekday,
    ShortWeekday,
}

/// How weeks are numbered.
#[derive(Clone, Copy)]
pub struct WeekRule {
    /// The first day of a week, with Sunday as 0.
    pub first_weekday: i8,
    /// The day of January that the first week of a year always contains.
    pub january_day: i8,
}

impl WeekRule {
    pub const ISO: Self = Self { first_weekday: 1, january_day: 4 };
    const FROM_SUNDAY: Self = Self { first_weekday: 0, january_day: 1 };
    const FROM_MONDAY: Self = Self { first_weekday: 1, january_day: 1 };

    /// The rule with another first day. Moment.js then shifts the day that the first week contains by as much.
    pub fn starting_on(self, first_weekday: i8) -> Self {
        Self { first_weekday, january_day: self.january_day + first_weekday - self.first_weekday }
    }
}

/// How one language writes dates.
#[derive(Clone)]
pub struct Locale {
    /// The names of each kind, in the order of [`NameKind`]. Months start with January, and weekdays with Sunday.
    names: [Vec<String>; 5],
    /// What follows an ordinal number. `None` stands for the English suffixes, which depend on the number.
    pub ordinal_suffix: Option<&'static str>,
    /// How weeks are numbered.
    pub week: WeekRule,
}

/// Builds the [`Locale`] for a locale of the GNU C library.
macro_rules! locale {
    ($name:ident, $week:ident, $ordinal_suffix:expr) => {{
        use pure_rust_locales::$name::LC_TIME::{ABDAY, ABMON, ALT_MON, DAY, MON};
        Locale::new([ALT_MON.unwrap_or(MON), MON, ABMON, DAY, ABDAY], WeekRule::$week, $ordinal_suffix)
    }};
}

impl Locale {
    fn new(names: [&[&str]; 5], week: WeekRule, ordinal_suffix: Option<&'static str>) -> Self {
        let to_strings = |names: &[&str]| names.iter().map(|name| name.trim().to_owned()).collect();
        Self { names: names.map(to_strings), ordinal_suffix, week }
    }

    /// American English, which is Obsidian's default.
    pub fn english() -> Self {
        locale!(en_US, FROM_SUNDAY, None)
    }

    /// Every known locale, with English first.
    pub fn all() -> Vec<Self> {
        vec![
            Self::english(),
            locale!(de_DE, ISO, Some(".")),
            locale!(fr_FR, ISO, Some("")),
            locale!(es_ES, ISO, Some("º")),
            locale!(it_IT, ISO, Some("º")),
            locale!(pt_BR, FROM_SUNDAY, Some("º")),
            locale!(nl_NL, ISO, Some("de")),
            locale!(ru_RU, ISO, Some("-го")),
            locale!(zh_CN, ISO, Some("日")),
            locale!(ja_JP, FROM_SUNDAY, Some("日")),
            locale!(ko_KR, FROM_SUNDAY, Some("일")),
            locale!(pl_PL, ISO, Some(".")),
            locale!(cs_CZ, ISO, Some(".")),
            locale!(sk_SK, ISO, Some(".")),
            locale!(uk_UA, FROM_MONDAY, Some("-го")),
            locale!(tr_TR, FROM_MONDAY, Some("")),
            locale!(sv_SE, ISO, Some(":e")),
            locale!(da_DK, ISO, Some(".")),
            locale!(nb_NO, ISO, Some(".")),
            locale!(fi_FI, ISO, Some(".")),
            locale!(hu_HU, ISO, Some(".")),
            locale!(ro_RO, FROM_MONDAY, Some("")),
            locale!(ca_ES, ISO, Some("è")),
            locale!(el_GR, ISO, Some("η")),
            locale!(id_ID, FROM_SUNDAY, Some("")),
            locale!(vi_VN, ISO, Some("")),
            locale!(th_TH, FROM_SUNDAY, Some("")),
            locale!(he_IL, FROM_SUNDAY, Some("")),
        ]
    }

    /// The name of this `kind` at `index`, which counts from January or Sunday as 0.
    pub fn name(&self, kind: NameKind, index: usize) -> &str {
        &self.names[kind as usize][index]
    }

    /// The index of the name of this `kind` that is `written`. Case and a final dot do not matter, and a short name may
    /// be cut at any length that leaves no doubt, since programs abbreviate differently.
    pub fn index_of(&self, kind: NameKind, written: &str) -> Option<usize> {
        let written = fold_name(written.trim_end_matches('.'));
        let folded = |kind: NameKind| {
            self.names[kind as usize].iter().map(|name| fold_name(name.trim_end_matches('.')))
        };
        let exact_match = folded(kind).position(|name| name == written);
        if exact_match.is_some() || written.chars().count() < 2 {
            return exact_match;
        }
        let longer_names =
            folded(kind.unabbreviated()?).enumerate().filter(|(_, name)| name.starts_with(&written));
        match longer_names.collect::<Vec<_>>()[..] {
            [(index, _)] => Some(index),
            _ => None,
        }
    }

    /// The locale with the spellings of `examples`. A name without an example gets their case, and their final dot if
    /// it is abbreviated. An example in another language is ignored.
    pub fn spelled_like(&self, examples: &[(NameKind, &str)]) -> Self {
        let known_examples: Vec<_> = examples
            .iter()
            .filter_map(|&(kind, written)| Some((kind, self.index_of(kind, written)?, written)))
            .collect();
        let mut locale = self.clone();
        for &(kind, _, written) in &known_examples {
            let full_names = &self.names[kind.unabbreviated().unwrap_or(kind) as usize];
            for (name, full_name) in locale.names[kind as usize].iter_mut().zip(full_names) {
                if written.ends_with('.') && !name.ends_with('.') && fold_name(name) != fold_name(full_name) {
                    name.push('.');
                }
                if written.starts_with(char::is_lowercase) {
                    *name = name.to_lowercase();
                }
            }
        }
        for (kind, index, written) in known_examples {
            locale.names[kind as usize][index] = written.to_owned();
        }
        locale
    }
}

impl NameKind {
    /// The kind that this one abbreviates, if it is a short one.
    fn unabbreviated(self) -> Option<Self> {
        match self {
            Self::ShortMonth => Some(Self::Month),
            Self::ShortWeekday => Some(Self::Weekday),
            Self::Month | Self::MonthAfterDay | Self::Weekday => None,
        }
    }
}
