//! Values of several lines, in YAML and in the excerpts that parsers show.

use memchr::memmem;

use super::Finder;
use crate::describe::redact::{
    lex::{Unit, count, count_back, first, from, phrase_end, skip, unit},
    looks,
    names::Label,
};

impl Finder<'_> {
    /// The end of the line, if only YAML's `|` or `>`, tags, anchors and a comment are left in it from
    /// `at` on, and whether there is such a `|` or `>`.
    pub(super) fn block_header(&self, at: usize) -> Option<(Unit, bool)> {
        let text = self.sample(at);
        let mut next = unit(text, at);
        while next.byte == b'!' || next.byte == b'&' {
            next = skip(text, next.start + self.word(next.start).len().max(1), b" ");
        }
        if !b"|>".contains(&next.byte) {
            return Some((unit(self.text, at), false)).filter(|(end, _)| end.ends_line());
        }
        next = skip(text, next.end, b"+-123456789 ");
        if next.byte == b'#' {
            while !next.ends_line() {
                next = unit(text, next.end);
            }
        }
        Some((unit(self.text, next.start), true)).filter(|(end, _)| end.ends_line())
    }

    /// The lines after `line_end` that are indented more than the name at `name`, as YAML continues a
    /// value. Unless it `is_scalar`, they may as well be a map or a cause.
    pub(super) fn block(&mut self, label: Label, name: usize, line_end: Unit, is_scalar: bool) {
        let text = self.text;
        let indent = |at| count_back(text, at, 256, |byte| byte == b' ');
        let (mut end, mut start) = (line_end.start, None);
        loop {
            let mut at = next_content(text, end);
            if !is_scalar && text[at..].starts_with(b"- ") {
                at += 2;
            } else if at == end || at == text.len() || indent(at) <= indent(name) {
                return;
            }
            let line = &text[at..phrase_end(self.sample(at), at, b"")];
            if !is_scalar && line.starts_with(b"value: ") {
                self.scalar(label, at + "value: ".len(), false);
            }
            let is_other = line.contains(&b':') || line.starts_with(b"^") || looks::explains(line);
            if !is_scalar && is_other || start.is_none() && !label.admits(line) {
                return;
            }
            end = end_of_line(text, at, line_end);
            self.hide(at..end, false);
            self.hidden.start = self.hidden.start.min(*start.get_or_insert(at));
        }
    }

    /// The one line that the `toml` crate quotes, if that is inside a string which began on an earlier
    /// one. Its name is out of sight, so it may be any secret. `at` is after `TOML`.
    pub(super) fn toml_excerpt(&mut self, at: usize) {
        let text = self.text;
        if !text[at..].starts_with(b" parse error at line ") {
            return;
        }
        let digits = at + count(self.sample(at), at, |byte| !b"\\\r\n".contains(&byte));
        let line_end = unit(text, digits);
        let start = next_content(text, digits);
        if !line_end.ends_line() || start < self.excerpted {
            return;
        }
        self.excerpted = end_of_line(text, start, line_end);
        let line = &text[start..self.excerpted];
        let explanation = next_content(text, self.excerpted);
        let explanation = first(from(text, explanation), 40);
        let says = |word: &str| memmem::find(explanation, word.as_bytes()).is_some();
        let quote = line.iter().position(|byte| b"\"'".contains(byte));
        let head = &line[..quote.unwrap_or(line.len())];
        let opens = quote.is_some()
            && (head.windows(2).any(|it| it == b" =")
                || head.ends_with(b"=") && !looks::generated(head));
        let is_inside = match line[head.len()..] {
            _ if opens => false,
            _ if says("multi") => true,
            [] => says("escape") || says("unicode"),
            // The quote closes a string.
            [_] => true,
            [first, second, third, ..] => first == second && first == third,
            _ => false,
        };
        if is_inside {
            self.hide(start..self.excerpted, false);
        }
    }
}

/// The start of the next line's text, past an excerpt's margin such as `12 |`, and lines that only point.
fn next_content(text: &[u8], line_end: usize) -> usize {
    let mut at = skip(text, line_end, b" \t\r\n").start;
    for _ in 0..4 {
        let digits = count(first(text, at + 8), at, |byte| byte.is_ascii_digit());
        let bar = at + digits + usize::from(digits > 0 && text[at + digits..].starts_with(b" "));
        let Some(rest) = ["|", "│"].iter().find_map(|it| text[bar..].strip_prefix(it.as_bytes()))
        else {
            break;
        };
        let blank: &[u8] = if digits == 0 { b" \t\r\n^" } else { b" \t\r\n" };
        at = skip(text, text.len() - rest.len(), blank).start;
    }
    at
}

/// The end of the line at `at`, in a text whose lines end as `like` does. An escaped one may be the last
/// of its string.
fn end_of_line(text: &[u8], at: usize, like: Unit) -> usize {
    let mut next = unit(text, at);
    while !(next.ends_line() && (next.is_plain() || next.escape == like.escape)
        || next.byte == b'"' && next.is_plain() && !like.is_plain())
    {
        next = unit(text, next.end);
    }
    next.start
}
