//! Text that is written as base64, as hex, or as `Debug` lists its bytes. It may repeat a secret too.

use std::ops::Range;

use super::{
    anchors,
    lex::{count, token_around},
};

/// Calls `found` with each such place in `text`, and what it stands for.
pub(super) fn each(text: &str, found: &mut dyn FnMut(Range<usize>, &[u8])) {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while let Some(run) = anchors::long_run(bytes, at) {
        let word = token_around(bytes, run);
        at = word.end;
        let digits = text[word.clone()].trim_start_matches("0x").as_bytes();
        let is_hex = digits.iter().all(u8::is_ascii_hexdigit);
        found(word, &if is_hex { unpack(digits, 4, hex) } else { unpack(digits, 6, base64) });
    }
    for start in memchr::memchr_iter(b'[', bytes).map(|bracket| bracket + 1) {
        let in_list = |byte: u8| byte.is_ascii_hexdigit() || b", \n".contains(&byte);
        let list = start..start + count(bytes, start, in_list);
        // `{:?}` lists them in decimal, and tracing in hex.
        for radix in [10, 16] {
            let items = text[list.clone()].split([',', ' ', '\n']).filter(|item| !item.is_empty());
            let items = items.map_while(|item| u8::from_str_radix(item, radix).ok());
            found(list.clone(), &items.collect::<Vec<_>>());
        }
    }
}

fn hex(digit: u8) -> Option<u32> {
    char::from(digit).to_digit(16)
}

/// Either alphabet.
fn base64(digit: u8) -> Option<u32> {
    Some(u32::from(match digit {
        b'A'..=b'Z' => digit - b'A',
        b'a'..=b'z' => digit - b'a' + 26,
        b'0'..=b'9' => digit - b'0' + 52,
        b'+' | b'-' => 62,
        b'/' | b'_' => 63,
        _ => return None,
    }))
}

/// The bytes that `digits` of `width` bits each spell.
fn unpack(digits: &[u8], width: u32, value: fn(u8) -> Option<u32>) -> Vec<u8> {
    let (mut bytes, mut bits, mut len) = (Vec::with_capacity(digits.len()), 0_u32, 0);
    for digit in digits.iter().map_while(|&digit| value(digit)) {
        (bits, len) = (bits << width | digit, len + width);
        if len >= 8 {
            len -= 8;
            bytes.push((bits >> len) as u8);
        }
    }
    bytes
}
