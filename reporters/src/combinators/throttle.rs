//! Limits how often each fingerprint is passed on, and counts the rest.

use std::{collections::HashMap, io, sync::Mutex, time::Duration};

use crate::{
    Format, Incident, Sink,
    clock::Instant,
    fallback::{self, Kept, News},
    process::PerProcess,
    sink::is_off,
};

/// The most fingerprints that are tracked at once.
const CAPACITY: usize = 1024;

pub(super) struct Throttle<S: Sink> {
    sink: S,
    limit: u32,
    period: Duration,
    table: PerProcess<Mutex<Table>>,
}

#[derive(Default)]
struct Table {
    windows: HashMap<u64, Window>,
    swept_at: Option<Instant>,
}

struct Window {
    opened_at: Instant,
    seen_at: Instant,
    passed: u32,
    held: Option<Held>,
}

/// The first incident held back, whose `throttled` counts the later ones.
/// Nobody else has that count, so it is lost if it is dropped before the sink has taken it, even by
/// that sink's panic.
struct Held {
    incident: Box<Incident>,
    /// What to say of it when it is dropped.
    news: Option<News>,
    _kept: Kept,
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(news) = self.news {
            fallback::note(&self.incident, news);
        }
    }
}

impl Held {
    /// Notes the `result` of giving its count to the sink.
    fn settle(&mut self, result: &io::Result<()>) {
        self.news =
            result.as_ref().err().map(|error| if is_off(error) { News::Off } else { News::Lost });
    }
}

enum Verdict {
    Hold,
    /// Pass it on, with the count of what was held before it.
    Pass(Option<Held>),
}

impl<S: Sink> Throttle<S> {
    pub(super) fn new(sink: S, limit: u32, period: Duration) -> Self {
        Self { sink, limit, period, table: PerProcess::new() }
    }

    fn judge(&self, window: &mut Window, incident: &Incident, now: Instant) -> Verdict {
        window.seen_at = now;
        if now - window.opened_at >= self.period {
            (window.opened_at, window.passed) = (now, 0);
        }
        if window.passed < self.limit || incident.fatal || incident.dropped > 0 {
            window.passed = window.passed.saturating_add(1);
            return Verdict::Pass(window.held.take());
        }
        match &mut window.held {
            Some(Held { incident: first, .. }) => {
                first.throttled = first.throttled.saturating_add(incident.count())
            }
            None => {
                window.held = Some(Held {
                    incident: incident.clone().into(),
                    news: Some(News::Lost),
                    _kept: Kept::new(incident),
                })
            }
        }
        Verdict::Hold
    }

    /// Passes on incidents that were held back.
    fn release(&self, held: Vec<Held>) -> io::Result<()> {
        let emit = |mut held: Held| {
            let result = self.sink.emit(&held.incident);
            held.settle(&result);
            result.or_else(|error| if is_off(&error) { Ok(()) } else { Err(error) })
        };
        held.into_iter().map(emit).fold(Ok(()), Result::and)
    }

    fn release_all(&self) -> io::Result<()> {
        let held = self.table.lock().windows.values_mut().filter_map(|it| it.held.take()).collect();
        self.release(held)
    }
}

impl Table {
    /// Forgets the windows that are over, once per period, and the idler half of a full table.
    /// Returns what they held.
    fn sweep(&mut self, now: Instant, period: Duration) -> Vec<Held> {
        let mut idle_until = None;
        if self.windows.len() > CAPACITY {
            let mut times: Vec<_> = self.windows.values().map(|window| window.seen_at).collect();
            idle_until = Some(*times.select_nth_unstable(CAPACITY / 2).1);
        } else if self.swept_at.is_some_and(|at| now - at < period) {
            return Vec::new();
        }
        self.swept_at = Some(now);
        let is_stale = |_: &u64, window: &mut Window| {
            now - window.opened_at >= period || Some(window.seen_at) <= idle_until
        };
        self.windows.extract_if(is_stale).filter_map(|(_, window)| window.held).collect()
    }
}

impl<S: Sink> Sink for Throttle<S> {
    fn emit(&self, incident: &Incident) -> io::Result<()> {
        let mut table = self.table.lock();
        let now = Instant::now();
        let fresh = Window { opened_at: now, seen_at: now, passed: 0, held: None };
        let window = table.windows.entry(incident.fingerprint).or_insert(fresh);
        let verdict = self.judge(window, incident, now);
        let stale = table.sweep(now, self.period);
        drop(table);

        // An error from here would tell the reporter that `incident` is lost, which it is not.
        let _ = self.release(stale);
        match verdict {
            Verdict::Hold => Ok(()),
            Verdict::Pass(None) => self.sink.emit(incident),
            Verdict::Pass(Some(mut held)) => {
                let mut counted = incident.clone();
                counted.throttled = counted.throttled.saturating_add(held.incident.count());
                let result = self.sink.emit(&counted);
                held.settle(&result);
                result
            }
        }
    }

    fn flush(&self, timeout: Duration) -> io::Result<()> {
        let start = Instant::now();
        let released = self.release_all();
        released.and(self.sink.flush(timeout.saturating_sub(start.elapsed())))
    }

    fn stderr_format(&self) -> Option<Format> {
        self.sink.stderr_format()
    }
}

impl<S: Sink> Drop for Throttle<S> {
    fn drop(&mut self) {
        let _ = self.release_all();
    }
}
