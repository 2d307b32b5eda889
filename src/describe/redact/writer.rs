//! Redaction for the program's own `fmt` layer.

use std::{
    io::{self, Write},
    ops::Range,
};

use tracing::Metadata;
use tracing_subscriber::fmt::MakeWriter;

use super::{REDACTED, Rarity, Secrets, Syntax, replace};

/// Wraps the writer of a `fmt` layer, so that its lines lose their secrets as reports do.
///
/// It reads each event as text, with the fields of the spans that the line shows. Colours stay, and a
/// JSON line stays valid.
///
/// ```
/// use tracing_subscriber::{fmt, prelude::*};
///
/// tracing_subscriber::registry()
///     .with(fmt::layer().with_writer(lastword::redacting(std::io::stderr)))
///     .with(lastword::layer())
///     .init();
/// lastword::install()?;
/// # Ok::<(), lastword::Report>(())
/// ```
pub fn redacting<M>(make_writer: M) -> Redacting<M> {
    Redacting(make_writer)
}

/// A `MakeWriter` whose writers remove secrets. See [`redacting`].
#[derive(Clone, Debug)]
pub struct Redacting<M>(M);

impl<'a, M: MakeWriter<'a>> MakeWriter<'a> for Redacting<M> {
    type Writer = Writer<M::Writer>;

    fn make_writer(&'a self) -> Self::Writer {
        Writer { inner: self.0.make_writer(), unfinished: Vec::new() }
    }

    fn make_writer_for(&'a self, metadata: &Metadata<'_>) -> Self::Writer {
        Writer { inner: self.0.make_writer_for(metadata), unfinished: Vec::new() }
    }
}

/// Passes on whole lines. The `fmt` layer writes each event at once, so nothing waits as a rule.
pub struct Writer<W: Write> {
    inner: W,
    /// What has no line's end yet. A secret may go on in the next write.
    unfinished: Vec<u8>,
}

impl<W: Write> Write for Writer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unfinished.is_empty() && bytes.ends_with(b"\n") {
            pass_on(bytes, &mut self.inner)?;
        } else {
            self.unfinished.extend_from_slice(bytes);
            if bytes.ends_with(b"\n") {
                self.finish()?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.finish()?;
        self.inner.flush()
    }
}

impl<W: Write> Writer<W> {
    fn finish(&mut self) -> io::Result<()> {
        pass_on(&std::mem::take(&mut self.unfinished), &mut self.inner)
    }
}

impl<W: Write> Drop for Writer<W> {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

impl<W: Write> std::fmt::Debug for Writer<W> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Writer").finish_non_exhaustive()
    }
}

fn pass_on(bytes: &[u8], to: &mut impl Write) -> io::Result<()> {
    let clean = scrubbed(&String::from_utf8_lossy(bytes));
    to.write_all(clean.as_ref().map_or(bytes, String::as_bytes))
}

fn scrubbed(event: &str) -> Option<String> {
    // Colours come between a field's name and its value.
    let uncoloured =
        event.contains('\x1b').then(|| runs(event).map(|(_, text)| text).collect::<String>());
    let text = uncoloured.as_deref().unwrap_or(event);
    let is_json = text.starts_with("{\"") && text.trim_end().ends_with('}');
    let syntax = if is_json { Syntax::Unknown } else { Syntax::Log };
    let mut secrets = Secrets::default();
    secrets.scan_as(text, syntax);
    let places = secrets.places(text, secrets.found_any.then_some(syntax), Rarity::Ordinary);
    match uncoloured {
        _ if places.is_empty() => None,
        Some(_) => Some(replace_between_colours(event, &places)),
        None if is_json => Some(replace_in_json(event, &places)),
        None => replace(event, places),
    }
}

/// Each run of text, after the colour code that starts it.
fn runs(mut rest: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let parameters = rest
            .strip_prefix("\x1b[")
            .map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';'));
        let after_code = parameters.and_then(|it| it.strip_prefix('m')).unwrap_or(rest);
        let code = &rest[..rest.len() - after_code.len()];
        let mut escapes = after_code.match_indices('\x1b').map(|(at, _)| at);
        let text;
        (text, rest) = after_code
            .split_at(escapes.find(|&at| at + code.len() > 0).unwrap_or(after_code.len()));
        (code.len() + text.len() > 0).then_some((code, text))
    })
}

/// `places` are in the text without its colours.
fn replace_between_colours(event: &str, mut places: &[Range<usize>]) -> String {
    let (mut clean, mut at) = (String::with_capacity(event.len()), 0);
    for (code, text) in runs(event) {
        clean.push_str(code);
        for character in text.chars() {
            match places.first() {
                Some(place) if place.start == at => clean.push_str(REDACTED),
                Some(place) if place.start < at => {}
                _ => clean.push(character),
            }
            at += character.len_utf8();
            places = &places[usize::from(places.first().is_some_and(|place| place.end <= at))..];
        }
    }
    clean
}

/// Replaces only what is inside a string, by whole escapes, or else a whole number.
fn replace_in_json(line: &str, mut places: &[Range<usize>]) -> String {
    let (mut clean, mut at) = (String::with_capacity(line.len()), 0);
    let (mut in_string, mut is_hiding) = (false, false);
    while let Some(character) = line[at..].chars().next() {
        let is_scalar = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
        let rest = &line[at..];
        let len = match character {
            '\\' => rest
                .char_indices()
                .nth(if rest.starts_with("\\u") { 6 } else { 2 })
                .map_or(rest.len(), |it| it.0),
            _ if !in_string && is_scalar(character) => {
                rest.find(|c| !is_scalar(c)).unwrap_or(rest.len())
            }
            _ => character.len_utf8(),
        };
        places = &places[places.partition_point(|place| place.end <= at)..];
        let is_content = if in_string { character != '"' } else { is_scalar(character) };
        // A line that only looks like JSON may end inside a string.
        let is_content = is_content && !rest[..len].contains('\n');
        let is_secret = is_content && places.first().is_some_and(|place| place.start < at + len);
        match (is_secret, in_string) {
            (false, _) => clean.push_str(&rest[..len]),
            (true, true) => clean.push_str(if is_hiding { "" } else { REDACTED }),
            (true, false) => clean.extend(["\"", REDACTED, "\""]),
        }
        (in_string, is_hiding, at) = (in_string ^ (character == '"'), is_secret, at + len);
    }
    clean
}
