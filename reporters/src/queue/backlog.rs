//! The bounded queue, and the count of what it turns away.

use std::{collections::VecDeque, sync::Arc};

use crate::{Cause, Incident, Kind, Value, fallback::Kept};

/// Limits in incidents and in bytes. Each class of incident may fill the queue up to its own.
const ORDINARY: (usize, usize) = (2048, 16 << 20);
const RARE: (usize, usize) = (ORDINARY.0 + RESERVE, 20 << 20);
const FATAL: (usize, usize) = (RARE.0 + RESERVE, 32 << 20);
const RESERVE: usize = 64;

/// A batch stops growing at this size, well within what collectors take in one request.
const BATCH_BYTES: usize = 512 << 10;

/// How many delivered incidents are kept for their buffers, and how large each may be.
const SPARES: usize = ORDINARY.0;
const SPARE_BYTES: usize = 4 << 10;

/// The fingerprint of the incident that says how many were dropped.
const DROPPED_FINGERPRINT: u64 = u64::from_be_bytes(*b"dropped!");

#[derive(Default)]
pub(super) struct Backlog {
    entries: VecDeque<Entry>,
    bytes: usize,
    /// Counts what has been turned away since the count was last queued.
    overflow: Option<Incident>,
    spares: Vec<Arc<Incident>>,
    /// How many entries there have been.
    pub(super) entered: u64,
}

pub(super) struct Entry {
    pub(super) incident: Arc<Incident>,
    bytes: usize,
    /// Its place in the order of arrival, from 1.
    pub(super) number: u64,
    _kept: Kept,
}

impl Backlog {
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.overflow.is_none()
    }

    /// Whether any of the first `entered` entries is here, or a count of dropped incidents.
    pub(super) fn has_any_of(&self, entered: u64) -> bool {
        self.overflow.is_some() || self.entries.iter().any(|entry| entry.number <= entered)
    }

    /// Whether there is enough here that delivery should not wait for more.
    pub(super) fn is_filling(&self) -> bool {
        !self.within((ORDINARY.0 / 8, ORDINARY.1 / 8))
    }

    /// Queues a copy of `incident` if there is room for it.
    pub(super) fn offer(&mut self, incident: &Incident) -> bool {
        let fits = self.within(ORDINARY)
            || (self.within(RARE) && self.is_rare(incident))
            || (self.within(FATAL) && incident.fatal);
        if fits {
            // The process is about to end, and a long backlog would use up the time that is left.
            let first = incident.fatal && self.entries.len() > RESERVE;
            let copy = self.copy(incident);
            self.insert(if first { 0 } else { self.entries.len() }, copy);
        }
        fits
    }

    /// Counts an incident for which there was no room.
    pub(super) fn count_dropped(&mut self, incident: &Incident) {
        let overflow = self.overflow.get_or_insert_with(|| Incident {
            fingerprint: DROPPED_FINGERPRINT,
            code: Some("lastword.dropped".into()),
            service: incident.service.clone(),
            pid: incident.pid,
            ..Incident::new(Kind::Error, "")
        });
        overflow.dropped = overflow.dropped.saturating_add(incident.count());
    }

    /// Puts the count of dropped incidents, if there is one, first in line.
    pub(super) fn queue_count(&mut self, destination: &str) {
        // A count that is being retried is there already, and the next keeps growing behind it.
        if self.entries.front().is_some_and(|first| first.incident.dropped > 0) {
            return;
        }
        if let Some(count) = self.take_count(destination) {
            self.insert(0, count);
        }
    }

    /// Takes up to `most` incidents, and at least one if there is any.
    pub(super) fn take_batch(&mut self, most: usize) -> Vec<Entry> {
        let (mut count, mut bytes) = (0, 0);
        for entry in self.entries.iter().take(most) {
            if count > 0 && bytes + entry.bytes > BATCH_BYTES {
                break;
            }
            (count, bytes) = (count + 1, bytes + entry.bytes);
        }
        self.bytes -= bytes;
        self.entries.drain(..count).collect()
    }

    /// Returns a batch to the head of the queue.
    pub(super) fn put_back(&mut self, batch: Vec<Entry>) {
        for entry in batch.into_iter().rev() {
            self.bytes += entry.bytes;
            self.entries.push_front(entry);
        }
    }

    /// Takes everything, with the count of dropped incidents first.
    pub(super) fn take_all(&mut self, destination: &str) -> Vec<Entry> {
        if let Some(count) = self.take_count(destination) {
            self.insert(0, count);
        }
        self.bytes = 0;
        self.entries.drain(..).collect()
    }

    /// Takes what it has room for from `spares`, which [`to_spares`] made.
    pub(super) fn recycle(&mut self, spares: &mut Vec<Arc<Incident>>) {
        let room = SPARES - self.spares.len();
        self.spares.extend(spares.drain(..room.min(spares.len())));
    }

    fn copy(&mut self, incident: &Incident) -> Arc<Incident> {
        let Some(mut spare) = self.spares.pop() else { return incident.clone().into() };
        Arc::make_mut(&mut spare).clone_from(incident);
        spare
    }

    fn take_count(&mut self, destination: &str) -> Option<Arc<Incident>> {
        let mut count = self.overflow.take()?;
        count.message =
            format!("the queue for {destination} was full: {} dropped", incidents(count.dropped))
                .into();
        count.chain = vec![Cause::new(count.message.clone())];
        Some(count.into())
    }

    fn insert(&mut self, index: usize, incident: Arc<Incident>) {
        let bytes = weigh(&incident);
        self.bytes += bytes;
        self.entered += 1;
        // A count stands for incidents that came earlier, so any flush waits for it.
        let number = if incident.dropped > 0 { 0 } else { self.entered };
        let _kept = Kept::new(&incident);
        self.entries.insert(index, Entry { incident, bytes, number, _kept });
    }

    fn within(&self, (count, bytes): (usize, usize)) -> bool {
        self.entries.len() < count && self.bytes < bytes
    }

    /// Whether `incident` differs from the flood that filled the queue.
    fn is_rare(&self, incident: &Incident) -> bool {
        let mut newest = self.entries.iter().rev().take(RESERVE);
        newest.all(|entry| entry.incident.fingerprint != incident.fingerprint)
    }
}

/// The incidents of a finished batch that are worth using again.
pub(super) fn to_spares(mut spares: Vec<Arc<Incident>>) -> Vec<Arc<Incident>> {
    spares.retain_mut(|spare| {
        Arc::get_mut(spare).is_some_and(|spare| {
            spare.shed();
            weigh(spare) <= SPARE_BYTES
        })
    });
    spares
}

/// Roughly the bytes that `incident` takes, in memory or encoded.
fn weigh(incident: &Incident) -> usize {
    const ITEM: usize = 64;
    let field = |value: &Value| ITEM + if let Value::Text(text) = value { text.len() } else { 0 };
    let fields = incident
        .spans
        .iter()
        .flat_map(|span| &span.fields)
        .chain(incident.events.iter().flat_map(|event| &event.fields));
    size_of::<Incident>()
        + incident.message.len()
        + incident.chain.iter().map(|cause| ITEM + cause.message.len()).sum::<usize>()
        + incident.help.iter().map(|help| ITEM + help.text.len()).sum::<usize>()
        + fields.map(|(_, value)| field(value)).sum::<usize>()
        + (incident.spans.len() + incident.backtrace.len()) * 4 * ITEM
        + incident.events.iter().map(|event| 4 * ITEM + event.message.len()).sum::<usize>()
        + incident.related.iter().map(weigh).sum::<usize>()
}

/// "1 incident" or "2 incidents".
pub(super) fn incidents(count: u64) -> String {
    format!("{count} incident{}", if count == 1 { "" } else { "s" })
}
