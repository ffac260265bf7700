//! Judges by its looks whether a value is a real credential.

/// What people write where a generated value belongs.
const STAND_INS: &[&str] = &[
    "000000",
    "123456",
    "a1b2c3",
    "abc123",
    "abcdef",
    "change",
    "deadbeef",
    "dummy",
    "example",
    "fake",
    "insert",
    "invalid",
    "mock",
    "placeholder",
    "redacted",
    "replace",
    "sample",
    "test",
    "xxxxx",
    "your",
];

/// What marks a gap in a template, or text that was left out.
const GAPS: &[&str] = &["todo", "xxx", "...", "***", "${", "{{", "%("];

/// Words in the keys of tutorials. Real passwords hold them too, so they only lower confidence.
const TUTORIAL_WORDS: &[&str] = &["default", "demo", "insecure", "keyboard cat", "password", "secret"];

/// The random part of a token was typed by a person, or comes from a provider's documentation.
pub(super) fn is_made_up(random: &str) -> bool {
    let lower = random.to_ascii_lowercase();
    let repeats = random.as_bytes().windows(7).any(|run| run.iter().all(|byte| *byte == run[0]));
    // A random value holds a word of four letters once in a few thousand times, and then seldom as a person types it.
    let is_typed = |word: &str| [&word[1..], &word.to_ascii_uppercase()].iter().any(|form| random.contains(form));
    let may_be_chance = |word: &str| {
        word.len() <= 4 && random.len() >= 32 && looks_generated(random) && (random.len() >= 60 || !is_typed(word))
    };
    repeats || distinct(random) < 7 || STAND_INS.iter().any(|word| lower.contains(word) && !may_be_chance(word))
}

/// The value stands in for a real one, or is too short to be meant.
pub fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    is_stand_in(value) || TUTORIAL_WORDS.iter().any(|word| lower.contains(word))
}

fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let bracketed = value.starts_with(['<', '[', '{']) && value.ends_with(['>', ']', '}']);
    let for_development = lower.split(|c: char| !c.is_ascii_alphabetic()).any(|word| matches!(word, "dev" | "local"));
    bracketed || for_development || is_made_up(value) || GAPS.iter().any(|word| lower.contains(word))
}

/// The value reads as a password or key, not as a name, a message, a path or a hash.
pub(super) fn reads_as_credential(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let is_name = value.split(['_', '-', '.', ':', '/']).all(|part| {
        let word = part.trim_end_matches(|c: char| c.is_ascii_digit());
        part.len() - word.len() <= 2 && word.bytes().all(|byte| byte.is_ascii_alphabetic())
    });
    value.len() >= 8
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && has(u8::is_ascii_alphabetic)
        && has(|byte| byte.is_ascii_digit() || b"!@#".contains(byte))
        && !is_name
        && !value.starts_with(['/', '$', '#', '^', '@', '<'])
        && !["://", "[", "\\", "pbkdf2"].iter().any(|mark| value.contains(mark))
        && !["pk_", "pk.", "phc_", "AIza"].iter().any(|publishable| value.starts_with(publishable))
        && !is_stand_in(value)
}

/// The text mixes cases and digits as generated text does, and names seldom do.
pub(super) fn looks_generated(text: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = text.as_bytes().windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    changes * 5 >= text.len() * 2 && text.bytes().any(|byte| byte.is_ascii_digit())
}

/// A hosting provider or a password manager made it, so it opens something real.
pub(super) fn is_generated_password(password: &str) -> bool {
    let is_hex = password.len() >= 20 && password.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex || (password.len() >= 12 && looks_generated(password))
}

fn distinct(text: &str) -> u32 {
    text.bytes().fold(0u128, |seen, byte| seen | 1 << (byte % 128)).count_ones()
}
