//! The record that stderr gets when the full report cannot be had. It is made in memory that was set
//! aside at install, and waits on no lock.

use std::{
    fmt,
    io::Write,
    mem::{self, ManuallyDrop},
    sync::{Arc, Mutex},
    time::Duration,
};

use lastword_sinks::{
    Crash, Frame, Incident, IncidentId, Kind, Span, Text, Value, host,
    host::{CUT, lock_within},
};
use tracing::Metadata;

use crate::{
    capture::{spans, spans::Fields, stack::interrupted::Interrupted},
    describe::redact::{REDACTED, coarse::Coarse},
    reporter::ledger::Letter,
};

/// Half from each end.
const SPANS: usize = 16;
const FIELDS_PER_SPAN: usize = 32;
const FRAMES: usize = 32;
const BYTES_PER_TEXT: usize = 256;

/// The text that a record can copy.
const ARENA_BYTES: usize = 16 << 10;
/// Room for that with each byte escaped as six, and for names, paths and the layout around them.
const RECORD_BYTES: usize = 256 << 10;
/// Room for a record without spans or frames.
const BARE_RECORD_BYTES: usize = 16 << 10;

static SUPPLIES: Mutex<Option<Supplies>> = Mutex::new(None);

/// The memory for one record. None of it is freed, or outgrows its capacity.
pub(super) struct Supplies {
    arena: &'static mut [u8],
    crash: Option<Box<Crash>>,
    /// A sink that is abandoned may go on reading these, so they are on no stack.
    pub(super) brief: Option<&'static mut Incident>,
    pub(super) letter: Option<Arc<Letter>>,
    spans: Vec<Arc<Span>>,
    bare_record: String,
    record: String,
}

pub(super) fn prepare() {
    let span = |_| {
        let mut span = Span::new("");
        span.fields.reserve_exact(FIELDS_PER_SPAN);
        Arc::new(span)
    };
    if let Some(mut supplies) = lock_within(&SUPPLIES, Duration::ZERO) {
        supplies.get_or_insert_with(|| Supplies {
            arena: vec![0; ARENA_BYTES].leak(),
            crash: Some(Box::default()),
            brief: Some(Box::leak(Incident::new(Kind::Crash, "").into())),
            letter: Some(Letter::new(IncidentId::random(), 0)),
            spans: (0..SPANS).map(span).collect(),
            bare_record: String::with_capacity(BARE_RECORD_BYTES),
            record: String::with_capacity(RECORD_BYTES),
        });
    }
}

impl Supplies {
    pub(super) fn take() -> Option<ManuallyDrop<Self>> {
        lock_within(&SUPPLIES, Duration::ZERO)?.take().map(ManuallyDrop::new)
    }

    /// A copy of as much of `text` as there is room for.
    pub(super) fn text(&mut self, text: impl fmt::Display) -> Text {
        let room = self.arena.len().saturating_sub(CUT.len()).min(BYTES_PER_TEXT);
        let mut rest = &mut self.arena[..room];
        let is_whole = write!(rest, "{text}").is_ok();
        let written = room - rest.len();
        let mut len = self.arena[..written].utf8_chunks().next().map_or(0, |c| c.valid().len());
        if !is_whole {
            let Some(place) = self.arena.get_mut(len..len + CUT.len()) else { return CUT.into() };
            place.copy_from_slice(CUT.as_bytes());
            len += CUT.len();
        }
        let (copy, rest) = mem::take(&mut self.arena).split_at_mut(len);
        self.arena = rest;
        str::from_utf8(copy).unwrap_or_default().into()
    }

    /// Puts `crash` in the box that was kept for it.
    pub(super) fn boxed(&mut self, crash: Crash) -> Option<Box<Crash>> {
        let mut boxed = self.crash.take()?;
        // What was there may have been overwritten, so it is not dropped.
        mem::forget(mem::replace(&mut *boxed, crash));
        Some(boxed)
    }

    /// The record of `incident` as it is, before anything that the program may have damaged is read.
    pub(super) fn bare_record(&mut self, incident: &Incident) -> &'static [u8] {
        host::crash_record(incident, &[], mem::take(&mut self.bare_record)).leak()
    }

    /// The record of `incident` with the innermost calls of `stack`.
    pub(super) fn record(&mut self, incident: &mut Incident, stack: &Interrupted) -> &'static [u8] {
        let mut unnamed = stack.unnamed();
        let count = unnamed.len().min(FRAMES);
        let frames: [Frame; FRAMES] = std::array::from_fn(|_| unnamed.next().unwrap_or_default());
        incident.cut.backtrace = stack.is_cut() || unnamed.len() > 0;
        host::crash_record(incident, &frames[..count], mem::take(&mut self.record)).leak()
    }

    /// Gives `incident` this thread's spans.
    pub(super) fn add_spans(&mut self, incident: &mut Incident) {
        let (mut secrets, mut count) = (Coarse::new(), 0_usize);
        let saw_all = spans::peek(|_, fields| {
            for (name, value, text) in fields.iter() {
                secrets.learn(name, &value, text);
            }
            count += 1;
        });
        if !saw_all {
            secrets.suspect_everything();
        }

        let cut = count.saturating_sub(SPANS);
        let mut spans = ManuallyDrop::new(mem::take(&mut self.spans));
        let (mut places, mut depth) = (spans.iter_mut().filter_map(Arc::get_mut), 0..);
        let mut shown = 0;
        spans::peek(|metadata, fields| {
            if !depth.next().is_some_and(|depth| (SPANS / 2..SPANS / 2 + cut).contains(&depth))
                && let Some(span) = places.next()
            {
                self.fill(span, metadata, fields, &secrets);
                shown += 1;
            }
        });
        while spans.len() > shown {
            mem::forget(spans.pop());
        }
        incident.cut.spans = count.saturating_sub(shown) as u64;
        incident.spans = mem::take(&mut spans);
    }

    fn fill(
        &mut self,
        span: &mut Span,
        metadata: &Metadata<'static>,
        fields: &Fields,
        secrets: &Coarse,
    ) {
        span.name = metadata.name().into();
        span.target = metadata.target().into();
        span.file = metadata.file().map(Into::into);
        span.line = metadata.line();
        for (name, value, text) in fields.iter().take(FIELDS_PER_SPAN) {
            let value = match value {
                _ if secrets.hides(name, &value, text) => REDACTED.into(),
                Value::Text(_) => Value::Text(self.text(text)),
                other => other,
            };
            span.fields.retain(|(known, _)| known != name);
            span.fields.push((name.into(), value));
        }
    }
}
