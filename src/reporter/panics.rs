//! The panics that were reported lately, and which of them a later failure continues.
//!
//! A payload can be carried to another thread and resumed there, or turned into a `JoinError`. Neither
//! carries an id that we could have given it, so they are known by what they say. A match is used
//! once, and never keeps the failure that ends a program from being reported.

use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard},
    thread::ThreadId,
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
    pub(crate) thread: Option<ThreadId>,
    pub(crate) at: Instant,
}

impl Panicked {
    fn is_quoted_in(&self, message: &str) -> bool {
        let quoted = format!("{:?}", self.gist);
        message.contains(quoted.strip_suffix("…[cut]\"").unwrap_or(&quoted))
    }
}

/// tokio quotes the payload, in `Display` and in `Debug`.
#[inline]
fn is_join_error(message: &str) -> bool {
    message.contains(" panicked with message \"") || message.ends_with("\", ...)")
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

    /// The panic behind a failure of this thread that says `message`, if that is a failed `join`.
    #[inline]
    pub(super) fn behind(
        &self,
        message: &str,
        here: impl Fn() -> Option<ThreadId>,
    ) -> Option<Panicked> {
        if is_join_error(message) {
            return self.take(|panicked| panicked.is_quoted_in(message));
        }
        // Std says only that some thread panicked, so there must be no doubt which.
        if message.ends_with(": Any { .. }") || message == "a scoped thread panicked" {
            let (here, all) = (here(), self.lock()?);
            let mut others = all.iter().filter(|panicked| panicked.thread != here);
            let (newest, before) = (others.next()?, others.next());
            let is_alone = before.is_none_or(|before| newest.at - before.at > config::PANICS_APART);
            let id = newest.earlier.id;
            drop(all);
            return self.take(|panicked| is_alone && panicked.earlier.id == id);
        }
        None
    }
}
