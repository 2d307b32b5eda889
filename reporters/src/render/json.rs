//! Writes JSON that is also inert on a terminal. Nothing here locks, or allocates if the buffer has room.

use std::io::{self, Write};

use serde::Serialize;

use super::escape::is_active;

/// Writes `value` and a newline.
#[inline]
pub(crate) fn line<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> io::Result<()> {
    let start = out.len();
    serde_json::to_writer(&mut *out, value)?;
    // JSON escapes the controls below the space. Looking for the others once is quicker than in each string.
    if out[start..].iter().fold(0, |highest, &byte| byte.max(highest)) > b'~' {
        spell_out(out, start)?;
    }
    out.push(b'\n');
    Ok(())
}

/// Escapes the characters from `start` on that JSON allows and a terminal would act on. They can only be
/// in strings. The new text is built behind the old, which is then removed.
#[inline(never)]
fn spell_out(out: &mut Vec<u8>, start: usize) -> io::Result<()> {
    let (mut copied, end) = (start, out.len());
    for at in start..end {
        if matches!(out[at], 0x7f | 0xc0..)
            && let Some(chunk) = out[at..end.min(at + 4)].utf8_chunks().next()
            && let Some(c) = chunk.valid().chars().next().filter(|&c| is_active(c))
        {
            out.extend_from_within(copied..at);
            write!(out, "\\u{:04x}", u32::from(c))?;
            copied = at + c.len_utf8();
        }
    }
    if copied > start {
        out.extend_from_within(copied..end);
        out.drain(start..end);
    }
    Ok(())
}
