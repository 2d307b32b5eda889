//! The panics that were reported lately, and which of them a later failure continues.
//!
//! A payload can be carried to another thread and resumed there, or turned into a `JoinError`. Neither
//! carries an id that we could have given it, so they are known by what they say. A match is used
//! once, and never keeps the failure that ends a program from being reported.

use std::{
    collections::VecDeque,
    ops::Range,
    sync::{Mutex, MutexGuard},
};

use lastword_sinks::{Location, host, host::clock::Instant};

use crate::{
    capture::{context::Earlier, spans::Snapshot},
    config,
};

/// Newest first.
#[derive(Default)]
pub(crate) struct Panics(Mutex<VecDeque<Panicked>>);

pub(crate) struct Panicked {
    pub(crate) earlier: Earlier,
    /// What its payload says, before redaction, as [`gist`] leaves it.
    pub(crate) gist: String,
    pub(crate) fingerprint: u64,
    pub(crate) spans: Snapshot,
    pub(crate) location: Option<Location>,
    pub(crate) at: Instant,
}

impl Panicked {
    fn is_quoted_in(&self, message: &str) -> bool {
        let quoted = format!("{:?}", self.gist);
        message.contains(quoted.strip_suffix("…[cut]\"").unwrap_or(&quoted))
    }
}

/// Where a `JoinError` of tokio's in `message` starts to quote the payload, in `Display` or in `Debug`.
#[inline]
fn quote_of_task(message: &str) -> Option<usize> {
    let after = |words: &str| message.contains(words).then(|| message.find(words))?;
    let start = after(" panicked with message \"")
        .or_else(|| message.ends_with("\", ...)").then(|| after("Panic("))?)?;
    Some(start + message[start..].find('"')?)
}

/// Whether `message` is std's for a payload of which it says nothing.
#[inline]
fn is_nameless(message: &str) -> bool {
    message.ends_with(": Any { .. }") || message == "a scoped thread panicked"
}

/// The part of a root cause's `message` that repeats the failure which it follows.
pub(super) fn repeated_in(message: &str) -> Range<usize> {
    let Some(start) = quote_of_task(message) else {
        return 0..if is_nameless(message) { 0 } else { message.len() };
    };
    let mut is_escaped = false;
    let closes = |c| {
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        c == '"' && !was_escaped
    };
    start..message[start + 1..].find(closes).map_or(message.len(), |end| start + end + 2)
}

/// As much of a payload's message as it is known by.
pub(crate) fn gist(message: &str) -> String {
    host::cut(message, config::PANIC_GIST).into()
}

impl Panics {
    fn lock(&self) -> Option<MutexGuard<'_, VecDeque<Panicked>>> {
        host::lock_within(&self.0, config::LEDGER_LOCK)
    }

    pub(super) fn remember(&self, panicked: Panicked) {
        if let Some(mut all) = self.lock() {
            all.truncate(config::PANICS - 1);
            all.push_front(panicked);
        }
    }

    /// Removes the newest that `matches`, since a panic is continued only once.
    pub(crate) fn take(&self, matches: impl Fn(&Panicked) -> bool) -> Option<Panicked> {
        let mut all = self.lock()?;
        let at = all.iter().position(matches)?;
        all.remove(at)
    }

    /// Whether one has ended the program.
    pub(crate) fn has_fatal(&self) -> bool {
        self.lock().is_some_and(|all| all.iter().any(|panicked| panicked.earlier.is_fatal))
    }

    /// The panic behind a failure that says `message`, if that is a failed `join` or `catch_unwind`.
    #[inline]
    pub(super) fn behind(&self, message: &str) -> Option<Panicked> {
        if quote_of_task(message).is_some() {
            return self.take(|panicked| panicked.is_quoted_in(message));
        }
        // Std says only that there was some panic, so there must be no doubt which.
        let mut all = is_nameless(message).then(|| self.lock())??;
        let is_recent =
            |at: usize| all.get(at).is_some_and(|it| it.at.elapsed() < config::LONE_PANIC);
        (is_recent(0) && !is_recent(1)).then(|| all.pop_front())?
    }
}
