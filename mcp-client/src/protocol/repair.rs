//! JSON as Python and JavaScript really write it.

use std::fmt::Write;

/// Mends a message that `serde_json` has refused, as the host does with its servers'. It replaces half a surrogate pair
/// (a cut emoji) with U+FFFD and `NaN` or `Infinity` with `null`, and escapes control characters in strings.
pub fn repair_json(text: &str) -> String {
    let (mut repaired, mut rest, mut in_string) = (String::with_capacity(text.len()), text, false);
    while let Some(next) = rest.chars().next() {
        let mut taken = next.len_utf8();
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| !in_string && rest.starts_with(word));
        if let Some(word) = word {
            taken = word.len();
            repaired.push_str("null");
        } else if in_string && next == '\\' {
            let (escape, length) = escape(rest);
            taken = length;
            repaired.push_str(escape);
        } else if in_string && next < ' ' {
            let _ = write!(repaired, "\\u{:04x}", u32::from(next));
        } else {
            in_string ^= next == '"';
            repaired.push(next);
        }
        rest = &rest[taken..];
    }
    repaired
}

/// What to write for the escape that starts `text`, and how long that escape is.
fn escape(text: &str) -> (&str, usize) {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    match (unit(0), unit(6)) {
        (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (&text[..12], 12),
        (Some(0xD800..=0xDFFF), _) => ("\u{FFFD}", 6),
        _ => text.get(..2).map_or(("\\", 1), |pair| (pair, 2)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    #[test]
    fn it_mends_what_is_wrong_and_nothing_else() {
        assert_eq!(repair_json(r#"["a\ud83d", "\ude00\ud83d\ude00"]"#), "[\"a\u{FFFD}\", \"\u{FFFD}\\ud83d\\ude00\"]");
        assert_eq!(
            repair_json(r#"[NaN, -Infinity, "NaN \" NaN", "\\ud83d"]"#),
            r#"[null, null, "NaN \" NaN", "\\ud83d"]"#
        );
        assert_eq!(repair_json("\"a\tb\""), r#""a\u0009b""#);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn valid_json_is_unchanged_and_nothing_panics(text in r#"(\\|"|u|d83d|é|NaN|.){0,20}"#) {
            let json = serde_json::json!([text]).to_string();
            prop_assert_eq!(repair_json(&json), json);
            let raw = format!("\"{text}");
            prop_assert!(repair_json(&raw).starts_with('"'));
        }
    }
}
